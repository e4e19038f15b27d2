"""Frames, returned as stacks of 4."""

from frames import DEFAULT_FRAMES, GAMES
from harness.row import BARE, Entry, Figure, Row, Target, among, best_peer, entry, labelled

ORDER = 30

FRAMES = 200_000
SAMPLE = Figure("32", "sample 32")
SIZE = Figure("bytes", "bytes a frame", "B")


def once(library: str, note: str = "", **args: bool) -> Entry:
    return entry("atari.sample", library, note, game="Breakout", count=FRAMES, **args)


def whole(library: str, count: int = 10_000, **args: str) -> Entry:
    """Whole stacks of 200,000 frames would take 11 GB. Fewer are no slower."""
    note = ", ".join([*args.values(), f"{count:,} whole stacks"])
    return entry("atari.sample", library, note, game="Breakout", count=count, kind="Stacks", **args)


def play(game: str, note: str, count: int = DEFAULT_FRAMES, compress: bool = True) -> Entry:
    return entry("atari.add_and_sample", note=note, game=game, count=count, compress=compress)


COMPRESSED = once("ours", "compressed", compress=True)
PLAYED = [play(game, game) for game in GAMES]
RAW = play("Breakout", "not compressed", compress=False)
SB3 = entry("atari.add", "sb3", game="Breakout", count=DEFAULT_FRAMES)
ADD = Figure("add", "add a step")
IMAGES = 10_000
NOISY = play("camera", "compressed", IMAGES)

ROWS = [
    Row(
        "atari",
        "Breakout, Python",
        [
            once("ours"),
            COMPRESSED,
            once("bare"),
            once("cpprb"),
            once("tianshou"),
            *map(whole, ("cpprb", "sb3", "tianshou", "torchrl")),
            *(whole("sb3_extra", method=method) for method in ("lz4-block", "zstd")),
            whole("reverb", 5000),
        ],
        [SAMPLE, Figure("512", "sample 512"), SIZE],
        [
            Target("atari, sample 32", best_peer, 1.3, 1.7, figure="32"),
            Target("atari, sample 512, out=", labelled(BARE), 1.2, 1.0, within=True, figure="512"),
            Target(
                "atari compressed, sample 32",
                best_peer,
                1.5,
                3,
                subject=labelled(COMPRESSED.label),
                figure="32",
            ),
            Target(
                "Breakout compressed, bytes a frame",
                None,
                500,
                250,
                subject=labelled(COMPRESSED.label),
                figure="bytes",
            ),
        ],
        rounds=9,
        chart="atari",
    ),
    Row(
        "games",
        "ten games, compressed",
        [*PLAYED, RAW, SB3],
        [SIZE, ADD, SAMPLE],
        [
            Target(
                "median game compressed, bytes a frame",
                labelled(RAW.label),
                8,
                None,
                subject=among([each.label for each in PLAYED], "median"),
                figure="bytes",
            ),
            Target(
                "slowest game compressed, sample 32",
                labelled(RAW.label),
                1.5,
                1,
                within=True,
                subject=among([each.label for each in PLAYED], "worst"),
                figure="32",
            ),
            Target(
                "slowest game compressed, add a step",
                best_peer,
                1,
                None,
                subject=among([each.label for each in PLAYED], "worst"),
                figure="add",
            ),
        ],
        rounds=7,
        chart="atari",
    ),
    Row(
        "camera",
        "noisy camera images",
        [
            play("camera", "", IMAGES, compress=False),
            NOISY,
            entry("atari.add", "sb3", game="camera", count=IMAGES),
        ],
        [SIZE, ADD, SAMPLE],
        [
            Target(
                "camera compressed, add a step",
                best_peer,
                1,
                None,
                subject=labelled(NOISY.label),
                figure="add",
            )
        ],
        rounds=7,
    ),
]
