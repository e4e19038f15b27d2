"""OGBench: flat arrays. A row with `terminals` set is a last observation, and holds no step.

Despite that name, nothing terminates: the trajectories have no goal, and all run out of time.
"""

from collections.abc import Iterator, Sequence
from pathlib import Path

import numpy as np

from .._errors import SchemaError
from . import _flat
from ._files import fault
from ._flat_layout import Layout
from ._source import Episode, Request, Source, is_observation


def open_source(file: Path, request: Request) -> Source:
    with _flat.opened(file) as arrays:
        layout = Layout(file, arrays, request, {"terminals": "truncated"})
        if layout.nexts:
            problem = "it has 'next_observations', so each row is a step; use format=\"d4rl\""
            raise fault(file, problem, SchemaError)
        if not layout.ends and not request.ends.given:
            problem = "it has no 'terminals'; name the arrays that mark ends in `ends`"
            raise fault(file, problem, SchemaError)
        terminals = layout.marked(arrays, "terminated")
        marked = np.union1d(terminals, layout.marked(arrays, "truncated"))
    time_limit = request.ends.time_limit
    lengths = layout.lengths(marked, time_limit and time_limit + 1)
    terminated = np.isin(np.cumsum(lengths) - 1, terminals)

    def read(names: Sequence[str]) -> Iterator[Episode]:
        stops = {name: None if is_observation(layout.columns[name]) else -1 for name in names}
        with _flat.opened(file) as arrays:
            streams = {name: _flat.Stream(arrays[name]) for name in names}
            for number, rows in enumerate(map(int, lengths)):
                yield Episode(
                    file,
                    f"episode {number}",
                    rows - 1,
                    {name: streams[name].take(rows)[: stops[name]] for name in names},
                    bool(terminated[number]),
                )

    return Source(file, layout.columns, len(lengths), layout.rows - len(lengths), read)
