import os
import sys
import tempfile
from pathlib import Path

import pytest
from sides import HERE, Process

sys.path.append(str(HERE.parent / "release"))


@pytest.fixture(autouse=True)
def tables(monkeypatch):
    """The directory in which this test's tables live."""
    parent = os.environ.get("REPLAYRING_DIR", "/dev/shm")
    with tempfile.TemporaryDirectory(prefix="replayring-test-", dir=parent) as path:
        monkeypatch.setenv("REPLAYRING_DIR", path)
        yield Path(path)


@pytest.fixture
def start(tables):
    """Starts a process on a build. It is killed when the test ends."""
    processes = []

    def start(build):
        processes.append(Process(build))
        return processes[-1]

    yield start
    for process in processes:
        process.kill()
