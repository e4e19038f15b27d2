"""Costs that must not grow with a table's rings, seats or slots, and tables at their limits."""

import contextlib
import functools
import itertools
import resource
import time
from collections.abc import Callable
from typing import Any

import vector
from cases.vector import BATCH, priorities
from timing import Rounds, crew, require, resident_bytes, stopwatch
from vector import FIELDS, Setup

import replayring as rr

ROWS = 1 << 20


def _allow_many_descriptors() -> None:
    """Each handle takes one."""
    most = resource.getrlimit(resource.RLIMIT_NOFILE)[1]
    resource.setrlimit(resource.RLIMIT_NOFILE, (most, most))


def paced_add(_library: Any, writers: int, streams: int) -> Rounds:
    """Adds to one ring, of the same size in every table. The pacing never has to wait."""
    pacing: Any = {"samples_per_insert": 1, "error_buffer": 1e15}
    capacity = 256 * writers * streams
    with rr.create(FIELDS, capacity, writers=writers, streams=streams, **pacing) as table:
        add = functools.partial(table.writer().add, vector.first(vector.span(0, 1)))
        time_round = stopwatch(add)
        while True:
            seconds = time_round()
            require(len(table) == 256, "rows are missing")
            yield {"time": seconds}


def idle_rings(library: Any, side: int) -> Rounds:
    """A full table of `side` seats, each of `side` streams. Then one ring gets a row each time."""
    setup = Setup(ROWS, prioritized=True, writers=side, streams=side)
    with contextlib.closing(library.Vector(setup)) as buffer:
        sample = functools.partial(buffer.table.sampler(alpha=vector.ALPHA).sample, 32)
        add = buffer.writer(vector.span(0, 1))
        watches = {"time": stopwatch(sample), "busy": stopwatch(lambda: (add(), sample()))}
        while True:
            figures = {key: time_round() for key, time_round in watches.items()}
            buffer.checked(sample(), 32)
            yield figures


def blocked_sample(_library: Any, writers: int) -> Rounds:
    """The processor time of waiting for a second. Each writer is a process, and adds nothing."""
    with rr.create(FIELDS, 64 * writers, writers=writers) as table:

        def attach() -> Callable[[], Any]:
            writer = table.writer()
            return lambda: writer.index

        with crew([attach] * writers, pinned=False), table.sampler() as sampler:
            while True:
                began = time.process_time()
                with contextlib.suppress(rr.Timeout):
                    sampler.sample(1, timeout=1)
                yield {"time": time.process_time() - began}


def opening(_library: Any, count: int) -> Rounds:
    """Opens so many handles of each kind, one after another, on a table with just room for them."""
    _allow_many_descriptors()
    with rr.create(FIELDS, 64 * count, writers=count, readers=count) as table:
        while True:
            figures = {}
            for kind in ("sampler", "writer"):
                began = time.perf_counter()
                handles = [getattr(table, kind)() for _ in range(count)]
                figures[kind] = time.perf_counter() - began
                for handle in handles:
                    handle.close()
            yield figures


def updates(library: Any, capacity: int) -> Rounds:
    """Updates random rows, and draws one, for which the sampler must take the updates in."""
    with contextlib.closing(library.Vector(Setup(capacity, prioritized=True))) as buffer:
        table, values = buffer.table, priorities()
        sample = table.sampler(alpha=vector.ALPHA).sample
        batches = itertools.cycle([sample(BATCH).ids.copy() for _ in range(1000)])

        def update() -> None:
            table.update_priorities(next(batches), values)
            sample(1)

        time_round = stopwatch(update)
        while True:
            yield {"time": time_round()}


def _timed(call: Callable[[], Any]) -> tuple[Any, float]:
    began = time.perf_counter()
    return call(), time.perf_counter() - began


def limit(_library: Any, streams: int, readers: int) -> Rounds:
    """A paced, prioritized table with one seat. Every slot but the learner's two has a follower."""
    _allow_many_descriptors()
    options: Any = {"prioritized": True, "samples_per_insert": 1, "error_buffer": 1e15}
    table, created = _timed(
        lambda: rr.create(FIELDS, ROWS, streams=streams, readers=readers, **options)
    )
    with table:
        tick = vector.span(0, streams)
        before = resident_bytes("Anon")
        handles, opened = _timed(
            lambda: [
                table.vector_writer(),
                table.sampler(alpha=vector.ALPHA),
                *(table.follower() for _ in range(readers - 2)),
            ]
        )
        add, sample = functools.partial(handles[0].add, tick), handles[1].sample
        while len(table) < ROWS:
            add()
        values = priorities()
        time_add = stopwatch(add)
        time_batch = stopwatch(lambda: table.update_priorities(sample(BATCH).ids, values))
        fixed = {"create": created, "open": opened, "shared": table.stats()["bytes"]}
        while True:
            figures = {"add": time_add() / streams, "time": time_batch()}
            require(not vector.torn(sample(BATCH)).any(), "a batch holds a torn row")
            yield {**fixed, **figures, "private": resident_bytes("Anon") - before}
