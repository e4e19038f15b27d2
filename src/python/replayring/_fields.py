"""Turns what users write for a schema into the library's flat list of fields, and back."""

import itertools
import operator
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import asdict, dataclass, replace
from typing import Any

import numpy as np

from . import _dtypes, _names, _nesting, _values
from ._dtypes import TEXT
from ._errors import SchemaError
from ._names import Path
from ._nesting import Hint

MAX_DEPTH = 64
MAX_FIELDS = 1024  # RR_MAX_FIELDS of replayring.h
MAX_KEY = 10**9 - 1
ARRAY_SPACES = {"Box", "Discrete", "MultiBinary", "MultiDiscrete"}

# How to store the spaces that make no fields by themselves.
ADVICE = {
    "Graph": 'describe it as {"nodes": Sequence(space.node_space, stack=True), "edges": '
    'Sequence(space.edge_space, stack=True), "edge_links": ("int32", (None, 2))}, and write [] '
    "where a graph has None",
    "OneOf": "store it flat, as gymnasium.spaces.flatten_space() and flatten() make it, or as "
    "the wrapper FlattenObservation does",
}
GENERAL_ADVICE = "describe its values by a dtype and a shape, or with replayring.like()"


class Position(int):
    """A key in a tuple, which carries the tuple's hint through a flat list of leaves."""

    hint: Hint


class HintedTuple(tuple[Any, ...]):
    """A tuple of fields, which carries its hint while they are nested."""

    hint: Hint


@dataclass(frozen=True)
class Leaf:
    """One field. `options()` gives it as the extension's config.c takes it."""

    path: Path
    dtype: str
    shape: tuple[int | None, ...]
    stacked: int | None = None
    finite: bool = False
    compress: bool = False
    align: int | None = None
    mutable: bool = False

    def options(self) -> dict[str, Any]:
        options = asdict(self)
        if self.dtype == TEXT:
            options.update(dtype="uint8", text=True)
        return {"name": _names.encode(options.pop("path")), **options}


class Field:
    """A field with options.

    `spec` is a dtype, `(dtype, shape)`, "str" or a Gymnasium space. If it is nested, the options
    apply to every field in it. A first extent of None makes a field variable-length, as text is.

    dtype: stores this dtype in place of the spec's.
    stacked: the observation arrives as this many frames, stacked or joined on its first axis.
        Each frame is stored once.
    compress: stores each value losslessly in less, if it is like those before it in its stream.
        Needs `create(memory=)`.
    finite: refuses NaN and infinity.
    align: each value starts at a multiple of this many bytes, a power of two up to 64. It is for
        structs that C fills in place or leases.
    mutable: `Table.updater()` can change the value after it is written.
    """

    __slots__ = ("_leaves",)

    def __init__(
        self,
        spec: Any,
        *,
        dtype: Any = None,
        stacked: int | None = None,
        compress: bool = False,
        finite: bool = False,
        align: int | None = None,
        mutable: bool = False,
    ) -> None:
        changes: dict[str, Any] = {}
        if dtype is not None:
            changes["dtype"] = _dtypes.name_of(dtype)
        if stacked is not None:
            changes["stacked"] = stacked
        if align is not None:
            changes["align"] = align
        flags = {"compress": compress, "finite": finite, "mutable": mutable}
        changes |= {name: True for name, flag in flags.items() if _values.as_flag(flag, name)}
        leaves = leaves_of(spec)
        for leaf in leaves:
            if (changes.get("dtype", leaf.dtype) == TEXT) != (leaf.dtype == TEXT):
                raise _wrong(leaf.path, f"dtype: cannot store {leaf.dtype} as {changes['dtype']}")
        self._leaves = tuple(replace(leaf, **changes) for leaf in leaves)

    @classmethod
    def _of(cls, leaf: Leaf) -> "Field":
        field = cls.__new__(cls)
        field._leaves = (replace(leaf, path=()),)
        return field

    @property
    def _leaf(self) -> Leaf:
        if self._leaves[0].path:
            raise AttributeError("this Field is nested, and so has no one dtype or shape")
        return self._leaves[0]

    @property
    def dtype(self) -> np.dtype[Any]:
        return _dtypes.to_numpy(self._leaf.dtype)

    @property
    def shape(self) -> tuple[int | None, ...]:
        return self._leaf.shape

    @property
    def stacked(self) -> int | None:
        return self._leaf.stacked

    @property
    def compress(self) -> bool:
        return self._leaf.compress

    @property
    def finite(self) -> bool:
        return self._leaf.finite

    @property
    def align(self) -> int | None:
        return self._leaf.align

    @property
    def mutable(self) -> bool:
        return self._leaf.mutable

    def __eq__(self, other: object) -> bool:
        return self._leaves == other._leaves if isinstance(other, Field) else NotImplemented

    def __hash__(self) -> int:
        return hash(self._leaves)

    def __repr__(self) -> str:
        if self._leaves[0].path:
            return f"Field({nest(self._leaves)!r})"
        options = asdict(self._leaf)
        dtype, shape = options.pop("dtype"), options.pop("shape")
        shape = shape[:-1] if dtype == TEXT else shape
        chosen = [f"{name}={value!r}" for name, value in options.items() if value]
        return f"Field({', '.join([repr((dtype, shape) if shape else dtype), *chosen])})"


