"""One process with a buffer of frames."""

import contextlib
import time
from collections.abc import Callable
from typing import Any

import frames
import numpy as np
import stacks
from frames import Recording
from places import FRAMES
from timing import Rounds, resident_bytes, stopwatch

CLIP = 64  # consecutive frames


def _recording(game: str, count: int) -> Recording:
    return frames.atari(game, count, FRAMES) if game in frames.GAMES else frames.camera(count)


def sample(library: Any, game: str, count: int, kind: str = "Frames", **options: Any) -> Rounds:
    recording = _recording(game, count)
    before = resident_bytes()
    with contextlib.closing(getattr(library, kind)(recording, **options)) as buffer:
        size = buffer.bytes() or resident_bytes() - before
        calls = {32: buffer.sampler(32), 512: buffer.sampler_in_place(512)}
        watches = {batch: stopwatch(call) for batch, call in calls.items()}
        while True:
            figures = {str(batch): time_round() for batch, time_round in watches.items()}
            for batch, call in calls.items():
                buffer.check(call(), batch, recording)
            yield {**figures, "bytes": size / count}


def _step_watch(stepper: stacks.Stepper, recording: Recording) -> Callable[[], float]:
    """Gives a function that times a step, over clips from all through the recording.

    Each clip is copied first, since an environment has just written what it returns.
    """
    rng = np.random.default_rng(0)

    def time_round(clips: int = 64) -> float:
        seconds = 0.0
        for start in rng.integers(len(recording.frames) - CLIP, size=clips):
            step, inputs = stepper(np.array(recording.frames[start : start + CLIP + 1]))
            began = time.perf_counter()
            for arguments in inputs:
                step(*arguments)
            seconds += time.perf_counter() - began
        return seconds / (clips * CLIP)

    time_round(2 * stacks.STEPPER_ROWS // CLIP)
    return time_round


def add(library: Any, game: str, count: int) -> Rounds:
    recording = _recording(game, count)
    time_steps = _step_watch(library.stepper(recording), recording)
    while True:
        yield {"add": time_steps()}


def add_and_sample(library: Any, game: str, count: int, **options: Any) -> Rounds:
    recording = _recording(game, count)
    buffer = library.Frames(recording, **options)
    call = buffer.sampler(32)
    time_round, time_steps = stopwatch(call), _step_watch(buffer.stepper(recording), recording)
    while True:
        figures = {"32": time_round(), "add": time_steps()}
        buffer.check(call(), 32, recording)
        yield {**figures, "bytes": buffer.bytes() / count}
