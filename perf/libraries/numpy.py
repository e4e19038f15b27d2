"""The baseline in Python: a preallocated ring of NumPy arrays, with no checks and no sharing."""

import functools
from pathlib import Path
from typing import Any

import cameras
import numpy as np
import vector
from timing import Call
from vector import Columns, Setup


class Vector(vector.Buffer):
    def __init__(self, setup: Setup) -> None:
        super().__init__(setup)
        self.arrays = vector.span(0, setup.capacity)
        self.obs, self.next_obs, self.action, self.reward, self.done = self.arrays.values()
        self.capacity, self.head = setup.capacity, 0
        self.rng = np.random.default_rng()

    def add(self, obs: Any, next_obs: Any, action: Any, reward: float, done: bool) -> None:
        at = self.head
        self.obs[at] = obs
        self.next_obs[at] = next_obs
        self.action[at] = action
        self.reward[at] = reward
        self.done[at] = done
        self.head = (at + 1) % self.capacity

    def extend(self, rows: Columns) -> None:
        """The capacity is a multiple of the block, so no block wraps."""
        at = slice(self.head, self.head + len(rows["obs"]))
        for name, array in self.arrays.items():
            array[at] = rows[name]
        self.head = at.stop % self.capacity

    def sample(self, count: int) -> Columns:
        positions = self.rng.integers(self.capacity, size=count)
        return {name: array.take(positions, axis=0) for name, array in self.arrays.items()}

    def writer(self, columns: Columns) -> Call:
        if self.setup.block > 1:
            return functools.partial(self.extend, columns)
        return functools.partial(self.add, *vector.first(columns).values())

    def sampler(self, count: int) -> Call:
        return functools.partial(self.sample, count)


def camera_sampler(directory: Path, row_bytes: int) -> Call:
    cameras.write_file(directory / "rows", row_bytes)
    rows = np.memmap(directory / "rows", np.int64, "r").reshape(-1, row_bytes // 8)
    rng = np.random.default_rng()
    return lambda: rows[rng.integers(len(rows), size=cameras.BATCH)]
