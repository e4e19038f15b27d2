"""One process with a buffer of vectors."""

import contextlib
import dataclasses
from typing import Any

import numpy as np
import vector
from timing import Rounds, apart, require, resident_bytes, stopwatch
from vector import Buffer, Setup

BATCH = 256


def _check_writing(library: Any, setup: Setup) -> None:
    """The call that is timed must replace a small buffer's rows with the ones that it is given."""
    small = dataclasses.replace(setup, capacity=128)
    with contextlib.closing(library.Vector(small)) as buffer:
        for start in range(128, 640, setup.block):
            buffer.writer(vector.span(start, setup.block))()
        serials = buffer.checked(buffer.sampler(BATCH)(), BATCH)
        require(serials.min() >= 256 and len(set(serials)) > 64, "written rows are missing")


def write(library: Any, **options: Any) -> Rounds:
    setup = Setup(**options)
    apart(lambda: _check_writing(library, setup))
    with contextlib.closing(library.Vector(setup)) as buffer:
        time_round = stopwatch(buffer.writer(vector.span(setup.capacity, setup.block)))
        while True:
            yield {"time": time_round()}


def act(library: Any, **options: Any) -> Rounds:
    """Writes one episode again and again. The time includes the loop, and building arguments."""
    with contextlib.closing(library.Vector(Setup(**options))) as buffer:
        call = buffer.actor(vector.steps(vector.span(0, vector.EPISODE)))
        for _ in range(buffer.setup.capacity * 11 // 10 // vector.EPISODE):
            call()
        time_round, sample = stopwatch(call), buffer.sampler(BATCH)
        while True:
            seconds = time_round() / vector.EPISODE
            require(buffer.checked(sample(), BATCH).max() < vector.EPISODE, "old rows are left")
            yield {"time": seconds}


def _check_spread(buffer: Buffer, batch: Any, count: int = BATCH) -> None:
    """Fair draws fail this less than once in 10 ** 30 batches."""
    quarters = buffer.checked(batch, count) * 4 // buffer.setup.capacity
    require({0, 1, 2, 3} <= set(quarters), "draws do not cover the buffer")


def sample(library: Any, **options: Any) -> Rounds:
    before = resident_bytes()
    with contextlib.closing(library.Vector(Setup(**options))) as buffer:
        size = buffer.bytes() or resident_bytes() - before
        call = buffer.sampler(BATCH)
        time_round = stopwatch(call)
        while True:
            seconds = time_round() / buffer.repeats
            _check_spread(buffer, call())
            yield {"time": seconds, "bytes": size / buffer.setup.capacity}


def _check_priorities(library: Any) -> None:
    """Rows that were given a huge priority must crowd out the others."""
    with contextlib.closing(library.Vector(Setup(8192, prioritized=True))) as buffer:
        call = buffer.learner(np.full(BATCH, 1e12))
        seen = {serial for _ in range(100) for serial in buffer.checked(call(), BATCH)}
        require(len(seen) < 6000, "priorities have no effect on the draws")


def priorities(count: int = BATCH) -> Any:
    return np.random.default_rng(0).uniform(0.5, 1.5, count)


def learn(library: Any, batch: int = BATCH, **options: Any) -> Rounds:
    """The time is for BATCH rows, however many are drawn at once."""
    apart(lambda: _check_priorities(library))
    with contextlib.closing(library.Vector(Setup(prioritized=True, **options))) as buffer:
        call = buffer.learner(priorities(batch))
        call()  # The first may build a tree, and use up the time for warming.
        time_round = stopwatch(call)
        while True:
            seconds = time_round() / buffer.repeats * BATCH / batch
            _check_spread(buffer, call(), batch)
            yield {"time": seconds}
