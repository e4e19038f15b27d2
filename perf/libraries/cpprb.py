"""cpprb."""

import functools
from typing import Any

import cpprb
import numpy as np
import stacks
import vector
from frames import Recording
from numpy.typing import NDArray
from timing import Call
from vector import Columns, Setup


def _schema(columns: Columns) -> dict[str, Any]:
    return {name: {"shape": c.shape[1:] or 1, "dtype": c.dtype} for name, c in columns.items()}


class Vector(vector.Buffer):
    def __init__(self, setup: Setup) -> None:
        super().__init__(setup)
        kind = "MP" * setup.shared + "Prioritized" * setup.prioritized + "ReplayBuffer"
        schema = _schema(vector.span(0, 1))
        options: dict[str, Any] = {"alpha": vector.ALPHA} if setup.prioritized else {}
        if setup.episodes:
            del schema["next_obs"]
            options["next_of"] = "obs"
        self.buffer = getattr(cpprb, kind)(setup.capacity, schema, **options)
        for block in vector.blocks(setup.capacity, vector.EPISODE):
            self.buffer.add(**block)
            if setup.episodes:
                self.buffer.on_episode_end()

    def writer(self, columns: Columns) -> Call:
        values = columns if self.setup.block > 1 else vector.first(columns)
        return functools.partial(self.buffer.add, **values)

    def learner(self, priorities: NDArray[np.float64]) -> Call:
        def learn() -> Any:
            batch = self.buffer.sample(len(priorities), vector.BETA)
            self.buffer.update_priorities(batch["indexes"], priorities)
            return batch

        return learn


class Stacks(stacks.Buffer):
    def __init__(self, recording: Recording) -> None:
        columns = stacks.transitions(recording, stacks.steps_of(recording))
        self.buffer = cpprb.ReplayBuffer(len(columns["obs"]), _schema(columns))
        self.buffer.add(**columns)


def _move_stack(columns: Columns, source: int, destination: int) -> Columns:
    moved = {name: np.moveaxis(columns[name], source, destination) for name in ("obs", "next_obs")}
    return {**columns, **moved}


class Frames(Stacks):
    """cpprb stores frames once if they are stacked on the last axis."""

    def __init__(self, recording: Recording) -> None:
        steps = stacks.steps_of(recording)
        schema = _schema(_move_stack(stacks.transitions(recording, steps[:1]), 1, -1))
        del schema["next_obs"]
        self.buffer = cpprb.ReplayBuffer(len(steps), schema, next_of="obs", stack_compress="obs")
        for episode in stacks.episodes(recording):
            self.buffer.add(**_move_stack(stacks.transitions(recording, episode), 1, -1))
            self.buffer.on_episode_end()

    def columns(self, batch: Any) -> Columns:
        return _move_stack(super().columns(batch), -1, 1)
