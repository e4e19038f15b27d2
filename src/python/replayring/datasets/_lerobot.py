"""LeRobot: `meta/info.json`, steps in Parquet files, and a video or images for each camera.

Version 2 has files for each episode. Version 3 joins many episodes in each file.
"""

import bisect
import json
import re
from collections.abc import Collection, Iterator, Sequence
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from .._errors import SchemaError
from .._names import Path as FieldPath
from . import _arrow, _columns, _ends, _pictures
from ._files import count, fault, inside, json_object, json_objects, listed, numerically, reading
from ._source import Array, Episode, Request, Source, is_observation, repeat_last

INFO = "meta/info.json"
VERSIONS = ("v2.0", "v2.1", "v3.0")
# `next.done` is not among them, since it is also set when time runs out.
TERMINALS = ("is_terminal", "next.terminated", "terminated")
TASK = "task"


class Clip(NamedTuple):
    """The seconds of a video that belong to one episode."""

    file: Path
    start: float = 0
    stop: float = np.inf


class Entry(NamedTuple):
    number: int
    steps: int
    file: Path
    clips: dict[str, Clip]


def _parts(name: str, names: Collection[str]) -> FieldPath:
    """Dots nest, unless a name would then be both a value and a dict."""
    clashing = [n for n in names if n.startswith(f"{name}.") or name.startswith(f"{n}.")]
    if not clashing:
        return tuple(name.split("."))
    top, _, rest = name.partition(".")
    return (top, rest) if top in ("observation", "action") and top not in names else (name,)


def _place(names: Collection[str], cameras: Collection[str]) -> dict[str, FieldPath]:
    parts = {name: _parts(name, names) for name in names}
    tops = {path[0] for path in parts.values()}
    if "observation" not in tops:  # as openpi names them: state, image, wrist_image
        for name in names:
            if name in cameras or name.endswith("state"):
                parts[name] = ("observation", *parts[name])
    if "next.reward" in names:
        parts["next.reward"] = ("next.reward",)
    roles = {
        "observation": "obs",
        "action" if "action" in tops else "actions": "action",
        "next.reward" if "next.reward" in names else "reward": "reward",
    }
    if not {"next.reward", "reward"} & set(names):
        del roles["reward"]  # `reward.a` and `reward.b` make no one reward
    return _columns.place(parts, roles)


def _is_depth(feature: dict[str, Any]) -> bool:
    details = {**(feature.get("video_info") or {}), **(feature.get("info") or {})}
    return bool(details.get("is_depth_map") or details.get("video.is_depth_map"))


def _fill_in(template: str, **values: Any) -> str:
    """`str.format()` would let a data set reach into Python's objects."""
    slot = r"\{(\w+)(?::([0-9]{0,2}d))?\}"
    return re.sub(slot, lambda found: format(values[found[1]], found[2] or ""), template)


