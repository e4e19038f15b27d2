"""Messages between two processes, each on a core of its own. The loops are in native/link.c."""

import contextlib
import functools
from collections.abc import Callable
from typing import Any

import numpy as np
from loops import native
from timing import Rounds, crew, require


def _end(channel: Any, side: int, size: int) -> Callable[[str, int], Any]:
    link = channel.open(side)

    def work(what: str, count: int) -> Any:
        times = np.zeros(count, np.int64)
        loop = {"latency": ("link_ping", "link_echo"), "stream": ("link_drain", "link_flood")}
        failed = native(loop[what][side], link, size, count, times)
        require(not failed, "a message was lost or changed")
        return times if what == "latency" else times[0]

    return work


def exchange(library: Any, size: int, trips: int, messages: int, **options: Any) -> Rounds:
    """Latency is half a round trip. For throughput one side sends flat out, and none is lost."""
    depth = 256 if size <= 4096 else 16
    with (
        contextlib.closing(library.Channel(size, depth, **options)) as channel,
        crew([functools.partial(_end, channel, side, size) for side in (0, 1)]) as run,
    ):
        while True:
            one_way = run("latency", trips)[0][trips // 10 :] / 2e9
            figures = {"time": float(np.median(one_way))}
            figures["tail"] = float(np.percentile(one_way, 99.9))
            if messages:
                figures["rate"] = messages / float(run("stream", messages)[0] / 1e9)
                figures["bytes"] = figures["rate"] * size
            yield figures
