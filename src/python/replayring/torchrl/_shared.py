"""A table that any of several processes may make, replace or remove, and that all of them find."""

import contextlib
import inspect
import os
import weakref
from collections.abc import Iterator
from typing import Any

import numpy as np
from numpy.typing import NDArray

from .. import _catalog, _checkpoints, _core
from .._errors import Exists, NotFound, SchemaError
from .._table import Table

Ids = NDArray[np.int64]
_PREFIX = "torchrl-"
_ROWS_COPIED_AT_ONCE = 1024
_LOAD_OPTIONS = set(inspect.signature(_catalog.load).parameters)


def _where(directory: str | None, name: str) -> dict[str, Any]:
    return {"file": os.path.join(directory, name)} if directory else {"name": name}


def _remove_abandoned(directory: str | None) -> None:
    def names() -> list[str]:
        files = os.listdir(directory) if directory else _core.tables()
        return [file.removeprefix("replayring.") for file in files]

    # An anchor is made before its table, so only a later listing is sure to have it.
    ours = [name for name in names() if name.startswith(f"{_PREFIX}unnamed-")]
    for name in set(ours) - {_PREFIX + name for name in names()}:
        with contextlib.suppress(PermissionError, Exists):  # another user's, or no table
            _catalog.remove(**_where(directory, name), missing_ok=True)


def _let_go(anchor: Table, directory: str | None) -> None:
    anchor.close()
    with contextlib.suppress(FileNotFoundError):  # the user has removed the directory
        _remove_abandoned(directory)


class SharedTable:
    """The processes meet by the table's name or file.

    If the user gives neither, the table should go with its last user, as an unnamed one does. So it
    is named after an anchor: a tiny unnamed table that all of them hold. Whoever finds the anchor
    gone removes the table. Both lie in `directory` on a disk, or without one in shared memory.
    """

    def __init__(
        self, capacity: int, options: dict[str, Any], directory: str | None = None
    ) -> None:
        self.capacity, self.options = capacity, {"writers": 1, **options}
        name, file = self.options.pop("name", None), self.options.pop("file", None)
        if file is not None:
            file = _checkpoints.absolute_file(file)
            directory = os.path.dirname(file)
        some_file = file or (directory and _checkpoints.unnamed_file(directory))
        # This refuses bad options now, not in a worker.
        _catalog.plan({"x": "bool"}, capacity, **options | {"file": some_file})
        self.directory = directory
        self.where: dict[str, Any] = {"name": name, "file": file}
        if_exists = self.options.pop("if_exists", "error")
        self._table: Table | None = None
        self._anchor: Table | None = None
        if name is None and file is None:
            access = {key: options[key] for key in ("mode", "group") if key in options}
            self._anchor = _catalog.create({"x": "bool"}, 1, readers=1, file=some_file, **access)
            self.where = _where(directory, _PREFIX + self._anchor.name.split("replayring.")[-1])
            weakref.finalize(self, _let_go, self._anchor, directory)
            _remove_abandoned(directory)
        elif if_exists == "replace":
            self.remove()
        elif if_exists == "error" and self.current():
            raise Exists(f'table "{name or file}" exists; pass if_exists="open" or "replace"')

    def current(self) -> Table | None:
        if self._table is None or self._table.removed:
            self._table = None
            with contextlib.suppress(NotFound):
                self._table = _catalog.open(**self.where)
        return self._table

    def make(self, fields: Any, streams: int, **changes: Any) -> Table:
        """Of several processes that try at once, one makes the table and the others open it."""
        options = {**self.options, **self.where, "if_exists": "open", **changes}
        self._table = _catalog.create(fields, self.capacity, streams=streams, **options)
        return self._table

    def remove(self) -> None:
        _catalog.remove(**self.where, missing_ok=True)
        self._table = None

    def load(self, path: Any) -> None:
        options = {key: value for key, value in self.options.items() if key in _LOAD_OPTIONS}
        self._table = _catalog.load(path, **self.where, if_exists="replace", **options)
        self.fit()

    def fit(self, **changes: Any) -> None:
        """Changes the options, and moves the rows to a new table if theirs has others."""
        wanted = {**self.options, **changes}
        if old := self.current():
            was = old.stats()
            fits = (len(was["writers"]), was["prioritized"]) == (
                wanted["writers"],
                wanted["prioritized"],
            )
            if not (fits and 0 <= old.capacity - self.capacity < was["rings"]):
                if old.live_writers:
                    raise SchemaError(
                        "the buffer needs a new table, but other processes write to this one; make "
                        "it with its sampler, and with writers= the number of all that will write"
                    )
                _move(old, self.make(old.fields, was["streams"], **changes, if_exists="replace"))
        self.options = wanted

    def __getstate__(self) -> dict[str, Any]:
        return {**vars(self), "_table": None}

    def __setstate__(self, state: dict[str, Any]) -> None:
        vars(self).update(state)
        if self._anchor is not None:
            weakref.finalize(self, _let_go, self._anchor, self.directory)


def ring_bits(rings: int) -> int:
    """An id is a row's number in its ring, followed by the ring's in this many bits."""
    return (rings - 1).bit_length()


def _move(old: Table, new: Table) -> None:
    was, now = old.stats(), new.stats()
    keeps_priorities = was["prioritized"] and now["prioritized"]
    with old.sampler(paced=False) as sampler:
        for seat, stream, ids in _dealt(old, len(now["writers"])):
            # A writer for each run, so that no slice joins two of them.
            with new.writer(seat, paced=False) as writer:
                for at in range(0, len(ids), _ROWS_COPIED_AT_ONCE):
                    some = ids[at : at + _ROWS_COPIED_AT_ONCE]
                    priority = old.priorities(some) if keeps_priorities else None
                    writer.extend(sampler.get(some).data, stream=stream, priority=priority)


def runs(table: Table, ids: Ids) -> list[Ids]:
    """Splits ids wherever a row was not written straight after the one before it."""
    return np.split(ids, np.flatnonzero(table.shift(ids[:-1], 1) != ids[1:]) + 1)


def _dealt(table: Table, seats: int) -> Iterator[tuple[int, int, Ids]]:
    """Deals each stream's rows evenly over new seats, as (seat, stream, a run of ids)."""
    stats, ids = table.stats(), table.ids()
    streams = (ids & ((1 << ring_bits(stats["rings"])) - 1)) % stats["streams"]
    for stream in range(stats["streams"]):
        for seat, share in enumerate(np.array_split(ids[streams == stream], seats)):
            for run in runs(table, share):
                yield seat, stream, run
