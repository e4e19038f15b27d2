"""Stable-Baselines3, PyTorch, TensorDict, JAX and Ray, in an environment of their own."""

import os
from pathlib import Path

import host
import suites
from builds import PLAIN

ORDER = 80
SLOW = True
PACKAGES = {"iproute2": 'PATH="$PATH:/usr/sbin:/sbin" command -v ip'}

TESTS = host.ROOT / "tests/frameworks"
VENV = host.BUILD / "frameworks-venv"


def run(slow: bool) -> suites.Tally:
    return run_tests(TESTS)


def run_tests(tests: Path) -> suites.Tally:
    host.fill_venv(VENV, TESTS / "requirements.txt")
    PLAIN.compile()
    path = f"{VENV / 'bin'}{os.pathsep}{PLAIN.environment()['PATH']}"
    return suites.pytest(PLAIN, True, str(tests), env={"PATH": path, "OMP_NUM_THREADS": "1"})
