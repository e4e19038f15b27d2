"""Make an optimised build and run the benchmarks, passing on any arguments."""

import argparse
import os

import host
from builds import Build

RELEASE = Build("release", ("-Dbuildtype=release", "-Dpython=true", "-Dtests=disabled"))


def main(args: argparse.Namespace) -> int:
    host.enter_venv()
    RELEASE.compile()
    env = {**os.environ, **RELEASE.environment(), "REPLAYRING_BUILD": str(RELEASE.directory)}
    os.chdir(args.cwd)
    os.execvpe("python", ["python", str(host.ROOT / "perf/run.py"), *args.rest], env)
