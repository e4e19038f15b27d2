"""Small rows in one process."""

from typing import Any

from harness.row import (
    BARE,
    NUMPY,
    Entry,
    Figure,
    Row,
    Target,
    best_peer,
    best_peer_but,
    entry,
    labelled,
    with_avx2,
)

ORDER = 10

# Reverb takes half a minute to fill a million rows, and is no slower with fewer.
REVERB_ROWS = 10_000
TIME_AND_SIZE = (Figure("time", "time a batch"), Figure("bytes", "bytes a step", "B"))


def reverb(case: str, **args: Any) -> Entry:
    return entry(case, "reverb", f"{REVERB_ROWS:,} rows", capacity=REVERB_ROWS, **args)


def everyone(case: str, **args: int) -> list[Entry]:
    libraries = ("ours", "numpy", "rlox", "cpprb", "sb3", "tianshou", "torchrl")
    ours, *others = (entry(case, library, "", **args) for library in libraries)
    return [ours, with_avx2(ours), *others, reverb(case, **args)]


# rlox is so far ahead of the other peers that it has targets of its own.
NEXT_PEER = best_peer_but("rlox")

EPISODES = entry("vector.sample", note="episodes, 1 stream", episodes=True)
STREAMS = entry("vector.sample", note="episodes, 64 streams", episodes=True, streams=64)
PLAIN = entry("vector.sample", note="plain rows")
ADD = entry("vector.act", note="add")
TRANSITION = entry("vector.act", note="transition", episodes=True)

ROWS = [
    Row(
        "act",
        "vector, a step of an actor's loop, Python",
        [ADD, TRANSITION, entry("vector.act", "rlox")],
        [Figure("time", "time a step")],
        [
            Target(
                "vector, add, dict built each time", best_peer, 1, 1.3, False, labelled(ADD.label)
            ),
            Target("vector, transition", best_peer, 1.8, 3, False, labelled(TRANSITION.label)),
        ],
        rounds=21,
        chart="vector",
    ),
    Row(
        "add",
        "vector, add one, Python",
        everyone("vector.write"),
        targets=[
            Target("vector, add one", best_peer, None, None),
            Target("vector, add one", NEXT_PEER, 10, 20),
        ],
        chart="vector",
    ),
    Row(
        "extend",
        "vector, extend by 64, Python",
        everyone("vector.write", block=64),
        targets=[
            Target("vector, extend by 64", best_peer, 3, 4),
            Target("vector, extend by 64", NEXT_PEER, 3, 6),
        ],
        chart="vector",
    ),
    Row(
        "sample",
        "vector, sample 256, Python",
        everyone("vector.sample"),
        TIME_AND_SIZE,
        [
            Target("vector, sample 256", best_peer, 7, 10),
            Target("vector, sample 256", NEXT_PEER, 10, 18),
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
            entry("vector.learn"),
            with_avx2(entry("vector.learn")),
            *(
                entry("vector.learn", name)
                for name in ("bare", "rlox", "cpprb", "tianshou", "torchrl")
            ),
            reverb("vector.learn"),
        ],
        targets=[Target("prioritized, sample 256 and update", best_peer, 8, 18)],
        chart="vector",
    ),
]
