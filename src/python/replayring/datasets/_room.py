"""How large a table a data set needs, worked out before any of it is made."""

import math
from typing import Any

import numpy as np

from .. import _catalog
from .._errors import NoSpace, SchemaError
from .._table import Table
from ._files import fault
from ._report import size
from ._schema import Schema
from ._source import Source

# The options that decide how many rows each ring has.
SPLIT = {"capacity", "writers", "streams"}


def _text_memory(source: Source, schema: Schema) -> int:
    """Enough for all the text, with the heap's spare blocks and what is left over in each."""
    total = largest = 0
    for episode in source.read(schema.texts):
        longest = 0
        for name in schema.texts if episode.steps else ():
            texts = schema.checked(episode, name)
            sizes = [len(text.encode(errors="replace")) + 16 for text in texts]
            total, longest = total + sum(sizes), longest + max(sizes)
        largest = max(largest, longest)
    return 2 * total + 512 * largest + (1 << 16)


def _share_of_first_ring(source: Source, rows: int, options: dict[str, Any]) -> float:
    """The data set goes into one ring, which must hold all of it."""
    capacity = options["capacity"]
    writers, streams = (options.get(name) or 1 for name in ("writers", "streams"))
    seats = list(capacity) if np.iterable(capacity) else [capacity / writers] * writers
    if (held := math.ceil(seats[0] / streams)) < rows:
        problem = f"its steps and resets need {rows:,} rows, but the capacity is {held:,}"
        if writers * streams > 1:
            problem += (
                " for the first stream of the first writer, where they go; give one for each "
                f"writer, as in capacity=[{rows * streams:_}{', ...' if writers > 1 else ''}]"
            )
        raise fault(source.path, problem, SchemaError)
    return float(seats[0] / streams / sum(map(float, seats)))


def fit(
    source: Source, schema: Schema, options: dict[str, Any]
) -> tuple[dict[str, Any], _catalog.Plan]:
    """The options of `create()`, with the capacity and the memory; and what they would take."""
    rows, options = source.steps + source.episodes, dict(options)
    if options.get("capacity") is None:
        options["capacity"] = rows
    elif np.iterable(options["capacity"]) and not hasattr(options["capacity"], "__len__"):
        options["capacity"] = list(options["capacity"])
    # This checks the numbers that are used next, in the words of create().
    _catalog.plan({"x": "bool"}, **{k: options[k] for k in options.keys() & SPLIT})
    share = _share_of_first_ring(source, rows, options)
    if schema.texts and options.get("memory") is None:
        options["memory"] = math.ceil(_text_memory(source, schema) / share)
    return options, _catalog.plan(schema.fields(), **options)


def draft(source: Source, schema: Schema, options: dict[str, Any], plan: _catalog.Plan) -> Table:
    """The advice of `create()`, a smaller capacity, is of no use for a whole data set."""
    try:
        return _catalog.create_draft(schema.fields(), **options)
    except NoSpace:
        if plan.fits:
            raise
    raise fault(
        source.path,
        f"its {source.steps:,} steps need a table of {size(plan.bytes)}, but the {plan.limit} "
        f"has {size(plan.available)} free; read less of each step with `fields`, or put the "
        "table on a disk with `file`",
        NoSpace,
    )
