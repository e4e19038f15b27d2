"""Tianshou. It writes a block by `update()` from a small buffer."""

import functools
from typing import Any

import numpy as np
import stacks
import vector
from frames import Recording
from numpy.typing import NDArray
from tianshou.data import Batch, PrioritizedReplayBuffer, ReplayBuffer, SegmentTree
from timing import Call
from vector import Columns, Setup

KEYS = {
    "obs": "obs",
    "next_obs": "obs_next",
    "action": "act",
    "reward": "rew",
    "done": "terminated",
}


# Has Numba compile the sum tree here, once, and not in each process that is forked from this one.
SegmentTree(2)


def _batch(columns: dict[str, Any]) -> Any:
    values = {KEYS[name]: column for name, column in columns.items()}
    done = np.array(columns["done"])
    return Batch(values, truncated=np.zeros_like(done), done=done)


def _full(columns: Columns, kind: Any = ReplayBuffer, **options: Any) -> Any:
    """As `ReplayBuffer.from_data()` does it, which takes no options."""
    size = len(columns["obs"])
    buffer = kind(size, ignore_obs_next="next_obs" not in columns, **options)
    buffer.set_batch(_batch(columns))
    buffer._size = size
    buffer.last_index[0] = size - 1
    return buffer


def _columns(batch: Any) -> Columns:
    return {name: batch[0][key] for name, key in KEYS.items()}


class Vector(vector.Buffer):
    def __init__(self, setup: Setup) -> None:
        super().__init__(setup)
        columns = vector.span(0, setup.capacity)
        if setup.prioritized:
            options = {"alpha": vector.ALPHA, "beta": vector.BETA}
            self.buffer = _full(columns, PrioritizedReplayBuffer, **options)
            self.buffer.init_weight(np.arange(setup.capacity))
        else:
            self.buffer = _full(columns)

    def writer(self, columns: Columns) -> Call:
        if self.setup.block > 1:
            return functools.partial(self.buffer.update, _full(columns))
        return functools.partial(self.buffer.add, _batch(vector.first(columns)))

    def learner(self, priorities: NDArray[np.float64]) -> Call:
        def learn() -> Any:
            batch = self.buffer.sample(len(priorities))
            self.buffer.update_weight(batch[1], priorities)
            return batch

        return learn

    columns = staticmethod(_columns)


class Stacks(stacks.Buffer):
    def __init__(self, recording: Recording) -> None:
        self.buffer = _full(stacks.transitions(recording, stacks.steps_of(recording)))

    columns = staticmethod(_columns)


class Frames(Stacks):
    def __init__(self, recording: Recording) -> None:
        steps = stacks.steps_of(recording)
        rows = recording.rows[steps]
        columns: Columns = {"obs": recording.frames[steps - 1], "action": steps}
        columns |= {"reward": rows["reward"].copy(), "done": rows["terminated"].copy()}
        self.buffer = _full(columns, stack_num=stacks.STACK, save_only_last_obs=True)
