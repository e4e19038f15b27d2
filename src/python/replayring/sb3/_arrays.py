"""What a buffer shows in place of SB3's arrays."""

import math
from collections.abc import Callable, Iterator
from typing import Any, NoReturn

import numpy as np
from numpy.lib.mixins import NDArrayOperatorsMixin
from numpy.typing import DTypeLike, NDArray

NO_WRITES = "its steps are in .table and do not change; reset() it and add() the new ones"


def _refuse_write(*_: Any) -> NoReturn:
    raise ValueError(f"cannot write to an array of replayring's buffer: {NO_WRITES}")


class _Guarded:
    """Gives NumPy's functions plain arrays, and explains why they cannot write to this one."""

    def __array_ufunc__(self, ufunc: Any, method: str, *inputs: Any, **options: Any) -> Any:
        written = (*options.get("out", ()), *inputs[: method == "at"])
        if any(isinstance(a, _Guarded) and not np.asarray(a).flags.writeable for a in written):
            _refuse_write()

        def plain(arrays: Any) -> tuple[Any, ...]:
            return tuple(np.asarray(a) if isinstance(a, _Guarded) else a for a in arrays)

        if "out" in options:
            options["out"] = plain(options["out"])
        return getattr(ufunc, method)(*plain(inputs), **options)


class Part(_Guarded, np.ndarray[Any, Any]):
    """A copy, where SB3 would give a view. A write to it would be lost, so it is read-only."""

    def __setitem__(self, index: Any, value: Any) -> None:
        if not self.flags.writeable:
            _refuse_write()
        super().__setitem__(index, value)

    def __reduce_ex__(self, protocol: Any) -> Any:
        return np.array(self).__reduce_ex__(protocol)


class Arrays(dict[str, Any]):
    """The arrays of a dict observation."""

    __setitem__ = __delitem__ = __ior__ = _refuse_write
    update = pop = popitem = clear = setdefault = _refuse_write  # type: ignore[assignment]

    def __reduce__(self) -> tuple[Any, ...]:
        return dict, (dict(self),)


def read_only(array: NDArray[Any]) -> Part:
    view = array.view(Part)
    view.flags.writeable = False
    return view


def _picks_whole_steps(parts: tuple[Any, ...]) -> bool:
    """Whether an index is for positions and environments, with at most slices after those."""
    return all(isinstance(part, slice) for part in parts[2:]) and all(
        isinstance(part, slice) or np.asarray(part).dtype.kind in "iu" for part in parts[:2]
    )


class StepArray(_Guarded, NDArrayOperatorsMixin):
    """Acts as an array of `[position, environment, ...]`, and reads only what is indexed.

    `ids` has an entry for each step, and `read` gives the values of those that are not 0.
    """

    def __init__(
        self,
        ids: NDArray[Any],
        shape: tuple[int, ...],
        dtype: DTypeLike,
        read: Callable[[NDArray[Any]], NDArray[Any]],
    ) -> None:
        self._ids, self._read = ids, read
        self.shape, self.dtype = (*ids.shape, *shape), np.dtype(dtype)
        self.ndim, self.size = len(self.shape), math.prod(self.shape)
        self.nbytes = self.size * self.dtype.itemsize

    def _values(self, ids: NDArray[Any]) -> NDArray[Any]:
        """As in SB3, a position that was never filled has zeros. Its id is 0, which no step has."""
        shape = (*ids.shape, *self.shape[2:])
        if ids.size and ids.all():
            return np.asarray(self._read(ids.ravel()), self.dtype).reshape(shape)
        values = np.zeros(shape, self.dtype)
        if ids.any():
            values[ids != 0] = self._read(ids[ids != 0])
        return values

    def __getitem__(self, index: Any) -> Any:
        parts = index if isinstance(index, tuple) else (index,)
        if _picks_whole_steps(parts):
            ids = np.asarray(self._ids[parts[:2]])
            result = self._values(ids)[(*[slice(None)] * ids.ndim, *parts[2:])]
        else:
            result = self._elements(index)
        is_view = not any(isinstance(part, bool | np.bool_) or np.ndim(part) for part in parts)
        return read_only(result) if is_view and isinstance(result, np.ndarray) else result

    def _elements(self, index: Any) -> Any:
        """NumPy's own indexing says which step each element is of, and where in that it lies."""
        inner = self.shape[2:]
        ids = self._ids.reshape(*self._ids.shape, *[1] * len(inner))
        offsets = np.arange(math.prod(inner)).reshape(inner)
        ids, offsets = (np.broadcast_to(array, self.shape)[index] for array in (ids, offsets))
        steps = np.unique(ids)
        values = self._values(steps).reshape(len(steps), math.prod(inner))
        elements = values[steps.searchsorted(ids), offsets]
        return np.asarray(elements) if isinstance(ids, np.ndarray) else elements

    __setitem__ = _refuse_write

    def __array__(self, dtype: Any = None, copy: bool | None = None) -> NDArray[Any]:
        if copy is False:
            raise ValueError(f"replayring's buffer has no array to share: {NO_WRITES}")
        values = self._values(self._ids)
        return np.asarray(values if copy else read_only(values), dtype)

    def __len__(self) -> int:
        return self.shape[0]

    def __iter__(self) -> Iterator[Any]:
        return (self[position] for position in range(len(self)))

    def __bool__(self) -> bool:
        return bool(self[:])

    def __getattr__(self, name: str) -> Any:
        """The methods of an array, such as `max` and `reshape`."""
        if name.startswith("_") or not hasattr(np.ndarray, name):
            raise AttributeError(f"an array has no attribute {name!r}")
        if name in ("fill", "put", "sort", "partition", "resize"):
            return _refuse_write
        return getattr(np.array(self) if name in ("copy", "astype") else self[:], name)

    def __reduce__(self) -> tuple[Any, ...]:
        return np.asarray, (np.array(self),)

    def __repr__(self) -> str:
        return f"<an array of replayring's buffer: {self.dtype}{list(self.shape)}>"
