"""The vector workload. Values follow from the row's serial number, so any row can be checked."""

import functools
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray
from timing import Call, require

Columns = dict[str, NDArray[Any]]
Step = tuple[Any, Any, float, Any, bool]  # obs, action, reward, next_obs, done

FIELDS: dict[str, tuple[str, tuple[int, ...]]] = {
    "obs": ("float32", (17,)),
    "next_obs": ("float32", (17,)),
    "action": ("float32", (6,)),
    "reward": ("float32", ()),
    "done": ("bool", ()),
}
EPISODE = 1000
ALPHA, BETA = 0.6, 0.4


def rows(serials: NDArray[Any]) -> Columns:
    """Serial numbers below 2 ** 24 are exact."""
    serial = serials.astype(np.float32)
    obs = serial[:, None] + np.arange(17, dtype=np.float32)
    return {
        "obs": obs,
        "next_obs": obs + 1,
        "action": -obs[:, :6],
        "reward": serial / 2,
        "done": serial % EPISODE == EPISODE - 1,
    }


def span(start: int, count: int) -> Columns:
    return rows(np.arange(start, start + count))


def blocks(count: int, size: int = 20_000) -> Iterator[Columns]:
    return (span(start, min(size, count - start)) for start in range(0, count, size))


def first(columns: Columns) -> dict[str, Any]:
    """One row, with Python's own scalars, as an environment gives them."""
    return {name: c[0] if c.ndim > 1 else c[0].item() for name, c in columns.items()}


def steps(columns: Columns) -> list[Step]:
    """Each row, as an actor has it in its variables."""
    rewards, dones = columns["reward"].tolist(), columns["done"].tolist()
    return list(
        zip(columns["obs"], columns["action"], rewards, columns["next_obs"], dones, strict=True)
    )


def serials_of(columns: Columns) -> NDArray[np.int64]:
    return np.asarray(columns["obs"])[:, 0].astype(np.int64)


def torn(columns: Columns) -> NDArray[np.bool_]:
    """Which rows are not as they were written."""
    serials = serials_of(columns)
    wrong = np.zeros(len(serials), bool)
    for name, expected in rows(serials).items():
        differs = np.asarray(columns[name]).reshape(expected.shape) != expected
        wrong |= differs.reshape(len(serials), -1).any(axis=1)
    return wrong


@dataclass(frozen=True)
class Setup:
    capacity: int = 1_000_000
    block: int = 1  # the rows in each write
    shared: bool = False  # between forked processes
    prioritized: bool = False
    episodes: bool = False  # each observation is stored once
    writers: int = 1
    streams: int = 1


class Source:
    """What a case needs of any library's buffer, whatever that holds."""

    buffer: Any  # the library's own object

    def sampler(self, count: int) -> Call:
        return functools.partial(self.buffer.sample, count)

    def columns(self, batch: Any) -> Columns:
        return {name: np.asarray(batch[name]) for name in FIELDS}

    def bytes(self) -> int | None:
        """Its size, where the growth of the process would not show that."""
        return None

    def close(self) -> None:
        pass


class Buffer(Source):
    """What each library's `Vector` is. It starts full, of the serial numbers from 0 up.

    The calls that it gives have their inputs built, and belong to the process that asked.
    """

    repeats = 1  # the batches that one call draws, where a loop in C does the calling

    def __init__(self, setup: Setup) -> None:
        self.setup = setup

    def writer(self, columns: Columns) -> Call:
        """A call that writes these rows, of which there are `setup.block`."""
        raise NotImplementedError

    def actor(self, steps: list[Step]) -> Call:
        """A call that writes these steps one by one, in a loop such as a user writes."""
        raise NotImplementedError

    def learner(self, priorities: NDArray[np.float64]) -> Call:
        """A call that draws a batch with weights, gives it these priorities, and returns it."""
        raise NotImplementedError

    def epochs(self, count: int) -> Callable[[], Iterable[Any]]:
        """Each call gives batches that hold every row once, in a new order."""
        raise NotImplementedError

    def checked(self, batch: Any, count: int) -> NDArray[np.int64]:
        """The serial numbers of a batch, which must be whole."""
        columns = self.columns(batch)
        require(len(columns["obs"]) == count, "a batch has the wrong size")
        require(not torn(columns).any(), "a batch holds a torn row")
        return serials_of(columns)
