"""What the reader of a format is asked for, and what it gives the loader."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, Literal

import numpy as np
from numpy.typing import NDArray

from .._names import Path as FieldPath
from ._ends import Ends

Array = NDArray[Any]  # text is an array of objects
Last = Literal["drop", "repeat"]


@dataclass(frozen=True)
class Request:
    """The options of `load()` that a reader acts on."""

    fields: Sequence[str] | None
    ends: Ends


@dataclass(frozen=True)
class Episode:
    """One episode, by the source's names.

    file, label: where it is from, for messages.
    values: `steps + 1` entries for each part of the observation, and `steps` for all else.
    lacks_last: the source has no last observation, so the one before stands in for it.
    """

    file: Path
    label: str
    steps: int
    values: dict[str, Array]
    terminated: bool
    lacks_last: bool = False


@dataclass(frozen=True)
class Source:
    """A data set whose size is known, and whose values have yet to be read.

    columns: the table's field for each name in the source that was chosen.
    read: yields every episode, with at least these columns. It may be called again.
    last: the default for that option.
    notes: what the summary should say of how it was read.
    """

    path: Path
    columns: dict[str, FieldPath]
    episodes: int
    steps: int
    read: Callable[[Sequence[str]], Iterator[Episode]]
    last: Last = "repeat"
    notes: list[str] = field(default_factory=list)


def is_observation(path: FieldPath) -> bool:
    return path[0] == "obs"


def repeat_last(values: Array) -> Array:
    return np.concatenate([values, values[-1:]])


def same_rows(a: Array, b: Array) -> NDArray[np.bool_]:
    """For each row, whether the two hold the same values. A NaN equals a NaN."""
    same = (a == b) | ((a != a) & (b != b))
    return np.asarray(same.all(axis=tuple(range(1, a.ndim))))
