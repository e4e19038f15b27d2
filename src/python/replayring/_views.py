"""The parts of a sampler that need not be fast: its offsets, and epochs."""

import numbers
from collections.abc import Iterator, Mapping
from typing import TYPE_CHECKING, Any

import numpy as np
from numpy.typing import NDArray

from . import _names, _values
from ._errors import Evicted, SchemaError
from ._names import Path

if TYPE_CHECKING:
    from ._core import Batch, Sampler

# The library's limits. Beyond them, offsets might not even fit what the extension hands it.
MOST_OFFSETS = 65_536
FARTHEST = 2**30


def entries(nested: Mapping[Any, Any], path: Path = ()) -> Iterator[tuple[Path, Any]]:
    """The values of a dict by field, whose nesting is that of dicts, or of tuples as keys."""
    for key, value in nested.items():
        prefix = path + (key if isinstance(key, tuple) else (key,))
        if isinstance(value, Mapping):
            yield from entries(value, prefix)
        else:
            yield prefix, value


def _steps(path: Path, given: Any) -> dict[str, Any]:
    where = f"offsets: {_names.quote(path)}"
    if isinstance(given, range) and given[MOST_OFFSETS:]:
        raise SchemaError(f"{where} takes up to {MOST_OFFSETS:,} offsets, got {given}")
    try:
        steps = np.asarray(_values.plain(given), object)
    except ValueError:
        steps = np.asarray(None)
    is_whole = all(isinstance(s, numbers.Integral) and not isinstance(s, bool) for s in steps.flat)
    if steps.ndim > 1 or not is_whole:
        raise SchemaError(f"{where} takes an int or a list of ints, got {_values.brief(given)}")
    if far := [step for step in steps.flat if abs(int(step)) >= FARTHEST]:
        raise SchemaError(f"{where}: no ring could hold an offset of {far[0]}")
    return {"field": _names.encode(path), "steps": steps.ravel(), "no_axis": steps.ndim == 0}


def offset_options(offsets: Any, pad: Any) -> dict[str, Any]:
    """A sampler's `offsets` and `pad`, as the extension takes them."""
    if offsets is not None and not isinstance(offsets, Mapping):
        raise SchemaError(
            f"offsets: expected a dict of steps by field, got {_values.brief(offsets)}"
        )
    options: dict[str, Any] = {"pad": pad}
    if isinstance(pad, Mapping):
        paddings = [{"field": _names.encode(path), "pad": way} for path, way in entries(pad)]
        options = {"paddings": paddings}
    if offsets is not None:
        options["offsets"] = [_steps(path, given) for path, given in entries(offsets)]
    return options


def epoch(sampler: "Sampler", n: int, seed: int | None, drop_last: bool) -> Iterator["Batch"]:
    """With no seed, it takes one from the sampler's state, which moves on."""
    if seed is None:
        seed, sampler.state = np.random.SeedSequence(sampler.state).generate_state(2, "u8").tolist()
    return _batches(sampler, sampler._shuffled_ids(seed), n, n if drop_last else 1)


def _batches(sampler: "Sampler", ids: NDArray[np.int64], n: int, least: int) -> Iterator["Batch"]:
    start = 0
    while len(ids) - start >= least:
        try:
            batch = sampler.get(ids[start : start + n])
        except Evicted:
            start = _pass_evicted(sampler, ids, start, n)
            continue
        start += n
        yield batch


def _pass_evicted(sampler: "Sampler", ids: NDArray[np.int64], start: int, n: int) -> int:
    """Moves the next batch's other ids up to the later ones, and returns where it starts then."""
    some = ids[start : start + n]
    kept = some[sampler.get(some, missing="mask").found]
    start += len(some) - len(kept)
    ids[start : start + len(kept)] = kept
    return start
