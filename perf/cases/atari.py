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

CLIP = 250  # consecutive frames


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


def _time_steps(stepper: Any, recording: Recording, rng: np.random.Generator) -> float:
    """The time a step, over clips from all through the recording.

    Each clip is copied first, since an environment has just written what it returns.
    """
    seconds, clips = 0.0, 16
    for start in rng.integers(len(recording.frames) - CLIP, size=clips):
        step, inputs = stepper(np.array(recording.frames[start : start + CLIP + 1]))
        began = time.perf_counter()
        for arguments in inputs:
            step(*arguments)
        seconds += time.perf_counter() - began
    return seconds / (clips * CLIP)


def game(library: Any, game: str, count: int, **options: Any) -> Rounds:
    """Samples one buffer and adds to a second, so that the first stays as it was recorded."""
    recording = _recording(game, count)
    rng = np.random.default_rng(0)
    stepper: Callable[..., Any] = library.stepper(recording, **options)
    for _ in range(stacks.STEPPER_ROWS // (16 * CLIP) + 1):
        _time_steps(stepper, recording, rng)
    if not hasattr(library, "Frames"):
        while True:
            yield {"add": _time_steps(stepper, recording, rng)}
    buffer = library.Frames(recording, **options)
    call = buffer.sampler(32)
    time_round = stopwatch(call)
    while True:
        figures = {"32": time_round(), "add": _time_steps(stepper, recording, rng)}
        buffer.check(call(), 32, recording)
        yield {**figures, "bytes": buffer.bytes() / count}
