"""Measures the entries of a row in interleaved rounds, so that drift falls on all alike."""

import contextlib
import random
import time
from collections.abc import Iterator, Sequence

import frames
from harness import environments
from harness.results import Failure, Result
from harness.row import Entry
from harness.workers import Contender, Workers
from places import FRAMES, PERF


def _record(game: str, count: int) -> str:
    """Records a game unless that is done, and returns the versions of what plays it."""
    versions = environments.prepare(environments.ALE)
    if not frames.is_recorded(game, count, FRAMES):
        print(f"recording {count:,} frames of {game}", flush=True)
        recorder = [environments.ALE.python, PERF / "frames.py", FRAMES]
        environments.output_of([*recorder, f"{game}:{count}"])
    return versions


def measure(entries: Sequence[Entry], rounds: int, workers: Workers) -> Result:
    result = Result()
    running: dict[str, Contender] = {}

    @contextlib.contextmanager
    def dropped_on_failure(label: str) -> Iterator[None]:
        try:
            yield
        except Failure as failure:
            result.errors[label] = str(failure)
            result.rounds.pop(label, None)
            running.pop(label, None)

    with contextlib.ExitStack() as stack:
        for entry in entries:
            with dropped_on_failure(entry.label):
                environment = environments.of(entry.library)
                result.versions[environment.name] = environments.prepare(environment)
                if entry.args.get("game") in frames.GAMES:
                    result.versions["ale"] = _record(entry.args["game"], entry.args["count"])
                began = time.monotonic()
                contender = running[entry.label] = workers.start(entry)
                stack.callback(contender.close)
                contender.round()
                if (seconds := time.monotonic() - began) > 5:
                    print(f"{entry.label} took {seconds:.0f} s to set up", flush=True)
        for _ in range(rounds):
            for label in random.sample(list(running), len(running)):
                with dropped_on_failure(label):
                    result.rounds.setdefault(label, []).append(running[label].round())
    return result
