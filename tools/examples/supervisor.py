"""What the examples share: processes that are started again when they are killed."""

import multiprocessing
import os
import signal
from collections.abc import Callable
from multiprocessing.process import BaseProcess
from typing import Any

import replayring as rr

Job = Callable[..., None]


def crash() -> None:
    """Dies as a process does under the OOM killer, with no chance to clean up."""
    os.kill(os.getpid(), signal.SIGKILL)


def _run(job: Job, life: int, *arguments: Any) -> None:
    signal.signal(signal.SIGINT, signal.SIG_IGN)  # Ctrl-C is the supervisor's to handle
    try:
        job(life, *arguments)
    except rr.Closed:
        return  # the table was shut down


class Supervisor:
    """Runs each `job(life, *arguments)` in a process. `life` counts how often it was killed."""

    def __init__(self) -> None:
        self.restarts = 0
        self._context = multiprocessing.get_context("forkserver")
        self._context.set_forkserver_preload(["replayring"])
        self._running: dict[str, tuple[BaseProcess, Job, int, tuple[Any, ...]]] = {}

    def start(self, name: str, job: Job, *arguments: Any, life: int = 0) -> None:
        process = self._context.Process(target=_run, args=(job, life, *arguments), name=name)
        process.start()
        self._running[name] = (process, job, life, arguments)

    def kill(self, name: str) -> None:
        process = self._running[name][0]
        process.kill()
        process.join()

    def revive(self) -> None:
        """Replaces the processes that were killed, and raises if one failed by itself."""
        for name, (process, job, life, arguments) in list(self._running.items()):
            status = process.exitcode
            if status == -signal.SIGKILL:
                print(f"{name} was killed; starting another", flush=True)
                self.restarts += 1
                self.start(name, job, *arguments, life=life + 1)
            elif status:
                raise RuntimeError(f"{name} failed with status {status}")

    def __enter__(self) -> "Supervisor":
        return self

    def __exit__(self, *exception: object) -> None:
        for name in self._running:
            self.kill(name)
