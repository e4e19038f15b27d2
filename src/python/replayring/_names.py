"""Paths into nested fields, as the library spells them and as messages do."""

import json
import sys
from collections.abc import Iterable, Mapping
from typing import Any

import numpy as np

from ._errors import SchemaError

Path = tuple[str | int, ...]

# RR_KEY and RR_ITEM of replayring.h.
KEY = b"\xff"
ITEM = b"\xfe"


def encode(path: Path) -> bytes:
    if not path or not isinstance(path[0], str):
        raise SchemaError(f"a field's path starts with a name, but got {path!r:.80}")
    encoded = []
    for key in path:
        if not isinstance(key, str | int) or "\0" in str(key):
            raise SchemaError(f"{key!r:.80} cannot be part of a field's name")
        try:
            encoded.append(KEY + key.encode() if isinstance(key, str) else b"%s%d" % (ITEM, key))
        except UnicodeEncodeError:
            raise SchemaError(f"the field name {key!r:.80} is not valid Unicode") from None
    return b"".join(encoded).removeprefix(KEY)


def decode(name: bytes) -> Path:
    path: list[str | int] = []
    for keyed in name.split(KEY):
        key, *items = keyed.split(ITEM)
        path.append(sys.intern(key.decode(errors="replace")))  # the quickest keys for a row
        path += [int(item) if item.isdigit() else item.decode(errors="replace") for item in items]
    return tuple(path)


def quote(path: Path) -> str:
    return "field " + json.dumps("/".join(map(str, path)), ensure_ascii=False)


def label(name: bytes) -> str:
    """What the extension's messages call a field."""
    return quote(decode(name))


def selection(fields: Iterable[str | Path] | None) -> list[bytes] | None:
    """The `fields` option of a sampler or follower, as the library's names."""
    if fields is None:
        return None
    if isinstance(fields, str | bytes) or not np.iterable(fields):
        raise SchemaError(f"fields: expected a list of names, got {fields!r:.80}")
    return [encode(field if isinstance(field, tuple) else (field,)) for field in fields]


def describe(value: Any) -> str:
    """Nested arrays by their dtypes and shapes."""
    if isinstance(value, Mapping):
        return "{" + ", ".join(f"{key!r}: {describe(child)}" for key, child in value.items()) + "}"
    if isinstance(value, tuple):
        return "(" + ", ".join(map(describe, value)) + ")"
    if isinstance(value, list):
        return f"list of {len(value)}"
    if hasattr(value, "dtype") and hasattr(value, "shape"):
        return f"{value.dtype}{list(value.shape)}"
    return type(value).__name__


def describe_batch(batch: Any) -> str:
    return f"<replayring.Batch of {len(batch.ids)}: {describe(batch.data)}>"


# With what brings those that may be None.
_BATCH_MEMBERS = {
    **dict.fromkeys(["data", "ids", "writers", "streams"], ""),
    **dict.fromkeys(["probabilities", "weights"], "a sampler with `alpha`"),
    "masks": "a sampler with `offsets`",
    "found": 'get(missing="mask")',
    "sources": "a Mixture",
}

# The outputs that only an option brings.
_BROUGHT_BY = {
    "discount": "a sampler with `gamma`",
    "steps": "a sampler with `gamma`",
    "mask": "a sampler with `length` and `partial=True`; with `offsets`, write batch.masks",
    "first": "a sampler of episodes with `length`, or a follower whose `fields` name it",
}


def explain_missing(batch: Any, key: Any) -> str:
    """Why `batch[key]` fails, and what to write instead."""
    missing = f"the batch has no field {key!r:.80}"
    name = key if isinstance(key, str) else None
    if name and name in _BATCH_MEMBERS:
        if getattr(batch, name) is None:
            return f"{missing}; write batch.{name}, which needs {_BATCH_MEMBERS[name]}"
        return f"{missing}; write batch.{name}"
    path = tuple(name.split("/")) if name else key
    if isinstance(path, tuple) and len(path) > 1 and path[0] in batch:
        return f"{missing}; write batch" + "".join(f"[{part!r:.80}]" for part in path)
    missing += f", only {list(batch)!r:.400}"
    return f"{missing}; that one needs {_BROUGHT_BY[name]}" if name in _BROUGHT_BY else missing
