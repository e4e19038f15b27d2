"""Fields that change."""

from typing import Any

import latents
from timing import Rounds, stopwatch


def write_back(library: Any) -> Rounds:
    call = library.dreamer()
    time_round = stopwatch(call)
    while True:
        seconds = time_round()
        latents.check(call())
        yield {"time": seconds}


def size(library: Any, mutable: bool) -> Rounds:
    taken = library.bytes_of_latents(100_000, mutable)
    while True:
        yield {"bytes": taken}
