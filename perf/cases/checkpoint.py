"""Saving and loading, beside dd; and what a save costs a writer."""

import array
import contextlib
import mmap
import os
import subprocess
import tempfile
import time
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import numpy as np
import vector
from places import OUTPUT
from timing import CORES, Call, Child, Rounds, require, time_calls

import replayring as rr

SOURCE = "checkpoint-source"
WORDS = 127  # with its header, a row takes 1 KiB
PIECE = 16384


@contextlib.contextmanager
def _source(size: int) -> Iterator[rr.Table]:
    """One table serves every entry. Each row is the same noise, plus its serial number."""
    rows = size // 1024
    try:
        with rr.create({"x": ("int64", (WORDS,))}, rows, name=SOURCE, if_exists="open") as table:
            noise = np.random.default_rng(0).integers(0, 2**62, WORDS)
            with table.writer() as writer:
                for first in range(len(table), rows, PIECE):
                    serials = np.arange(first, min(first + PIECE, rows))
                    writer.extend({"x": serials[:, None] + noise})
            yield table
    finally:
        rr.remove(SOURCE, missing_ok=True)


def _forget(directory: str) -> None:
    """Takes its files out of the page cache, as a restart of the host does."""
    for path in Path(directory).iterdir():
        with path.open("rb") as file:
            os.posix_fadvise(file.fileno(), 0, 0, os.POSIX_FADV_DONTNEED)


def _rates(size: int, directory: str, save: Call, load: Call) -> dict[str, float]:
    saving = time_calls(save, 1)
    _forget(directory)
    return {"save": size / saving, "load": size / time_calls(load, 1)}


def _round_trip(table: rr.Table, size: int, io: Any) -> dict[str, float]:
    copies: list[rr.Table] = []
    with tempfile.TemporaryDirectory(dir=OUTPUT) as path:
        rates = _rates(
            size, path, lambda: table.save(path, io=io), lambda: copies.append(rr.load(path, io=io))
        )
    with copies[0] as copy, copy.sampler() as theirs, table.sampler() as ours:
        batch = theirs.sample(4096)
        require(len(copy) == len(table), "rows are missing")
        require((ours.get(batch.ids)["x"] == batch["x"]).all(), "a row is wrong")
    return rates


def round_trips(library: Any, size: int, io: str) -> Rounds:
    with _source(size) as table:
        while True:
            yield _round_trip(table, size, io)


def _dd_both_ways(size: int, direct: bool) -> dict[str, float]:
    def dd(source: str, target: str, *options: str) -> Call:
        command = ["dd", f"if={source}", f"of={target}", "bs=4M", f"count={size >> 22}", *options]
        return lambda: subprocess.run([*command, "conv=fsync", "status=none"], check=True)

    tables = os.environ["REPLAYRING_DIR"]
    with (
        tempfile.TemporaryDirectory(dir=OUTPUT) as disk,
        tempfile.TemporaryDirectory(dir=tables) as memory,
    ):
        save = dd(f"{tables}/replayring.{SOURCE}", f"{disk}/copy", *["oflag=direct"] * direct)
        load = dd(f"{disk}/copy", f"{memory}/copy", *["iflag=direct"] * direct)
        return _rates(size, disk, save, load)


def copies(library: Any, size: int, direct: bool) -> Rounds:
    with _source(size):
        while True:
            yield _dd_both_ways(size, direct)


def adds_beside(library: Any, io: str | None, capacity: int) -> Rounds:
    """Times a writer's adds for as long as another process saves the whole table, or sleeps."""
    os.sched_setaffinity(0, CORES[:1])
    buffer = library.Vector(vector.Setup(capacity=capacity))
    add = buffer.writer(vector.span(0, 1))
    over = mmap.mmap(-1, 1)

    def bystander() -> dict[str, float]:
        with tempfile.TemporaryDirectory(dir=OUTPUT) as path:
            try:
                if io is None:
                    time.sleep(0.3)
                    return {}
                saved = buffer.table.save(path, io=io)
                return {"kept": 100 * saved.rows / (saved.rows + saved.missed)}
            finally:
                over[0] = 1

    with contextlib.closing(Child(lambda: bystander, CORES[-1])) as other:
        other.answer()
        while True:
            over[0], clock = 0, time.perf_counter_ns
            stamps = array.array("q")
            other.ask()
            while not over[0]:
                add()
                stamps.append(clock())
            kept = other.answer()
            seconds = np.diff(np.frombuffer(stamps, np.int64)) / 1e9
            tail: Any = np.percentile(seconds, 99.9)
            yield {"adds": 1 / seconds.mean(), "tail": tail, **kept}
