"""The table's fields, from a first episode; and each episode's values, checked against them."""

from collections.abc import Mapping
from typing import Any

import numpy as np

from .. import _dtypes, _fields
from .._names import Path as FieldPath
from ._columns import ESSENTIAL, unstorable
from ._files import fault
from ._source import Array, Episode, is_observation


class TooNarrow(Exception):
    """A later episode needs a wider dtype than the first, as rewards of 0 and then 0.5 do."""

    def __init__(self, name: str, dtype: np.dtype[Any]) -> None:
        self.name, self.dtype = name, dtype


def _values_of(episode: Episode, name: str, path: FieldPath) -> Array:
    values = episode.values[name]
    is_text = values.dtype.kind in "UO"
    if (is_text or path == ("reward",)) and values.shape[1:] == (1,):
        values = values[:, 0]
    if is_text and values.ndim == 1 and all(isinstance(each, str) for each in values):
        return values.astype(object, copy=False)
    if values.dtype.kind not in "biuf" or values.dtype.itemsize > 8:
        why = f"holds neither arrays of numbers nor one text for each step, in {episode.label}"
        raise unstorable(episode.file, name, why)
    return values


def _holds(dtype: np.dtype[Any], values: Array) -> bool:
    with np.errstate(all="ignore"):
        stored = values.astype(dtype)
        return np.array_equal(stored, values, equal_nan=True) and np.array_equal(
            stored.astype(values.dtype), values, equal_nan=True
        )


def _nested(leaves: Mapping[FieldPath, Any]) -> dict[Any, Any]:
    """Dicts in place of tuples too: a table takes integer keys for positions."""
    root: dict[Any, Any] = {}
    for path, leaf in leaves.items():
        parent = root
        for key in path[:-1]:
            parent = parent.setdefault(key, {})
        parent[path[-1]] = leaf
    return root


class Schema:
    def __init__(
        self,
        columns: Mapping[str, FieldPath],
        first: Episode,
        widened: Mapping[str, np.dtype[Any]],
    ) -> None:
        self._columns = columns
        self._kinds: dict[str, tuple[np.dtype[Any], tuple[int, ...]]] = {}
        for name, path in columns.items():
            values = _values_of(first, name, path)
            if 0 in values.shape[1:]:
                raise unstorable(first.file, name, f"has the empty shape {values.shape[1:]}")
            dtype = widened.get(name, values.dtype.newbyteorder("="))
            if path[0] == "reward" and dtype.kind in "biu":
                dtype = np.result_type(dtype, np.float32)
            self._kinds[name] = dtype, values.shape[1:]
        self.texts = [name for name, (dtype, _) in self._kinds.items() if dtype.hasobject]

    def fields(self) -> _fields.Episodes:
        specs = {
            self._columns[name]: _dtypes.TEXT if dtype.hasobject else (dtype, shape)
            for name, (dtype, shape) in self._kinds.items()
        }
        extras = _nested(specs)
        obs, action, reward = (extras.pop(name, "float32") for name in ESSENTIAL)
        return _fields.episodes(obs, action, reward=reward, extras=extras)

    def checked(self, episode: Episode, name: str) -> Array:
        """Values that the table will store exactly."""
        values, (dtype, shape) = _values_of(episode, name, self._columns[name]), self._kinds[name]
        if values.shape[1:] != shape or values.dtype.hasobject != dtype.hasobject:
            raise fault(
                episode.file,
                f"{name!r} is {values.dtype}{list(values.shape[1:])} in {episode.label}, but "
                f"{dtype}{list(shape)} in the first",
            )
        if values.dtype != dtype and not _holds(dtype, values):
            if (wider := np.result_type(dtype, values.dtype)) == dtype:
                why = f"has values in {episode.label} that {dtype} would round"
                raise unstorable(episode.file, name, why)
            raise TooNarrow(name, wider)
        return values

    def arguments(self, episode: Episode, steps: int) -> dict[str, Any]:
        """Those of `add_episode()`, for its first `steps` steps."""
        leaves = {}
        for name, path in self._columns.items():
            values = self.checked(episode, name)[: steps + is_observation(path)]
            leaves[path] = values.tolist() if values.dtype.hasobject else values
        extras = _nested(leaves)
        extras.setdefault("reward", np.zeros(steps, np.float32))
        essentials = {name: extras.pop(name) for name in ESSENTIAL}
        return {**essentials, "terminated": episode.terminated, "extras": extras or None}
