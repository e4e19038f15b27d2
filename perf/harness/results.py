"""What measuring a row gave. The latest of each row is kept under build/bench."""

import dataclasses
import json
import os
import platform
import re
import statistics
from dataclasses import dataclass, field
from pathlib import Path

from harness.row import Figure, Ranking, Row
from places import OUTPUT


class Failure(Exception):
    """The message is for the user."""


def describe_processor() -> str:
    """With its family, since a virtual machine's processor may have the same name for years."""
    facts = dict(re.findall(r"^(.+?)\s*: (.*)", Path("/proc/cpuinfo").read_text(), re.MULTILINE))
    if "model name" not in facts or "cpu family" not in facts:
        return f"an unnamed {platform.machine()} processor"
    flags = facts["flags"].split()
    vectors = "AVX-512" if "avx512f" in flags else "AVX2" if "avx2" in flags else "no AVX2"
    return (
        f"{facts['model name']} (family {facts['cpu family']}, model {facts['model']}, {vectors})"
    )


def describe_machine() -> str:
    memory = os.sysconf("SC_PHYS_PAGES") * os.sysconf("SC_PAGE_SIZE") / 2**30
    kernel = ".".join(platform.release().split(".")[:2])
    return (
        f"{len(os.sched_getaffinity(0))} cores of {describe_processor()}, {memory:.0f} GiB, "
        f"Linux {kernel}, Python {platform.python_version()}"
    )


@dataclass
class Result:
    rounds: dict[str, list[dict[str, float]]] = field(default_factory=dict)  # by label
    errors: dict[str, str] = field(default_factory=dict)  # by label
    versions: dict[str, str] = field(default_factory=dict)  # by environment
    machine: str = field(default_factory=describe_machine)

    def median(self, label: str, figure: Figure) -> float | None:
        values = [each[figure.key] for each in self.rounds.get(label, []) if figure.key in each]
        return statistics.median(values) if values else None

    def ranking(self, row: Row, figure: Figure) -> Ranking:
        medians = [(entry, self.median(entry.label, figure)) for entry in row.entries]
        measured = [(entry, value) for entry, value in medians if value is not None]
        return sorted(measured, key=lambda pair: -figure.merit(pair[1]))


Measured = list[tuple[Row, Result]]


def store(row: Row, result: Result) -> None:
    OUTPUT.mkdir(parents=True, exist_ok=True)
    (OUTPUT / f"{row.name}.json").write_text(json.dumps(dataclasses.asdict(result)))


def load(row: Row) -> Result:
    path = OUTPUT / f"{row.name}.json"
    if not path.exists():
        raise Failure(f"row {row.name} has no result yet; run `tools/dev bench {row.name}`")
    return Result(**json.loads(path.read_text()))
