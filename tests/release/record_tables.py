"""Makes small tables of many shapes, and stores each whole, with a checkpoint.

record_tables.py ARCHIVE
"""

import contextlib
import sys
import tempfile
import warnings
from pathlib import Path

from content import SERIALS_PER_RING, Content, priority
from stored import Stored, checkpoint_files, lasting, table_path, write_archive

import replayring as rr

DTYPES = ["bool", "int8", "int16", "int32", "int64", "uint8", "uint16", "uint32", "uint64"]
DTYPES += ["float16", "bfloat16", "float32", "float64"]

# A later release may want such names for results of its own, but tables that have them must open.
TEMPTING_NAMES = ["goal", "weights", "ids", "info", "found", "probabilities", "priority", "writers"]
TEMPTING_NAMES += ["streams", "index", "age", "valid", "done", "returns", "next_action", "episode"]
TEMPTING_NAMES += ["step", "last", "length", "epoch", "time", "data", "keys", "achieved_goal"]
VIEW_NAMES = ["obs", "next_obs", "terminated", "truncated", "discount", "steps", "first", "mask"]

VECTOR = {"obs": ("float32", (3,)), "action": "int16"}
PICTURE = rr.Field(("uint8", (12, 20)), compress=True)
WORDS = ("int16", (None,))
NESTED = {"arm": {"angle": "float64", "grip": ("bool", "int8")}, "eyes": (("uint8", (2, 3)),) * 2}
STACKS = {
    "joined": rr.Field(("int16", (6,)), stacked=3),
    "stacked": rr.Field(("uint8", (4, 5)), stacked=4),
    "one": rr.Field(("int8", (1,)), stacked=1),
    "plain": "float32",
}
EVERYTHING = rr.episodes(
    {"pixels": rr.Field(("uint8", (4, 8, 16)), stacked=4, compress=True), "words": WORDS},
    ("int8", "float16"),
    reward=rr.Field("float64", finite=True),
    extras={"goal": {"at": ("int8", (2,))}, "info": WORDS},
)
BUSY = {
    "writers": 2,
    "streams": 2,
    "prioritized": True,
    "consumers": ["log", "gone"],
    "leases": 2,
    "readers": 6,
}
PACED = {"samples_per_insert": 2.5, "error_buffer": 1e6, "min_size": 9}

