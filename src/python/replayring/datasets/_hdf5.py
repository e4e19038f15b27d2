"""Arrays from an HDF5 file, and never from another that it points to.

This uses h5py's low-level calls: with short episodes, its objects cost more than the reading.
"""

import contextlib
import functools
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import numpy as np

from .._extras import needed
from ._files import fault, reading
from ._source import Array

with needed("datasets"):
    import h5py
    from h5py import h5d, h5l, h5o, h5s, h5t


@functools.lru_cache(maxsize=64)
def _types(encoded: bytes) -> tuple[np.dtype[Any], Any]:
    """A stored type's dtype, and HDF5's type for that. Working them out costs as much as a read."""
    dtype = h5t.decode(encoded).dtype
    return dtype, h5t.py_create(dtype)


class Group:
    def __init__(self, file: Path, group_id: Any, prefix: str = "") -> None:
        self.file, self._id, self._prefix = file, group_id, prefix

    def _check_link(self, name: bytes, kind: int) -> None:
        if kind != h5l.TYPE_HARD:
            problem = "is a link, which could lead outside the file; copy its values in"
            raise fault(self.file, f"{self._prefix + name.decode()!r} {problem}")

    def members(self) -> list[str]:
        return [name.decode() for name in self._id]

    def group(self, name: str) -> "Group":
        encoded = name.encode()
        if not self._id.links.exists(encoded):
            raise fault(self.file, f"it lacks {self._prefix + name!r}")
        self._check_link(encoded, self._id.links.get_info(encoded).type)
        return Group(self.file, h5o.open(self._id, encoded), f"{self._prefix}{name}/")

    def contents(self) -> list[str]:
        """The names of all that is under it, at any depth. Only these may be read."""
        links: list[tuple[bytes, int]] = []
        self._id.links.visit(lambda name, info: links.append((name, info.type)), info=True)
        for name, kind in links:
            self._check_link(name, kind)
        return [name.decode() for name, _ in links]

    def arrays(self, names: list[str]) -> dict[str, tuple[int, ...]]:
        """The shape of each of these that is an array."""
        opened = ((name, h5o.open(self._id, name.encode())) for name in names)
        return {name: each.shape or () for name, each in opened if isinstance(each, h5d.DatasetID)}

    def _open(self, name: str) -> Any:
        try:
            array = h5d.open(self._id, name.encode())
        except KeyError as error:
            raise fault(self.file, f"cannot open {self._prefix + name!r}: {error}") from None
        storage = array.get_create_plist()
        if storage.get_external_count() or storage.get_layout() == h5d.VIRTUAL:
            problem = "keeps its values in other files; copy them in"
            raise fault(self.file, f"{self._prefix + name!r} {problem}")
        return array

    def sliceable(self, name: str) -> Any:
        """An h5py Dataset, whose slices are as `read()` would give them."""
        array = h5py.Dataset(self._open(name))
        return array.asstr("utf-8") if h5py.check_string_dtype(array.dtype) else array

    def read(self, name: str) -> Array:
        array = self._open(name)
        dtype, in_memory = _types(array.get_type().encode())
        if dtype.kind not in "biuf":
            return np.asarray(self.sliceable(name)[()])
        values = np.empty(array.shape, dtype)
        array.read(h5s.ALL, h5s.ALL, values, in_memory)
        return values


@contextlib.contextmanager
def opened(file: Path) -> Iterator[Group]:
    with reading(file), h5py.File(file, "r") as root:
        yield Group(file, root["/"].id)
