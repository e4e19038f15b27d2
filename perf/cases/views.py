"""Views by offsets, epochs, and returns that a call chooses."""

import contextlib
import functools
import time
from typing import Any

import chunks
import numpy as np
import vector
from cases.vector import BATCH
from timing import Rounds, require, stopwatch
from vector import Setup

N_STEP, GAMMA = 3, 0.99
LENGTH = 16


def action_chunks(library: Any) -> Rounds:
    call = library.chunk_sampler()
    time_round = stopwatch(call)
    while True:
        seconds = time_round()
        chunks.check(call())
        yield {"time": seconds}


def epoch(library: Any) -> Rounds:
    """The time is for each batch, and includes listing and shuffling the rows."""
    with contextlib.closing(library.Vector(Setup())) as buffer:
        batches, rows = buffer.epochs(BATCH), buffer.setup.capacity
        seen = np.concatenate([vector.serials_of(buffer.columns(batch)) for batch in batches()])
        require(np.array_equal(np.sort(seen), np.arange(rows)), "an epoch is not every row once")
        while True:
            began = time.perf_counter()
            count = sum(1 for _ in batches())
            yield {"time": (time.perf_counter() - began) / count}


def returns(library: Any, in_call: bool) -> Rounds:
    with contextlib.closing(library.Vector(Setup(episodes=True))) as buffer:
        sampler = buffer.table.sampler(n_step=N_STEP, gamma=0.5 if in_call else GAMMA)
        options = {"n_step": N_STEP, "gamma": GAMMA} if in_call else {}
        call = functools.partial(sampler.sample, BATCH, **options)
        time_round = stopwatch(call)
        while True:
            seconds = time_round()
            require(np.isclose(np.median(call()["discount"]), GAMMA**N_STEP), "wrong discounts")
            yield {"time": seconds}


def sequences(library: Any, by_offsets: bool) -> Rounds:
    names = ["obs", "action", "reward"]
    options = (
        {"offsets": dict.fromkeys(names, range(LENGTH))}
        if by_offsets
        else {"fields": names, "length": LENGTH}
    )
    with contextlib.closing(library.Vector(Setup(episodes=True))) as buffer:
        call = functools.partial(buffer.table.sampler(**options).sample, chunks.BATCH)
        time_round = stopwatch(call)
        while True:
            seconds = time_round()
            require(np.median(np.diff(call()["reward"])) == 0.5, "steps are not consecutive")
            yield {"time": seconds}