class Reader:
    def __init__(self, folder: Path, request: Request) -> None:
        self.folder, self.info_file = folder, inside(folder, INFO)
        self.info = json_object(self.info_file)
        with reading(self.info_file):
            self._check_version()
            self.fps = self.info["fps"]
            if not isinstance(self.fps, int | float) or not 0 < self.fps < np.inf:
                raise fault(self.info_file, f"its fps must be a number, not {self.fps!r:.40}")
            self.kinds = {name: each["dtype"] for name, each in self.info["features"].items()}
            self.records = self._read_records()
            self._choose(request)
            self.entries = [self._entry(record) for record in self.records]
        del self.records
        self.starts: dict[Path, list[float]] = {}  # of the clips in each video, in order
        for clip in (clip for entry in self.entries for clip in entry.clips.values()):
            bisect.insort(self.starts.setdefault(clip.file, [np.inf]), clip.start)
        self.files = self._data_files()
        self.tasks = self._read_tasks() if TASK in self.columns and self.adds_task else {}

    def _check_version(self) -> None:
        version = self.info["codebase_version"]
        if version not in VERSIONS:
            problem = f"its codebase_version is {version!r:.40}; known are {listed(VERSIONS)}"
            raise fault(self.info_file, problem)
        if (storage := self.info.get("storage_format") or "lerobot") != "lerobot":
            problem = f"its storage_format is {storage!r:.40}, and only Parquet files are read"
            raise fault(self.info_file, problem)
        self.is_joined = version == "v3.0"

    def _read_records(self) -> list[dict[str, Any]]:
        """What the metadata says of each episode, in order."""
        if self.is_joined:
            where, records = self.folder / "meta/episodes", []
            for file in self._parquet_files("meta/episodes"):
                wanted = [n for n in _arrow.outline(file)[0] if not n.startswith("stats/")]
                records += _arrow.records(file, wanted)
        else:
            where = inside(self.folder, "meta/episodes.jsonl")
            records = json_objects(where)
        self.records_file, promised = where, count(self.info_file, self.info, "total_episodes")
        with reading(where):
            numbers = {count(where, record, "episode_index") for record in records}
            if not len(records) == len(numbers) == promised:
                problem = f"{len(records):,} entries for {len(numbers):,} episodes"
                raise fault(where, f"it has {problem}, but {INFO} counts {promised:,}")
            if not records:
                raise fault(where, "it has no episodes", SchemaError)
            return sorted(records, key=lambda record: record["episode_index"])

    def _parquet_files(self, under: str) -> list[Path]:
        found = sorted(self.folder.glob(f"{under}/*/[!.]*.parquet"), key=numerically)
        return [inside(self.folder, file.relative_to(self.folder)) for file in found]

    def _file(self, record: dict[str, Any], video: str | None = None) -> Path:
        with reading(self.records_file):
            number, prefix = record["episode_index"], f"videos/{video}" if video else "data"
            keys = ("chunk_index", "file_index") if self.is_joined else ()
            values: dict[str, Any] = {key: int(record[f"{prefix}/{key}"]) for key in keys}
        if not self.is_joined:
            # Some tools that write version 2 call its chunk as version 3 does.
            chunk = number // self.info["chunks_size"]
            values = {"episode_chunk": chunk, "chunk_index": chunk}
        values |= {"episode_index": number, "video_key": video}
        key = "video_path" if video else "data_path"
        template = self.info[key]
        try:
            return inside(self.folder, _fill_in(template, **values))
        except KeyError as unknown:
            problem = f"its {key} has the slot {unknown.args[0]!r:.40}; known are {listed(values)}"
            raise fault(self.info_file, problem) from None

    def _choose(self, request: Request) -> None:
        stored = _arrow.outline(self._file(self.records[0]))[0]
        names = list(dict.fromkeys([*self.kinds, *stored]))
        self.adds_task = "task_index" in names and TASK not in names
        names += [TASK] * self.adds_task
        cameras = [name for name, kind in self.kinds.items() if kind in ("video", "image")]
        self.columns = _columns.choose(self.info_file, _place(names, cameras), request.fields)
        self.terminals = request.ends.terminals(self.info_file, names, TERMINALS)
        self.videos = [name for name in self.columns if self.kinds.get(name) == "video"]
        for name in self.videos:
            if _is_depth(self.info["features"][name]):
                raise _columns.unstorable(self.info_file, name, _pictures.DEPTH)

    def _entry(self, record: dict[str, Any]) -> Entry:
        files = {name: self._file(record, name) for name in self.videos}
        file, bounds = self._file(record), ("from", "to") if self.is_joined else ()
        with reading(self.records_file):
            clips = {
                name: Clip(video, *(float(record[f"videos/{name}/{b}_timestamp"]) for b in bounds))
                for name, video in files.items()
            }
            steps = count(self.records_file, record, "length")
        return Entry(record["episode_index"], steps, file, clips)

    def _stored_as(self, names: Sequence[str]) -> list[str]:
        """The Parquet columns that it takes to read these."""
        stored = {*self.terminals, *(["episode_index"] if self.is_joined else [])}
        for name in names:
            is_task = name == TASK and self.adds_task
            stored.add("timestamp" if name in self.videos else "task_index" if is_task else name)
        return sorted(stored)

    def _data_files(self) -> list[Path]:
        """In order, each with the columns and the rows that the metadata promises."""
        promised = dict.fromkeys(self._parquet_files("data") if self.is_joined else (), 0)
        for entry in self.entries:
            promised[entry.file] = promised.get(entry.file, 0) + entry.steps
        wanted, held = self._stored_as(list(self.columns)), {}
        for file in promised:
            stored, held[file] = _arrow.outline(file)
            if lacking := [name for name in wanted if name not in stored]:
                raise _columns.unstorable(file, lacking[0], "is not among its columns")
        # LeRobot reads version 3's files as one, and so never notices a wrong `data/file_index`.
        if not self.is_joined or sum(held.values()) != sum(promised.values()):
            for file, rows in held.items():
                if rows != promised[file]:
                    problem = (
                        f"it has {rows:,} rows, but its episodes have {promised[file]:,} steps"
                    )
                    raise fault(file, problem)
        return list(promised)

    def _read_tasks(self) -> dict[int, str]:
        self.tasks_file = file = inside(
            self.folder, "meta/tasks.parquet" if self.is_joined else "meta/tasks.jsonl"
        )
        with reading(file):
            if not self.is_joined:
                return {each["task_index"]: each["task"] for each in json_objects(file)}
            # The text is a data frame's index, which older releases left without a name.
            key = TASK if TASK in _arrow.outline(file)[0] else "__index_level_0__"
            return {r["task_index"]: r[key] for r in _arrow.records(file, ["task_index", key])}

    def _frame_times(self, entry: Entry, name: str, seconds: Array) -> tuple[Array, float]:
        """The second of each step's frame in its video, and how far the frame may be from it."""
        clip, times = entry.clips[name], seconds.reshape(-1).astype(np.float64)
        # Some recorders add a frame at each step, and take the timestamps from a clock that drifts
        # away from the video's.
        if not self.is_joined and len(own := _pictures.frame_times(clip.file)) == entry.steps:
            return own, 1e-6
        if not (np.diff(times, prepend=0) >= 0).all():
            raise fault(entry.file, f"the timestamps of episode {entry.number} do not rise from 0")
        # Some tools give the last frame's time as the stop. A frame there is the episode's own,
        # unless the next episode starts with it.
        starts = self.starts[clip.file]
        stop = min(clip.stop + 1 / self.fps, starts[bisect.bisect(starts, clip.start)])
        if clip.start + times[-1] > stop - 0.5 / self.fps:
            raise fault(
                clip.file,
                f"it has {clip.stop - clip.start:.3f} s of episode {entry.number}, which needs a "
                f"frame at {times[-1]:.3f} s, so it is shorter than its episode",
            )
        return clip.start + times, 0.5 / self.fps

    def _column(self, entry: Entry, file: Path, rows: Any, name: str) -> Array:
        def fit(values: Array) -> Array:
            # Done before decoding, so that an episode's frames are never copied.
            return repeat_last(values) if is_observation(self.columns[name]) else values

        kind = self.kinds.get(name)
        if kind == "video":
            seconds = _arrow.to_array(file, name, rows["timestamp"])
            times, slack = self._frame_times(entry, name, seconds)
            return _pictures.video(entry.clips[name].file, name, fit(times), slack)
        if kind == "image":
            encoded = [
                image["bytes"] or inside(self.folder, image["path"]).read_bytes()
                for image in rows[name].to_pylist()
            ]
            return _pictures.images(file, name, fit(np.array(encoded, object)))
        if kind == "language":
            texts = [json.dumps(each, ensure_ascii=False) for each in rows[name].to_pylist()]
            return fit(np.array(texts, object))
        if name == TASK and self.adds_task:
            numbers = _arrow.to_array(file, "task_index", rows["task_index"]).reshape(-1).tolist()
            if unknown := set(numbers) - self.tasks.keys():
                problem = f"it lacks task {listed(unknown)}, of episode {entry.number}"
                raise fault(self.tasks_file, problem)
            return np.array([self.tasks[number] for number in numbers], object)
        return fit(_arrow.to_array(file, name, rows[name]))

    def _episode(self, entry: Entry, stream: _arrow.Rows, names: Sequence[str]) -> Episode:
        label = f"episode {entry.number}"
        if not entry.steps:
            return Episode(entry.file, label, 0, {}, False)
        with reading(entry.file):
            rows, file = stream.take(entry.steps), stream.file
            if self.is_joined:
                numbers = _arrow.to_array(file, "episode_index", rows["episode_index"])
                if (strays := numbers[numbers != entry.number]).size:
                    problem = f"{label} should have {entry.steps:,} steps"
                    raise fault(file, f"{problem}, but those rows include episode {strays[0]}'s")
            terminated = any(
                _ends.flags(file, name, _arrow.to_array(file, name, rows[name]))[-1]
                for name in self.terminals
            )
            values = {name: self._column(entry, file, rows, name) for name in names}
        return Episode(file, label, entry.steps, values, terminated, lacks_last=True)

    def read(self, names: Sequence[str]) -> Iterator[Episode]:
        stream = _arrow.Rows(self.files, self._stored_as(names))
        for entry in self.entries:
            yield self._episode(entry, stream, names)


def open_source(path: Path, request: Request) -> Source:
    reader = Reader(path, request)
    steps = sum(entry.steps for entry in reader.entries)
    return Source(path, reader.columns, len(reader.entries), steps, reader.read)
