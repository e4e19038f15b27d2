"""Pickles SB3 buffers of several kinds, as `model.save_replay_buffer()` does.

    record_sb3.py ARCHIVE

The stored pickles hold the steps of feed(), so those must never change.
"""

import lzma
import math
import pickle
import sys

import numpy as np
from gymnasium import spaces

from replayring.sb3 import ReplayBuffer

VECTOR = spaces.Box(-1, 1, (3,))
FRAMES = spaces.Box(0, 255, (4, 6, 6), np.uint8)
CHOICE = spaces.Discrete(5)
MIXED = spaces.Dict(pixels=FRAMES, cell=CHOICE, speed=VECTOR)

# Each has the arguments that SB3's own classes take too, the others, and how many steps it is fed.
BUFFERS = {
    "unused": ((30, VECTOR, CHOICE), {}, {}, 0),
    "half-full": ((30, VECTOR, VECTOR), {}, {"name": "stored"}, 14),
    "wrapped": ((60, MIXED, CHOICE), {"n_envs": 3}, {}, 47),
    "compressed": ((40, FRAMES, CHOICE), {}, {"stacked": 4, "compress": True, "memory": 2**18}, 55),
    # A pickle cuts an open episode, which would shorten the returns; this one has just ended.
    "n-step": ((40, VECTOR, VECTOR), {"n_envs": 2, "n_steps": 3, "gamma": 0.5}, {}, 36),
}


def value(space, number, n_envs):
    """One for each environment. Consecutive numbers give consecutive stacks of frames."""
    if isinstance(space, spaces.Dict):
        return {key: value(part, number, n_envs) for key, part in space.items()}
    counts = np.arange(math.prod(space.shape)).reshape(space.shape) + 36 * number
    counts = np.stack([counts + 7 * environment for environment in range(n_envs)])
    if isinstance(space, spaces.Discrete):
        return counts % space.n
    return (counts % 251 / (1 if space.dtype == np.uint8 else 256)).astype(space.dtype)


def feed(buffer, steps):
    """Episodes of 6 steps, of which every other ends by a time limit."""
    n_envs = buffer.n_envs
    for step in steps:
        episode, is_last = step // 6, step % 6 == 5
        obs, next_obs = (
            value(buffer.observation_space, step + episode + i, n_envs) for i in (0, 1)
        )
        action, reward = value(buffer.action_space, step, n_envs), np.arange(n_envs) + step / 4
        infos = [{"TimeLimit.truncated": is_last and episode % 2 == 1}] * n_envs
        buffer.add(obs, next_obs, action, reward, np.full(n_envs, is_last), infos)


def pickles():
    for name, (arguments, common, own, steps) in BUFFERS.items():
        buffer = ReplayBuffer(*arguments, device="cpu", **common, **own)
        feed(buffer, range(steps))
        # The steps travel in one way up to protocol 4, and in another from 5 on.
        for protocol in 4, 5:
            yield (name, protocol), pickle.dumps(buffer, protocol)


if __name__ == "__main__":
    with lzma.open(sys.argv[1], "xb") as archive:
        pickle.dump(dict(pickles()), archive, 4)
