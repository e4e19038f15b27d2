"""Files of flat arrays with a row for each step, in HDF5 or NumPy's .npz, read as streams."""

import contextlib
import math
import zipfile
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import IO, Any, NamedTuple

import numpy as np

from ._columns import unstorable
from ._files import fault, first_bytes, reading
from ._source import Array

BLOCK_BYTES = 1 << 18
LARGEST_BLOCK_BYTES = 1 << 26


class FlatArray(NamedTuple):
    """blocks: yields all of its rows, some at a time."""

    shape: tuple[int, ...]
    blocks: Callable[[], Iterator[Array]]


class Stream:
    def __init__(self, array: FlatArray) -> None:
        self._blocks = array.blocks()
        self._rest: Array = np.empty(0)

    def take(self, count: int) -> Array:
        """The next rows, of which there must be that many."""
        taken = []
        while count:
            if not len(self._rest):
                self._rest = next(self._blocks)
            taken.append(self._rest[:count])
            self._rest = self._rest[count:]
            count -= len(taken[-1])
        return taken[0] if len(taken) == 1 else np.concatenate(taken)


def _rows_in(size: int, shape: tuple[int, ...], dtype: np.dtype[Any]) -> int:
    return max(1, size // max(1, math.prod(shape[1:]) * dtype.itemsize))


def _from_hdf5(group: Any, name: str, shape: tuple[int, ...]) -> FlatArray:
    def blocks() -> Iterator[Array]:
        array = group.sliceable(name)
        dtype = array[:0].dtype
        # A chunk is decompressed whole for any read that touches it.
        chunk = (getattr(array, "chunks", None) or [1])[0]
        rows = math.ceil(_rows_in(BLOCK_BYTES, shape, dtype) / chunk) * chunk
        rows = min(rows, _rows_in(LARGEST_BLOCK_BYTES, shape, dtype))
        for start in range(0, shape[0], rows):
            yield array[start : start + rows]

    return FlatArray(shape, blocks)


def _npy_header(member: IO[bytes]) -> Any:
    npy: Any = np.lib.format
    is_first = npy.read_magic(member) == (1, 0)
    return (npy.read_array_header_1_0 if is_first else npy.read_array_header_2_0)(member)


def _from_npz(file: Path, archive: zipfile.ZipFile, name: str) -> FlatArray:
    with archive.open(f"{name}.npy") as member:
        shape, by_column, dtype = _npy_header(member)

    def blocks() -> Iterator[Array]:
        if dtype.hasobject:
            raise unstorable(file, name, "holds pickled objects, which are never loaded")
        with archive.open(f"{name}.npy") as member:
            _npy_header(member)
            rows = shape[0] if by_column else _rows_in(BLOCK_BYTES, shape, dtype)
            for start in range(0, shape[0], rows):
                block = (min(rows, shape[0] - start), *shape[1:])
                data = member.read(size := math.prod(block) * dtype.itemsize)
                if len(data) < size:
                    raise fault(file, f"{name!r} is cut short of its {shape[0]:,} rows")
                yield np.frombuffer(data, dtype).reshape(block, order="F" if by_column else "C")

    return FlatArray(shape, blocks)


def is_npz(file: Path) -> bool:
    return file.suffix == ".npz" or first_bytes(file, 2) == b"PK"


@contextlib.contextmanager
def opened(file: Path) -> Iterator[dict[str, FlatArray]]:
    with reading(file):
        if is_npz(file):
            with zipfile.ZipFile(file) as archive:
                names = [name[:-4] for name in archive.namelist() if name.endswith(".npy")]
                yield {name: _from_npz(file, archive, name) for name in names}
        else:
            from . import _hdf5

            with _hdf5.opened(file) as root:
                shapes = root.arrays(root.contents())
                yield {name: _from_hdf5(root, name, shape) for name, shape in shapes.items()}
