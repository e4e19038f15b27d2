"""Makes empty tables on either side of every threshold of the layout's arithmetic, and stores the
start of each file, with a checkpoint.

    record_headers.py ARCHIVE [LARGEST]

LARGEST is for tables that the first release must open: it leaves out those of layout 2, and those
of more bytes. Without it some take terabytes, so unreserved.c must be preloaded.
"""

import bisect
import itertools
import random
import struct
import sys
import tempfile
from pathlib import Path

from monitor import checked_stats
from record_tables import DTYPES, EVERYTHING, NESTED, STACKS, TEMPTING_NAMES, VECTOR, WORDS
from stored import Stored, checkpoint_files, lasting, table_path, write_archive

import replayring as rr

BYTE = {"x": "uint8"}
ATARI = rr.episodes(rr.Field(("uint8", (4, 84, 84)), stacked=4, compress=True), "int64")
HEAP_FIELDS = [
    {"x": WORDS},
    {"x": rr.Field(("uint8", (100,)), compress=True)},
    {"x": rr.Field(("uint8", (3, 512, 512)), compress=True), "y": WORDS},
    ATARI,
    EVERYTHING,
]


def is_allowed(fields, capacity, options):
    try:
        rr.plan(fields, capacity, **options)
    except rr.SchemaError:
        return False
    return True


def capacities():
    for power in (*range(1, 14), 16, 20, 23, 27, 28, 29, 30, 31, 32, 36, 40):
        for capacity in 2**power - 1, 2**power, 2**power + 1:
            yield BYTE, capacity, {}
    yield BYTE, 2**44, {}
    for capacity in 3, 1000, 10**6, 2**30:
        yield rr.episodes("uint8", "uint8"), capacity, {"min_size": capacity - 1}
    # With 13 chunks for the live rows, a directory of 16 entries is exactly full.
    for chunks, chunk_rows in itertools.product((5, 6, 13, 14, 29, 30, 2**20 - 3), (1, 64)):
        yield VECTOR, chunks * chunk_rows, {"chunk_rows": chunk_rows}
    yield BYTE, 10, {"chunk_rows": 2**30}
    yield BYTE, 2**31 - 3, {"chunk_rows": 1}


def priorities():
    options = {"prioritized": True}
    for divisor, powers in (32, range(5, 15)), (128, range(12, 18)):
        for power in powers:
            for entries in 2**power - 1, 2**power, 2**power + 1:
                yield BYTE, divisor * entries, {**options, "readers": 3}
            yield BYTE, divisor * (2**power + 1) - 1, {**options, "readers": 3}
    for capacity in 1, 10**5, 10**6, 10**7, 10**8, 4 * 10**9:
        yield BYTE, capacity, options
        yield VECTOR, capacity, {**options, "writers": 7, "streams": 3}
    for capacity in 10**6, 10**7:
        yield ATARI, capacity, {**options, "streams": 16, "memory": 1000 * capacity}


