"""Optional packages. Importing replayring imports none of them."""

import contextlib
import functools
import sys
from collections.abc import Iterator
from typing import Any

from ._core import Batch


@contextlib.contextmanager
def needed(extra: str) -> Iterator[None]:
    """Around the imports of the module `extra`: says what to install if one is missing."""
    try:
        yield
    except ModuleNotFoundError as error:
        advice = f'in a clone of replayring, run: pip install ".[{extra}]"'
        message = f"replayring.{extra} needs the module {error.name}; {advice}"
        raise ModuleNotFoundError(message, name=error.name) from error


def meet_jax() -> None:
    """If the program uses JAX, lets that take a batch wherever it takes a dict."""
    if tree_util := getattr(sys.modules.get("jax"), "tree_util", None):
        _register_batch(tree_util)


@functools.cache
def _register_batch(tree_util: Any) -> None:
    def flatten(batch: Batch) -> tuple[list[Any], tuple[str, ...]]:
        names = tuple(sorted(batch))  # as JAX orders a dict
        return [(tree_util.DictKey(name), batch[name]) for name in names], names

    def unflatten(names: tuple[str, ...], values: Any) -> dict[str, Any]:
        return dict(zip(names, values, strict=True))

    with contextlib.suppress(ValueError):  # the program, or another thread, has registered it
        tree_util.register_pytree_with_keys(Batch, flatten, unflatten)
