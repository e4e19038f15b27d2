"""Bare Ray calls, which take arrays to an actor on the other node. It does not look at them."""

import time
from collections import deque
from typing import Any

import nodes
import numpy as np
from frames import Recording

IN_FLIGHT = 8
MEBIBYTES = (4, 8, 16, 32)


class Sink:
    def __init__(self) -> None:
        self.count = 0

    def take(self, frames: Any) -> int:
        self.count += len(frames)
        return self.count


class Link(nodes.Link):
    def __init__(self, recording: Recording) -> None:
        super().__init__()
        self.frames = np.array(recording.frames)
        self.ray, there = self.enter_context(nodes.two_nodes())
        self.sink = self.ray.remote(Sink).options(**there).remote()
        sizes = [(size << 20) // nodes.FRAME_BYTES for size in MEBIBYTES]
        self._time(sizes[-1])  # which takes the object stores' page faults
        self.size = min(2 * sizes, key=self._time)
        self.before = self.count

    def _time(self, size: int) -> float:
        self.size, began = size, time.perf_counter()
        self.add_frames(IN_FLIGHT * len(self.frames))
        return time.perf_counter() - began

    def add_frames(self, count: int) -> None:
        calls: deque[Any] = deque()
        for start in range(0, count, self.size):
            if len(calls) == IN_FLIGHT:
                self.ray.get(calls.popleft())
            calls.append(self.sink.take.remote(self.frames[: min(self.size, count - start)]))
        self.count: int = self.ray.get(list(calls))[-1]

    def arrived(self) -> int:
        return self.count - self.before
