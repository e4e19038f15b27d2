"""What saving, loading and checking a checkpoint have in common."""

import os
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any, Literal

from . import _core
from ._errors import SchemaError

Directory = str | bytes | os.PathLike[str] | os.PathLike[bytes]
Io = Literal["auto", "io_uring", "plain"]
Progress = Callable[[int, int], object]


@dataclass(frozen=True)
class Checkpoint:
    """What a save, a load or a check found.

    rows: in the checkpoint; after a load, in the table. Resets have rows too.
    missed: the rows that writers overtook during a save, or that did not fit in a load.
    bytes, transferred: the size of its files, and how much this call wrote or read.
    time: when the save began, as `time.time()` gives it.
    io: "io_uring", or "plain" for pread and pwrite.
    direct: whether the segments went past the page cache, with O_DIRECT.
    uring_errno: why `io="auto"` did without io_uring; else 0.
    """

    rows: int
    missed: int
    bytes: int
    transferred: int
    time: float
    format: int
    io: Literal["io_uring", "plain"]
    direct: bool
    uring_errno: int


def encoded(path: Any, name: str, kind: str) -> bytes:
    if not isinstance(path, str | bytes | os.PathLike) or b"\0" in os.fsencode(path):
        raise SchemaError(f"{name}: expected the path of a {kind}, got {path!r:.80}")
    return os.fsencode(path)


def encoded_file(file: Any) -> bytes | None:
    return None if file is None else encoded(file, "file", "file")


def absolute_file(file: Any) -> str:
    """For a table that is made later, perhaps after a change of directory."""
    return os.path.abspath(os.fsdecode(encoded(file, "file", "file")))


def unnamed_file(directory: str) -> str:
    """The path for a table on a disk that goes with its last user."""
    return os.path.join(directory, f"replayring.unnamed-{os.urandom(8).hex()}")


def arguments(
    path: Directory, progress: Progress | None, **options: Any
) -> tuple[bytes, dict[str, Any], Progress | None]:
    """What the extension's calls take."""
    if progress is not None and not callable(progress):
        raise SchemaError(f"progress: expected a function or None, got {progress!r:.80}")
    return encoded(path, "path", "directory"), options, progress


def check_checkpoint(
    path: Directory,
    *,
    io: Io = "auto",
    direct: bool = True,
    timeout: float | None = None,
    progress: Progress | None = None,
) -> Checkpoint:
    """Verifies every byte of a checkpoint, or raises as `load()` would. It creates nothing."""
    return Checkpoint(
        **_core.check(*arguments(path, progress, io=io, direct=direct, timeout=timeout))
    )
