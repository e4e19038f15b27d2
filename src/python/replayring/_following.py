"""The parts of a follower that need not be fast: what a seek looks for, and asyncio."""

import contextlib
import math
import os
from typing import TYPE_CHECKING, Any

import numpy as np

from . import _dtypes, _names, _values
from ._errors import SchemaError

if TYPE_CHECKING:
    from ._core import Batch, Follower

# A follower that is closed wakes nobody, so a waiting task looks this often.
CLOSED_CHECK_SECONDS = 0.1


def field_name(field: Any) -> bytes:
    return _names.encode(field if isinstance(field, tuple) else (field,))


def threshold(at_least: Any, dtype: str) -> bytes:
    """The value of this dtype that a seek compares with.

    A float is rounded as a write would round it, so that it finds the row that was given it.
    """
    number = _values.plain(at_least)
    if isinstance(number, np.ndarray | np.generic) and number.size == 1:
        number = number.item() if number.dtype.kind not in "mM" else None
    if not isinstance(number, int | float):
        raise SchemaError(f"at_least: expected a number, got {_values.brief(at_least)}")
    if "float" in dtype:
        with np.errstate(over="ignore"), contextlib.suppress(OverflowError):
            return np.array(number, np.float64).astype(_dtypes.to_numpy(dtype)).tobytes()
    else:
        least, most = (0, 1) if dtype == "bool" else (np.iinfo(dtype).min, np.iinfo(dtype).max)
        if number <= most:
            return np.array(math.ceil(max(number, least)), dtype).tobytes()
    raise SchemaError(f"at_least: a field of {dtype} can never reach {_values.brief(at_least)}")


async def read(follower: "Follower", max_rows: int) -> "Batch":
    """Rows are taken only after the last `await`, so a cancellation finds none in its hands."""
    import asyncio  # Only here, since it takes as long to import as this whole package.

    # Else a task that always finds rows would keep the loop to itself.
    await asyncio.sleep(0)
    loop = asyncio.get_running_loop()
    descriptor = follower.fileno()
    while not len((batch := follower.read(max_rows, 0)).ids):
        woken = asyncio.Event()
        with contextlib.ExitStack() as stack:
            # A loop takes one callback for each descriptor, and other tasks may wait too.
            own = os.dup(descriptor)
            stack.callback(os.close, own)
            loop.add_reader(own, woken.set)
            stack.callback(loop.remove_reader, own)
            stack.callback(loop.call_later(CLOSED_CHECK_SECONDS, woken.set).cancel)
            await woken.wait()
    return batch
