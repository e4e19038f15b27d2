"""TensorDicts as a table's rows, and back."""

from collections.abc import Iterator
from typing import Any

import numpy as np
import torch
from tensordict import TensorDict, TensorDictBase, is_tensor_collection

from .._errors import SchemaError
from ..torch import _array, _tensor

Rows = dict[str, Any]

# A TensorDict may have batch axes beyond the rows', such as one for each agent. A field of this
# name has them as its shape, so that they reach other processes and checkpoints with the rows.
BATCH_AXES = "(batch axes)"
# Which of those is named "time", by which transforms and estimators find it; or else 0.
TIME_AXIS = "(time axis)"


def columns(data: TensorDictBase, path: tuple[str, ...] = (), axes: int = 1) -> Rows:
    """Nested dicts of arrays. `axes` is how many batch axes its parent has."""
    rows: Rows = {}
    for key in data.keys():  # noqa: SIM118, since iterating a TensorDict gives its rows
        value = data.get(key)
        if isinstance(value, TensorDictBase):
            if nested := columns(value, (*path, key), data.ndim):
                rows[key] = nested
        elif isinstance(value, torch.Tensor) and not value.is_nested:
            rows[key] = _array(value.detach().cpu())
        else:
            kind = "a tensorclass or other object" if is_tensor_collection(value) else "no tensor"
            raise SchemaError(
                f"the entry {(*path, key) if path else key!r} is {kind}, and a table holds only "
                "tensors of one shape; leave it out with exclude(), or store it as a tensor"
            )
    if rows and data.ndim > axes:
        rows[BATCH_AXES] = np.zeros(data.batch_size, bool)
        if not path:
            axis = data.names.index("time") if "time" in data.names else 0
            rows[TIME_AXIS] = np.full(len(data), axis, np.uint8)
    return rows


def tensordict(rows: Rows, batch_size: tuple[int, ...]) -> TensorDict:
    batch_size = rows[BATCH_AXES].shape if BATCH_AXES in rows else batch_size
    entries = {
        key: tensordict(value, batch_size) if isinstance(value, dict) else _tensor(value)
        for key, value in rows.items()
        if key not in (BATCH_AXES, TIME_AXIS)
    }
    data = TensorDict(entries, batch_size, device="cpu")
    if TIME_AXIS in rows and (time := rows[TIME_AXIS].max(initial=0)):
        data.names = ["time" if axis == time else None for axis in range(data.ndim)]
    return data


def batch_axes(fields: Rows) -> int:
    """How many batch axes each row has of its own."""
    return len(fields[BATCH_AXES].shape) if BATCH_AXES in fields else 0


def part(rows: Rows, index: Any) -> Rows:
    return {
        key: part(value, index) if isinstance(value, dict) else value[index]
        for key, value in rows.items()
    }


def leaves(nested: Rows, path: tuple[str, ...] = ()) -> Iterator[tuple[tuple[str, ...], Any]]:
    for key, value in nested.items():
        if isinstance(value, dict):
            yield from leaves(value, (*path, key))
        else:
            yield (*path, key), value
