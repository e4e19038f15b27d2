"""The arguments of an update, whose ids may have any shape."""

from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray

from . import _episodes, _values
from ._errors import SchemaError


def own_ids(ids: ArrayLike) -> NDArray[Any]:
    """A copy, since converting the values may run code that changes the caller's."""
    return _episodes.as_array(ids, "ids").copy()


def join_axes(arguments: tuple[Any, NDArray[Any], str]) -> Any:
    """A field's values with one axis in place of those of the ids."""
    value, ids, label = arguments
    plain = _values.plain(value)
    # Objects, so that each element of a list goes straight to the field's dtype.
    array = plain if isinstance(plain, np.ndarray) else np.array(plain, object)
    if array.shape[: ids.ndim] != ids.shape:
        raise SchemaError(
            f"{label}: expected a shape that starts as the ids' {ids.shape}, got {array.shape}"
        )
    return array.reshape(ids.size, *array.shape[ids.ndim :])
