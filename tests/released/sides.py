"""The two builds that these tests bring together, and processes that run on one of them."""

import os
import pickle
import select
import subprocess
import sys
from pathlib import Path

import replayring as rr

HERE = Path(__file__).resolve().parent
if "RELEASE_BUILD" not in os.environ:
    raise RuntimeError("these tests need an earlier release's build: run `tools/dev test released`")
OLD = Path(os.environ["RELEASE_BUILD"])
NEW = Path(rr.__file__).parents[3]
PATIENCE = 120  # seconds; only a failing test waits that long


def environment(build):
    path = os.pathsep.join(map(str, [build / "src/python", HERE.parent / "release"]))
    return {**os.environ, "PYTHONPATH": path}


class Process:
    """Runs actor.py with one build's package. Calling one of the actor's methods on it runs that
    method there, and `begin()` and `result()` do so without waiting in between."""

    def __init__(self, build):
        command = [sys.executable, HERE / "actor.py", build]
        pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE}
        self.process = subprocess.Popen(command, env=environment(build), **pipes)

    def begin(self, method, *arguments, **options):
        pickle.dump((method, arguments, options), self.process.stdin)
        self.process.stdin.flush()

    def result(self):
        assert select.select([self.process.stdout], [], [], PATIENCE)[0], "the process hangs"
        succeeded, result = pickle.load(self.process.stdout)
        assert succeeded, result
        return result

    def __getattr__(self, method):
        def call(*arguments, **options):
            self.begin(method, *arguments, **options)
            return self.result()

        return call

    def kill(self):
        with self.process:
            self.process.kill()
