"""What a table says of its steps and episodes, as arrays."""

from dataclasses import dataclass
from typing import TYPE_CHECKING, Any

import numpy as np
from numpy.typing import ArrayLike, NDArray

from . import _values
from ._core import Batch
from ._errors import Evicted, SchemaError

if TYPE_CHECKING:
    from ._table import Table

# rr_location and rr_episode_summary of replayring.h.
_LOCATION = np.dtype(
    [("step", "i8"), ("before", "i8"), ("after", "i8"), ("found", "?"), ("ended", "?")], align=True
)
_SUMMARY = np.dtype(
    [
        *(("id", "i8"), ("steps", "i8"), ("writer", "i4"), ("stream", "i4")),
        *(("terminated", "?"), ("truncated", "?"), ("whole", "?")),
    ],
    align=True,
)


@dataclass(frozen=True, eq=False)
class Location:
    """Where steps are in their episodes. Each array has the shape of the ids.

    found: whether the table holds the step.
    step: its number in its episode, from 0; or -1 if it is not found.
    before, after: how many steps of its episode are held on either side of it.
    ended: whether its episode is over.
    """

    found: NDArray[np.bool_]
    step: NDArray[np.int64]
    before: NDArray[np.int64]
    after: NDArray[np.int64]
    ended: NDArray[np.bool_]


def as_array(value: ArrayLike, name: str) -> NDArray[Any]:
    """The extension checks that its elements are whole numbers."""
    try:
        return np.asarray(_values.plain(value))
    except ValueError:
        raise SchemaError(f"{name}: expected an array, got {_values.brief(value)}") from None


def _columns(records: NDArray[np.void]) -> dict[str, Any]:
    return {name: records[name].copy() for name in records.dtype.names or ()}


def locate(table: "Table", ids: ArrayLike) -> Location:
    given = as_array(ids, "ids")
    records = np.frombuffer(table._locate(given.ravel()), _LOCATION)
    return Location(**_columns(records.reshape(given.shape)))


def shift(table: "Table", ids: ArrayLike, steps: ArrayLike) -> NDArray[np.int64]:
    starts, distances = as_array(ids, "ids"), as_array(steps, "steps")
    try:
        starts, distances = np.broadcast_arrays(starts, distances)
    except ValueError:
        raise SchemaError(
            f"ids of shape {starts.shape} and steps of shape {distances.shape} do not broadcast; "
            "for several steps from each id, pass ids[:, None]"
        ) from None
    shifted = table._shift(starts.ravel(), distances.ravel())
    return np.frombuffer(shifted, np.int64).reshape(starts.shape)


def priorities(table: "Table", ids: ArrayLike) -> NDArray[np.float64]:
    given = as_array(ids, "ids")
    return np.frombuffer(table._priorities(given.ravel()), np.float64).reshape(given.shape)


def list_episodes(table: "Table") -> dict[str, NDArray[Any]]:
    summaries, sums = table._list_episodes()
    columns = _columns(np.frombuffer(summaries, _SUMMARY))
    columns["reward"] = np.frombuffer(sums).reshape(-1, *table.fields["reward"].shape).copy()
    order = "id", "writer", "stream", "steps", "reward", "terminated", "truncated", "whole"
    return {name: columns[name] for name in order}


def episode(table: "Table", step_id: Any) -> Batch:
    ids = table._episode(step_id)
    with table.sampler() as sampler:
        while True:
            try:
                return sampler.get(ids)
            except Evicted:
                # A writer is evicting its first steps.
                ids = ids[sampler.get(ids, missing="mask").found]
                if not len(ids):
                    raise
