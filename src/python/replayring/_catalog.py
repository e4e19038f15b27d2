"""Creates, plans, opens, loads and removes tables."""

import grp
import inspect
from collections.abc import Iterable, Mapping, Set
from dataclasses import dataclass
from typing import Any, Literal

import numpy as np

from . import _checkpoints, _core, _fields, _nesting, _values
from ._checkpoints import Checkpoint, Directory, Io, Progress
from ._errors import NotFound, SchemaError
from ._table import Table, open_with

File = Directory
IfExists = Literal["error", "open", "replace"]
Numa = Literal["auto", "local", "interleave"] | int | Iterable[int] | None


def create(
    fields: Any,
    capacity: int | Iterable[int],
    *,
    name: str | None = None,
    file: File | None = None,
    if_exists: IfExists = "error",
    writers: int = 1,
    streams: int = 1,
    readers: int = 256,
    memory: int | None = None,
    block_bytes: int | None = None,
    prioritized: bool = False,
    remote: bool = False,
    min_size: int = 1,
    samples_per_insert: float | None = None,
    error_buffer: float | None = None,
    consumers: Iterable[str] = (),
    leases: int = 0,
    stall_timeout: float | None = 0,
    chunk_rows: int | None = None,
    mode: int = 0o600,
    group: str | int | None = None,
    numa: Numa = "auto",
    huge_pages: bool = False,
) -> Table:
    """Creates a table and reserves all of its memory, or raises `NoSpace`.

    fields: a dict whose values are dtypes, `(dtype, shape)`, Gymnasium spaces, `Field`s or more
        such dicts; or what `episodes()` or `like()` returns.
    capacity: in rows, split evenly over all rings and rounded up; or a list, one per writer.
    name: a named table lasts until `remove()`. An unnamed one goes with its last user.
    file: in place of `name`, the path of a file on a disk, which may be far larger than memory.
    if_exists: "open" takes an existing table that has the same fields and options.
    writers, streams: how many seats there are, and how many rings each has.
    readers: how many samplers and followers may be open at once.
    memory: the bytes set aside for compressed and variable-length values. When they run out the
        oldest rows leave, even if the capacity is not reached.
    block_bytes: the unit of that memory, a power of two. One row's values must fit a block.
    prioritized: keeps a priority for each row.
    remote: writers on other hosts may take its seats.
    min_size: samplers wait until the table holds this many.
    samples_per_insert, error_buffer: keeps writers and samplers at this ratio, give or take
        `error_buffer` samples.
    consumers: the names of followers that lose nothing, since writers wait for them.
    leases: how many leases may be held at once.
    stall_timeout: the seconds that a writer waits for a stalled reader before it makes that
        reader start again. None is for ever.
    chunk_rows: the rows in a chunk, a power of two; the most that one lease covers.
    mode, group: the permissions of the table's file, and its group, by name or number.
    numa: where the memory goes: "local", a node, a list of one per writer, "interleave", or None
        for the kernel's choice. "auto" deals several writers over the nodes, and never fails.
    huge_pages: makes creation slower and sampling faster. Needs Linux 6.1.
    """
    return _with_hints(_core.create(*_describe(**locals())), fields)


def create_draft(fields: Any, capacity: int | Iterable[int], **options: Any) -> Table:
    """Does `create()`, but the table gets its name only from its `_publish()`."""
    return _with_hints(_core.create_draft(*_describe(fields, capacity, **options)), fields)


def _with_hints(table: Table, fields: Any) -> Table:
    _nesting.remember(table._id, _fields.hints_of(_fields.table_leaves(fields)))
    return table


@dataclass(frozen=True)
class Plan:
    """What a table would take.

    bytes, available: the table's size, and what there is room for.
    limit: what sets `available`: "filesystem", "memory" or "cgroup".
    max_capacity: the largest capacity that fits; 0 if none does.
    sampler_bytes: the private memory of each sampler that keeps a sum tree.
    """

    bytes: int
    available: int
    fits: bool
    max_capacity: int
    sampler_bytes: int
    limit: str


def plan(fields: Any, capacity: int | Iterable[int], **options: Any) -> Plan:
    """Takes the arguments of `create()`, and allocates nothing."""
    inspect.signature(create).bind(fields, capacity, **options)
    return Plan(**_core.plan(*_describe(fields, capacity, **options)))


def _describe(
    fields: Any, capacity: Any, **options: Any
) -> tuple[tuple[dict[str, Any], ...], dict[str, Any]]:
    """The arguments of the extension's create() and plan()."""
    leaves = _fields.table_leaves(fields)
    if capacity is None:
        raise SchemaError("capacity: expected a number of rows, got None")
    if options.get("samples_per_insert") == 0:
        raise SchemaError("samples_per_insert: expected a number above 0, or None for no pacing")
    options |= _capacity(capacity)
    options["file"] = _checkpoints.encoded_file(options.get("file"))
    options["episodes"] = isinstance(fields, _fields.Episodes)
    options |= _placement(options.get("numa", "auto")) | _group(options.get("group"))
    return tuple(leaf.options() for leaf in leaves), options


