"""The library's dtypes, and how NumPy and other packages spell them."""

import functools
import reprlib
from typing import Any

import numpy as np

from ._errors import SchemaError

NAMES = (
    "bool",
    *(f"{sign}int{bits}" for sign in ("", "u") for bits in (8, 16, 32, 64)),
    *("float16", "bfloat16", "float32", "float64"),
)

# A field of text. The library has it as variable-length uint8.
TEXT = "str"

# NumPy has no bfloat16. As a record, the bits cannot be mistaken for integers.
BFLOAT16_BITS = np.dtype([("bfloat16", np.uint16)])


@functools.cache
def to_numpy(name: str) -> np.dtype[Any]:
    if name != "bfloat16":
        return np.dtype(name)
    try:
        import ml_dtypes
    except ImportError:
        return BFLOAT16_BITS
    found: np.dtype[Any] = np.dtype(ml_dtypes.bfloat16)
    return found


def name_of(dtype: Any) -> str:
    """The library's name for a string, a NumPy or PyTorch dtype, or a scalar type."""
    if type(dtype).__module__ == "torch" and type(dtype).__name__ == "dtype":
        dtype = str(dtype).removeprefix("torch.")
    if isinstance(dtype, str) and dtype in NAMES:
        return dtype
    if isinstance(dtype, str | type | np.dtype):
        try:
            parsed = np.dtype(dtype)
        except (TypeError, ValueError, SyntaxError):
            pass
        else:
            name = "bfloat16" if parsed == BFLOAT16_BITS else parsed.name
            if name in NAMES:
                return name
            if parsed.kind in "UT":
                return TEXT
    shown = reprlib.repr(dtype) if isinstance(dtype, list | tuple | dict) else f"{dtype!r:.80}"
    raise SchemaError(f"{shown} is not one of the dtypes {', '.join((*NAMES, TEXT))}")
