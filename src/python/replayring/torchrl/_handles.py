"""What one process has open of one table, and TorchRL's indices for its rows."""

import os
from typing import Any

import numpy as np

from .. import _core
from .._errors import Busy, Evicted
from .._table import Table
from ._outline import Outline
from ._rows import leaves
from ._shared import Ids, ring_bits

_MOST_READS = 100


class Handles:
    """TorchRL's indices run from 0 to the capacity and are reused, while ids never are.

    The rings take the indices in turn. An index stands for the row that this process last saw
    there, so a late priority misses a row that another process has written since.
    """

    def __init__(self, table: Table) -> None:
        self.table, self.pid, self.fields = table, os.getpid(), table.fields
        stats = table.stats()
        self.streams: int = stats["streams"]
        self.rings: int = stats["rings"]
        self.min_size: int = stats["min_size"]
        self._bits = ring_bits(self.rings)
        self._seen = np.zeros(table.capacity, np.int64)  # each id plus 1, so that 0 is none
        self._held: Ids = np.zeros(0, np.int64)
        self._writer: _core.Writer | None = None
        self._samplers: dict[str, tuple[dict[str, Any], _core.Sampler]] = {}
        self._outline: Outline | None = None

    def writer(self) -> _core.Writer:
        try:
            self._writer = self._writer or self.table.writer()
        except Busy as error:
            raise Busy(
                f"{error}. Each process that writes needs a seat, so make the buffer with "
                "writers= their number"
            ) from None
        return self._writer

    def close_writer(self) -> None:
        if self._writer:
            self._writer.close()
            self._writer = None

    def sampler(self, job: str, **options: Any) -> _core.Sampler:
        if job not in self._samplers or self._samplers[job][0] != options:
            self._samplers[job] = options, self.table.sampler(**options)
        return self._samplers[job][1]

    def outline(self, sampler: Any) -> Outline:
        if self._outline is None or self._outline.sampler is not sampler:
            self._outline = Outline(self.table, sampler)
        self._outline.update()
        return self._outline

    def indices(self, ids: Ids) -> Ids:
        """Notes that these rows were seen."""
        ring_rows = len(self._seen) // self.rings
        rows, rings = ids >> self._bits, ids & ((1 << self._bits) - 1)
        indices: Ids = rows % ring_rows * self.rings + rings
        self._seen[indices] = ids + 1
        return indices

    def held(self) -> Ids:
        """The indices that have a row, in order. None ever loses it, so their number tells."""
        if len(self._held) != len(self.table):
            self._held = np.sort(self.indices(self.table.ids()))
        return self._held

    def by_ring(self) -> Ids:
        """The same, ring by ring, so that the steps of a trajectory stay together."""
        held = self.held()
        return held[np.argsort(held % self.rings, kind="stable")]

    def by_stream(self) -> Ids:
        """The same as `[stream, step]`, without the steps that only some streams have yet."""
        held = self.by_ring()
        streams = [held[held % self.streams == stream] for stream in range(self.streams)]
        return np.stack([indices[: min(map(len, streams))] for indices in streams])

    def ids(self, indices: Ids) -> Ids:
        are_seen = (indices < len(self._seen)).all() and self._seen[indices].all()
        if not are_seen and len(missing := np.setdiff1d(indices, self.held())):
            why = f", and its {self.rings} rings take the indices in turn" * (self.rings > 1)
            raise IndexError(
                f"the buffer has no row at index {missing[0]}; it holds {len(self.table):,} of "
                f"{len(self._seen):,}{why}"
            )
        return self._seen[indices] - 1

    def read(self, indices: Ids, sampler: _core.Sampler) -> _core.Batch:
        """The rows that are at these indices now."""
        batch = sampler.get(self.ids(indices), missing="mask")
        for _ in range(_MOST_READS):
            if not len(late := np.flatnonzero(~batch.found)):
                return batch
            # Only those are read again, or a busy writer would never let a large read finish.
            self.indices(self.table.ids())
            again = sampler.get(self.ids(indices[late]), missing="mask")
            batch.ids[late], batch.found[late] = again.ids, again.found
            for (_, whole), (_, part) in zip(leaves(batch.data), leaves(again.data), strict=True):
                whole[late] = part
        raise Evicted("writers replace these rows faster than they can be read; sample() instead")
