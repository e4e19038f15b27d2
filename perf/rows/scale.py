"""Costs that must not grow, and tables at their limits."""

from harness.row import Entry, Figure, Row, Target, entry, labelled

ORDER = 65


def within(title: str, large: Entry, small: Entry, must: float, goal: float, figure: str) -> Target:
    return Target(title, labelled(small.label), must, goal, True, labelled(large.label), figure)


PACED = [
    entry("growth.paced_add", note=note, writers=writers, streams=streams)
    for note, writers, streams in [
        ("1 ring", 1, 1),
        ("64 seats of 64 streams", 64, 64),
        ("4,096 seats", 4096, 1),
    ]
]
IDLE = [entry("growth.idle_rings", note=f"rings: {side**2:,}", side=side) for side in (1, 64)]
BLOCKED = [entry("growth.blocked_sample", note=f"writers: {n}", writers=n) for n in (1, 64)]
OPENING = [entry("growth.opening", note=f"{count:,} handles", count=count) for count in (130, 1300)]
UPDATES = [entry("growth.updates", note=f"{n:,} rows", capacity=n) for n in (1_000_000, 2000)]
AT_ONCE = [
    entry("vector.learn", note=f"{batch:,} at once", capacity=10_000_000, batch=batch)
    for batch in (256, 32_768)
]

ROWS = [
    Row(
        "paced-rings",
        "a paced add, by rings",
        PACED,
        targets=[within("paced add, 4,096 rings", PACED[1], PACED[0], 2, 1.2, "time")],
    ),
    Row(
        "idle-rings",
        "prioritized, sample 32, by idle rings",
        IDLE,
        [Figure("time", "time a batch"), Figure("busy", "with an add before each")],
        [within("prioritized 32, 4,096 idle rings", IDLE[1], IDLE[0], 3, 1.5, "time")],
    ),
    Row(
        "blocked-sample",
        "a sample that blocks, by writers",
        BLOCKED,
        [Figure("time", "CPU time a second")],
        [within("blocked sample, 64 writers", BLOCKED[1], BLOCKED[0], 1.3, 1.1, "time")],
        rounds=7,
    ),
    Row(
        "opening",
        "opening handles, by their number",
        OPENING,
        [Figure("sampler", "all the samplers"), Figure("writer", "all the writers")],
        [
            within(f"opening 1,300 {kind}s", OPENING[1], OPENING[0], 30, 10, kind)
            for kind in ("sampler", "writer")
        ],
        rounds=7,
    ),
    Row(
        "updates",
        "256 updates and their taking in, by rows",
        UPDATES,
        targets=[within("256 updates, 2,000 rows", UPDATES[1], UPDATES[0], 1, 0.5, "time")],
    ),
    Row(
        "at-once",
        "prioritized draws and updates among ten million rows, by batch",
        AT_ONCE,
        [Figure("time", "time for 256 rows")],
        [within("32,768 draws and updates at once", AT_ONCE[1], AT_ONCE[0], 1.5, 1, "time")],
    ),
    Row(
        "limits",
        "tables at their limits",
        [
            entry("growth.limit", note=note, streams=streams, readers=readers)
            for note, streams, readers in [
                ("64 streams", 64, 2),
                ("65,536 streams", 65_536, 2),
                ("16,384 readers", 64, 16_384),
            ]
        ],
        [
            Figure("create", "create"),
            Figure("open", "open all"),
            Figure("add", "add, a row"),
            Figure("time", "sample 256 and update"),
            Figure("shared", "table", "B"),
            Figure("private", "private memory", "B"),
        ],
        rounds=5,
    ),
]
