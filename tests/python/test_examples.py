"""Runs the examples, and checks the stub."""

import os
import re
import signal
import subprocess
import sys
from pathlib import Path

import pytest
from serials import PATIENCE, SANITIZED

import replayring as rr

ROOT = Path(__file__).parents[2]


def run(*arguments, **options):
    command = [sys.executable, *map(str, arguments)]
    with subprocess.Popen(command, stdout=subprocess.PIPE, text=True, **options) as process:
        try:
            output, _ = process.communicate(timeout=2 * PATIENCE)
        finally:
            process.send_signal(signal.SIGINT)  # so that it ends its own children
    assert process.returncode == 0, output
    return output


def example(name, *arguments):
    output = run(ROOT / "tools/examples" / name, *arguments)
    assert rr.tables() == []
    return output


def test_pendulum_consumer_carries_on_when_an_actor_is_killed():
    output = example("pendulum.py", "--seconds", 0.2)
    assert "actor 0 was killed" in output
    assert re.search(r"[1-9][\d,]* drawn and checked, 1 seat taken over", output)


def test_apex_learner_resumes_on_the_same_table():
    output = example("apex.py", "--actors", 2, "--updates", 400)
    assert re.search(r"learner starts at update 200, with [1-9]", output)
    assert "the greedy path takes 10 steps" in output


@pytest.mark.parametrize("mode", ["sync", "async"])
def test_parameter_server_applies_each_gradient_once(mode):
    output = example("parameter_server.py", "--mode", mode, "--steps", 200)
    assert "worker 0 was killed" in output and "server was killed" in output
    before, after = re.search(r"800 gradients applied; loss from (.*) to (.*)", output).groups()
    assert float(after) < float(before) / 5
    assert ("bit for bit" in output) == (mode == "sync")


def test_dreamer_learner_is_killed_and_finds_whole_latents():
    output = example("dreamer.py", "--capacity", 1000, "--kills", 2, "--batches", 5)
    assert re.search(r"[1-9][\d,]* latents written back, 2 takeovers", output)


@pytest.mark.slow
def test_breakout_frames_fit_and_come_back_unchanged():
    pytest.importorskip("ale_py")
    pytest.importorskip("cv2")
    output = example("dqn_memory.py", "--frames", 4000)
    assert re.search(r"as float16: .*(would fit|has room)", output)
    each = re.search(r"4,000 frames at (\d+) bytes each.* 32,000 stacks drawn, 0 steps", output)
    assert int(each[1]) < 400


@pytest.mark.skipif(SANITIZED, reason="mypy is slow under a sanitizer, and the stub is the same")
def test_stub_matches_the_extension(tmp_path):
    pytest.importorskip("mypy")
    environment = {**os.environ, "MYPYPATH": str(ROOT / "src/python")}
    check = ["-m", "mypy.stubtest", "--mypy-config-file", ROOT / "pyproject.toml"]
    output = run(*check, "replayring._core", cwd=tmp_path, env=environment)
    assert "Success" in output
