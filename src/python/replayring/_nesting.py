"""Finds the members of nested values that are not plain dicts and tuples, for the extension.

A call with leading axes takes a nested value in either of two layouts. By field, each member has
the leading axes: `{"a": [a0, a1], "b": [b0, b1]}`. By entry, they come first:
`[{"a": a0, "b": b0}, {"a": a1, "b": b1}]`. The extension gets everything by field.
"""

import dataclasses
import functools
import operator
from collections.abc import Iterator, Mapping, Sequence
from types import SimpleNamespace
from typing import Any, NamedTuple

import numpy as np

from . import _dtypes, _names, _values, _warnings
from ._errors import SchemaError
from ._names import Path


class Hint(NamedTuple):
    """What a schema says about a tuple, but a table does not store.

    names: those of a namedtuple.
    by_entry: how a vector environment lays it out, if it came from a space.
    """

    names: tuple[str, ...] | None = None
    by_entry: bool | None = None


# By a table's id, for the tables whose schema this process was given.
hints: dict[int, dict[Path, Hint]] = {}


def remember(table_id: int, given: dict[Path, Hint]) -> None:
    if given:
        hints.setdefault(table_id, {}).update(given)


class Entries(list[Any]):
    """One member of each entry. It is still by entry, whatever it looks like."""


def named_members(value: Any) -> dict[Any, Any] | None:
    """The members of a mapping, a dataclass, a namedtuple or the like. None for any other value."""
    names: Any
    if isinstance(value, Mapping):
        return {key: value[key] for key in value.keys()}  # noqa: SIM118 (a TensorDict yields rows)
    if isinstance(value, np.ndarray | np.void):
        names = value.dtype != _dtypes.BFLOAT16_BITS and value.dtype.names
        return {name: value[name] for name in names} if names else None
    if isinstance(value, tuple):
        names = getattr(value, "_fields", None)
        return None if names is None else dict(zip(names, value, strict=False))
    if isinstance(value, SimpleNamespace):
        return vars(value)
    if dataclasses.is_dataclass(type(value)):
        return {field.name: getattr(value, field.name) for field in dataclasses.fields(value)}
    if attributes := getattr(type(value), "__attrs_attrs__", None):
        return {each.name: getattr(value, each.name) for each in attributes}
    return _values.columns(value)


def _by_field(entries: Sequence[Any], keys: Sequence[Any]) -> list[Entries]:
    return [Entries(entry[key] for entry in entries) for key in keys]


def as_dict(value: Any, axes: int, label: str, keys: list[Any], in_doubt: bool) -> dict[Any, Any]:
    """The value of a dict of fields, in a call with this many leading axes.

    in_doubt: the dict is a member of a tuple. Several dicts here could then be the members of one
        entry, and are not taken for entries.
    """
    if (members := named_members(value)) is not None:
        return members
    has_entries = isinstance(value, Entries if in_doubt else list | tuple) or (
        isinstance(value, np.ndarray) and value.dtype == object and value.ndim > 0
    )
    if not axes or not has_entries:
        raise SchemaError(f"{label}: expected a dict of {keys!r:.400}, got {type(value).__name__}")
    entries = [as_dict(entry, axes - 1, label, keys, in_doubt) for entry in value]
    expected = set(keys)
    for index, entry in enumerate(entries):
        if entry.keys() != expected:
            raise SchemaError(
                f"{label}: expected {keys!r:.400}, but entry {index} has {list(entry)!r:.400}"
            )
    return dict(zip(keys, _by_field(entries, keys), strict=True))