# Each has its fields, its capacity, how many times its rings are filled, and its options.
TABLES = {
    "plain": (VECTOR, 50, 2.3, {}),
    "empty": (VECTOR, 50, 0, {"prioritized": True}),
    "half-full": (VECTOR, 100, 0.5, {"stall_timeout": 0.25}),
    "one-row": ({"x": "uint8"}, 1, 5, {"readers": 1, "stall_timeout": None}),
    "odd-row-size": ({"x": ("int8", (4,)), "y": "bool", "z": "uint8"}, 33, 3, {"chunk_rows": 1}),
    "every-dtype": ({name: name for name in reversed(DTYPES)}, 12, 1.5, {}),
    "every-dtype-in-arrays": ({name: (name, (3, 1)) for name in DTYPES}, 6, 1.5, {}),
    "finite": ({"x": rr.Field(("float32", (2,)), finite=True), "y": "float16"}, 9, 2, {}),
    "ten-dimensions": ({"x": ("int16", (1, 2) * 5)}, 5, 2, {}),
    "nested": (NESTED, 15, 2, {}),
    "odd-names": (
        dict.fromkeys(["é 猫", 'a"b\\', "a/b.c", "0", "\n", " ", "n" * 1024], "int8"),
        8,
        2,
        {"consumers": ['猫 "q"', "c" * 200]},
    ),
    "tempting-names": (dict.fromkeys(TEMPTING_NAMES + VIEW_NAMES, "int8"), 6, 2, {}),
    "large-fields": (
        {
            "a": ("uint8", (65536,)),
            "b": ("uint8", (65535,)),
            "c": ("int32", (16385,)),
            "d": "int64",
        },
        2,
        2,
        {},
    ),
    "streams": (VECTOR, 50, 2, {"streams": 5, "chunk_rows": 4}),
    "writers": (VECTOR, 70, 2, {"writers": 4, "streams": 3, "chunk_rows": 2}),
    "uneven": (VECTOR, [5, 61, 17, 3], 2, {"writers": 4, "streams": 2, "prioritized": True}),
    "leases": (VECTOR, 20, 4, {"leases": 3, "chunk_rows": 4}),
    "consumers": (VECTOR, 90, 2, {"streams": 9, "consumers": ["a", "b", "c"], "chunk_rows": 2}),
    "paced": (VECTOR, 30, 2, PACED),
    "prioritized": (VECTOR, 40, 3.5, {"prioritized": True, "chunk_rows": 8, "streams": 2}),
    "compressed": ({"x": PICTURE, "t": "int8"}, 70, 2, {"memory": 1 << 16}),
    "compressed-large": (
        {"x": rr.Field(("uint16", (200, 200)), compress=True)},
        3,
        2,
        {"memory": 1 << 20},
    ),
    "variable": (
        {"x": WORDS, "y": ("float32", (None, 3))},
        30,
        2,
        {"memory": 20_000, "streams": 3},
    ),
    "evicted-by-memory": ({"x": ("int64", (None,))}, 100, 2, {"memory": 1100, "block_bytes": 128}),
    "uneven-heaps": (
        {"x": PICTURE, "y": WORDS},
        [20, 45, 70],
        1.5,
        dict(BUSY, writers=3, memory=100_001, block_bytes=1024, chunk_rows=4),
    ),
    "episodes": (rr.episodes(("float32", (3,)), "int64"), 50, 2.3, {}),
    "episodes-of-bytes": (rr.episodes("uint8", "bool", reward="int8"), 20, 2, {"chunk_rows": 2}),
    "episodes-nested": (rr.episodes(NESTED, {"a": "int8", "b": "int32"}), 30, 2, {"streams": 2}),
    "episodes-stacked": (rr.episodes(STACKS, "int8"), 60, 2, {"streams": 2, "prioritized": True}),
    "episodes-large": (rr.episodes(("uint8", (65536,)), "int8"), 4, 1.5, {}),
    "episodes-tempting-names": (
        rr.episodes("int8", "int8", extras=dict.fromkeys(TEMPTING_NAMES, "int8")),
        10,
        2,
        {},
    ),
    "episodes-compressed": (rr.episodes(PICTURE, "int8"), 60, 2, {"memory": 1 << 16}),
    "episodes-stacked-compressed": (
        rr.episodes(rr.Field(STACKS, compress=True), "int8"),
        40,
        2,
        {"memory": 1 << 16},
    ),
    "everything": (EVERYTHING, [80, 120], 2, dict(BUSY, **PACED, memory=1 << 19, chunk_rows=4)),
}


def read_all(follower):
    return follower.read(500, timeout=0)


def unacknowledged(table, name):
    """The ids that a named consumer has yet to acknowledge."""
    with table.follower(name) as consumer:
        return sorted(read_all(consumer).ids.tolist())


