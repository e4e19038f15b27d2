"""What the tests of every format share."""

import json
import re

import numpy as np
import pytest

import replayring as rr
from replayring import datasets

# How editors and Windows save a text file again.
RESAVED = {
    "bom and crlf": lambda text: text.replace("\n", "\r\n").encode("utf-8-sig"),
    "utf-16": lambda text: text.encode("utf-16"),
    "blank lines": lambda text: ("\n" + text.replace("\n", " \n\n") + "\n").encode(),
    "points": lambda text: re.sub(r'(": \d+)(?=[,}])', r"\1.0", text).encode(),
    "indented": lambda text: "\n".join(
        json.dumps(json.loads(line), indent="\t") for line in text.split("\n") if line
    ).encode(),
}


def load(source, **options):
    return datasets.load(source, **{"progress": False, **options})


def episodes_of(table):
    return [table.episode(first) for first in table.list_episodes()["id"]]


def each(function, nested):
    if isinstance(nested, dict):
        return {key: each(function, member) for key, member in nested.items()}
    if isinstance(nested, tuple):
        return tuple(each(function, member) for member in nested)
    return function(nested)


def assert_same(got, expected):
    """In nesting, dtype, shape and value."""

    def exactly(values):
        if isinstance(values, list):
            return values
        return values.dtype.name, values.shape, np.ascontiguousarray(values).tobytes()

    assert each(exactly, got) == each(exactly, expected)


def assert_refused(source, kind, file, cause, **options):
    with pytest.raises(kind, match=f"{re.escape(file)}: .*{cause}"):
        load(source, name="t", **options)
    assert rr.tables() == []


def edit_json(file, **changes):
    """None removes a key."""
    edited = json.loads(file.read_text()) | changes
    file.write_text(json.dumps({key: value for key, value in edited.items() if value is not None}))


def cut_short(file):
    file.write_bytes(file.read_bytes()[: file.stat().st_size // 2])
