"""The atari workload. A step's action is its row in the recording, so any step can be checked."""

from collections.abc import Callable, Iterator
from typing import Any

import numpy as np
from frames import Recording
from numpy.typing import NDArray
from timing import Call, require
from vector import Columns, Source

STACK = 4
STEPPER_ROWS = 10_000  # in a buffer that adding is timed on
NAMES = ("obs", "next_obs", "action", "reward", "done")

# Takes consecutive frames. Gives the function that adds a step, and the arguments of each call.
Stepper = Callable[[NDArray[np.uint8]], tuple[Callable[..., Any], list[Any]]]


def steps_of(recording: Recording) -> NDArray[np.int64]:
    """The rows that a step led to."""
    return np.flatnonzero(~recording.rows["first"])


def transitions(recording: Recording, steps: NDArray[np.int64]) -> Columns:
    """With whole stacks, which repeat the first frame at an episode's start."""
    resets = np.flatnonzero(recording.rows["first"])
    starts = resets[np.searchsorted(resets, steps) - 1]
    history = np.maximum(steps[:, None] + np.arange(-STACK, 1), starts[:, None])
    return {
        "obs": recording.frames[history[:, :-1]],
        "next_obs": recording.frames[history[:, 1:]],
        "action": steps,
        "reward": recording.rows["reward"][steps],
        "done": recording.rows["terminated"][steps],
    }


def episodes(recording: Recording) -> Iterator[NDArray[np.int64]]:
    """The steps of each episode."""
    steps = steps_of(recording)
    return iter(np.split(steps, np.flatnonzero(np.diff(steps) > 1) + 1))


class Buffer(Source):
    """What each library's `Stacks` and `Frames` are: full of a recording, when made.

    `Stacks` stores obs and next_obs whole. `Frames` stores each frame once.
    """

    def sampler_in_place(self, count: int) -> Call:
        """Reuses its arrays, if the library can."""
        return self.sampler(count)

    def check(self, batch: Any, count: int, recording: Recording) -> None:
        """Leaves out steps near an episode's ends, which libraries pad in different ways."""
        columns = self.columns(batch)
        steps = columns["action"].reshape(-1)
        require(len(steps) == count, "a batch has the wrong size")
        require(np.ptp(steps) > len(recording.rows) / 4, "draws do not cover the buffer")
        edges = np.append(np.flatnonzero(recording.rows["first"]), len(recording.rows))
        inner = np.flatnonzero(np.abs(steps[:, None] - edges).min(axis=1) > STACK)[:32]
        for name, expected in transitions(recording, steps[inner]).items():
            found = columns[name][inner].reshape(expected.shape)
            require(np.array_equal(found, expected), f"a batch holds a wrong {name}")
