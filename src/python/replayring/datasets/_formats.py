"""Finds a data set and its format. Each format's reader is the module of its name."""

import importlib
import os
from pathlib import Path
from typing import Any, Literal, get_args

from .._errors import NotFound, SchemaError
from . import _flat, _minari
from ._files import fault, listed, reading
from ._source import Request, Source

Format = Literal["minari", "lerobot", "robomimic", "d4rl", "ogbench"]


def minari_home() -> Path:
    return Path(os.environ.get("MINARI_DATASETS_PATH") or "~/.minari/datasets").expanduser()


def as_path(path: Any, name: str, expected: str = "a path") -> Path:
    if not isinstance(path, str | bytes | os.PathLike) or not os.fspath(path):
        raise SchemaError(f"{name}: expected {expected}, got {path!r:.80}")
    return Path(os.path.expanduser(os.fsdecode(path)))


def _find(source: Any) -> Path:
    path = as_path(source, "source", "a path or a Minari data set")
    for candidate in (path, minari_home() / path):
        with reading(candidate):
            if candidate.is_dir() or candidate.is_file():
                return candidate
    problem = f"there is no such file or folder, nor such a Minari data set in {minari_home()}"
    raise fault(path, problem, NotFound)


def _detect(path: Path) -> Format:
    if path.is_dir():
        if (path / "meta/info.json").exists():
            return "lerobot"
        marks = [
            f"{up}{name}" for up in ("", "data/") for name in (_minari.METADATA, _minari.MAIN_DATA)
        ]
        if any((path / mark).exists() for mark in marks):
            return "minari"
        problem = "it has neither LeRobot's meta/info.json nor Minari's data/metadata.json"
        raise fault(path, f"{problem}; for other formats, give the file", SchemaError)
    if path.name in (_minari.METADATA, _minari.MAIN_DATA):
        return "minari"
    with _flat.opened(path) as arrays:
        if any(name.startswith("data/demo_") for name in arrays):
            return "robomimic"
        raise fault(
            path,
            f"flat arrays do not say where their episodes end, and it has {listed(arrays)}; give "
            'format="d4rl" or format="ogbench"',
            SchemaError,
        )


def open_source(source: Any, format: Format | None, request: Request) -> Source:
    if format is not None and format not in get_args(Format):
        raise SchemaError(f"format: expected one of {listed(get_args(Format))}, got {format!r:.80}")
    if hasattr(source, "episode_indices") and format in (None, "minari"):
        numbers = [int(number) for number in source.episode_indices]
        return _minari.open_source(Path(source.storage.data_path), request, numbers)
    path = _find(source)
    with reading(path):
        format = format or _detect(path)
    if format != "minari" and path.is_dir() != (format == "lerobot"):
        expected = "a file" if path.is_dir() else "a folder"
        raise fault(path, f"a data set in the format {format!r} is {expected}", SchemaError)
    opened: Source = importlib.import_module(f"._{format}", __package__).open_source(path, request)
    return opened
