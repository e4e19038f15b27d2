import multiprocessing
import os
import shutil
import signal
import sys
import tempfile
import threading
from concurrent.futures import ThreadPoolExecutor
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


@pytest.fixture
def pool():
    with ThreadPoolExecutor(4) as executor:
        yield executor


@pytest.fixture
def soon(pool):
    """Calls a function in another thread, once this one lets go of the GIL to wait."""
    interval = sys.getswitchinterval()
    go = threading.Event()

    def call_soon(function):
        sys.setswitchinterval(60)
        pool.submit(lambda: go.wait() and function())
        pool.submit(int).result()  # now no thread asks for the GIL by the old interval
        go.set()

    yield call_soon
    sys.setswitchinterval(interval)


@pytest.fixture
def interrupt():
    """Sends Ctrl-C, which a shell's background job would otherwise ignore."""
    handler = signal.signal(signal.SIGINT, signal.default_int_handler)
    yield lambda: os.kill(os.getpid(), signal.SIGINT)
    signal.signal(signal.SIGINT, handler)


@pytest.fixture
def on_signal(soon):
    """Calls a function in a signal handler, once this thread lets go of the GIL to wait."""
    before = signal.getsignal(signal.SIGUSR1)

    def call_in_handler(function):
        signal.signal(signal.SIGUSR1, lambda *_: function())
        soon(lambda: os.kill(os.getpid(), signal.SIGUSR1))

    yield call_in_handler
    signal.signal(signal.SIGUSR1, before)
