"""Turns what users write for a schema into the library's flat list of fields, and back."""

import operator
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import asdict, dataclass, replace
from typing import Any

import numpy as np

from . import _dtypes, _names, _values
from ._errors import SchemaError
from ._names import Path

MAX_DEPTH = 64
ARRAY_SPACES = {"Box", "Discrete", "MultiBinary", "MultiDiscrete"}


@dataclass(frozen=True)
class Leaf:
    """One field. The members, but for `path`, are the options in the extension's config.c."""

    path: Path
    dtype: str
    shape: tuple[int | None, ...]
    stacked: int | None = None
    finite: bool = False
    compress: bool = False

    def options(self) -> dict[str, Any]:
        options = asdict(self)
        return {"name": _names.encode(options.pop("path")), **options}


class Field:
    """A field with options.

    `spec` is a dtype, `(dtype, shape)` or a Gymnasium space. If it is nested, the options apply
    to every field in it. A first extent of None makes a field variable-length.

    dtype: stores this dtype in place of the spec's.
    stacked: the observation arrives as this many frames, stacked or joined on its first axis.
        Each frame is stored once.
    compress: stores each value losslessly in less, if it is like those before it in its stream.
        Needs `create(memory=)`.
    finite: refuses NaN and infinity.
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
    ) -> None:
        changes: dict[str, Any] = {}
        if dtype is not None:
            changes["dtype"] = _dtypes.name_of(dtype)
        if stacked is not None:
            changes["stacked"] = stacked
        if compress:
            changes["compress"] = True
        if finite:
            changes["finite"] = True
        self._leaves = tuple(replace(leaf, **changes) for leaf in flatten(spec))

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

    def __eq__(self, other: object) -> bool:
        return self._leaves == other._leaves if isinstance(other, Field) else NotImplemented

    def __hash__(self) -> int:
        return hash(self._leaves)

    def __repr__(self) -> str:
        if self._leaves[0].path:
            return f"Field({nest(self._leaves)!r})"
        options = asdict(self._leaf)
        dtype, shape = options.pop("dtype"), options.pop("shape")
        chosen = [f"{name}={value!r}" for name, value in options.items() if value]
        return f"Field({', '.join([repr((dtype, shape) if shape else dtype), *chosen])})"


class Episodes(dict[str, Any]):
    """The fields of a table of episodes, as `episodes()` gives them."""

    def __repr__(self) -> str:
        return f"Episodes({super().__repr__()})"


def episodes(
    obs: Any, action: Any, *, reward: Any = "float32", extras: Mapping[str, Any] | None = None
) -> Episodes:
    """The fields of a table of episodes, for `create()`.

    `obs` and `action` are usually an environment's spaces. `extras` are more fields of each step,
    such as a log-probability; they are passed as `step(..., extras={...})`.
    """
    fields = {"obs": obs, "action": action, "reward": reward}
    if extras is not None and not isinstance(extras, Mapping):
        raise SchemaError(f"extras: expected a dict of fields, got {extras!r:.80}")
    for name, spec in (extras or {}).items():
        if name in fields:
            raise SchemaError(f"extras: {name!r} is already a field of every step")
        fields[name] = spec
    return Episodes(nest(list(flatten(fields))))


def like(example: Any) -> Any:
    """Fields with the dtypes, shapes and nesting of an example of one row, or of one value."""
    return nest(list(_example_leaves(example, ())))


def _example_leaves(example: Any, path: Path) -> Iterator[Leaf]:
    if isinstance(example, Mapping | tuple):
        for key, child in _children(example, path):
            yield from _example_leaves(child, (*path, key))
        return
    try:
        array = _values.as_array(example)
    except (TypeError, ValueError, RuntimeError) as error:
        raise _wrong(path, f"the example is no array: {error}") from error
    yield _leaf(path, array.dtype, array.shape)


def _wrong(path: Path, problem: object) -> SchemaError:
    return SchemaError(f"{_names.quote(path)}: {problem}" if path else str(problem))


def _children(nested: Mapping[Any, Any] | Sequence[Any], path: Path) -> list[tuple[str | int, Any]]:
    if len(path) >= MAX_DEPTH:
        raise _wrong(path[:1], f"is nested more than {MAX_DEPTH} deep")
    if len(nested) == 0:
        raise _wrong(path, "expected at least one field, got none")
    if not isinstance(nested, Mapping):
        return list(enumerate(nested))
    for key in nested:
        if not isinstance(key, str):
            raise _wrong(path, f"expected strings as names, got {key!r:.80}")
    return list(nested.items())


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
        raise _wrong(path, f"expected a shape of sizes, got {shape!r:.80}")
    if None in extents[1:]:
        raise _wrong(path, f"only the first extent can be None, got {extents}")
    return Leaf(path, name, extents)


def _is_shape(value: Any) -> bool:
    """Tells `(dtype, shape)` from a tuple of two fields."""
    extents = value if isinstance(value, tuple | list) else [value]
    return all(extent is None or isinstance(extent, int | float | np.number) for extent in extents)


def flatten(spec: Any, path: Path = ()) -> Iterator[Leaf]:
    # Spaces are known by their classes' names, which spares importing Gymnasium.
    classes = {cls.__name__ for cls in type(spec).__mro__}
    if isinstance(spec, Field):
        yield from (replace(leaf, path=path + leaf.path) for leaf in spec._leaves)
    elif "Space" in classes and classes & ARRAY_SPACES:
        yield _leaf(path, spec.dtype, spec.shape)
    elif "Space" in classes and classes & {"Dict", "Tuple"}:
        for key, child in _children(spec.spaces, path):
            yield from flatten(child, (*path, key))
    elif "Space" in classes and "Sequence" in classes:
        for item in flatten(spec.feature_space, path):
            if item.path != path and not getattr(spec, "stack", False):
                raise _wrong(path, "a Sequence of a Dict or Tuple space needs stack=True")
            yield _leaf(item.path, item.dtype, (None, *item.shape))
    elif "Space" in classes:
        raise _wrong(path, f"a {type(spec).__name__} space has no fixed dtype and shape")
    elif isinstance(spec, tuple | list) and len(spec) == 2 and _is_shape(spec[1]):
        yield _leaf(path, *spec)
    elif isinstance(spec, Mapping | tuple):
        for key, child in _children(spec, path):
            yield from flatten(child, (*path, key))
    elif isinstance(spec, np.ndarray):
        raise _wrong(path, "got an array; replayring.like() makes fields from an example")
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
    return tuple(children.values()) if list(children) == list(range(len(children))) else children


def unflatten(entries: list[dict[str, Any]]) -> Any:
    """`nest()` for the extension's descriptions of fields."""
    for entry in entries:
        entry.update(path=_names.decode(entry.pop("name")), stacked=entry["stacked"] or None)
    return nest([Leaf(**entry) for entry in entries])
