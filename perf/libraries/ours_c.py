"""replayring, from C. Python makes the tables, and native/ours.c opens them."""

from collections.abc import Callable

import feeds
import loops
import numpy as np
from libraries import ours
from numpy.typing import NDArray
from timing import Call
from vector import FIELDS, Columns

import replayring as rr


class Vector(ours.Vector):
    repeats = 100

    def sampler(self, count: int) -> Call:
        sampler = loops.handle("ours_sampler", self.table.name)
        batch = {
            name: loops.shared_array((count, *shape), dtype)
            for name, (dtype, shape) in FIELDS.items()
        }
        out = loops.buffers(batch.values())
        call = loops.bind("ours_sample", sampler, count, out, len(out), self.repeats)
        return loops.filling(call, batch)

    def add_timer(self, row: Columns) -> Callable[[int], NDArray[np.int64]]:
        """Gives a function that adds the row many times, and returns the nanoseconds of each."""
        writer = loops.handle("ours_writer", self.table.name)

        def time_adds(count: int) -> NDArray[np.int64]:
            times = np.full(count, 0, np.int64)
            values = loops.buffers(row.values())
            call = loops.bind("ours_time_adds", writer, values, len(values), count, times)
            return np.asarray(loops.filling(call, times)())

        return time_adds


class Channel:
    """A table each way. Its named consumer makes it lossless."""

    def __init__(self, size: int, depth: int, in_place: bool = False) -> None:
        fields = {"message": ("uint8", (size,))}
        self.in_place = in_place
        self.tables = [
            rr.create(fields, depth, consumers=["peer"], leases=int(in_place)) for _ in range(2)
        ]

    def open(self, side: int) -> int:
        names = self.tables[side].name, self.tables[1 - side].name
        return loops.handle("ours_link", *names, self.in_place)

    def close(self) -> None:
        for table in self.tables:
            table.close()


class Feed:
    def __init__(self, polls: bool = False) -> None:
        self.table = rr.create({"message": ("int64", (8,))}, feeds.DEPTH)
        self.polls = polls

    def sender(self) -> feeds.Sender:
        return feeds.native_sender(loops.handle("ours_feed_sender", self.table.name))

    def receiver(self) -> feeds.Receiver:
        feed = loops.handle("ours_feed_receiver", self.table.name, self.polls)
        return feeds.native_receiver(feed)

    def close(self) -> None:
        self.table.close()
