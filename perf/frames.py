"""Frames for the benchmarks: Atari games played at random, and a noisy camera.

`python perf/frames.py CACHE [GAME[:FRAMES] ...]` records ahead of time. Recording needs ale-py,
Gymnasium and OpenCV; loading needs only NumPy.
"""

from __future__ import annotations

import sys
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

GAMES = (
    "Breakout",
    "Pong",
    "Seaquest",
    "SpaceInvaders",
    "MsPacman",
    "Qbert",
    "BeamRider",
    "Enduro",
    "Asterix",
    "Riverraid",
)
DEFAULT_FRAMES = 100_000

ROW = np.dtype(
    [("action", "i8"), ("reward", "f4"), ("first", "?"), ("terminated", "?"), ("truncated", "?")]
)


class Recording(NamedTuple):
    """One row per observation, with the step that led to it. A `first` row is a reset."""

    frames: NDArray[np.uint8]
    rows: NDArray[np.void]


def _play(game: str, frames: NDArray[np.uint8]) -> NDArray[np.void]:
    import ale_py
    import gymnasium as gym

    gym.register_envs(ale_py)
    env: Any = gym.wrappers.AtariPreprocessing(gym.make(f"{game}NoFrameskip-v4"))
    env.action_space.seed(0)
    rows = np.zeros(len(frames), ROW)
    over = True
    for i in range(len(frames)):
        if over:
            frames[i], _ = env.reset(seed=0 if i == 0 else None)
            rows["first"][i], over = True, False
        else:
            action = env.action_space.sample()
            frames[i], reward, terminated, truncated, _ = env.step(action)
            rows[i] = (action, reward, False, terminated, truncated)
            over = terminated or truncated
    env.close()
    return rows


def is_recorded(game: str, count: int, cache: Path) -> bool:
    rows = cache / f"{game}.rows.npy"
    return rows.exists() and len(np.load(rows, mmap_mode="r")) >= count


def atari(game: str, count: int, cache: Path) -> Recording:
    """The first `count` frames of a game, from `cache`, where they are recorded if need be.

    Frame skip 4, the maximum of the last two, grey, 84x84, up to 30 no-ops at a reset.
    """
    frames_path, rows_path = cache / f"{game}.npy", cache / f"{game}.rows.npy"
    if not is_recorded(game, count, cache):
        cache.mkdir(parents=True, exist_ok=True)
        rows_path.unlink(missing_ok=True)
        frames = np.empty((count, 84, 84), np.uint8)
        rows = _play(game, frames)
        np.save(frames_path, frames)
        # The rows appear last, and all at once, so an interrupted recording is done again.
        partial = cache / f"{game}.partial.npy"
        np.save(partial, rows)
        partial.replace(rows_path)
    return Recording(np.load(frames_path, mmap_mode="r")[:count], np.load(rows_path)[:count])


def camera(count: int, size: int = 64, noise: float = 3.0) -> Recording:
    """Colour images of a smooth scene that pans, each pixel with Gaussian sensor noise."""
    rng = np.random.default_rng(0)
    y, x, channel = np.ogrid[:size, :size, :3]
    images = np.empty((count, size, size, 3), np.uint8)
    for t in range(count):
        scene = 128 + 60 * np.sin((x + t / 3) / 9 + channel) + 50 * np.cos(y / 7 - channel)
        images[t] = np.clip(scene + rng.normal(0, noise, scene.shape), 0, 255)
    rows = np.zeros(count, ROW)
    rows["first"][::1000] = rows["truncated"][999::1000] = True
    return Recording(images, rows)


if __name__ == "__main__":
    if len(sys.argv) < 2:
        sys.exit(__doc__)
    for request in sys.argv[2:] or GAMES:
        name, _, wanted = request.partition(":")
        recording = atari(name, int(wanted or DEFAULT_FRAMES), Path(sys.argv[1]))
        print(name, len(recording.frames), "frames", flush=True)
