"""A process that uses a table as it is told to, with whichever build's package it was given.

It reads calls of Actor's methods from its input, and writes their results. A method uses only what
the first release offers, unless it says otherwise. Each row that it reads is checked to the byte.
"""

import itertools
import pickle
import select
import sys
import traceback
from pathlib import Path

import numpy as np
from content import SERIALS_PER_RING, Content
from ledger import Ledger
from monitor import checked_stats
from stored import narrowed, read_archive, table_path

import replayring as rr

PATIENCE = 60
PICTURE = rr.Field(("uint8", (12, 20)), compress=True)
WORDS = ("int16", (None,))
SERIAL = {"serial": "int64"}

# The fields, and whether they need `memory`.
KINDS = {
    "rows": ({"obs": ("float32", (5,)), "flag": "bool", **SERIAL}, False),
    "heaps": ({"picture": PICTURE, "words": WORDS, **SERIAL}, True),
    "episodes": (rr.episodes(rr.Field(("uint8", (3, 4)), stacked=3), "int8", extras=SERIAL), False),
    "episodes-in-heaps": (rr.episodes({"a": PICTURE, "b": WORDS}, "int8", extras=SERIAL), True),
}


class Actor:
    def use(self, table):
        self.table, self.content, self.streams = table, Content(table), table.stats()["streams"]
        return table.name

    def create(self, kind, capacity, **options):
        fields, has_heaps = KINDS[kind]
        if has_heaps:
            options.setdefault("memory", 1 << 20)
        return self.use(rr.create(fields, capacity, **options))

    def open(self, name):
        self.use(rr.open(name))

    def load(self, directory):
        return self.use(rr.load(directory))

    def close(self):
        self.table.close()

    def gc(self):
        return rr.gc()

    def save(self, directory):
        saved = self.table.save(directory)
        return saved.transferred, saved.bytes

    def shut_down(self):
        self.table.shutdown()

    def stats(self):
        return checked_stats(self.table.name)

    def error_of(self, method, *arguments, **options):
        """The name of the error that one of these methods raises, if any."""
        try:
            getattr(self, method)(*arguments, **options)
        except rr.Error as error:
            return type(error).__name__
        return None

    def check(self, batch, cuts=()):
        serials = batch["serial"].tolist()
        self.content.check(batch, serials, cuts)
        rings = batch.writers * self.streams + batch.streams
        assert rings.tolist() == [serial // SERIALS_PER_RING for serial in serials]
        return serials

    def take_seat(self, index=None, timeout=PATIENCE):
        self.writer = self.table.writer(index, timeout=timeout)
        return self.writer.index

    def leave_seat(self):
        self.writer.close()

    def write(self, first, end=None, timeout=PATIENCE):
        """Adds the rows from `first` up to `end`, or for ever, to each of its rings."""
        for count in itertools.count(first) if end is None else range(first, end):
            for stream in range(self.streams):
                serial = (self.writer.index * self.streams + stream) * SERIALS_PER_RING + count
                self.content.write(self.writer, serial, stream=stream, timeout=timeout)

    def open_sampler(self, **options):
        self.sampler = self.table.sampler(**options)

    def sample(self, batches, size, timeout=PATIENCE, updates=False):
        for _ in range(batches):
            batch = self.sampler.sample(size, timeout=timeout)
            self.check(batch)
            if updates:
                self.table.update_priorities(batch.ids, 1 + batch["serial"] % 11)

    def probabilities(self):
        """Of the rows of one large batch, by serial."""
        batch = self.sampler.sample(500, timeout=0)
        return dict(zip(self.check(batch), batch.probabilities.tolist(), strict=True))

    def set_priorities(self, priorities, times):
        """Gives every row the priority at its serial, so many times over."""
        batch = self.table.follower().read(len(priorities), timeout=0)
        for _ in range(times):
            updated = self.table.update_priorities(batch.ids, np.take(priorities, batch["serial"]))
            assert updated == len(priorities)

    def follow(self, consumer=None, timeout=PATIENCE):
        self.follower = self.table.follower(consumer, timeout=timeout)

    def read(self, count):
        """The serials of the next `count` rows. The last read is not acknowledged."""
        serials = []
        while len(serials) < count:
            batch = self.follower.read(min(count - len(serials), 50), timeout=PATIENCE)
            assert len(batch.ids), f"only {len(serials)} of {count} rows came"
            serials += self.check(batch)
        return serials

    def poll(self, count):
        """As `read`, but it waits on the descriptor, which the first release lacks."""
        serials = []
        while len(serials) < count:
            assert select.select([self.follower], [], [], PATIENCE)[0]
            while len((batch := self.follower.read(50, timeout=0)).ids):
                serials += self.check(batch)
        return serials

    def ack(self):
        self.follower.ack()

    def held(self):
        """The serials of all that can be read, ring by ring. No episode may be open."""
        with self.table.follower() as follower:
            batch = follower.read(self.table.capacity, timeout=0)
        rings = {}
        for serial in sorted(batch["serial"].tolist()):
            rings.setdefault(serial // SERIALS_PER_RING, []).append(serial)
        self.check(batch, cuts={serials[-1] for serials in rings.values()})
        for serials in rings.values():
            assert serials == list(range(serials[0], serials[-1] + 1)), "a row is missing"
        return rings

    def latest(self, cuts=()):
        return self.check(self.table.latest(), cuts)[0]

    def lease(self):
        self.leased = self.table.follower().lease(4, timeout=0)

    def leased_serials(self):
        return self.check(self.leased)

    def check_archive(self, path):
        """Holds each table and checkpoint in it to those of its facts that this release knows."""
        archive, scratch = read_archive(Path(path)), table_path("").parent
        for stored in archive:
            print(stored.name, file=sys.stderr)
            stored.place_table("t")
            directory = stored.place_checkpoint(scratch)
            if "serials" in stored.facts:
                self.check_stored(rr.open("t"), stored, "table")
                self.check_stored(rr.load(directory), stored, "checkpoint")
            else:
                assert checked_stats("t")["capacity"] == stored.facts["stats"]["capacity"]
                assert rr.check_checkpoint(directory).rows == 0
            rr.remove("t")
        return len(archive)

    def check_stored(self, table, stored, source):
        facts = stored.facts[source]
        with table:
            known = narrowed(facts["stats"], checked_stats(table.name))
            ledger = Ledger(table, stored.facts["serials"], facts["cuts"])
            ledger.check_facts({**facts, "stats": known})


def serve(actor):
    while sys.stdin.buffer.peek():
        method, arguments, options = pickle.load(sys.stdin.buffer)
        try:
            reply = True, getattr(actor, method)(*arguments, **options)
        except Exception:
            reply = False, traceback.format_exc()
        pickle.dump(reply, sys.stdout.buffer)
        sys.stdout.buffer.flush()


if __name__ == "__main__":
    assert Path(rr.__file__).is_relative_to(sys.argv[1]), f"{rr.__file__} is of the wrong build"
    serve(Actor())
