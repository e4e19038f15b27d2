"""Which of a source's columns are read, and which field of the table each becomes."""

from collections.abc import Collection, Iterable, Mapping, Sequence
from pathlib import Path

from .._errors import SchemaError
from .._names import Path as FieldPath
from ._files import fault, listed

ESSENTIAL = ("obs", "action", "reward")
RESERVED = (*ESSENTIAL, "next_obs", "terminated", "truncated", "discount", "steps", "first", "mask")
PREFIX = "source_"


def place(parts: Mapping[str, FieldPath], roles: Mapping[str, str]) -> dict[str, FieldPath]:
    """The field for each name, from its parts.

    roles: which first parts stand for "obs", "action" and "reward". All others are extras.
    """
    taken = {*RESERVED, *(path[0] for path in parts.values())}

    def top(key: str) -> str:
        if key in roles or key not in RESERVED:
            return roles.get(key, key)
        while key in taken:
            key = PREFIX + key
        return key

    return {name: (top(str(path[0])), *path[1:]) for name, path in parts.items()}


def by_slashes(names: Iterable[str]) -> dict[str, FieldPath]:
    return {name: tuple(name.split("/")) for name in names}


def _matches(wanted: str, names: Collection[str]) -> list[str]:
    if wanted in names:
        return [wanted]
    return [name for name in names if name.startswith((f"{wanted}/", f"{wanted}."))]


def named_by(fields: Sequence[str] | None, names: Collection[str]) -> set[str]:
    if fields is None:
        return set(names)
    return {name for wanted in fields for name in _matches(wanted, names)}


def choose(
    file: Path,
    columns: Mapping[str, FieldPath],
    fields: Sequence[str] | None,
    others: Collection[str] = (),
) -> dict[str, FieldPath]:
    """The columns that `fields` asks for.

    A step needs an observation, an action and a reward, so each is kept whole unless `fields`
    names a part of it. `others` are names that it may also hold, but that make no field.
    """
    names = [*columns, *others]
    if unknown := [wanted for wanted in fields or () if not _matches(wanted, names)]:
        raise fault(file, f"fields: it has no {listed(unknown)}, only {listed(names)}", SchemaError)
    tops = {path[0] for path in columns.values()}
    for top, what in (("obs", "observations"), ("action", "actions")):
        if top not in tops:
            raise fault(file, f"it has no {what}, only {listed(names) or 'groups'}", SchemaError)
    named = named_by(fields, columns)
    whole = set(ESSENTIAL) - {columns[name][0] for name in named}
    return {name: path for name, path in columns.items() if name in named or path[0] in whole}


def unstorable(file: Path, name: str, why: str) -> Exception:
    return fault(file, f"{name!r} {why}; leave it out, by naming the rest in `fields`", SchemaError)
