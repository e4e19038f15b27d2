"""Fixtures for the tests that drive the real command, which they find on PATH."""

import os
import shutil
import subprocess
import sys
import tempfile
import textwrap
from pathlib import Path

import pytest
from driving import Terminal


@pytest.fixture(autouse=True)
def directory(monkeypatch):
    """Where this test's tables live."""
    parent = os.environ.get("REPLAYRING_DIR", "/dev/shm")
    with tempfile.TemporaryDirectory(prefix="replayring-test-", dir=parent) as path:
        monkeypatch.setenv("REPLAYRING_DIR", path)
        monkeypatch.setenv("LC_ALL", "C.UTF-8")
        # No test may reach the host's logind.
        monkeypatch.setenv("DBUS_SYSTEM_BUS_ADDRESS", f"unix:path={path}/no-bus")
        # With LINES and COLUMNS, which readline exports, ncurses ignores the terminal's size.
        for name in ("NO_COLOR", "LINES", "COLUMNS"):
            monkeypatch.delenv(name, raising=False)
        yield Path(path)


@pytest.fixture
def start(directory):
    """Starts a program, which is killed when the test ends."""
    processes = []

    def start(*command, **options):
        options = {"stdout": subprocess.PIPE, "stdin": subprocess.PIPE, "text": True} | options
        processes.append(subprocess.Popen(command, **options))
        return processes[-1]

    yield start
    for process in processes:
        with process:
            process.kill()


@pytest.fixture
def actor(start):
    """Runs Python code with `table` open in a process that then idles; returns once it is idle,
    or once the code has called `ready()`."""

    def actor(table, code):
        prelude = f"""
            import sys, warnings, numpy as np, replayring as rr
            warnings.simplefilter("ignore")
            table = rr.open({table.name!r})
            def ready(): print(flush=True)
        """
        script = textwrap.dedent(prelude) + textwrap.dedent(code) + "\nready(); sys.stdin.read()"
        process = start(sys.executable, "-c", script)
        assert process.stdout.readline() == "\n"
        return process

    return actor


@pytest.fixture
def terminal(directory):
    """Runs the command in a real terminal."""
    if not shutil.which("tmux"):
        pytest.skip("needs tmux")
    terminals = []

    def terminal(*arguments, **options):
        terminals.append(Terminal(directory / f"tmux{len(terminals)}", arguments, **options))
        return terminals[-1]

    yield terminal
    for each in terminals:
        each.close()
