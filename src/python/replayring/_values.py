"""Finds the numbers in other packages' values, for the extension.

Left to itself, NumPy drops a mask, turns a null into NaN, rounds a sequence's entries to one common
dtype, and takes a mapping for its keys. So it is given only what is one array already. The
extension goes through everything else entry by entry.
"""

import contextlib
import reprlib
import sys
from collections.abc import Mapping
from typing import Any

import numpy as np
from numpy.typing import NDArray

from . import _dtypes
from ._errors import SchemaError

# No value has more axes. A list that holds itself would have no end.
MAX_AXES = 16

_ARRAY_PROTOCOLS = ("__array__", "__array_interface__", "__array_struct__")
# What has one of these may hold nulls: Arrow, Polars and pandas.
_NULLABLE_PROTOCOLS = ("__arrow_c_array__", "__arrow_c_stream__", "isna")


def plain(value: Any) -> Any:
    """An array, with no copy where that is possible; or a sequence; or else a single value.

    If any of it is masked or null, this raises a `SchemaError` that describes it.
    """
    torch = sys.modules.get("torch")
    if torch and isinstance(value, torch.Tensor):
        return _of_tensor(value.detach(), torch)
    if isinstance(value, list | tuple | str | bytes | Mapping):
        return value
    if hasattr(value, "as_py"):  # a scalar of Arrow
        return _without_nulls(value.as_py(), value)
    if hasattr(value, "detach") and hasattr(value, "numpy"):
        value = value.detach().numpy()
    elif not any(hasattr(value, name) for name in _ARRAY_PROTOCOLS):
        if hasattr(value, "__dlpack__"):
            return np.from_dlpack(value)
        try:
            return np.asarray(memoryview(value))
        except TypeError:
            return value
    array = np.asanyarray(value)
    if type(array) is not np.ndarray and np.ma.is_masked(array):
        raise SchemaError(
            f"an array with {np.ma.getmaskarray(array).sum()} of its {array.size} elements masked; "
            "choose what to store for them with filled()"
        )
    if _is_nullable(value) and _may_have_changed(array):
        return _without_nulls(_as_lists(value), value)
    return np.asarray(array)


def as_text(value: Any) -> str | bytes:
    """The one string that a scalar of another package holds."""
    value = bytes(value) if isinstance(value, bytearray) else plain(value)
    if isinstance(value, np.ndarray) and value.ndim == 0:
        value = value.item()
    if not isinstance(value, str | bytes):
        raise TypeError("it is no text")
    return value


def as_output(value: Any) -> Any:
    """An array over a tensor's own memory, if there can be one. Otherwise the value itself."""
    torch = sys.modules.get("torch")
    if torch and isinstance(value, torch.Tensor) and value.is_cpu and not value.is_nested:
        array = _of_tensor(value.detach(), torch)
        return array if array.ctypes.data == value.data_ptr() else value
    return value


def _of_tensor(tensor: Any, torch: Any) -> Any:
    if tensor.is_nested:
        return tensor.unbind()
    if tensor.dtype == torch.bfloat16:  # PyTorch exports neither this nor the 8-bit floats
        return tensor.view(torch.int16).numpy().view(_dtypes.to_numpy("bfloat16"))
    if tensor.dtype.itemsize == 1 and tensor.dtype.is_floating_point:
        return tensor.float().numpy()
    return tensor.numpy()


def _is_nullable(value: Any) -> bool:
    # In a column of pandas that has one of NumPy's dtypes, NaN is only NaN.
    is_numpy = isinstance(getattr(value, "dtype", None), np.dtype)
    return not is_numpy and any(hasattr(value, name) for name in _NULLABLE_PROTOCOLS)


def _may_have_changed(array: Any) -> bool:
    """Whether an element could once have been a null, or an integer that is now rounded."""
    if not isinstance(array, np.ndarray):
        return True
    if array.dtype.kind == "O":
        return any(map(_may_have_changed, array.flat))
    if array.dtype.kind != "f" or array.size == 0:
        return False
    exact = 2.0 ** (np.finfo(array.dtype).nmant + 1)
    return not (-exact < array.min() and array.max() < exact)


def columns(value: Any) -> dict[Any, Any] | None:
    """The columns of a table of Arrow or a data frame. None for any other value."""
    if not any(hasattr(value, name) for name in _NULLABLE_PROTOCOLS):
        return None
    names = getattr(
        value, "column_names" if hasattr(type(value), "column_names") else "columns", None
    )
    return None if names is None else {name: value[name] for name in names}


def _as_lists(value: Any) -> Any:
    """Python's own numbers, with a null still a null."""
    if table := columns(value):
        return list(zip(*map(_as_lists, table.values()), strict=True))
    for name in ("to_pylist", "to_list", "tolist"):
        if hasattr(value, name):
            return getattr(value, name)()
    return np.asarray(value)


def _has_null(value: Any) -> bool:
    if isinstance(value, list | tuple):
        return any(map(_has_null, value))
    return value is None or type(value).__name__ == "NAType"


def _without_nulls(lists: Any, original: Any) -> Any:
    if _has_null(lists):
        name = type(original).__name__
        raise SchemaError(f"a {name} with a null in it; fill the nulls, or drop their rows")
    return lists


def is_sequence(value: Any) -> bool:
    """Whether a result of `plain()` has entries, and is no array."""
    if isinstance(value, np.ndarray | np.generic | str | bytes | Mapping):
        return False
    return hasattr(type(value), "__len__") and hasattr(type(value), "__getitem__")


def outline(value: Any) -> tuple[NDArray[Any], tuple[int, ...]]:
    """The value's first array or number, and the shape that it has if all the others are alike."""
    shape: list[int] = []
    value = plain(value)
    while is_sequence(value):
        if len(shape) == MAX_AXES:
            raise ValueError(f"it is nested more than {MAX_AXES} deep")
        shape.append(len(value))
        value = plain(next(iter(value), 0.0))
    first = np.empty((), object) if isinstance(value, Mapping) else np.asarray(value)
    return first, (*shape, *first.shape)


def as_array(value: Any) -> NDArray[Any]:
    """One array of the dtype that NumPy would choose, which may round. For examples only."""
    value = plain(value)
    if isinstance(value, Mapping):
        return np.empty((), object)
    return np.asarray([as_array(entry) for entry in value] if is_sequence(value) else value)


def brief(value: Any) -> str:
    """`repr()` for a message: short, and quick however large the value is."""
    for kind in (dict, list, tuple):
        if isinstance(value, kind):
            value = kind(value)
    shortener = reprlib.Repr()
    shortener.maxlevel, shortener.maxstring, shortener.maxother = 3, 80, 80
    return shortener.repr(value)[:120]


def as_flag(value: Any, name: str) -> bool:
    """An option that is on or off. A string is refused, since Python would take "no" as true."""
    if not isinstance(value, str | bytes):
        with contextlib.suppress(TypeError, ValueError, RuntimeError):
            return bool(value)
    raise SchemaError(f"{name}: expected True or False, got {brief(value)}")


def describe(value: Any) -> str:
    """What a message says that it got."""
    try:
        first, shape = outline(value)
    except Exception:
        return f"a {type(value).__name__}"
    if shape:
        return f"{first.dtype}{list(shape)}"
    return f"a scalar {first.dtype}" if first.dtype.name in _dtypes.NAMES else brief(value)
