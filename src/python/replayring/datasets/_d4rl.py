"""D4RL: flat arrays, in which `terminals` and `timeouts` mark each episode's last step."""

from collections.abc import Iterator, Mapping, Sequence
from pathlib import Path

import numpy as np
from numpy.typing import NDArray

from .._errors import SchemaError
from . import _flat
from ._files import fault
from ._flat import FlatArray, Stream
from ._flat_layout import NEXT, Layout
from ._source import Array, Episode, Request, Source, is_observation, repeat_last, same_rows


def _jumps(arrays: Mapping[str, FlatArray], nexts: Sequence[str]) -> NDArray[np.int64]:
    """The rows whose next observation is not the following row's observation."""
    found = [np.empty(0, np.int64)]
    for name in nexts:
        observations, start = Stream(arrays[name.removeprefix(NEXT)]), 0
        observations.take(1)
        for block in arrays[name].blocks():
            if count := min(len(block), arrays[name].shape[0] - 1 - start):
                same = same_rows(block[:count], observations.take(count))
                found.append(start + np.flatnonzero(~same))
            start += count
    return np.unique(np.concatenate(found))


def _check_ends_are_known(layout: Layout) -> None:
    if "terminals" not in layout.ends:
        problem = "it has no 'terminals'; name the arrays that mark ends in `ends`"
        raise fault(layout.file, problem, SchemaError)
    if "timeouts" not in layout.ends and not layout.nexts:
        raise fault(
            layout.file,
            "it has neither 'timeouts' nor 'next_observations', so nothing shows where time ran "
            'out; give the time limit in steps, as in ends=1000, or ends="terminals" for none',
            SchemaError,
        )


def open_source(file: Path, request: Request) -> Source:
    with _flat.opened(file) as arrays:
        layout = Layout(file, arrays, request, {"terminals": "terminated", "timeouts": "truncated"})
        if not request.ends.given:
            _check_ends_are_known(layout)
        terminals = layout.marked(arrays, "terminated")
        marked = np.union1d(terminals, layout.marked(arrays, "truncated"))
        jumps = np.setdiff1d(_jumps(arrays, layout.nexts), marked)
    lengths = layout.lengths(np.union1d(marked, jumps), request.ends.time_limit)
    terminated = np.isin(np.cumsum(lengths) - 1, terminals)

    def column(streams: Mapping[str, Stream], name: str, steps: int) -> Array:
        values = streams[name].take(steps)
        if not is_observation(layout.columns[name]):
            return values
        if not layout.nexts:
            return repeat_last(values)
        return np.concatenate([values, streams[NEXT + name].take(steps)[-1:]])

    def read(names: Sequence[str]) -> Iterator[Episode]:
        with _flat.opened(file) as arrays:
            streams = {name: Stream(array) for name, array in arrays.items()}
            for number, steps in enumerate(map(int, lengths)):
                yield Episode(
                    file,
                    f"episode {number}",
                    steps,
                    {name: column(streams, name, steps) for name in names},
                    bool(terminated[number]),
                    lacks_last=not layout.nexts,
                )

    notes = []
    if len(jumps):
        notes.append(
            f"unmarked ends, where 'next_observations' is not what follows: {len(jumps):,}"
        )
    if in_runs := np.count_nonzero(np.diff(terminals) == 1):
        notes.append(
            f"terminals that follow another, as in Antmaze, and make an episode of one step: "
            f'{in_runs:,}; ends={{"terminals": "ignored"}} keeps trajectories whole'
        )
    return Source(file, layout.columns, len(lengths), layout.rows, read, "drop", notes)
