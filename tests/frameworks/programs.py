"""Runs Python programs. One that uses Ray has nothing but loopback, and cannot outlive the test."""

import os
import subprocess
import sys
import tempfile
from pathlib import Path

import pytest

import replayring as rr

HERE = Path(__file__).resolve().parent
EXAMPLES = HERE.parents[1] / "tools/examples"

ALONE = ["unshare", "--map-root-user", "--net", "--pid", "--kill-child", "--mount-proc"]
ALONE += ["sh", "-ec", 'PATH="$PATH:/usr/sbin:/sbin" ip link set lo up; "$@"', "sh"]


def output_of(*arguments, under=(), **options):
    command = [*under, sys.executable, *map(str, arguments)]
    done = subprocess.run(command, capture_output=True, text=True, timeout=900, **options)
    assert done.returncode == 0, done.stdout + done.stderr
    assert rr.tables() == []
    return done.stdout


def with_ray(*arguments, **options):
    if subprocess.run([*ALONE, "true"]).returncode != 0:
        pytest.skip("this user cannot make a network namespace")
    search = os.pathsep.join([str(EXAMPLES), str(HERE), os.environ.get("PYTHONPATH", "")])
    with tempfile.TemporaryDirectory() as logs:  # tmp_path is too long for Ray's sockets
        environment = {**os.environ, "RAY_TMPDIR": logs, "PYTHONPATH": search}
        return output_of(*arguments, under=ALONE, env=environment, **options)
