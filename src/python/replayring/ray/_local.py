"""The small tables that stand in for a shared one on another node."""

import contextlib
from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

from .. import _catalog, _core, _nesting
from .._errors import NotFound
from .._table import Table
from ._names import LocalName, RelayName, parse_table

CONSUMER = "relay"

# A lane must hold what its writer adds during a round trip, of some tens of milliseconds.
BACKLOG_BYTES = 64 << 20
BACKLOG_ROWS = 1 << 18
# Under pacing it is always full, and every row in it is one that was acted on old weights.
PACED_BACKLOG_ROWS = 1024


@dataclass(frozen=True)
class Shape:
    """What a local table must have in common with the shared one."""

    fields: Any
    hints: dict[Any, _nesting.Hint]
    streams: int
    prioritized: bool
    reset_rows: int
    block_bytes: int  # the same, so that a writer is refused the same values on any node
    heap_bytes_a_row: int
    may_wait: bool  # the table holds writers back for as long as its readers like
    lossy: bool
    backlog: int

    @classmethod
    def of(cls, table: Table, stats: dict[str, Any], lossy: bool, backlog: int | None) -> "Shape":
        memory = stats["memory"] or {"bytes": 0, "block_bytes": 0}
        heap_bytes_a_row = memory["bytes"] // table.capacity
        most = PACED_BACKLOG_ROWS if stats["pacing"] and not lossy else BACKLOG_ROWS
        return cls(
            fields=table.fields,
            hints=_nesting.hints.get(table._id, {}),
            streams=stats["streams"],
            prioritized=stats["prioritized"],
            reset_rows=max(1, *(field["stacked"] for field in stats["fields"])) * stats["episodes"],
            block_bytes=memory["block_bytes"],
            heap_bytes_a_row=heap_bytes_a_row,
            may_wait=bool(stats["pacing"] or stats["consumers"]),
            lossy=lossy,
            backlog=backlog or min(most, BACKLOG_BYTES // (stats["row_bytes"] + heap_bytes_a_row)),
        )

    def create_lane(self, name: str | None) -> Table:
        consumers = [] if self.lossy else [CONSUMER]
        return self._create(name, self.backlog, consumers=consumers, prioritized=self.prioritized)

    def create_mirror(self, name: str) -> Table:
        return self._create(name, 0, remote=True, if_exists="open")

    def _create(self, name: str | None, rows: int, **options: Any) -> Table:
        # A ring with a consumer must hold two resets and a step. Its heap needs a block for each
        # such row, and two spares.
        least = max(2 * self.reset_rows + 1, 4)
        ring_rows = max(rows // self.streams, least)
        if self.block_bytes:
            blocks = 2 + max(ring_rows * self.heap_bytes_a_row // self.block_bytes + 1, least)
            options["block_bytes"] = self.block_bytes
            options["memory"] = self.streams * blocks * self.block_bytes
        capacity = ring_rows * self.streams
        table = _catalog.create(self.fields, capacity, name=name, streams=self.streams, **options)
        _nesting.remember(table._id, self.hints)
        return table

    def open_lane(self, name: str) -> Table:
        table = _catalog.open(name)
        _nesting.remember(table._id, self.hints)
        return table


def listed(relay: RelayName | None = None) -> Iterator[tuple[str, LocalName]]:
    """This host's local tables: those of one relay, or all."""
    for name in _core.tables():
        if (parsed := parse_table(name)) and relay in (None, parsed.relay):
            yield name, parsed


def discard(name: str) -> None:
    """Removes a local table. Its users get `Closed` as soon as they would wait."""
    with contextlib.suppress(NotFound), _catalog.open(name) as table:
        table.shutdown()
        _catalog.remove(name)