def rows():
    sizes = 62, 63, 64, 4095, 16383, 16384, 65535, 65536, 65537, 2**20 - 64, 2**20, 2**30, 2**38
    for size in sizes:
        yield {"x": ("uint8", (size,))}, 3, {}
        yield rr.episodes(("uint8", (size,)), ("int16", (size // 2,))), 3, {}
    for size in sizes[:-2]:
        yield {"x": ("uint8", (size,)), "y": "int64", "z": "bool"}, 10**5, {}
    for first, second in itertools.product(("uint8", "bfloat16", "int32", "float64"), repeat=2):
        yield rr.episodes((first, (3,)), second, reward=second), 100, {}
    for stacked, size in (2, 65535), (2, 65536), (4, 16384), (1024, 1):
        yield rr.episodes(rr.Field(("uint8", (stacked, size)), stacked=stacked), "int8"), 1025, {}


def names():
    yield {f"f{i}": DTYPES[i % 13] for i in range(1024)}, 10, {}
    yield {f"{i:x>1024}": "int8" for i in range(20)}, 10, {}
    # The names decide where the header ends.
    for length in 62, 63, 64, 46, 47, 48:
        yield {"n" * length: "int8"}, 10, {}
    deep = "int8"
    for _ in range(64):
        deep = {"d": deep}
    yield deep, 10, {}
    yield (
        rr.episodes("int8", "int8", extras={name: {"x": "int8"} for name in TEMPTING_NAMES}),
        9,
        {},
    )
    without_action = rr.episodes("int8", "int8")
    del without_action["action"]
    yield without_action, 10, {}


def holders():
    for writers, streams in itertools.product((1, 2, 3), (1, 2, 3, 4, 8, 9)):
        yield VECTOR, 1000, {"writers": writers, "streams": streams, "consumers": ["a", "b"]}
        yield {"x": WORDS}, 1000, {"writers": writers, "streams": streams, "memory": 10**6}
    for writers, streams in (1, 65536), (65536, 1), (256, 256), (255, 257), (64, 1), (1, 65):
        yield VECTOR, 10**6, {"writers": writers, "streams": streams, "consumers": ["a"]}
    for readers in 1, 2, 9, 10, 255, 16384:
        yield BYTE, 5000, {"readers": readers, "prioritized": True}
    for leases in 1, 2, 12, 13, 1024:
        yield VECTOR, 10**5, {"leases": leases}
    yield BYTE, 10, {"consumers": [f"c{i}" for i in range(256)]}
    yield rr.episodes(STACKS, "int8"), 5, {}
    yield rr.episodes(STACKS, "int8"), 9, {"consumers": ["a"]}
    for ratio, buffer in (1e-300, 0.5), (1e300, 0.5), (0.1, 1e300):
        yield BYTE, 10, {"samples_per_insert": ratio, "error_buffer": buffer, "min_size": 10}
    yield BYTE, 10, {"min_size": 0, "stall_timeout": 1e-9}


def least_memory(fields, capacity, options):
    def is_enough(memory):
        return is_allowed(fields, capacity, {**options, "memory": memory})

    return bisect.bisect(range(2**30), False, lo=1, key=is_enough)


def heaps():
    for fields in HEAP_FIELDS:
        for capacity, options in (1000, {}), ([30, 1000, 77], {"writers": 3, "streams": 2}):
            yield fields, capacity, {**options, "memory": least_memory(fields, capacity, options)}
        for memory in 2**23, 2**24 - 1, 2**24, 10**8, 2**30, 2**32 + 1, 10**11, 2**40:
            yield fields, 10**6, {"memory": memory}
    for blocks, block_bytes in itertools.product((4, 5, 16, 17, 2**12 + 1), (64, 4096, 2**31)):
        for memory in blocks * block_bytes, (blocks + 1) * block_bytes - 1:
            yield {"x": WORDS}, 100, {"memory": memory, "block_bytes": block_bytes}
    yield {"x": WORDS}, 100, {"memory": 64 * 2**24, "block_bytes": 64}
    # Here `memory` times a ring's capacity needs more than 64 bits.
    yield {"x": WORDS}, [2**33 + 1, 2**31 - 1], {"writers": 2, "memory": 2**40 + 12345}


def features():
    """Those of layout 2 that size a section."""
    flag = {"flag": rr.Field("int8", mutable=True)}
    for capacity in 1, 63, 64, 65, 10**6, 2**24:
        yield flag, capacity, {}
    for size in 7, 8, 9, 63, 64, 65, 4096, 65536, 2**20 + 1:
        fields = {"x": rr.Field(("uint8", (size,)), mutable=True), "t": "int16"}
        yield fields, 1000, {"writers": 3, "streams": 2, "leases": 1}
    for align in 2, 8, 16, 64:
        yield {"x": "int8", "y": rr.Field(("uint8", (65,)), align=align)}, 10**5, {}
    for writers, streams in (1, 1), (3, 2), (65, 1), (256, 256):
        yield VECTOR, 10**6, {"writers": writers, "streams": streams, "remote": True}


def mixtures():
    choose = random.Random(0).choice
    plain = [BYTE, VECTOR, NESTED, rr.episodes(STACKS, "int8"), {"x": ("float32", (3, 224, 224))}]
    while True:
        fields, writers = choose(plain + HEAP_FIELDS), choose([1, 1, 2, 5, 32])
        sizes = [choose([97, 4321, 50_000, 333_333, 2_000_003]) for _ in range(writers)]
        options = {
            "writers": writers,
            "streams": choose([1, 1, 2, 7, 64]),
            "readers": choose([1, 17, 256]),
            "leases": choose([0, 0, 1, 30]),
            "consumers": choose([[], ["a"], ["log", "relay", "server"]]),
            "prioritized": choose([False, True]),
            "chunk_rows": choose([None, None, None, 1, 32, 4096]),
        }
        if fields in HEAP_FIELDS:
            options["memory"] = choose([10**7, 10**9 + 7, 2**35])
            options["block_bytes"] = choose([None, None, 2**17, 2**22])
        yield fields, choose([sizes, sum(sizes)]), options


def configurations(layout):
    """Each (group, fields, capacity, options)."""
    later = [features] if layout > 1 else []
    for group in capacities, priorities, rows, names, holders, heaps, *later:
        yield from ((group.__name__, *arguments) for arguments in group())
    allowed = (arguments for arguments in mixtures() if is_allowed(*arguments))
    yield from (("mixtures", *arguments) for arguments in itertools.islice(allowed, 80))


def start_of(path):
    """The header and section 1, the control words. All else in a new table is zero."""
    with path.open("rb") as file:
        offset, size = struct.unpack_from("<QQ", file.read(768), 256 + 16)
        file.seek(0)
        return file.read(offset + size)


def record(name, fields, capacity, options):
    with tempfile.TemporaryDirectory(dir=table_path("").parent) as checkpoint:
        with rr.create(fields, capacity, name="header", numa=None, **options) as table:
            stats = lasting(checked_stats("header"))
            start = start_of(table_path("header"))
            table.save(checkpoint)
        rr.remove("header")
        files = {"table": start, **checkpoint_files(Path(checkpoint))}
    asked = f"capacity {capacity}, {options}"[:300]
    return Stored(name, files, {"asked": asked, "file_bytes": stats["bytes"], "stats": stats})


def check_that_nothing_is_reserved():
    with rr.create(BYTE, 10**7, name="probe"):
        reserved = 512 * table_path("probe").stat().st_blocks
    rr.remove("probe")
    assert reserved < 10**7, "unreserved.c has no effect, so the large tables would fill the memory"


def main(archive, largest=None):
    layout = 2 if largest is None else 1
    if largest is None:
        check_that_nothing_is_reserved()
    tables = [
        record(f"{group}-{number}", fields, capacity, options)
        for number, (group, fields, capacity, options) in enumerate(configurations(layout))
        if largest is None or rr.plan(fields, capacity, **options).bytes <= int(largest)
    ]
    write_archive(archive, tables)


if __name__ == "__main__":
    main(*sys.argv[1:])
