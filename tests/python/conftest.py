import multiprocessing
import os
import shutil
import tempfile
from pathlib import Path

import hypothesis
import pytest

hypothesis.settings.register_profile(
    "replayring",
    deadline=None,
    database=None,
    print_blob=True,
    max_examples=int(os.environ.get("REPLAYRING_EXAMPLES", "60")),
    suppress_health_check=list(hypothesis.HealthCheck),
)
hypothesis.settings.load_profile("replayring")


@pytest.fixture(scope="session")
def scratch_directory():
    """One for all tests, since a fork server keeps the environment that it started with."""
    parent = os.environ.get("REPLAYRING_DIR", "/dev/shm")
    path = Path(tempfile.mkdtemp(prefix="replayring-test-", dir=parent))
    yield path
    shutil.rmtree(path)


@pytest.fixture(autouse=True)
def table_directory(scratch_directory, monkeypatch):
    monkeypatch.setenv("REPLAYRING_DIR", str(scratch_directory))
    yield scratch_directory
    for path in scratch_directory.iterdir():
        path.unlink(missing_ok=True)


@pytest.fixture
def start(table_directory):
    """Starts `target(*args)` in a process, which is ended with the test."""
    processes = []

    def start_process(target, *args, method="fork"):
        process = multiprocessing.get_context(method).Process(target=target, args=args)
        process.start()
        processes.append(process)
        return process

    yield start_process
    for process in processes:
        process.kill()
        process.join()
