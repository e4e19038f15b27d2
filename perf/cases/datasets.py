"""A Minari data set of HalfCheetah's shapes, in the page cache."""

import contextlib
import tempfile
import time
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import numpy as np
from libraries import minari
from places import OUTPUT
from timing import Rounds, require, stopwatch

EPISODES, STEPS = 300, 1000


@contextlib.contextmanager
def _data_set(storage: str) -> Iterator[tuple[Path, Any]]:
    """Gives its folder, and its observations. Each reward is its step's number."""
    random = np.random.default_rng(0)
    obs = random.random((EPISODES, STEPS + 1, 17))
    actions = random.random((EPISODES, STEPS, 6), "f4")
    rewards = np.arange(EPISODES * STEPS, dtype=float).reshape(EPISODES, STEPS)
    with tempfile.TemporaryDirectory(dir=OUTPUT) as folder:
        minari.write(Path(folder), storage, obs, actions, rewards)
        yield Path(folder), obs


def read_all(library: Any, storage: str) -> Rounds:
    with _data_set(storage) as (folder, _):
        while True:
            began = time.perf_counter()
            steps = library.read_all(folder)
            seconds = time.perf_counter() - began
            require(steps == EPISODES * STEPS, "steps are missing")
            yield {"time": seconds}


def transitions(library: Any, **options: int) -> Rounds:
    with _data_set("hdf5") as (folder, obs):
        sample = library.transitions(folder, 256, **options)
        time_round = stopwatch(sample)
        while True:
            batch = sample()
            episode, step = np.divmod(batch["reward"].astype(int), STEPS)
            right = len(step) == 256 and np.array_equal(batch["next_obs"], obs[episode, step + 1])
            require(right, "a transition is wrong")
            yield {"time": time_round()}
