"""Starts a worker in each environment, and talks to the processes that the workers fork."""

import contextlib
import dataclasses
import json
import multiprocessing
import os
import re
import signal
import socket
import subprocess
from multiprocessing.connection import Connection
from pathlib import Path
from typing import Any

from harness import environments
from harness.results import Failure
from harness.row import Entry
from places import OUTPUT, PERF, ROOT

PATIENCE = 300  # seconds for a round, the first of which also sets up

SETTINGS = {
    # One thread each, so that a figure is of one core.
    "OMP_NUM_THREADS": "1",
    "OPENBLAS_NUM_THREADS": "1",
    # Otherwise glibc may hand each large batch back to the kernel, and page faults are measured.
    "MALLOC_MMAP_THRESHOLD_": str(32 << 20),
    "MALLOC_TRIM_THRESHOLD_": str(256 << 20),
}


def _brief(error: str) -> str:
    """One short line, with files by their names alone. The log has the rest."""
    line = re.sub(r"(?<!\S)/\S*/", "", error.splitlines()[0])
    return line if len(line) <= 160 else f"{line[:157]}..."


class Contender:
    """The process that runs one entry."""

    def __init__(self, connection: Connection, log: Path) -> None:
        self._connection = connection
        self._log = log.relative_to(ROOT)
        self._group: int = self._answer()

    def _answer(self) -> Any:
        try:
            if not self._connection.poll(PATIENCE):
                raise Failure(f"no answer in {PATIENCE} s")
            answer = self._connection.recv()
        except (EOFError, ConnectionError):
            raise Failure(f"its process died; see {self._log}") from None
        if isinstance(answer, str):
            raise Failure(_brief(answer))
        return answer

    def round(self) -> dict[str, float]:
        with contextlib.suppress(ConnectionError):
            self._connection.send(True)
        return dict(self._answer())

    def close(self) -> None:
        """Lets it clean up, and then ends whatever is left of it and of its children."""
        with contextlib.suppress(ConnectionError):
            self._connection.send(False)
            self._connection.poll(5)
        with contextlib.suppress(ProcessLookupError):
            os.killpg(self._group, signal.SIGKILL)
        self._connection.close()


class Workers(contextlib.ExitStack):
    def __init__(self, tables: Path) -> None:
        super().__init__()
        self._variables = {**os.environ, **SETTINGS, "REPLAYRING_DIR": str(tables)}
        self._controls: dict[str, socket.socket] = {}
        self._semaphores = f"replayring-bench-{os.getpid()}"
        self.callback(self._remove_semaphores)

    def _remove_semaphores(self) -> None:
        for path in Path("/dev/shm").glob(f"sem.{self._semaphores}-*"):
            path.unlink(missing_ok=True)

    def _launch(self, environment: environments.Environment, log: Path) -> socket.socket:
        control, theirs = socket.socketpair(type=socket.SOCK_SEQPACKET)
        log.parent.mkdir(parents=True, exist_ok=True)
        with theirs, log.open("w") as output:
            process = subprocess.Popen(
                [
                    *environment.wrapper,
                    environment.python,
                    PERF / "worker.py",
                    f"{theirs.fileno()}",
                    self._semaphores,
                ],
                cwd=ROOT,
                env=self._variables,
                pass_fds=[theirs.fileno()],
                stdin=subprocess.DEVNULL,
                stdout=output,
                stderr=output,
            )
        self.enter_context(process)
        return self.enter_context(control)

    def start(self, entry: Entry) -> Contender:
        environment = environments.of(entry.library)
        log = OUTPUT / f"{environment.name}.log"
        if environment.name not in self._controls:
            self._controls[environment.name] = self._launch(environment, log)
        request = json.dumps(dataclasses.asdict(entry))
        connection, theirs = multiprocessing.Pipe()
        # If the worker has died, the contender finds that out.
        with theirs, contextlib.suppress(ConnectionError):
            socket.send_fds(self._controls[environment.name], [request.encode()], [theirs.fileno()])
        return Contender(connection, log)
