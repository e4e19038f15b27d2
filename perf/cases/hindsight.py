"""Batches with goals from hindsight, from a class with the interface of SB3's HerReplayBuffer."""

import functools
from typing import Any

import numpy as np
from cases.vector import BATCH
from gymnasium import spaces
from timing import Rounds, require, stopwatch

STEPS, EPISODE = 1_000_000, 50
# The sizes of FetchPush.
SIZES = {"observation": 25, "achieved_goal": 3, "desired_goal": 3}
ACTION = 4


class Task:
    """Stands for the environments, of which HER asks only for rewards."""

    def env_method(self, _name: str, achieved: Any, desired: Any, *_: Any, **__: Any) -> list[Any]:
        return [desired[:, 0] - achieved[:, 0]]


def _filled(library: Any) -> Any:
    """Every number of an observation is its serial, and the environment's own goal is -1."""
    boxes: Any = {key: spaces.Box(-1, np.inf, (size,)) for key, size in SIZES.items()}
    acting = spaces.Box(-1, 1, (ACTION,))
    buffer = library.HerReplayBuffer(STEPS, spaces.Dict(boxes), acting, Task(), device="cpu")
    action, reward = np.zeros((1, ACTION), np.float32), np.full(1, -1, np.float32)
    endings = np.arange(EPISODE)[:, None] == EPISODE - 1
    # It wraps, and stops in mid-episode, so that some steps may not be drawn.
    for first in range(0, STEPS + 2 * EPISODE, EPISODE):
        serials = np.arange(EPISODE + 1, dtype=np.float32) + first // EPISODE * 100
        columns = {key: np.tile(serials[:, None, None], size) for key, size in SIZES.items()}
        columns["desired_goal"][:] = -1
        obs = [{key: column[i] for key, column in columns.items()} for i in range(EPISODE + 1)]
        for i in range(EPISODE if first <= STEPS else EPISODE // 2):
            buffer.add(obs[i], obs[i + 1], action, reward, endings[i], [{}])
    return buffer


def _check(batch: Any) -> None:
    at, goal = (batch.observations[key][:, 0].numpy() for key in ("observation", "desired_goal"))
    reward, is_new = batch.rewards[:, 0].numpy(), goal >= 0
    require(is_new.sum() == int(0.8 * BATCH), "four goals in five are not from hindsight")
    require(((goal > at) & (goal // 100 == at // 100))[is_new].all(), "a goal is not of the future")
    require(np.array_equal(reward, np.where(is_new, goal - at - 1, -1)), "wrong rewards")


def sample(library: Any) -> Rounds:
    call = functools.partial(_filled(library).sample, BATCH)
    time_round = stopwatch(call)
    while True:
        seconds = time_round()
        _check(call())
        yield {"time": seconds}
