"""What following costs a writer, and what a seek and `prefault` spare."""

import contextlib
import itertools
import os
import random
import time
from collections.abc import Callable
from typing import Any

import loops
import numpy as np
from timing import CORES, Child, Rounds, require, stopwatch, time_calls

import replayring as rr


def beside_an_idle_seat(_library: Any, followed: bool) -> Rounds:
    """Adds in C to one seat, while a process on another core waits for the other seat's rows."""
    os.sched_setaffinity(0, CORES[:1])
    burst = 100_000
    with contextlib.ExitStack() as stack:
        table = stack.enter_context(rr.create({"message": ("int64", (8,))}, 2048, writers=2))
        add = loops.bind("ours_add_messages", loops.handle("ours_writer", table.name), burst)
        idle = next(seat["index"] for seat in table.stats()["writers"] if seat["state"] == "free")

        def follow() -> Callable[[], Any]:
            follower = table.follower(writers=[idle])
            return lambda: follower.read(1, timeout=3600)

        if followed:
            child = stack.enter_context(contextlib.closing(Child(follow, CORES[-1])))
            child.answer()
            child.ask()
        time_round = stopwatch(lambda: require(not add(), "a row was not added"))
        while True:
            yield {"time": time_round() / burst}


def lap(_library: Any, prefault: bool, laps_before: int) -> Rounds:
    """Each round has a new table, of 200 camera frames."""
    rows, row = 200, {"frame": np.ones((480, 640, 3), np.uint8)}
    while True:
        with rr.create(rr.like(row), rows) as table, table.writer(prefault=prefault) as writer:
            for _ in range(laps_before * rows):
                writer.add(row)
            seconds = time_calls(lambda: writer.add(row), rows)
        yield {"time": seconds}


def find_by_value(_library: Any, seeks: bool) -> Rounds:
    """Gets the row of a random time among ten million, starting from the oldest."""
    rows, step = 10_000_000, 100_000
    with rr.create({"t": "int64", "rest": ("uint8", (56,))}, rows) as table:
        with table.writer() as writer:
            rest = np.zeros((step, 56), np.uint8)
            for first in range(0, rows, step):
                writer.extend({"t": np.arange(first, first + step), "rest": rest})
        follower = table.follower(fields=["t"])
        oldest = follower.state

        def seek(t: int) -> int:
            follower.seek(field="t", at_least=t)
            return int(follower.read(1)["t"][0])

        def read_up_to(t: int) -> int:
            follower.state = oldest
            while (times := follower.read(4096)["t"])[-1] < t:
                pass
            return int(times[np.searchsorted(times, t)])

        find, count = (seek, 1000) if seeks else (read_up_to, 4)
        for seed in itertools.count():
            # One from each part of the ring, so that every round reads about as far.
            chance = random.Random(seed)
            wanted = [int((part + chance.random()) * rows / count) for part in range(count)]
            chance.shuffle(wanted)
            began = time.perf_counter()
            found = [find(t) for t in wanted]
            seconds = time.perf_counter() - began
            require(found == wanted, "it found another row")
            yield {"time": seconds / count}
