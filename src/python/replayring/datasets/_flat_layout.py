"""What the arrays of a flat file are: columns, marks of ends, or neither."""

import re
from collections.abc import Mapping
from pathlib import Path

import numpy as np
from numpy.typing import NDArray

from .._errors import SchemaError
from . import _columns, _ends
from ._ends import Meaning
from ._files import fault, listed
from ._flat import FlatArray
from ._source import Request

ROLES = {"observations": "obs", "actions": "action", "rewards": "reward"}
NEXT = "next_"

# What other tools call the arrays that bound their episodes.
SUSPECT = re.compile(
    r"done|termina|trunc|time_?(out|limit)|reset|episode|traj|discount|mask|valid"
    r"|(?<![a-z])(ends?|first|last|starts?)(?![a-z])",
    re.IGNORECASE,
)


class Layout:
    """rows: how many each array has.

    ends: the arrays that mark ends, with their meanings.
    nexts: the arrays that hold the chosen observations' successors.
    """

    def __init__(
        self,
        file: Path,
        arrays: Mapping[str, FlatArray],
        request: Request,
        known_ends: Mapping[str, Meaning],
    ) -> None:
        self.file = file
        names = [n for n, a in arrays.items() if a.shape and not n.startswith("metadata/")]
        meanings = request.ends.among(file, names, known_ends)
        self.ends = {name: meaning for name, meaning in meanings.items() if meaning != "ignored"}
        nexts = [name for name in names if name.split("/")[0] == f"{NEXT}observations"]
        others = [*self.ends, *nexts]
        parts = _columns.by_slashes(name for name in names if name not in others)
        self.columns = _columns.choose(file, _columns.place(parts, ROLES), request.fields, others)
        observed = [name for name, path in self.columns.items() if path[0] == "obs"]
        self.nexts = [NEXT + name for name in observed] if nexts else []
        self.rows = arrays[observed[0]].shape[0]

        extras = [name for name, path in self.columns.items() if path[0] not in ROLES.values()]
        if suspects := [n for n in extras if n not in meanings and self._may_end(n, arrays[n])]:
            raise fault(
                file,
                f"{listed(suspects)} may mark the ends of episodes; say what each means, as in "
                f'ends={{{suspects[0]!r}: "truncated"}}, or "terminated" or "ignored", or leave '
                "it out, by naming the rest in `fields`",
                SchemaError,
            )
        for name in (*self.columns, *self.ends, *self.nexts):
            if name not in names:
                raise fault(file, f"it lacks {name!r}")
            if (rows := arrays[name].shape[0]) != self.rows:
                raise fault(
                    file, f"{name!r} has {rows:,} rows, but {observed[0]!r} has {self.rows:,}"
                )
        for name in self.nexts:
            if arrays[name].shape != arrays[name.removeprefix(NEXT)].shape:
                raise fault(file, f"{name!r} differs in shape from the observations")
        if not self.rows:
            raise fault(file, "it has no steps", SchemaError)

    @staticmethod
    def _may_end(name: str, array: FlatArray) -> bool:
        if array.shape[1:] not in ((), (1,)):
            return False
        if SUSPECT.search(name):
            return True
        if name.split("/")[0] == "infos":  # D4RL's own, such as `goal_achieved`
            return False
        seen: set[bool] = set()
        for block in array.blocks():
            if not _ends.are_flags(block):
                return False
            seen |= {bool(block.min()), bool(block.max())}
        return len(seen) == 2

    def marked(self, arrays: Mapping[str, FlatArray], meaning: Meaning) -> NDArray[np.int64]:
        """The rows that are marked with this meaning, in order."""
        found = [np.empty(0, np.int64)]
        for name in (name for name in self.ends if self.ends[name] == meaning):
            start = 0
            for block in arrays[name].blocks():
                found.append(start + np.flatnonzero(_ends.flags(self.file, name, block)))
                start += len(block)
        return np.unique(np.concatenate(found))

    def lengths(self, last_rows: NDArray[np.int64], time_limit: int | None) -> NDArray[np.int64]:
        """The rows of each episode. The file's end also ends one."""
        stops = np.union1d(last_rows + 1, [self.rows])
        if time_limit:
            starts = [0, *stops[:-1]]
            limits = [np.arange(a, b, time_limit)[1:] for a, b in zip(starts, stops, strict=True)]
            stops = np.union1d(stops, np.concatenate(limits))
        return np.diff(stops, prepend=0)
