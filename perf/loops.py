"""Calls the loops in native/. All their arguments and results are pointers or 64-bit integers."""

import ctypes
import functools
import mmap
from collections.abc import Callable, Iterable
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray
from places import RELEASE

LIBRARY = RELEASE / "perf/libloops.so"


def _argument(value: Any) -> Any:
    if isinstance(value, np.ndarray):
        return value.ctypes.data_as(ctypes.c_void_p)
    return value.encode() if isinstance(value, str) else ctypes.c_int64(value)


def bind(name: str, *arguments: Any, library: Path = LIBRARY) -> Callable[[], int]:
    function = ctypes.CDLL(str(library))[name]
    function.restype = ctypes.c_int64
    return functools.partial(function, *map(_argument, arguments))


def native(name: str, *arguments: Any, library: Path = LIBRARY) -> int:
    return bind(name, *arguments, library=library)()


def handle(name: str, *arguments: Any, library: Path = LIBRARY) -> int:
    """For a function that returns NULL when it fails."""
    if pointer := native(name, *arguments, library=library):
        return pointer
    raise RuntimeError(f"{name} failed")


def buffers(arrays: Iterable[NDArray[Any]]) -> NDArray[np.int64]:
    """An array of rr_buf. The caller keeps the arrays alive."""
    return np.array([(array.ctypes.data, array.nbytes) for array in arrays], np.int64)


def shared_array(shape: tuple[int, ...], dtype: Any) -> NDArray[Any]:
    """Zeros in shared memory, which has the same pages as a table, and is aligned to them."""
    size = int(np.prod(shape)) * np.dtype(dtype).itemsize
    memory = mmap.mmap(-1, size, flags=mmap.MAP_SHARED | mmap.MAP_POPULATE)
    return np.frombuffer(memory, dtype).reshape(shape)


def filling(call: Callable[[], int], batch: Any) -> Callable[[], Any]:
    """Turns a loop that fills `batch`, and returns 0 if it did, into a call that returns it."""

    def fill() -> Any:
        if status := call():
            raise RuntimeError(f"a loop in C failed with status {status}")
        return batch

    return fill
