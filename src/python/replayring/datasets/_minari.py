"""Minari: a folder with `metadata.json`, and episodes in one HDF5 file or in Arrow files."""

import contextlib
import json
import math
import re
from collections.abc import Callable, Iterator, Sequence
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from .._errors import SchemaError
from .._names import Path as FieldPath
from . import _columns, _ends, _pictures
from ._files import count, fault, inside, json_object, listed, numerically, reading
from ._source import Array, Episode, Request, Source, is_observation

METADATA = "metadata.json"
MAIN_DATA = "main_data.hdf5"
TUPLE_KEY = "_index_"
ROLES = {"observations": "obs", "actions": "action", "rewards": "reward"}
FLAGS = ("terminations", "truncations")
JPEG_START = (0xFF, 0xD8, 0xFF)


class Stored(NamedTuple):
    """One episode's arrays, by names in which a tuple's members are numbers, as in "actions/0".

    parts: lists them, each with its path. That comes before an episode is first read.
    """

    file: Path
    parts: Callable[[], dict[str, FieldPath]]
    read: Callable[[str], Array]


class Hdf5Episodes:
    def __init__(self, folder: Path) -> None:
        self._file = inside(folder, MAIN_DATA)
        self._contents: list[str] = []
        self._parts: dict[str, FieldPath] = {}
        self._stored_as: dict[str, str] = {}

    @contextlib.contextmanager
    def opened(self) -> Iterator[Callable[[int], Stored]]:
        from . import _hdf5

        with _hdf5.opened(self._file) as root:
            yield lambda number: self._stored(root.group(f"episode_{number}"))

    def _stored(self, group: Any) -> Stored:
        return Stored(
            self._file, lambda: self._list(group), lambda name: group.read(self._stored_as[name])
        )

    def _list(self, group: Any) -> dict[str, FieldPath]:
        if (contents := group.contents()) != self._contents:
            self._contents, self._parts = contents, {}
            # A scalar among the infos is not by step.
            for stored in (name for name, shape in group.arrays(contents).items() if shape):
                path = tuple(map(self._key, stored.split("/")))
                name = "/".join(map(str, path))
                self._parts[name], self._stored_as[name] = path, stored
        return self._parts

    @staticmethod
    def _key(key: str) -> str | int:
        numbered = re.fullmatch(TUPLE_KEY + "([0-9]{1,9})", key)
        return int(numbered[1]) if numbered else key


class ArrowEpisodes:
    """A folder for each episode. Every column has T + 1 rows, so the last action is padding."""

    def __init__(self, folder: Path, suffix: str) -> None:
        self._folder, self._suffix = folder, suffix

    @contextlib.contextmanager
    def opened(self) -> Iterator[Callable[[int], Stored]]:
        with reading(self._folder):
            yield self._stored

    def _stored(self, number: int) -> Stored:
        from . import _arrow

        names = [f.name for f in (self._folder / str(number)).glob(f"part-*.{self._suffix}")]
        names = sorted(names, key=numerically) or [f"part-0.{self._suffix}"]
        files = [inside(self._folder, f"{number}/{name}") for name in names]
        leaves = {"/".join(leaf[0]): leaf for leaf in _arrow.leaves(_arrow.read_whole(files))}

        def read(name: str) -> Array:
            path, field, column = leaves[name]
            is_padded = path[0] not in ("observations", "infos")
            values = _arrow.to_array(files[0], name, column[:-1] if is_padded else column)
            if (shape := (field.metadata or {}).get(b"shape")) is not None:
                return values.reshape(len(values), *map(int, re.findall(rb"\d+", shape)))
            return values

        parts: dict[str, FieldPath] = {name: leaf[0] for name, leaf in leaves.items()}
        parts.pop("episode_id", None)
        return Stored(files[0], lambda: parts, read)


def _space_leaves(space: Any, path: FieldPath) -> Iterator[tuple[FieldPath, Any]]:
    """The path of each array or text in a serialised space, and its shape if it states one."""
    kind = space["type"]
    if kind in ("Dict", "Tuple"):
        members = space["subspaces"]
        for key, member in members.items() if kind == "Dict" else enumerate(members):
            yield from _space_leaves(member, (*path, key))
    elif kind == "MultiDiscrete":
        yield path, np.shape(space["nvec"])
    elif kind == "MultiBinary":
        yield path, tuple(np.atleast_1d(space["n"]).tolist())
    else:
        yield path, tuple(space["shape"]) if kind == "Box" else None


def _is_jpeg(values: Array, shape: tuple[int, ...] | None) -> bool:
    """Older data sets do not say. Frames of one encoded size are stored as a plain matrix."""
    if len(values) == 0 or (shape is not None and len(shape) < 2):
        return False
    if values.dtype != object and (values.dtype != np.uint8 or values.ndim != 2):
        return False
    # Arrow flattens raw images too, whose first pixel could look like a JPEG's start.
    if values.ndim == 2 and shape and values.shape[1] == math.prod(shape):
        return False
    return isinstance(values[0], bytes | np.ndarray) and tuple(values[0][:3]) == JPEG_START


