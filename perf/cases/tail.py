"""How long the slowest adds take while a reader is stopped."""

import contextlib
import os
import signal
import time
from collections.abc import Iterator
from typing import Any

import numpy as np
import vector
from timing import CORES, Child, Rounds, require

ADDS = 1_200_000  # more than a lap, so that the writer comes up against the reader


@contextlib.contextmanager
def _stopped_reader(table: Any) -> Iterator[None]:
    def sample_for_ever() -> None:
        sampler = table.sampler()
        while True:
            sampler.sample(4096)

    with contextlib.closing(Child(lambda: sample_for_ever, CORES[-1])) as reader:
        reader.answer()
        reader.ask()
        while True:
            time.sleep(0.002)
            os.kill(reader.pid, signal.SIGSTOP)
            os.waitpid(reader.pid, os.WUNTRACED)
            if any(
                slot["pinned"] and slot["pid"] == reader.pid for slot in table.stats()["readers"]
            ):
                break
            os.kill(reader.pid, signal.SIGCONT)
        revocations = table.stats()["revocations"]
        yield
        require(table.stats()["revocations"] > revocations, "the writer never met the reader")


def adds(library: Any, stopped: bool) -> Rounds:
    os.sched_setaffinity(0, CORES[:1])
    buffer = library.Vector(vector.Setup())
    time_adds = buffer.add_timer(vector.span(0, 1))
    while True:
        with _stopped_reader(buffer.table) if stopped else contextlib.nullcontext():
            seconds = time_adds(ADDS) / 1e9
        buffer.checked(buffer.sampler(256)(), 256)
        figures = np.percentile(seconds, [50, 99.9, 100]).tolist()
        yield dict(zip(["time", "tail", "worst"], figures, strict=True))
