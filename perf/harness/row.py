"""What a row of the benchmarks is. To add one, put it in `ROWS` of any file in rows/."""

import importlib
import statistics
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any, Literal

PEERS = {
    "cpprb": "cpprb",
    "sb3": "Stable-Baselines3",
    "tianshou": "Tianshou",
    "torchrl": "TorchRL",
    "torchrl_ray": "TorchRL",
    "rlox": "rlox",
    "sb3_extra": "sb3-extra-buffers",
    "reverb": "Reverb",
    "iceoryx": "iceoryx",
    "iceoryx2": "iceoryx2",
    "pipe": "pipe",
    "minari": "Minari",
}
NAMES = dict.fromkeys(["ours", "ours_c", "ours_datasets", "ours_ray", "ours_sb3"], "replayring")
NAMES |= {"numpy": "NumPy", "bare": "bare C", "bare_ray": "bare Ray", **PEERS}
OURS, NUMPY, BARE = NAMES["ours"], NAMES["numpy"], NAMES["bare"]


@dataclass(frozen=True)
class Entry:
    """One contender: `case` ("file.function" in cases/) run on `library` (a file in libraries/).

    A case is a generator that takes the library's module and `args`. It sets up, and then yields
    a dict of figures for each round. The first round warms up and does not count.
    """

    label: str
    case: str
    library: str = "ours"
    args: dict[str, Any] = field(default_factory=dict)
    variables: dict[str, str] = field(default_factory=dict)  # for its environment

    @property
    def is_peer(self) -> bool:
        return self.library in PEERS


def entry(case: str, library: str = "ours", note: str = "", **args: Any) -> Entry:
    """An entry labelled with its library's name."""
    return Entry(", ".join(filter(None, [NAMES[library], note])), case, library, args)


def with_avx2(ours: Entry) -> Entry:
    """The same entry, kept from any wider vectors."""
    return replace(ours, label=f"{ours.label}, AVX2", variables={"REPLAYRING_SIMD": "avx2"})


Unit = Literal["s", "/s", "B/s", "B", "count"]


@dataclass(frozen=True)
class Figure:
    key: str
    title: str
    unit: Unit = "s"

    def merit(self, value: float) -> float:
        """Higher is better."""
        return value if self.unit.endswith("/s") else -value


# Chooses a name and a value from those of one figure, which are listed best first.
Ranking = list[tuple[Entry, float]]
Choice = Callable[[Ranking], tuple[str, float] | None]


def labelled(label: str) -> Choice:
    return lambda ranking: next(((label, v) for e, v in ranking if e.label == label), None)


def best_peer(ranking: Ranking) -> tuple[str, float] | None:
    return next(((e.label, value) for e, value in ranking if e.is_peer), None)


def best_peer_but(*libraries: str) -> Choice:
    return lambda ranking: best_peer([pair for pair in ranking if pair[0].library not in libraries])


def among(labels: Sequence[str], which: Literal["median", "worst"]) -> Choice:
    def choose(ranking: Ranking) -> tuple[str, float] | None:
        values = [value for e, value in ranking if e.label in labels]
        if len(values) < len(labels):
            return None
        return which, statistics.median(values) if which == "median" else values[-1]

    return choose


@dataclass(frozen=True)
class Target:
    """How `subject` must compare with `against`, in one figure.

    It must be at least `must` times as good, or with `within` at most `must` times as bad.
    With nothing to compare against, `must` and `goal` are limits on the figure itself.
    """

    title: str
    against: Choice | None
    must: float | None
    goal: float | None
    within: bool = False
    subject: Choice = field(default=labelled(OURS))
    figure: str = "time"


@dataclass(frozen=True)
class Row:
    name: str
    title: str
    entries: Sequence[Entry]
    figures: Sequence[Figure] = (Figure("time", "time a call"),)
    targets: Sequence[Target] = ()
    rounds: int = 11
    chart: str | None = None  # the chart that shows the first figure


def all_rows() -> dict[str, Row]:
    """By name, in the order of each file's `ORDER`."""
    files = sorted((Path(__file__).parent.parent / "rows").glob("*.py"))
    modules = [importlib.import_module(f"rows.{file.stem}") for file in files]
    modules.sort(key=lambda module: module.ORDER)
    return {row.name: row for module in modules for row in module.ROWS}