class Episodes(dict[str, Any]):
    """The fields of a table of episodes, as `episodes()` gives them."""

    def __repr__(self) -> str:
        return f"Episodes({super().__repr__()})"


def episodes(
    obs: Any,
    action: Any,
    *,
    reward: Any = "float32",
    extras: Mapping[str, Any] | None = None,
    discount: bool = False,
) -> Episodes:
    """The fields of a table of episodes, for `create()`.

    `obs` and `action` are usually an environment's spaces. `extras` are more fields of each step,
    such as a log-probability; they are passed as `step(..., extras={...})`. With `discount`, each
    step keeps the environment's own, as in dm_env; it is passed as `step(..., discount=d)`.
    """
    fields = {"obs": obs, "action": action, "reward": reward}
    if extras is not None and not isinstance(extras, Mapping):
        raise SchemaError(f"extras: expected a dict of fields, got {_values.brief(extras)}")
    for name, spec in (extras or {}).items():
        if name in fields:
            raise SchemaError(f"extras: {name!r} is already a field of every step")
        if name == "discount":
            raise SchemaError(
                'extras: field "discount": views of episodes use that name; for the '
                "environment's own discount, pass discount=True"
            )
        fields[name] = spec
    if _values.as_flag(discount, "discount"):
        fields["discount"] = "float32"
    return Episodes(nest(leaves_of(fields)))


def like(example: Any) -> Any:
    """Fields with the dtypes, shapes and nesting of an example of one row, or of one value."""
    return nest(_within_limit(_example_leaves(example, ())))


def _example_leaves(example: Any, path: Path) -> Iterator[Leaf]:
    if _is_nested(example):
        for key, child in _children(example, path):
            yield from _example_leaves(child, (*path, key))
        return
    try:
        _values.outline(example)  # refuses at once what is nested without end
        array = _values.as_array(example)
    except (TypeError, ValueError, RuntimeError) as error:
        raise _wrong(path, f"the example is no array: {error}") from error
    yield _leaf(path, array.dtype, array.shape)


def leaves_of(spec: Any) -> list[Leaf]:
    return _within_limit(flatten(spec))


def _within_limit(leaves: Iterator[Leaf]) -> list[Leaf]:
    """It stops at the limit, since a few dicts that share their members can have 2**40 leaves."""
    listed = list(itertools.islice(leaves, MAX_FIELDS + 1))
    if len(listed) > MAX_FIELDS:
        raise SchemaError(
            f"there are more fields than the limit of {MAX_FIELDS:,}; join like ones into arrays"
        )
    return listed


def table_leaves(fields: Any) -> list[Leaf]:
    """`leaves_of()` for a whole row, whose members must have names."""
    names = _hint_of(fields).names if isinstance(fields, tuple) else None
    named = dict(zip(names, fields, strict=True)) if names else fields
    is_row = isinstance(named, Field) or (_is_nested(named) and not isinstance(named, tuple))
    leaves = leaves_of(named) if is_row else []
    if not leaves or not leaves[0].path or isinstance(leaves[0].path[0], Position):
        got = _values.brief(fields)
        raise SchemaError(f"fields: expected a dict from names to fields, got {got}")
    for key in (leaf.path[0] for leaf in leaves):
        if not isinstance(key, str):
            raise SchemaError(f"expected strings as names, got {key}; nest it under a name")
    return leaves


def hints_of(leaves: Sequence[Leaf]) -> dict[Path, Hint]:
    return {
        leaf.path[:depth]: key.hint
        for leaf in leaves
        for depth, key in enumerate(leaf.path)
        if isinstance(key, Position) and key.hint != Hint()
    }


def _wrong(path: Path, problem: object) -> SchemaError:
    return SchemaError(f"{_names.quote(path)}: {problem}" if path else str(problem))


def _is_nested(value: Any) -> bool:
    if isinstance(value, Mapping | tuple):
        return True
    # A data frame has names too, but as an example it is one array.
    return _values.columns(value) is None and _nesting.named_members(value) is not None


def _hint_of(members: tuple[Any, ...]) -> Hint:
    if isinstance(members, HintedTuple):
        return members.hint
    return Hint(names=getattr(members, "_fields", None))


def _position(index: int, hint: Hint) -> Position:
    position = Position(index)
    position.hint = hint
    return position


def _key(key: Any, path: Path) -> str | int:
    if isinstance(key, str):
        return key
    if isinstance(key, int | np.integer) and not isinstance(key, bool) and 0 <= key <= MAX_KEY:
        return int(key)
    raise _wrong(
        path,
        f"expected strings as names, or integers from 0 to {MAX_KEY:,}, got {key!r:.80}; "
        "use str(key), in the schema and in each value",
    )