class Run:
    """A table's life up to the moment at which its file is copied.

    Some handles are still open then, so in the copy their holders have died.
    """

    def __init__(self, table, handles):
        self.table, self.content, self.stats = table, Content(table), table.stats()
        self.handles, self.serials, self.written = handles, {}, [0] * self.stats["rings"]
        names = [consumer["name"] for consumer in self.stats["consumers"]]
        if len(names) > 1:
            table.drop_consumer(names.pop())
        self.consumers = [handles.enter_context(table.follower(name)) for name in names]

    def write(self, seat, laps, stays):
        """Fills each ring of a seat until it has been filled `laps` times."""
        streams = self.stats["streams"]
        writer = self.handles.enter_context(self.table.writer(seat, paced=False))
        for stream, ring in enumerate(range(seat * streams, (seat + 1) * streams)):
            total = int(laps * (self.stats["writers"][seat]["capacity"] // streams + stream))
            for count in range(self.written[ring], total):
                for consumer in self.consumers if count % 3 == 0 else ():
                    read_all(consumer)
                    consumer.ack()
                self.add(writer, ring * SERIALS_PER_RING + count, stream)
            self.written[ring] = total
        if not stays:
            writer.close()

    def add(self, writer, serial, stream):
        is_updated = self.content.prioritized and serial % 3 == 0
        options = {"priority": 9.5} if is_updated else {}
        row = self.content.write(writer, serial, stream=stream, timeout=0, **options)
        self.serials[row] = serial
        if is_updated:
            self.table.update_priorities([row], [priority(serial)])

    def play(self, laps, checkpoint):
        seats = range(len(self.stats["writers"]))[:3]  # a fourth is never taken
        for seat in seats:
            self.write(seat, 0.8 * laps if laps < 1 else 0.7, stays=False)
        if self.stats["leases"]["cap"] and not self.content.episodes and not self.stats["memory"]:
            self.lease = self.handles.enter_context(self.table.follower()).lease(1)
        for seat in seats:
            self.write(seat, 0.85 * laps, stays=False)
        self.table.save(checkpoint)
        for seat in seats:
            self.write(seat, laps, stays=seat % 2 == 0)
        if laps:
            self.handles.enter_context(self.table.sampler()).sample(20, timeout=0)
        self.table.save(checkpoint)


def facts_of(table, serials):
    """What this release finds in a table. It is checked here, so that no wrong fact is stored."""
    content, stats = Content(table), lasting(table.stats())
    with table.follower() as follower:
        batch = read_all(follower)
        assert follower.lag == 0
    found = [serials[row] for row in batch.ids]
    truncated = batch["truncated"] if content.episodes else []
    cuts = [serial for serial, is_cut in zip(found, truncated, strict=False) if is_cut]
    content.check(batch, found, cuts)
    consumers = [consumer["name"] for consumer in stats["consumers"] if not consumer["dropped"]]
    return {
        "stats": stats,
        "ids": table.ids().tolist(),
        "readable": sorted(batch.ids.tolist()),
        "cuts": cuts,
        "unacknowledged": {name: unacknowledged(table, name) for name in consumers},
    }


def record(name, scratch):
    fields, capacity, laps, options = TABLES[name]
    table = rr.create(fields, capacity, name="original", numa=None, **options)
    with table, contextlib.ExitStack() as handles:
        run = Run(table, handles)
        run.play(laps, scratch / name)
        files = {"table": table_path("original").read_bytes(), **checkpoint_files(scratch / name)}
        held = table.ids().tolist()
    rr.remove("original")

    serials = [[row, run.serials[row]] for row in held]
    stored = Stored(name, files, {"file_bytes": len(files["table"]), "serials": serials})
    stored.place_table("copy")
    with rr.open("copy") as copy, rr.load(scratch / name) as loaded:
        stored.facts["table"] = facts_of(copy, run.serials)
        stored.facts["checkpoint"] = facts_of(loaded, run.serials)
    rr.remove("copy")
    # A load lays the table out anew, in whatever way its release thinks best.
    stats = stored.facts["checkpoint"]["stats"]
    for key in "id", "created", "bytes", "epoch", "layout":
        del stats[key]
    for writer in stats["writers"]:
        del writer["chunk_rows"]
    return stored


if __name__ == "__main__":
    warnings.simplefilter("ignore", RuntimeWarning)  # of the table that `memory` keeps small
    with tempfile.TemporaryDirectory() as directory:
        write_archive(sys.argv[1], [record(name, Path(directory)) for name in TABLES])
