"""What the cases time with: calls in this process, and crews of forked ones."""

import contextlib
import ctypes
import itertools
import multiprocessing
import os
import re
import signal
import time
import traceback
from collections.abc import Callable, Generator, Iterator, Sequence
from multiprocessing.connection import Connection
from pathlib import Path
from typing import Any

Call = Callable[[], Any]
Figures = dict[str, float]
Rounds = Generator[Figures, None, None]

ROUND = 0.025  # seconds
CORES = sorted(os.sched_getaffinity(0))


class Wrong(Exception):
    """A library returned something other than what it was given."""


class ChildFailed(Exception):
    """The message describes the child's own exception."""


def describe(error: Exception) -> str:
    return str(error) if isinstance(error, ChildFailed) else f"{type(error).__name__}: {error}"


def require(condition: Any, otherwise: str) -> None:
    if not condition:
        raise Wrong(otherwise)


def time_calls(call: Call, count: int) -> float:
    """The seconds that each of `count` calls takes."""
    turns = itertools.repeat(None, count)
    began = time.perf_counter()
    for _ in turns:
        call()
    return (time.perf_counter() - began) / count


def calls_in(seconds: float, call: Call) -> int:
    """About how many calls take that long, once the first page faults are over."""
    began, used = time.monotonic(), time.process_time()
    for _ in range(3000):
        call()
        if time.process_time() - used > 0.15 or time.monotonic() - began > 1:
            break
    count = 1
    while (each := time_calls(call, count)) * count < seconds / 4:
        count *= 4
    return max(1, round(seconds / each))


def stopwatch(call: Call) -> Callable[[], float]:
    """Gives a function that times one round, after a few calls that do not count.

    Those win back the caches from other entries, and use up what was fetched ahead meanwhile.
    """
    count = max(2, calls_in(ROUND, call))

    def time_round() -> float:
        time_calls(call, 2 + count // 4)
        return time_calls(call, count)

    return time_round


def resident_bytes(kinds: str = "Anon|Shmem") -> int:
    """The private and shared memory that this process has touched and not freed."""
    ctypes.CDLL(None).malloc_trim(0)
    status = Path("/proc/self/status").read_text()
    return 1024 * sum(map(int, re.findall(rf"Rss(?:{kinds}):\s*(\d+)", status)))


Job = Callable[[], Callable[..., Any]]


class Child:
    """A forked process. It runs `job` once, and then what that returned each time it is asked."""

    def __init__(self, job: Job, core: int | None = None) -> None:
        self._connection, theirs = multiprocessing.Pipe()
        self.pid = os.fork()
        if self.pid == 0:
            try:
                self._connection.close()
                self._serve(job, core, theirs)
            finally:
                os._exit(0)
        theirs.close()

    @staticmethod
    def _serve(job: Job, core: int | None, connection: Connection) -> None:
        try:
            if core is not None:
                os.sched_setaffinity(0, [core])
            work = job()
            connection.send(None)
            while True:
                connection.send(work(*connection.recv()))
        except Exception as error:
            traceback.print_exc()
            connection.send(ChildFailed(describe(error)))

    def ask(self, *arguments: Any) -> None:
        self._connection.send(arguments)

    def answer(self, timeout: float = 120) -> Any:
        """The first answer says only that the job is set up."""
        if not self._connection.poll(timeout):
            raise TimeoutError(f"a child gave no answer in {timeout} s")
        try:
            answer = self._connection.recv()
        except EOFError:
            raise ChildFailed("a child died") from None
        if isinstance(answer, Exception):
            raise answer
        return answer

    def close(self) -> None:
        """Kills it."""
        if not self._connection.closed:
            os.kill(self.pid, signal.SIGKILL)
            os.waitpid(self.pid, 0)
            self._connection.close()


@contextlib.contextmanager
def crew(jobs: Sequence[Job], pinned: bool = True) -> Iterator[Callable[..., list[Any]]]:
    """Gives a function that puts one request to a child for each job, and collects the answers.

    If there are cores enough, each child has its own.
    """
    pinned = pinned and len(jobs) <= len(CORES)
    with contextlib.ExitStack() as stack:
        children = [
            stack.enter_context(contextlib.closing(Child(job, CORES[i] if pinned else None)))
            for i, job in enumerate(jobs)
        ]
        for child in children:
            child.answer()

        def together(*arguments: Any) -> list[Any]:
            for child in children:
                child.ask(*arguments)
            return [child.answer() for child in children]

        yield together


def apart(call: Call) -> None:
    """Makes a call in a child, so that it leaves no thread or connection in this process."""
    with crew([lambda: call], pinned=False) as run:
        run()


def window(seconds: float) -> tuple[float, float]:
    """A start and an end for a crew, with time for all of it to hear of them."""
    start = time.monotonic() + 0.01
    return start, start + seconds


def flat_out(call: Call, check: Call = lambda: None) -> Callable[[float, float], float]:
    """Work for a child: the calls a second that it finishes within a window."""
    burst = calls_in(50e-6, call)

    def work(start: float, end: float) -> float:
        time.sleep(max(0, start - time.monotonic()))
        done = 0
        while time.monotonic() < end:
            for _ in itertools.repeat(None, burst):
                call()
            done += burst if time.monotonic() < end else 0
        check()
        return done / (end - start)

    return work
