"""Messages between two cores, in C."""

from harness.row import BARE, Figure, Row, Target, best_peer, entry, labelled

ORDER = 40

CASE = "messages.exchange"
LIBRARIES = ("ours_c", "iceoryx", "pipe")
FIGURES = [
    Figure("time", "one way, median"),
    Figure("tail", "99.9th percentile"),
    Figure("rate", "messages a second", "/s"),
    Figure("bytes", "throughput", "B/s"),
]

ROWS = [
    Row(
        "message",
        "64-byte message, C",
        [
            *(entry(CASE, name, size=64, trips=10_000, messages=100_000) for name in LIBRARIES),
            entry(CASE, "bare", size=64, trips=10_000, messages=0),
        ],
        FIGURES,
        [
            Target("64-byte message, one way", best_peer, 1, None),
            Target("64-byte message, one way", labelled(BARE), None, 1.3, within=True),
        ],
        chart="messages",
    ),
    Row(
        "message-4k",
        "4 KiB message, C",
        [entry(CASE, name, size=4096, trips=5000, messages=30_000) for name in LIBRARIES],
        FIGURES,
        rounds=7,
        chart="messages",
    ),
    Row(
        "message-1m",
        "1 MiB message, C",
        [entry(CASE, name, size=1 << 20, trips=1200, messages=500) for name in LIBRARIES],
        FIGURES,
        rounds=5,
        chart="messages",
    ),
    Row(
        "message-in-place",
        "1 MiB message with no copy, C",
        [
            entry(CASE, name, size=1 << 20, trips=10_000, messages=0, in_place=True)
            for name in ("ours_c", "iceoryx")
        ],
        FIGURES[:2],
        [Target("1 MiB message with no copy, one way", best_peer, 1, 2)],
    ),
]
