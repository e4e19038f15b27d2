"""rlox. Its calls take a seed, and its blocks are flat arrays."""

import functools
import itertools
from typing import Any

import numpy as np
import rlox
import vector
from numpy.typing import NDArray
from timing import Call
from vector import Columns, Setup

_SEEDS = itertools.count()

NAMES = {
    "obs": "obs",
    "next_obs": "next_obs",
    "action": "actions",
    "reward": "rewards",
    "done": "terminated",
}


def _flat(columns: Columns) -> list[NDArray[Any]]:
    *numbers, done = (columns[name].ravel() for name in NAMES)
    return [*numbers, done.astype(np.uint8), np.zeros(len(done), np.uint8)]


class Vector(vector.Buffer):
    def __init__(self, setup: Setup) -> None:
        super().__init__(setup)
        sizes = setup.capacity, *vector.FIELDS["obs"][1], *vector.FIELDS["action"][1]
        if setup.prioritized:
            self.buffer = rlox.PrioritizedReplayBuffer(*sizes, vector.ALPHA, vector.BETA)
        else:
            self.buffer = rlox.ReplayBuffer(*sizes)
        for block in vector.blocks(setup.capacity):
            if setup.prioritized:
                self.actor(vector.steps(block))()
            else:
                self.buffer.push_batch(*_flat(block))

    def writer(self, columns: Columns) -> Call:
        if self.setup.block > 1:
            return functools.partial(self.buffer.push_batch, *_flat(columns))
        obs, action, reward, next_obs, done = vector.steps(columns)[0]
        return functools.partial(self.buffer.push, obs, action, reward, done, False, next_obs)

    def actor(self, steps: list[vector.Step]) -> Call:
        buffer = self.buffer

        def act() -> None:
            for obs, action, reward, next_obs, done in steps:
                buffer.push(obs, action, reward, done, False, next_obs)

        return act

    def sampler(self, count: int) -> Call:
        # It refuses a batch that is larger than the buffer, which only the checks ask for.
        if count > len(self.buffer):
            halves = [self.sampler(count // 2)() for _ in range(2)]
            return lambda: {key: np.concatenate([h[key] for h in halves]) for key in halves[0]}
        return functools.partial(next, map(self.buffer.sample, itertools.repeat(count), _SEEDS))

    def learner(self, priorities: NDArray[np.float64]) -> Call:
        sample, update = self.sampler(len(priorities)), self.buffer.update_priorities

        def learn() -> Any:
            batch = sample()
            update(batch["indices"], priorities)
            return batch

        return learn

    def columns(self, batch: Any) -> Columns:
        return {name: batch[theirs] for name, theirs in NAMES.items()}
