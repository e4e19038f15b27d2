"""Rows that go to another node."""

import re
import time
from collections.abc import Callable
from typing import Any

import frames
from nodes import FRAME_BYTES, two_nodes
from places import FRAMES
from timing import Rounds, require

SECONDS = 1  # of a round, which must be long beside a round trip
PARCEL_STEPS = 1000


def _rates(link: Any, add: Callable[[int], None], key: str, each: int) -> Rounds:
    count, sent = 64, 0

    def time_round() -> float:
        nonlocal sent
        began = time.perf_counter()
        add(count)
        seconds = time.perf_counter() - began
        sent += count
        require(link.arrived() == sent, "not all has arrived")
        return seconds

    time_round()
    while (seconds := time_round()) < SECONDS / 2:
        count *= 4
    count = 64 * max(1, round(count * SECONDS / seconds / 64))
    while True:
        yield {key: each * count / time_round()}


def steps(library: Any) -> Rounds:
    with library.Link() as link:
        yield from _rates(link, link.add_steps, "steps", 1)


def raw_frames(library: Any, game: str, count: int) -> Rounds:
    with library.Link(frames.atari(game, count, FRAMES)) as link:
        yield from _rates(link, link.add_frames, "bytes", FRAME_BYTES)


def costs(library: Any, game: str, count: int) -> Rounds:
    """What the table's node spends on a call, and on a step of each workload."""
    recording = frames.atari(game, count, FRAMES)

    def cost(link: Any, add: Callable[[int], None], steps: int) -> float:
        add(1)  # by now it has a receiver
        before = link.busy_seconds()
        add(steps)
        return float(link.busy_seconds() - before) / steps

    with (
        two_nodes() as cluster,
        library.Link(None, False, cluster) as small,
        library.Link(recording, False, cluster) as raw,
        library.Link(recording, True, cluster) as compressed,
    ):
        while True:
            figures = {
                "call": cost(small, small.trickle, 30),
                "vector": cost(small, small.add_steps, 1_000_000),
                "raw": cost(raw, raw.add_frames, 40_000),
                "compressed": cost(compressed, compressed.add_frames, 100_000),
            }
            (private,) = re.findall(r"RssAnon:\s*(\d+)", (raw.receiver() / "status").read_text())
            yield {**figures, "memory": 1024 * int(private)}


def wire(library: Any, game: str, count: int, where: str) -> Rounds:
    sizes = library.carried_bytes(frames.atari(game, count, FRAMES), PARCEL_STEPS)
    while True:
        yield {"bytes": sizes[where]}
