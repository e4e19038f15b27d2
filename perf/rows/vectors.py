"""Small rows in one process."""

from typing import Any

from harness.row import BARE, NUMPY, Entry, Figure, Row, Target, best_peer, entry, labelled

ORDER = 10

# Reverb takes half a minute to fill a million rows, and is no slower with fewer.
REVERB_ROWS = 10_000
TIME_AND_SIZE = (Figure("time", "time a batch"), Figure("bytes", "bytes a step", "B"))


def reverb(case: str, **args: Any) -> Entry:
    return entry(case, "reverb", f"{REVERB_ROWS:,} rows", capacity=REVERB_ROWS, **args)


def everyone(case: str, **args: int) -> list[Entry]:
    libraries = ("ours", "numpy", "cpprb", "sb3", "tianshou", "torchrl")
    return [*(entry(case, library, "", **args) for library in libraries), reverb(case, **args)]


EPISODES = entry("vector.sample", note="episodes, 1 stream", episodes=True)
STREAMS = entry("vector.sample", note="episodes, 64 streams", episodes=True, streams=64)
PLAIN = entry("vector.sample", note="plain rows")

ROWS = [
    Row(
        "add",
        "vector, add one, Python",
        everyone("vector.write"),
        targets=[Target("vector, add one", best_peer, 10, 20)],
        chart="vector",
    ),
    Row(
        "extend",
        "vector, extend by 64, Python",
        everyone("vector.write", block=64),
        targets=[Target("vector, extend by 64", best_peer, 3, 6)],
        chart="vector",
    ),
    Row(
        "sample",
        "vector, sample 256, Python",
        everyone("vector.sample"),
        TIME_AND_SIZE,
        [
            Target("vector, sample 256", best_peer, 10, 18),
            Target("vector, sample 256", labelled(NUMPY), 3.5, 6),
        ],
        chart="vector",
    ),
    Row(
        "sample-c",
        "vector, sample 256, C",
        [entry("vector.sample", "ours_c"), entry("vector.sample", "bare")],
        targets=[Target("vector, sample 256, C", labelled(BARE), 1.6, 1.2, within=True)],
        rounds=21,
    ),
    Row(
        "episodes",
        "vector as 1,000-step episodes, sample 256, Python",
        [
            STREAMS,
            EPISODES,
            PLAIN,
            entry("vector.sample", "cpprb", "next_of", episodes=True),
            entry("vector.sample", "tianshou"),
        ],
        TIME_AND_SIZE,
        [
            Target(
                "episodes, 64 streams, sample 256",
                labelled(PLAIN.label),
                1.5,
                1.2,
                within=True,
                subject=labelled(STREAMS.label),
            ),
            Target(
                "episodes, bytes a step",
                None,
                115,
                111,
                subject=labelled(EPISODES.label),
                figure="bytes",
            ),
        ],
    ),
    Row(
        "prioritized",
        "prioritized, sample 256 and update, Python",
        [
            *(
                entry("vector.learn", name)
                for name in ("ours", "bare", "cpprb", "tianshou", "torchrl")
            ),
            reverb("vector.learn"),
        ],
        targets=[Target("prioritized, sample 256 and update", best_peer, 8, 18)],
        chart="vector",
    ),
]
