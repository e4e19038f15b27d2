"""Tables on a disk: sampling cold rows and warm ones, and writing over cold ones."""

import functools
import resource
import statistics
import subprocess
from typing import Any

import cameras
from timing import Call, Figures, Rounds, require, stopwatch, time_calls

BATCHES = 5


def _bytes_read() -> int:
    who = resource.RUSAGE_SELF, resource.RUSAGE_CHILDREN
    return 512 * sum(resource.getrusage(each).ru_inblock for each in who)


def cold_rows(library: Any, row_bytes: int) -> Rounds:
    with cameras.directory() as directory:
        sample = library.camera_sampler(directory, row_bytes)
        while True:
            times, before = [], _bytes_read()
            for _ in range(BATCHES):
                cameras.forget(directory)
                times.append(time_calls(sample, 1))
            read = (_bytes_read() - before) / BATCHES
            require(read > 0.9 * cameras.BATCH * row_bytes, "the rows did not come from a disk")
            cameras.check(sample(), row_bytes)
            yield {"time": statistics.median(times), "read": read}


def warm_rows(library: Any, row_bytes: int, on_disk: bool) -> Rounds:
    with cameras.directory() as directory:
        sample = library.camera_sampler(directory if on_disk else None, row_bytes)
        # By then nearly every row has been drawn, and has had its page faults.
        time_calls(sample, 6 * cameras.capacity(row_bytes) // cameras.BATCH)
        time_round = stopwatch(sample)
        while True:
            seconds = time_round()
            cameras.check(sample(), row_bytes)
            yield {"time": seconds}


def _lap(write: Call) -> Figures:
    before = _bytes_read()
    rate = cameras.SIZE / time_calls(write, 1)
    return {"rate": rate, "read": 100 * (_bytes_read() - before) / cameras.SIZE}


def second_lap(library: Any, row_bytes: int) -> Rounds:
    """From opening a writer until it has closed, which syncs the file."""
    block = next(cameras.blocks(row_bytes))
    with cameras.directory() as directory, library.camera_table(directory, row_bytes) as table:

        def write() -> None:
            with table.writer() as writer:
                for first in range(0, table.capacity, len(block)):
                    writer.extend({"frame": block[: table.capacity - first]})

        while True:
            cameras.forget(directory)
            yield _lap(write)
            cameras.forget(directory)


def second_lap_of_dd(library: Any, row_bytes: int) -> Rounds:
    """It overwrites the file of such a table."""
    with cameras.directory() as directory:
        with library.camera_table(directory, row_bytes) as table:
            command = ["dd", "if=/dev/zero", f"of={table.file}", "bs=4M", "status=none"]
        command += [f"count={cameras.SIZE >> 22}", "conv=notrunc,fsync"]
        while True:
            cameras.forget(directory)
            yield _lap(functools.partial(subprocess.run, command, check=True))
            cameras.forget(directory)