class TupleReader:
    """Gives the members of one tuple of fields, for one writer.

    A tuple is laid out by field, unless its entries say by their names what they are, or it may
    stand for a `Sequence` of a `Tuple` space. For that, all its fields must be variable-length.
    `items` then has the path and an item's shape for each, and is otherwise empty.
    """

    def __init__(
        self, path: Path, length: int, hint: Hint, items: dict[Path, tuple[Any, ...]]
    ) -> None:
        self.label, self.length, self.items = _names.quote(path), length, items
        self.names, self.by_entry = hint
        self.warned = False

    def __call__(self, value: Any, axes: int) -> tuple[Any, ...]:
        if axes and type(value) in (tuple, list) and self._is_by_entry(value, axes):
            value = Entries(map(Entries, value) if axes > 1 else value)
        if axes and isinstance(value, Entries):
            entries = [self(entry, axes - 1) for entry in value]
            return tuple(_by_field(entries, range(self.length)))
        if isinstance(value, tuple | list):
            self._check_order(getattr(value, "_fields", ()))
            if len(value) != self.length:
                raise self._wrong(f"one of {len(value)}")
            return tuple(value)
        members = named_members(value)
        if members is None:
            raise self._wrong(type(value).__name__)
        for keys in (range(self.length), self.names):
            if keys and members.keys() == set(keys):
                return tuple(members[key] for key in keys)
        raise self._wrong(f"a {type(value).__name__} of {list(members)!r:.400}")

    def _wrong(self, got: str) -> SchemaError:
        return SchemaError(f"{self.label}: expected a tuple of {self.length}, got {got}")

    def _check_order(self, names: Sequence[str]) -> None:
        own = self.names or ()
        if any(name in own and own.index(name) != at for at, name in enumerate(names)):
            raise SchemaError(
                f"{self.label}: a tuple is stored by position, and its names are {list(own)} in "
                f"the schema but {list(names)} here; put them in the schema's order, or pass a dict"
            )

    def _warn_once(self, advice: str) -> None:
        if not self.warned:
            _warnings.warn(
                f"{self.label}: these {self.length} tuples are stored as one for each field, but "
                f"may be one for each environment or row; {advice}"
            )
            self.warned = True

    def _is_by_entry(self, value: Any, axes: int) -> bool:
        entries = value if axes == 1 else [row for rows in value for row in _listed(rows)]
        if not entries or not all(isinstance(e, tuple) and len(e) == self.length for e in entries):
            return False
        if self.names and all(set(getattr(e, "_fields", ())) == set(self.names) for e in entries):
            return True
        if self.items and self.by_entry is not False:
            return self._is_sequence_space(value, entries, axes)
        if not self.items and isinstance(value, list) and len(value) == self.length:
            self._warn_once("pass a tuple with an array or a list for each field")
        return False

    def _is_sequence_space(self, value: Any, entries: Sequence[Any], axes: int) -> bool:
        """With as many entries as members, both layouts may fit, and the schema must decide."""
        as_given = self._lengths(entries)
        swapped = self._lengths(_entries_of(value, axes)) if len(value) == self.length else None
        if swapped is None:
            if _agree(as_given):
                self.by_entry = True
            return as_given is not None or len(value) != self.length
        if not _agree(as_given):
            # A caller who has swapped the axes once will do so too when the lengths cannot tell.
            if self.by_entry is None or _agree(swapped):
                self.by_entry = False
            return bool(self.by_entry)
        if self.by_entry is None:
            self._warn_once(
                "if they are of a Sequence space, open the table by giving that space to "
                'create(..., if_exists="open"), and otherwise pass a list for each field'
            )
        return bool(self.by_entry)

    def _lengths(self, entries: Any) -> list[set[int]] | None:
        """The lengths that each entry's members have. None if one has the wrong shape."""
        found = []
        try:
            for entry in entries:
                lengths = set()
                for path, item in self.items.items():
                    _, shape = _values.outline(functools.reduce(operator.getitem, path, entry))
                    if shape != (0,) and shape[1:] != item:
                        return None
                    lengths.add(shape[0])
                found.append(lengths)
        except (TypeError, ValueError, LookupError):
            return None
        return found


def _agree(lengths: list[set[int]] | None) -> bool:
    """In a value of a `Sequence` space, all the members are equally long."""
    return lengths is not None and all(len(each) == 1 for each in lengths)


def _listed(value: Any) -> Sequence[Any]:
    return value if isinstance(value, tuple | list) else [None]


def _entries_of(members: Any, axes: int) -> Iterator[Any]:
    """The entries of a tuple that is laid out by field."""
    for entry in zip(*members, strict=True):
        yield from _entries_of(entry, axes - 1) if axes > 1 else [entry]


def _fields_under(fields: Any, path: Path = ()) -> Iterator[tuple[Path, Any]]:
    """Each dict, tuple and `Field`, parents first."""
    yield path, fields
    if isinstance(fields, dict | tuple):
        for key, child in fields.items() if isinstance(fields, dict) else enumerate(fields):
            yield from _fields_under(child, (*path, key))


def tuple_readers(writer: Any, table_id: int) -> Iterator[TupleReader]:
    """One for each tuple among the writer's fields, parents first."""
    for path, fields in _fields_under(writer.fields):
        if isinstance(fields, tuple):
            leaves = {at: f for at, f in _fields_under(fields) if not isinstance(f, dict | tuple)}
            varies = all(f.shape[:1] == (None,) and f.dtype.kind != "U" for f in leaves.values())
            items = {at: field.shape[1:] for at, field in leaves.items() if varies}
            yield TupleReader(path, len(fields), hints.get(table_id, {}).get(path, Hint()), items)