def _children(nested: Any, path: Path, hint: Hint | None = None) -> list[tuple[str | int, Any]]:
    if len(path) >= MAX_DEPTH:
        raise _wrong(path[:1], f"is nested more than {MAX_DEPTH} deep")
    children: list[tuple[str | int, Any]]
    if isinstance(nested, tuple):
        hint = hint or _hint_of(nested)
        children = [(_position(index, hint), child) for index, child in enumerate(nested)]
    else:
        members = _nesting.named_members(nested) or {}
        children = [(_key(key, path), child) for key, child in members.items()]
    if not children:
        raise _wrong(path, "expected at least one field, got none; leave it out")
    return children


def _leaf(path: Path, dtype: Any, shape: Any) -> Leaf:
    try:
        name = _dtypes.name_of(dtype)
    except SchemaError as error:
        raise _wrong(path, error) from None
    try:
        given = shape if np.iterable(shape) else [operator.index(shape)]
        extents = tuple(None if extent is None else operator.index(extent) for extent in given)
    except TypeError:
        extents = (-1,)
    if not all(extent is None or 0 <= extent < 2**63 for extent in extents):
        raise _wrong(path, f"expected a shape of sizes, got {_values.brief(shape)}")
    if name == TEXT and extents:
        raise _wrong(path, 'a field of "str" holds one string; join several, as json.dumps() does')
    if None in extents[1:]:
        raise _wrong(
            path,
            f"only the first extent can be None, got {extents}; join the inner values, and keep "
            "their lengths in another field",
        )
    if 0 in extents:
        raise _wrong(
            path,
            f"the shape {extents} has nothing to store, and each extent must be at least 1; leave "
            "it out of the schema and the values, or make its first extent None if that varies",
        )
    return Leaf(path, name, (None,) if name == TEXT else extents)


def _is_shape(value: Any) -> bool:
    """Tells `(dtype, shape)` from a tuple of two fields."""
    extents = value if isinstance(value, tuple | list) else [value]
    return all(extent is None or isinstance(extent, int | float | np.number) for extent in extents)


def _space_leaves(space: Any, classes: set[str], path: Path) -> Iterator[Leaf]:
    if classes & ARRAY_SPACES:
        yield _leaf(path, space.dtype, space.shape)
    elif "Text" in classes:
        yield _leaf(path, TEXT, ())
    elif classes & {"Dict", "Tuple"}:
        members = space.spaces if "Dict" in classes else tuple(space.spaces)
        for key, child in _children(members, path, Hint(by_entry=False)):
            yield from flatten(child, (*path, key))
    elif "Sequence" in classes:
        for item in flatten(space.feature_space, path):
            inner = item.path[len(path) :]
            if inner and not getattr(space, "stack", False):
                raise _wrong(path, "a Sequence of a Dict or Tuple space needs stack=True")
            if inner and isinstance(inner[0], Position):
                inner = (_position(inner[0], Hint(by_entry=True)), *inner[1:])
            yield _leaf(path + inner, item.dtype, (None, *item.shape))
    else:
        advice = next((ADVICE[name] for name in ADVICE if name in classes), GENERAL_ADVICE)
        raise _wrong(path, f"a {type(space).__name__} space has no fixed dtype and shape; {advice}")


def flatten(spec: Any, path: Path = ()) -> Iterator[Leaf]:
    # Spaces are known by their classes' names, which spares importing Gymnasium.
    classes = {cls.__name__ for cls in type(spec).__mro__}
    if isinstance(spec, Field):
        yield from (replace(leaf, path=path + leaf.path) for leaf in spec._leaves)
    elif "Space" in classes:
        yield from _space_leaves(spec, classes, path)
    elif isinstance(spec, tuple | list) and len(spec) == 2 and _is_shape(spec[1]):
        yield _leaf(path, *spec)
    elif isinstance(spec, np.ndarray):
        raise _wrong(path, "got an array; replayring.like() makes fields from an example")
    elif _is_nested(spec):
        for key, child in _children(spec, path):
            yield from flatten(child, (*path, key))
    else:
        yield _leaf(path, spec, ())


def nest(leaves: Sequence[Leaf]) -> Any:
    """Dicts and tuples of `Field`, shaped as the values are."""
    if not leaves[0].path:
        return Field._of(leaves[0])
    groups: dict[str | int, list[Leaf]] = {}
    for leaf in leaves:
        groups.setdefault(leaf.path[0], []).append(replace(leaf, path=leaf.path[1:]))
    children = {key: nest(group) for key, group in groups.items()}
    if list(children) != list(range(len(children))):
        return children
    hint = getattr(leaves[0].path[0], "hint", Hint())
    if hint == Hint():
        return tuple(children.values())
    members = HintedTuple(children.values())
    members.hint = hint
    return members


def unflatten(entries: list[dict[str, Any]]) -> Any:
    """`nest()` for the extension's descriptions of fields."""
    for entry in entries:
        entry.update(stacked=entry["stacked"] or None, align=entry["align"] or None)
        entry["path"] = _names.decode(entry.pop("name"))
    return nest([Leaf(**entry) for entry in entries])
