"""The fields that say where trajectories start and end, as a storage for TorchRL's samplers."""

from typing import Any

import numpy as np
import torch
from numpy.typing import NDArray
from tensordict import TensorDict
from torchrl.data import TensorStorage

from .._table import Table
from . import _rows

_Path = tuple[str, ...]
_TRAJECTORY_KEYS = {("collector", "traj_ids"), ("episode",)}
_END_KEYS = {("next", "done")}
_OTHER_KEYS = {("next", "terminated"), ("next", "truncated"), ("is_init",)}


def _paths(*keys: Any) -> set[_Path]:
    return {(key,) if isinstance(key, str) else tuple(key) for key in keys if key is not None}


class Outline:
    """Follows a table, and keeps its rings end to end, each from its oldest row.

    ids: the row at each place of `storage`.
    """

    def __init__(self, table: Table, sampler: Any) -> None:
        def keys(*names: str) -> set[_Path]:
            return _paths(*(getattr(sampler, name, None) for name in names))

        ends = _END_KEYS | keys("end_key") | _paths(*getattr(sampler, "end_keys", None) or ())
        trajectories = _TRAJECTORY_KEYS | keys("traj_key")
        wanted = ends | trajectories | _OTHER_KEYS | keys("truncated_key", "init_key", "step_key")
        self._paths = [path for path, _ in _rows.leaves(table.fields) if path in wanted]
        # A sampler of fragments puts trajectories together by their numbers, wherever they lie.
        if getattr(sampler, "fragmented", False):
            ends = trajectories = set()
        self._ends, self._trajectories = ends, trajectories
        self._table, self.sampler = table, sampler
        self._ring_rows = table.capacity // table.stats()["rings"]
        self._follower = table.follower(fields=[*self._paths, "first"])
        self._rings: dict[tuple[int, int], list[NDArray[Any]]] = {}
        self.ids: NDArray[np.int64] = np.zeros(0, np.int64)
        self.storage: Any = None

    def update(self) -> None:
        if not (new := self._follower.lag):
            return
        batch = self._follower.read(min(new, self._table.capacity), timeout=0)
        values = dict(_rows.leaves(batch.data))
        columns = [batch.ids, values["first",], *(values[path] for path in self._paths)]
        rings = batch.writers.astype(np.int64) << 32 | batch.streams
        for run in np.split(np.arange(len(rings)), np.flatnonzero(np.diff(rings)) + 1):
            ring = int(batch.writers[run[0]]), int(batch.streams[run[0]])
            old = self._rings.get(ring, [column[:0] for column in columns])
            self._rings[ring] = [
                np.concatenate([kept, column[run]])[-self._ring_rows :]
                for kept, column in zip(old, columns, strict=True)
            ]
        self._join()

    def _join(self) -> None:
        rings = [self._rings[ring] for ring in sorted(self._rings)]
        for _, first, *_ in rings:
            first[0] = True
        self.ids, first, *columns = (np.concatenate(parts) for parts in zip(*rings, strict=True))
        data = TensorDict({"first": torch.from_numpy(first)}, [len(first)])
        # No trajectory goes on from one ring to the next, nor from a writer to its successor.
        for path, column in zip(self._paths, columns, strict=True):
            if path in self._ends:
                column[np.roll(first, -1)] = True
            elif path in self._trajectories:
                starts = first.copy()
                numbers = column.reshape(len(first), -1)
                starts[1:] |= (numbers[1:] != numbers[:-1]).any(1)
                column = starts.cumsum()
            data[path] = torch.from_numpy(column)
        self.storage = _Unfilled(data)
        forget(self.sampler)

    def sample(self, batch_size: int) -> tuple[NDArray[np.int64], dict[Any, Any]]:
        """The ids that the sampler chooses, and what it says of them."""
        places, info = self.sampler.sample(self.storage, batch_size)
        # The ends that were marked here are no terminations, and the rows have the true ones.
        for path in self._paths:
            if path[-1] == "terminated":
                info.pop(path if len(path) > 1 else path[0], None)
        return self.ids[(places[0] if isinstance(places, tuple) else places).numpy()], info


def forget(sampler: Any) -> None:
    """Drops what a sampler of slices has worked out from a storage."""
    sampler._cache.clear()
    sampler._fragmented_index = None


class _Unfilled(TensorStorage):
    """In a full storage, a trajectory may run from the last place on to the first."""

    _is_full = False

    def __init__(self, data: TensorDict) -> None:
        super().__init__(data, compilable=True)  # which makes no locks
