"""`replayring tail`, `replayring put` and jq, each timed by the processor time that it takes."""

import contextlib
import json
import resource
import subprocess
import tempfile
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import numpy as np
from places import OUTPUT, RELEASE
from timing import Rounds, require

import replayring as rr

COMMAND = RELEASE / "tools/command/replayring"
COUNT = 100_000
FIELDS = {
    "imu": ["t:int64", "accel:float32[3]"],
    "log": ["t:int64", "level:uint8", "message:text", "--memory=32M"],
}


def _rows(kind: str) -> list[dict[str, Any]]:
    if kind == "log":
        message = "request {} from the front camera took longer than its deadline"
        return [{"t": t, "level": t % 5, "message": message.format(t)} for t in range(COUNT)]
    # The digits of a float32, as `tail` writes them.
    values = np.random.default_rng(0).normal(0, 5, (COUNT, 3)).astype("float32").astype(str)
    return [{"t": t, "accel": list(map(float, accel))} for t, accel in enumerate(values)]


def _rate(output: Path, *command: str | Path) -> dict[str, float]:
    def used() -> float:
        return sum(resource.getrusage(resource.RUSAGE_CHILDREN)[:2])

    with output.open("wb") as file:
        before = used()
        subprocess.run(command, stdout=file, check=True)
    return {"rows": COUNT / (used() - before)}


@contextlib.contextmanager
def _lines(kind: str, table: str) -> Iterator[tuple[Path, Path]]:
    """Gives a file of lines, and a path for output. It also makes a table of those rows."""
    rows = _rows(kind)
    subprocess.run([COMMAND, "create", table, *FIELDS[kind], f"--capacity={COUNT}"], check=True)
    try:
        with tempfile.TemporaryDirectory(dir=OUTPUT) as directory:
            lines, output = Path(directory, "lines"), Path(directory, "output")
            lines.write_text("".join(json.dumps(row, separators=(",", ":")) + "\n" for row in rows))
            subprocess.run([COMMAND, "put", table, lines], check=True)
            yield lines, output
    finally:
        rr.remove(table)


def _require_same(lines: Path, output: Path) -> None:
    given, got = (path.read_text().splitlines() for path in (lines, output))
    require(len(given) == len(got), "rows are missing")
    pairs = zip(given[::100], got[::100], strict=True)
    require(all(_as_stored(a) == _as_stored(b) for a, b in pairs), "a row is wrong")


def _as_stored(line: str) -> Any:
    return json.loads(line, parse_float=np.float32)


def tail(library: Any, kind: str) -> Rounds:
    with _lines(kind, "shell-tail") as (lines, output):
        while True:
            rate = _rate(output, COMMAND, "tail", "shell-tail", "-n", "all")
            _require_same(lines, output)
            yield rate


def put(library: Any, kind: str) -> Rounds:
    with _lines(kind, "shell-put") as (lines, output):
        while True:
            rate = _rate(output, COMMAND, "put", "shell-put", lines)
            _rate(output, COMMAND, "tail", "shell-put", "-n", "all")
            _require_same(lines, output)
            yield rate


def jq(library: Any, kind: str) -> Rounds:
    with _lines(kind, "shell-jq") as (lines, output):
        while True:
            rate = _rate(output, "jq", "-c", ".", lines)
            _require_same(lines, output)
            yield rate
