"""A robot's workload: two camera frames and 16 actions a view, which follow from its number."""

from typing import Any

import numpy as np
from numpy.typing import NDArray
from timing import require

STEPS = 20_000
EPISODE = 200
FRAME = (96, 96, 3)
JOINTS = 7
ACTIONS = 16
BATCH = 64


def frames(start: int, count: int) -> NDArray[np.uint8]:
    shades = np.arange(start, start + count).astype(np.uint8)
    return np.tile(shades[:, None, None, None], (1, *FRAME))


def actions(start: int, count: int) -> NDArray[np.float32]:
    return np.tile(np.arange(start, start + count, dtype=np.float32)[:, None], JOINTS)


def check(batch: Any) -> None:
    """Views at an episode's edge may be padded, so the others are checked."""
    steps = batch["action"][:, 0, 0].astype(int)
    inner = np.flatnonzero((steps % EPISODE > 0) & (steps % EPISODE < EPISODE - ACTIONS))
    require(len(steps) == BATCH and len(inner) > BATCH // 2, "views are missing")
    for i in inner:
        require(np.array_equal(batch["obs"][i], frames(steps[i] - 1, 2)), "wrong frames")
        require(np.array_equal(batch["action"][i], actions(steps[i], ACTIONS)), "wrong actions")
