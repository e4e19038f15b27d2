"""Several processes with one buffer of vectors."""

import contextlib
import itertools
import random
import time
from collections.abc import Callable
from typing import Any

import vector
from cases.vector import BATCH, priorities
from timing import Child, Job, Rounds, crew, flat_out, window
from vector import Buffer, Setup

KILLS = 20
HANG = 1.0  # seconds


def _writer(buffer: Buffer, rate: float | None) -> Job:
    """Adds single rows, flat out or at this many a second."""

    def job() -> Callable[[float, float], float]:
        add = buffer.writer(vector.span(buffer.setup.capacity, 1))

        def steadily(start: float, end: float) -> float:
            done = 0
            while (now := time.monotonic()) < end:
                if done < (now - start) * (rate or 0):
                    add()
                    done += 1
            return done / (end - start)

        return steadily if rate else flat_out(add)

    return job


def _reader(buffer: Buffer) -> Job:
    def job() -> Callable[[float, float], float]:
        call = buffer.learner(priorities()) if buffer.setup.prioritized else buffer.sampler(BATCH)
        return flat_out(call, lambda: buffer.checked(call(), BATCH))

    return job


def together(
    library: Any,
    writers: int = 1,
    samplers: int = 1,
    rate: float | None = None,
    seconds: float = 0.1,
    pinned: bool = True,
    **options: Any,
) -> Rounds:
    """The rows that all the writers add in a second, and the batches that all the samplers draw."""
    setup = Setup(shared=True, writers=max(writers, 1), **options)
    with contextlib.closing(library.Vector(setup)) as buffer:
        jobs = [_writer(buffer, rate)] * writers + [_reader(buffer)] * samplers
        with crew(jobs, pinned) as run:
            while True:
                rates = run(*window(seconds))
                sides = {"adds": rates[:writers], "batches": rates[writers:]}
                yield {key: sum(side) for key, side in sides.items() if side}


def _victim(buffer: Buffer) -> Callable[[bool], None]:
    # Seven rows in turn, so that each overwrites one that differs from it.
    adds = [buffer.writer(vector.span(1000 * (i + 1), 1)) for i in range(7)]

    def write(endlessly: bool) -> None:
        for add in itertools.cycle(adds) if endlessly else adds:
            add()

    return write


def _witness(buffer: Buffer) -> Callable[[], int]:
    sample = buffer.sampler(BATCH)

    def count_torn() -> int:
        batches = [buffer.columns(sample()) for _ in range(8)]
        return len({row for b in batches for row in vector.serials_of(b)[vector.torn(b)]})

    count_torn()
    return count_torn


def _kill_until_harm(library: Any, most: int) -> tuple[int, int, int]:
    """Kills writers of a new buffer until one does harm. Counts kills, hangs and torn rows."""
    with contextlib.ExitStack() as stack:
        buffer = stack.enter_context(contextlib.closing(library.Vector(Setup(64, shared=True))))

        def start(job: Callable[[Buffer], Callable[..., Any]]) -> Child:
            child = stack.enter_context(contextlib.closing(Child(lambda: job(buffer))))
            child.answer()
            return child

        def start_writer() -> Child:
            writer = start(_victim)
            writer.ask(False)
            writer.answer(HANG)
            return writer

        witness, writer = start(_witness), start_writer()
        for kills in range(1, most + 1):
            writer.ask(True)
            time.sleep(random.uniform(0.01, 0.02))
            writer.close()
            try:
                witness.ask()
                if torn := witness.answer(HANG):
                    return kills, 0, torn
                writer = start_writer()
            except TimeoutError:
                return kills, 1, 0
    return most, 0, 0


def kill_trial(library: Any) -> Rounds:
    """After each kill a sampler must draw whole rows, and a new writer must add some."""
    yield {}
    while True:
        totals = [0, 0, 0]
        while totals[0] < KILLS:
            counts = _kill_until_harm(library, KILLS - totals[0])
            totals = [total + count for total, count in zip(totals, counts, strict=True)]
        yield dict(zip(["kills", "hangs", "torn"], totals, strict=True))
