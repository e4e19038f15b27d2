"""How replayring's costs grow."""

from typing import Any

from harness.row import Figure, Row, entry

ORDER = 60

SIZES = (100_000, 1_000_000, 10_000_000)
PROCESSES = (1, 2, 4, 16, 64)
BATCH = [Figure("time", "time a batch")]


def by_processes(side: str, title: str, key: str) -> Row:
    counts: list[Any] = [{"writers": 0, "samplers": 0, side: n} for n in PROCESSES]
    entries = [entry("shared.together", note=f"{side}: {c[side]}", **c) for c in counts]
    total = Figure(key, f"{key} a second, in all", "/s")
    title = f"vector, {title}, by processes"
    return Row(f"growth-{side}", title, entries, [total], rounds=5, chart="growth")


ROWS = [
    Row(
        "growth-rows",
        "vector, sample 256, by rows",
        [
            entry("vector.sample", library, f"{size:,} rows", capacity=size)
            for library in ("ours", "bare")
            for size in SIZES
        ],
        BATCH,
        chart="growth",
    ),
    Row(
        "growth-priorities",
        "prioritized, sample 256 and update, by rows",
        [entry("vector.learn", note=f"{size:,} rows", capacity=size) for size in SIZES],
        BATCH,
        chart="growth",
    ),
    Row(
        "growth-rings",
        "vector, sample 256, by rings",
        [
            entry("vector.sample", note=note, writers=side, streams=side)
            for note, side in {"1 ring": 1, "64 rings": 8, "4,096 rings": 64}.items()
        ],
        BATCH,
        chart="growth",
    ),
    by_processes("samplers", "sample 256", "batches"),
    by_processes("writers", "add one", "adds"),
    Row(
        "add-tail",
        "vector, the slowest adds, C",
        [
            entry("tail.adds", "ours_c", "alone", stopped=False),
            entry("tail.adds", "ours_c", "a reader is stopped", stopped=True),
        ],
        [Figure("time", "median"), Figure("tail", "99.9th percentile"), Figure("worst", "slowest")],
        rounds=5,
    ),
]
