"""The progress bar, and the summary at the end."""

import contextlib
import sys
from collections.abc import Callable, Iterator
from dataclasses import dataclass, field

from .._errors import SchemaError
from .._extras import needed
from ._files import printable

Progress = Callable[[int, int], object] | bool | None


def size(count: float) -> str:
    for unit in ("bytes", "KiB", "MiB", "GiB"):
        if count < 1024:
            return f"{count:,.0f} bytes" if unit == "bytes" else f"{count:.1f} {unit}"
        count /= 1024
    return f"{count:,.1f} TiB"


def _counted(count: int, noun: str) -> str:
    return f"{count:,} {noun}{'' if count == 1 else 's'}"


@dataclass
class Summary:
    """dropped, repeated: the steps that lacked a last observation, by what became of them."""

    verb: str
    episodes: int = 0
    terminated: int = 0
    steps: int = 0
    bytes: int = 0
    dropped: int = 0
    repeated: int = 0
    notes: list[str] = field(default_factory=list)

    def count(self, steps: int, terminated: bool) -> None:
        self.episodes += 1
        self.steps += steps
        self.terminated += terminated

    def __str__(self) -> str:
        lines = [
            f"{self.verb} {_counted(self.episodes, 'episode')} ({self.terminated:,} terminated), "
            f"{_counted(self.steps, 'step')}, {size(self.bytes)}"
        ]
        if self.dropped or self.repeated:
            lines.append(
                f"steps that lack a last observation: {self.dropped:,} dropped, "
                f"{self.repeated:,} with the one before repeated"
            )
        return "\n".join([*lines, *map(printable, self.notes)])


def check(progress: Progress) -> None:
    if not (progress is None or isinstance(progress, bool) or callable(progress)):
        raise SchemaError(f"progress: expected a function, a bool or None, got {progress!r:.80}")


@contextlib.contextmanager
def meter(progress: Progress, total: int) -> Iterator[Callable[[int], object]]:
    """Gives a function to call with the steps that are done."""
    if callable(progress):
        yield lambda done: progress(done, total)
    elif progress or (progress is None and sys.stderr and sys.stderr.isatty()):
        with needed("datasets"):
            from tqdm import tqdm
        with tqdm(total=total, unit=" steps", unit_scale=True, delay=0 if progress else 0.5) as bar:
            yield lambda done: bar.update(done - bar.n)
    else:
        yield lambda done: None


def show(summary: Summary, progress: Progress) -> None:
    if progress is None or progress is True:
        print(summary, file=sys.stderr)
