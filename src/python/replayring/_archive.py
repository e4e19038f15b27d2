"""A table's checkpoint as a value that a pickle can hold. It passes through $TMPDIR."""

import mmap
import pickle
import shutil
import tempfile
from pathlib import Path
from typing import Any

from ._catalog import load
from ._table import Table

# The size of each of the checkpoint's files, by name, and their bytes end to end.
Archive = tuple[dict[str, int], Any]


def pack(table: Table, protocol: int) -> Archive:
    sizes = {}
    with tempfile.TemporaryDirectory() as directory, tempfile.TemporaryFile() as joined:
        table.save(directory)
        for path in sorted(Path(directory).iterdir()):
            sizes[path.name] = path.stat().st_size
            with path.open("rb") as file:
                shutil.copyfileobj(file, joined)
            path.unlink()
        joined.flush()
        contents = mmap.mmap(joined.fileno(), 0, access=mmap.ACCESS_READ)
    # Protocol 5 writes straight from the mapping, and so needs no private copy of the table.
    return sizes, pickle.PickleBuffer(contents) if protocol >= 5 else contents[:]


def extract(archive: Archive, directory: str) -> None:
    sizes, rest = archive[0], memoryview(archive[1])
    for name, size in sizes.items():
        Path(directory, Path(name).name).write_bytes(rest[:size])
        rest = rest[size:]


def unpack(archive: Archive, file: str | None = None) -> Table:
    with tempfile.TemporaryDirectory() as directory:
        extract(archive, directory)
        return load(directory, file=file)
