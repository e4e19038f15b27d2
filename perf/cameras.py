"""Large rows that do not compress, and the files on a disk that hold them."""

import contextlib
import ctypes
import mmap
import os
import tempfile
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray
from places import OUTPUT
from timing import require

SIZE = 1 << 30
BATCH = 256
BLOCK = 4 << 20  # bytes that are written at once
KEPT = 1 << 20  # A file's first bytes stay in memory, as a table's busy words would.

Frames = NDArray[np.int64]


def capacity(row_bytes: int) -> int:
    return SIZE // row_bytes


def _noise(row_bytes: int) -> Frames:
    noise = np.random.default_rng(0).integers(0, 2**62, row_bytes // 8)
    noise[0] = 0
    return noise


def blocks(row_bytes: int) -> Iterator[Frames]:
    """All the rows. Each is the same noise, plus its serial number."""
    noise, step = _noise(row_bytes), BLOCK // row_bytes
    for first in range(0, capacity(row_bytes), step):
        yield np.arange(first, min(first + step, capacity(row_bytes)))[:, None] + noise


def check(batch: Any, row_bytes: int) -> None:
    frames = np.asarray(batch)
    require(len(np.unique(frames[:, 0])) > BATCH // 2, "the rows are not random")
    require((frames - frames[:, :1] == _noise(row_bytes)).all(), "a row is wrong")


def write_file(path: Path, row_bytes: int) -> None:
    with path.open("wb") as file:
        file.writelines(block.data for block in blocks(row_bytes))


@contextlib.contextmanager
def directory() -> Iterator[Path]:
    with tempfile.TemporaryDirectory(dir=OUTPUT) as path:
        yield Path(path).resolve()


def forget(directory: Path) -> None:
    """Takes its files out of this process's mappings, and then out of the page cache."""
    for line in Path("/proc/self/maps").read_text().splitlines():
        if f" {directory}/" in line:
            start, end = (int(address, 16) for address in line.split()[0].split("-"))
            span = ctypes.c_void_p(start), ctypes.c_size_t(end - start)
            require(ctypes.CDLL(None).madvise(*span, mmap.MADV_DONTNEED) == 0, "cannot unmap")
    for path in filter(Path.is_file, directory.rglob("*")):
        with path.open("rb") as file:
            os.fsync(file.fileno())
            os.posix_fadvise(file.fileno(), KEPT, 0, os.POSIX_FADV_DONTNEED)