class Reader:
    def __init__(self, folder: Path, request: Request, numbers: Sequence[int] | None) -> None:
        self.folder = folder
        self.shapes: dict[str, tuple[int, ...] | None] = {}
        self.spaces: dict[str, FieldPath] = {}
        file = inside(folder, METADATA)
        metadata = json_object(file)
        with reading(file):
            self._take_metadata(file, metadata)
            total = count(file, metadata, "total_episodes")
            self.numbers = range(total) if numbers is None else numbers
            promised = count(file, metadata, "total_steps")
        if request.ends.meanings or request.ends.time_limit:
            raise fault(folder, "ends: a Minari data set says how its episodes end", SchemaError)
        if not self.numbers:
            raise fault(folder, "it has no episodes", SchemaError)
        is_hdf5 = self.storage == "hdf5"
        self.episodes = Hdf5Episodes(folder) if is_hdf5 else ArrowEpisodes(folder, self.storage)
        with self.episodes.opened() as get:
            self.columns = self._choose(get(self.numbers[0]), request)
            self.ends = [self._survey(get(number), number, request) for number in self.numbers]
        self.steps = sum(ends[-1][0] for ends in self.ends)
        if numbers is None and self.steps != promised:
            problem = f"it counts {promised:,} steps, but the episodes have {self.steps:,}"
            raise fault(file, problem)

    def _take_metadata(self, file: Path, metadata: dict[str, Any]) -> None:
        version = str(metadata["minari_version"])
        if not re.match(r"[~=>]*0\.[456]\b", version):
            raise fault(file, f"it is of Minari {version!r:.40}, and only 0.4 to 0.6 are known")
        self.storage = metadata["data_format"]
        if self.storage not in ("hdf5", "arrow", "parquet"):
            raise fault(file, f"its data_format is {self.storage!r:.40}, which is unknown")
        for key, top in (("observation_space", "observations"), ("action_space", "actions")):
            for path, shape in (
                _space_leaves(json.loads(metadata[key]), (top,)) if key in metadata else ()
            ):
                name = "/".join(map(str, path))
                self.spaces[name], self.shapes[name] = path, shape

    def _choose(self, first: Stored, request: Request) -> dict[str, FieldPath]:
        # The spaces know the order of a dict's keys, and which of Arrow's structs are tuples.
        held = first.parts()
        rest = sorted(held.keys() - self.spaces.keys() - set(FLAGS), key=numerically)
        parts = self.spaces | {name: held[name] for name in rest}
        self.all_names = {*parts, *FLAGS}
        return _columns.choose(first.file, _columns.place(parts, ROLES), request.fields, FLAGS)

    def _survey(self, stored: Stored, number: int, request: Request) -> list[tuple[int, bool]]:
        """After how many steps it ends, and whether it terminates there. Flags may split it."""
        held = stored.parts()
        if lacking := [name for name in (*FLAGS, *self.columns) if name not in held]:
            if lacking[0].startswith("infos/"):
                raise _columns.unstorable(stored.file, lacking[0], f"is not in episode {number}")
            raise fault(stored.file, f"episode {number} lacks {listed(lacking)}")
        if new := _columns.named_by(request.fields, held.keys() - self.all_names):
            why = f"is in episode {number}, but not in the first"
            raise _columns.unstorable(stored.file, min(new), why)
        terminated, truncated = (_ends.flags(stored.file, n, stored.read(n)) for n in FLAGS)
        steps = len(terminated)
        if len(truncated) != steps:
            problem = f"{steps:,} terminations, but {len(truncated):,} truncations"
            raise fault(stored.file, f"episode {number} has {problem}")
        stops = [*(np.flatnonzero((terminated | truncated)[:-1]) + 1).tolist(), steps]
        return [(stop, bool(terminated[stop - 1 : stop].any())) for stop in stops]

    def _column(self, stored: Stored, number: int, name: str, steps: int) -> Array:
        values = stored.read(name)
        shape, is_info = self.shapes.get(name), name.startswith("infos/")
        if not is_info and _is_jpeg(values, shape):
            values = _pictures.images(stored.file, name, values)
        if shape is not None and values.size == len(values) * math.prod(shape):
            values = values.reshape(len(values), *shape)
        if is_info and len(values) == steps + 1:
            return values[1:]  # the first came with the reset
        wanted = steps + is_observation(self.columns[name])
        if len(values) != wanted:
            why = f"has {len(values):,} entries in episode {number}, and not {wanted:,}"
            if is_info:
                raise _columns.unstorable(stored.file, name, why)
            raise fault(stored.file, f"{name!r} {why}")
        return values

    def _split(self, stored: Stored, index: int, names: Sequence[str]) -> Iterator[Episode]:
        number, ends, start = self.numbers[index], self.ends[index], 0
        whole = {name: self._column(stored, number, name, ends[-1][0]) for name in names}
        for stop, terminated in ends:
            values = {
                name: array[start : stop + is_observation(self.columns[name])]
                for name, array in whole.items()
            }
            yield Episode(stored.file, f"episode {number}", stop - start, values, terminated)
            start = stop

    def read(self, names: Sequence[str]) -> Iterator[Episode]:
        with self.episodes.opened() as get:
            for index, number in enumerate(self.numbers):
                yield from self._split(get(number), index, names)


def open_source(path: Path, request: Request, numbers: Sequence[int] | None = None) -> Source:
    """numbers: which episodes, if not all."""
    if path.is_file():
        path = path.parent
    reader = Reader(path if (path / METADATA).exists() else path / "data", request, numbers)
    episodes = sum(map(len, reader.ends))
    splits = episodes - len(reader.numbers)
    notes = [f"ends that are flagged inside an episode, and split it: {splits:,}"] if splits else []
    return Source(reader.folder, reader.columns, episodes, reader.steps, reader.read, notes=notes)