def _check_order(per_writer: Any, name: str) -> None:
    """A dict would be taken for its keys, and a set in any order."""
    if isinstance(per_writer, Mapping) or (isinstance(per_writer, Set) and len(per_writer) > 1):
        got = _values.brief(per_writer)
        raise SchemaError(f"{name}: expected a list with one entry for each writer, got {got}")


def _capacity(capacity: Any) -> dict[str, Any]:
    _check_order(capacity, "capacity")
    several = np.iterable(capacity) and not isinstance(capacity, str | bytes)
    return {"capacities" if several else "capacity": capacity}


def _group(group: Any) -> dict[str, Any]:
    if not isinstance(group, str):
        return {"group": group}
    try:
        return {"group": int(group) if group.isdecimal() else grp.getgrnam(group).gr_gid}
    except (KeyError, ValueError):
        raise SchemaError(f"group: this host has no group {group!r:.80}") from None


def _placement(numa: Any) -> dict[str, Any]:
    if numa is None or (isinstance(numa, str) and numa in ("auto", "local", "interleave")):
        return {"numa": numa or "none"}
    _check_order(numa, "numa")
    nodes = list(numa) if np.iterable(numa) and not isinstance(numa, str | bytes) else [numa]
    if not all(np.issubdtype(type(node), np.integer) and node >= 0 for node in nodes):
        raise SchemaError(
            'numa: expected "auto", "local", "interleave", None, a node number or a list of them, '
            f"got {numa!r:.80}"
        )
    return {"numa": "nodes", "nodes": nodes}


def open(
    name: str | None = None,
    *,
    file: File | None = None,
    timeout: float | None = 0,
    monitor: bool = False,
    prefault: bool = False,
    recover: bool = False,
) -> Table:
    """Opens a table. Waits `timeout` seconds for it to appear, then raises `NotFound`.

    monitor: needs only the right to read, and changes nothing. Such a handle serves stats, saves,
        `latest()`, and followers that have no name and take no lease.
    prefault: takes the table's page faults now, and so do the handle's writers.
    file: in place of `name`, a table on a disk.
    recover: accepts one that was being written when the host went down, if its structure is sound.
    """
    _check_one_given(name, file)
    where = {"name": name, "file": _checkpoints.encoded_file(file)}
    return open_with(monitor, prefault, timeout=timeout, recover=recover, **where)


def _check_one_given(name: Any, file: Any) -> None:
    if (name is None) == (file is None):
        raise SchemaError("expected either the name of a table, or its file=")


def load(
    path: Directory,
    *,
    name: str | None = None,
    file: File | None = None,
    capacity: int | Iterable[int] | None = None,
    if_exists: IfExists = "error",
    memory: int | None = None,
    readers: int | None = None,
    leases: int | None = None,
    min_size: int | None = None,
    stall_timeout: float | Literal["saved"] | None = "saved",
    chunk_rows: int | None = None,
    mode: int = 0o600,
    group: str | int | None = None,
    numa: Numa = "auto",
    huge_pages: bool = False,
    io: Io = "auto",
    direct: bool = True,
    timeout: float | None = None,
    progress: Progress | None = None,
) -> Table:
    """Makes a new table of a checkpoint. It appears only once it is whole.

    Raises `NotFound` if there is no checkpoint, and `Corrupt` if it is damaged or too new.
    The options are those of `create()` and `Table.save()`. `capacity`, `memory`, `readers`,
    `leases`, `min_size` and `stall_timeout` are as saved unless they are given. A smaller
    `capacity` or `memory` keeps the newest rows. With `if_exists="open"`, a table that has the
    name and is alike is opened as it is.
    """
    options = dict(locals())
    del options["capacity"], options["numa"]
    options["file"] = _checkpoints.encoded_file(file)
    if isinstance(stall_timeout, str) and stall_timeout == "saved":
        del options["stall_timeout"]
    options |= _capacity(capacity) | _placement(numa) | _group(group)
    table, result = _core.load(*_checkpoints.arguments(**options))
    table._loaded = Checkpoint(**result)
    return table


def remove(name: str | None = None, *, file: File | None = None, missing_ok: bool = False) -> None:
    """Removes a table's name or file. Open handles go on, and its room goes with the last."""
    missing_ok = _values.as_flag(missing_ok, "missing_ok")
    _check_one_given(name, file)
    try:
        if name is None:
            _core.remove_file(_checkpoints.encoded(file, "file", "file"))
        else:
            _core.remove(name)
    except NotFound:
        if not missing_ok:
            raise
