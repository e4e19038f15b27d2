"""A data set's files, which are never trusted: paths, JSON, and errors that name the file."""

import contextlib
import json
import os
import re
from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import Any

from .._errors import Corrupt, Denied, Error, NotFound

LFS_POINTER = b"version https://git-lfs"


def printable(text: str) -> str:
    """A data set's names cannot then steer the terminal."""
    return "".join(c if c.isprintable() else repr(c)[1:-1] for c in text)


def listed(names: Iterable[Any]) -> str:
    shown = [f"{name!r:.80}" for name in names]
    more = f" and {len(shown) - 40:,} more" if len(shown) > 40 else ""
    return ", ".join(shown[:40]) + more


def fault(file: Path, problem: str, kind: type[Error] = Corrupt) -> Error:
    return kind(printable(f"{file}: {problem}"))


def first_bytes(file: Path, count: int) -> bytes:
    with file.open("rb") as opened:
        return opened.read(count)


@contextlib.contextmanager
def reading(file: Path) -> Iterator[None]:
    """Names the file in whatever goes wrong, since each library has exceptions of its own."""
    try:
        yield
    except (Error, ImportError, MemoryError, Warning):
        raise
    except PermissionError as error:
        raise fault(file, "this user may not read it", Denied) from error
    except KeyError as error:
        raise fault(file, f"it lacks {error}") from error
    except Exception as error:
        how = "not valid JSON," if isinstance(error, json.JSONDecodeError) else "damaged"
        problem = f"it is {how} or cut short: {error}"
        if file.is_file() and first_bytes(file, len(LFS_POINTER)) == LFS_POINTER:
            problem = "it is a Git LFS pointer, and not the data; run `git lfs pull`"
        raise fault(file, problem) from error


def inside(folder: Path, name: str | Path) -> Path:
    """The regular file of this name, which must lie in the data set's folder."""
    file, home = folder / name, folder.resolve()
    # In Hugging Face's cache, each file of a snapshot is a link into the blobs beside it.
    homes = [home, *(up.parent / "blobs" for up in home.parents if up.name == "snapshots")]
    target = Path(os.path.realpath(file))
    if not any(target.is_relative_to(each) for each in homes):
        advice = "if it is a link of your own, copy the data set with `cp -rL`"
        raise fault(file, f"it lies outside the data set's folder; {advice}")
    with reading(file):
        if not target.is_file():
            problem = "it is not a regular file" if target.exists() else "it is missing"
            raise fault(file, problem, NotFound)
    return file


def _number(text: str) -> float:
    """Some tools write every number with a point."""
    return int(value) if (value := float(text)).is_integer() else value


def count(file: Path, record: dict[str, Any], key: str) -> int:
    value = record[key]
    if not isinstance(value, int) or not 0 <= value < 2**63:
        raise fault(file, f"its {key} must be a whole number, not {value!r:.40}")
    return value


def json_objects(file: Path) -> list[dict[str, Any]]:
    """The objects of a JSON Lines file, also if an editor has spread them over several lines."""
    objects = []
    with reading(file):
        data = file.read_bytes()
        text = data.decode(json.detect_encoding(data))
        decoder, content, end = json.JSONDecoder(parse_float=_number), re.compile(r"\S"), 0
        while start := content.search(text, end):
            value, end = decoder.raw_decode(text, start.start())
            if not isinstance(value, dict):
                raise fault(file, f"expected JSON objects, got {value!r:.80}")
            objects.append(value)
    return objects


def json_object(file: Path) -> dict[str, Any]:
    objects = json_objects(file)
    if len(objects) != 1:
        raise fault(file, f"expected one JSON object, got {len(objects):,}")
    return objects[0]


def numerically(name: object) -> list[Any]:
    """A key that sorts demo_2 before demo_10."""
    parts = re.split(r"([0-9]{1,18})", str(name))
    return [int(part) if index % 2 else part for index, part in enumerate(parts)]
