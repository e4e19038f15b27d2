"""How replayring's costs grow."""

from harness.row import Figure, Row, entry

ORDER = 60

SIZES = (100_000, 1_000_000, 10_000_000)
PROCESSES = (1, 2, 4, 16, 64)
BATCH = [Figure("time", "time a batch")]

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
    Row(
        "growth-samplers",
        "vector, sample 256, by processes",
        [entry("shared.together", note=f"{n} sampling", writers=0, samplers=n) for n in PROCESSES],
        [Figure("batches", "batches a second, in all", "/s")],
        rounds=5,
        chart="growth",
    ),
    Row(
        "growth-writers",
        "vector, add one, by processes",
        [entry("shared.together", note=f"{n} adding", writers=n, samplers=0) for n in PROCESSES],
        [Figure("adds", "adds a second, in all", "/s")],
        rounds=5,
        chart="growth",
    ),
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
