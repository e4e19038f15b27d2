"""robomimic: one HDF5 file, with a group `data/demo_N` for each episode."""

import re
from collections.abc import Iterator, Sequence
from pathlib import Path

import numpy as np

from .._errors import SchemaError
from . import _columns, _ends, _hdf5
from ._files import fault, listed, numerically
from ._source import Array, Episode, Request, Source, is_observation, repeat_last, same_rows

ROLES = {"obs": "obs", "actions": "action", "rewards": "reward"}
NEXT = "next_"


def _by_step(demo: _hdf5.Group) -> dict[str, int]:
    """The length of each array that has a value for each step.

    `states` is empty outside robosuite, and Isaac Lab adds one `initial_state`.
    """
    return {
        name: shape[0]
        for name, shape in demo.arrays(demo.contents()).items()
        if shape and not (name == "states" and 0 in shape) and not name.startswith("initial_state/")
    }


class Reader:
    def __init__(self, file: Path, request: Request) -> None:
        self.file = file
        with _hdf5.opened(file) as root:
            data = root.group("data")
            demos = sorted(data.members(), key=numerically)
            if others := [name for name in demos if not re.fullmatch("demo_[0-9]+", name)]:
                raise fault(file, f"its group 'data' has {listed(others)}, and not only demo_N")
            if not demos:
                raise fault(file, "it has no episodes", SchemaError)
            self.names = list(_by_step(data.group(demos[0])))
            nexts = [name for name in self.names if name.startswith(f"{NEXT}obs/")]
            parts = _columns.by_slashes(name for name in self.names if name not in nexts)
            self.columns = _columns.choose(
                file, _columns.place(parts, ROLES), request.fields, nexts
            )
            # `dones` is set on every step that succeeds, so only the last one's counts.
            self.terminals = request.ends.terminals(file, self.names, ["dones"])
            self.nexts = [NEXT + name for name in self.columns if NEXT + name in nexts]
            self.steps = {demo: self._survey(data.group(demo), demo, request) for demo in demos}
            self.has_masks = "mask" in root.members()
        self.lacks_last = len(self.nexts) < sum(map(is_observation, self.columns.values()))

    def _survey(self, group: _hdf5.Group, demo: str, request: Request) -> int:
        lengths, wanted = _by_step(group), [*self.columns, *self.terminals, *self.nexts]
        if lacking := [name for name in wanted if name not in lengths]:
            raise fault(self.file, f"{demo} lacks {listed(lacking)}")
        if new := _columns.named_by(request.fields, lengths.keys() - self.names):
            raise _columns.unstorable(self.file, min(new), f"is in {demo}, but not in the first")
        action = next(name for name, path in self.columns.items() if path[0] == "action")
        for name in wanted:
            if lengths[name] != lengths[action]:
                problem = f"{lengths[name]:,} entries of {name!r}, but {lengths[action]:,} actions"
                raise fault(self.file, f"{demo} has {problem}")
        return lengths[action]

    def _column(self, group: _hdf5.Group, demo: str, name: str) -> Array:
        values = group.read(name)
        if not is_observation(self.columns[name]):
            return values
        if NEXT + name not in self.nexts:
            return repeat_last(values)
        following = group.read(NEXT + name)
        if following.shape != values.shape or not same_rows(values[1:], following[:-1]).all():
            why = f"does not go on from {NEXT + name!r} in {demo}, so that is not one trajectory"
            raise _columns.unstorable(self.file, name, why)
        return np.concatenate([values, following[-1:]])

    def _episode(self, group: _hdf5.Group, demo: str, names: Sequence[str]) -> Episode:
        values = {name: self._column(group, demo, name) for name in names}
        ends = (
            _ends.flags(self.file, name, group.read(name))[-1:].any() for name in self.terminals
        )
        return Episode(self.file, demo, self.steps[demo], values, any(ends), self.lacks_last)

    def read(self, names: Sequence[str]) -> Iterator[Episode]:
        with _hdf5.opened(self.file) as root:
            data = root.group("data")
            for demo in self.steps:
                yield self._episode(data.group(demo), demo, names)


def open_source(path: Path, request: Request) -> Source:
    reader = Reader(path, request)
    notes = ["the splits under 'mask' are not applied"] if reader.has_masks else []
    steps = sum(reader.steps.values())
    return Source(path, reader.columns, len(reader.steps), steps, reader.read, notes=notes)
