"""Batches from several samplers at once."""

import time
from collections.abc import Iterable, Sequence
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray

from . import _fields, _names, _values
from ._core import Batch, Sampler
from ._errors import SchemaError


class Mixture:
    """Draws one batch from several samplers, which may be of different tables.

    samplers: they must give the same fields.
    shares: in proportion to which they fill a batch. By default they are equal.
    seed: for rounding the shares. Each sampler has its own for its draws.
    """

    __slots__ = ("_random", "_samplers", "_shares")

    def __init__(
        self,
        samplers: Iterable[Sampler],
        shares: ArrayLike | None = None,
        *,
        seed: int | None = None,
    ) -> None:
        self._samplers = tuple(samplers) if np.iterable(samplers) else ()
        if not self._samplers or not all(isinstance(each, Sampler) for each in self._samplers):
            got = _values.brief(samplers)
            raise SchemaError(f"expected a list of samplers, from table.sampler(), got {got}")
        _check_alike(self._samplers)
        self.shares = np.ones(len(self._samplers)) if shares is None else shares
        self._random = np.random.default_rng(seed)

    @property
    def samplers(self) -> tuple[Sampler, ...]:
        return self._samplers

    @property
    def shares(self) -> NDArray[np.float64]:
        """They add up to 1. Assign others to change the mixture."""
        return self._shares

    @shares.setter
    def shares(self, shares: ArrayLike) -> None:
        given = np.asarray(_values.plain(shares))
        if (
            given.shape != (len(self._samplers),)
            or given.dtype.kind not in "iuf"
            or not (given.min() >= 0 and 0 < given.sum() < np.inf)
        ):
            raise SchemaError(
                f"shares: expected {len(self._samplers)} numbers, none negative and not all 0, "
                f"got {_values.brief(shares)}"
            )
        self._shares: NDArray[np.float64] = given / given.sum(dtype=np.float64)
        self._shares.flags.writeable = False

    def sample(self, n: int, *, timeout: float | None = None, **options: Any) -> Batch:
        """Draws `n` views, sampler by sampler. `options` go to each `Sampler.sample()`.

        `batch.sources` says which sampler drew each view. An id belongs to that one's table.
        """
        if "out" in options:
            raise SchemaError("a Mixture joins its samplers' batches, so it takes no `out`")
        if not isinstance(n, int | np.integer) or isinstance(n, bool) or n < 0:
            raise SchemaError(f"n: expected a whole number from 0, got {_values.brief(n)}")
        began = time.monotonic()
        batches: list[Batch] = []
        for sampler, count in zip(self._samplers, self._counts(n), strict=True):
            left = timeout
            if timeout is not None and batches:
                left = max(0, timeout - (time.monotonic() - began))
            batches.append(sampler.sample(count, timeout=left, **options))
        return _joined_batch(batches)

    def _counts(self, n: int) -> list[int]:
        """One random shift of all the boundaries rounds each share up or down, with no bias."""
        ends = np.floor(np.round(np.cumsum(self._shares) * n, 9) + self._random.random())
        counts: list[int] = np.diff(np.minimum(ends, n), prepend=0).astype(int).tolist()
        return counts

    def __repr__(self) -> str:
        parts = zip(self._shares, self._samplers, strict=True)
        return f"<replayring.Mixture: {', '.join(f'{s:.3g} of {each!r}' for s, each in parts)}>"


def _outputs(sampler: Sampler) -> dict[Any, str]:
    return {
        leaf.path: f"{leaf.dtype}{list(leaf.shape)}" for leaf in _fields.flatten(sampler.fields)
    }


def _check_alike(samplers: Sequence[Sampler]) -> None:
    first, has_masks = _outputs(samplers[0]), samplers[0].sample(0).masks is not None
    for index, sampler in enumerate(samplers):
        other = _outputs(sampler)
        for path in first | other:
            if first.get(path) != other.get(path):
                raise SchemaError(
                    f"a Mixture's samplers must give the same fields, but {_names.quote(path)} "
                    f"is {first.get(path, 'missing')} in sampler 0, and "
                    f"{other.get(path, 'missing')} in sampler {index}"
                )
        if (sampler.sample(0).masks is not None) != has_masks:
            raise SchemaError("a Mixture's samplers must all have `offsets`, or none of them")


def _joined(parts: Sequence[Any]) -> Any:
    first = parts[0]
    if isinstance(first, dict):
        return {key: _joined([part[key] for part in parts]) for key in first}
    if isinstance(first, tuple):
        return tuple(map(_joined, zip(*parts, strict=True)))
    if isinstance(first, list):
        return [row for part in parts for row in part]
    return None if first is None else np.concatenate(parts)


def _joined_batch(batches: Sequence[Batch]) -> Batch:
    """Beside weighted views, those that were drawn uniformly weigh 1, and have no probability."""
    counts = [len(batch.ids) for batch in batches]
    members = {
        name: _joined([getattr(batch, name) for batch in batches])
        for name in ("data", "ids", "writers", "streams", "masks")
    }
    if any(batch.weights is not None for batch in batches):
        for name, uniform in ("weights", np.float32(1)), ("probabilities", np.nan):
            parts = zip((getattr(batch, name) for batch in batches), counts, strict=True)
            members[name] = _joined([np.full(n, uniform) if p is None else p for p, n in parts])
    return Batch(**members, sources=np.repeat(np.arange(len(batches), dtype=np.int32), counts))
