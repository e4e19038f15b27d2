"""Frames, returned as stacks of 4."""

from harness.row import BARE, Entry, Figure, Row, Target, best_peer, entry, labelled

ORDER = 30

FRAMES = 200_000
SAMPLE = Figure("32", "sample 32")
SIZE = Figure("bytes", "bytes a frame", "B")


def once(library: str, note: str = "", **args: bool) -> Entry:
    return entry("atari.sample", library, note, game="Breakout", count=FRAMES, **args)


def whole(library: str, count: int = 10_000) -> Entry:
    """Whole stacks of 200,000 frames would take 11 GB. Fewer are no slower."""
    note = f"{count:,} whole stacks"
    return entry("atari.sample", library, note, game="Breakout", count=count, kind="Stacks")


ROWS = [
    Row(
        "atari",
        "Breakout, Python",
        [
            once("ours"),
            once("bare"),
            once("cpprb"),
            once("tianshou"),
            *map(whole, ("cpprb", "sb3", "tianshou", "torchrl")),
            whole("reverb", 5000),
        ],
        [SAMPLE, Figure("512", "sample 512"), SIZE],
        [
            Target("atari, sample 32", best_peer, 1.3, 1.7, figure="32"),
            Target("atari, sample 512, out=", labelled(BARE), 1.2, 1.0, within=True, figure="512"),
        ],
        rounds=9,
        chart="atari",
    ),
]
