"""Stable-Baselines3. It writes a block as one step of that many environments."""

import functools
from typing import Any

import numpy as np
import stacks
import vector
from frames import Recording
from gymnasium import spaces
from numpy.typing import NDArray
from stable_baselines3 import HerReplayBuffer as HerReplayBuffer
from stable_baselines3.common.buffers import ReplayBuffer
from timing import Call
from vector import Columns, Setup

# The buffer's arrays and a batch's attributes, in the order of add()'s arguments.
ATTRIBUTES = {
    "obs": "observations",
    "next_obs": "next_observations",
    "action": "actions",
    "reward": "rewards",
    "done": "dones",
}


def _empty(capacity: int, obs: NDArray[Any], action: NDArray[Any], environments: int = 1) -> Any:
    boxes: list[Any] = [spaces.Box(0, 1, c.shape[1:] or (1,), c.dtype.type) for c in (obs, action)]
    return ReplayBuffer(
        capacity, *boxes, device="cpu", n_envs=environments, handle_timeout_termination=False
    )


def _full(columns: Columns, environments: int = 1) -> Any:
    """Fills the arrays directly, which is much quicker than adding."""
    buffer = _empty(len(columns["obs"]), columns["obs"], columns["action"], environments)
    for name, attribute in ATTRIBUTES.items():
        array = getattr(buffer, attribute)
        array[:] = columns[name].reshape(array.shape)
    buffer.full = True
    return buffer


def _columns(batch: Any) -> Columns:
    return {name: getattr(batch, attribute).numpy() for name, attribute in ATTRIBUTES.items()}


class Vector(vector.Buffer):
    def __init__(self, setup: Setup) -> None:
        super().__init__(setup)
        self.buffer = _full(vector.span(0, setup.capacity), setup.block)

    def writer(self, columns: Columns) -> Call:
        infos: list[Any] = [{}] * self.setup.block
        return functools.partial(self.buffer.add, *(columns[name] for name in ATTRIBUTES), infos)

    columns = staticmethod(_columns)


class Stacks(stacks.Buffer):
    def __init__(self, recording: Recording) -> None:
        self.buffer = _full(stacks.transitions(recording, stacks.steps_of(recording)))

    columns = staticmethod(_columns)


def stepper(recording: Recording) -> stacks.Stepper:
    rest: Any = np.ones(1, np.int64), np.zeros(1, np.float32), np.zeros(1, bool), [{}]
    buffer = _empty(stacks.STEPPER_ROWS, recording.frames, rest[0])
    return lambda clip: (
        buffer.add,
        [(clip[i : i + 1], clip[i + 1 : i + 2], *rest) for i in range(len(clip) - 1)],
    )
