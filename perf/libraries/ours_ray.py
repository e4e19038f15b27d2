"""replayring.ray: the table is here, and the writer is an actor on the other node."""

import importlib
import itertools
import time
from pathlib import Path
from typing import Any

import nodes
import numpy as np
import vector
from frames import Recording
from timing import require

import replayring as rr


class Actor:
    def __init__(self, shared: Any, frames: Any) -> None:
        self.shared, self.writer = shared, shared.writer()
        self.steps = itertools.cycle(vector.steps(vector.span(0, vector.EPISODE)))
        if frames is not None:
            self.frames = itertools.cycle(np.array(frames))
            self.writer.reset(frames[0])

    def add_steps(self, count: int) -> None:
        add = self.writer.add
        for obs, action, reward, after, done in itertools.islice(self.steps, count):
            add({"obs": obs, "next_obs": after, "action": action, "reward": reward, "done": done})
        self.shared.flush()

    def add_frames(self, count: int) -> None:
        step = self.writer.step
        for frame in itertools.islice(self.frames, count):
            step(0, 0.0, frame, False, False)
        self.shared.flush()

    def trickle(self, count: int) -> None:
        """Each step gets a parcel, and so a call, of its own."""
        for _ in range(count):
            self.add_steps(1)
            time.sleep(0.02)


class Link(nodes.Link):
    def __init__(
        self, recording: Recording | None = None, compress: bool = False, cluster: Any = None
    ) -> None:
        super().__init__()
        if recording:
            frames = np.array(recording.frames)
            fields = rr.episodes(rr.Field(("uint8", (84, 84)), compress=compress), "int64")
            table = rr.create(fields, 20_000, memory=32 << 20 if compress else None, remote=True)
        else:
            frames, table = None, rr.create(vector.FIELDS, 1_000_000, remote=True)
        self.table = self.enter_context(table)
        self.ray, there = cluster or self.enter_context(nodes.two_nodes())
        shared = self.enter_context(importlib.import_module("replayring.ray").share(table))
        self.actor = self.ray.remote(Actor).options(**there).remote(shared, frames)

    def add_steps(self, count: int) -> None:
        self.ray.get(self.actor.add_steps.remote(count))

    def add_frames(self, count: int) -> None:
        self.ray.get(self.actor.add_frames.remote(count))

    def trickle(self, count: int) -> None:
        self.ray.get(self.actor.trickle.remote(count))

    def arrived(self) -> int:
        stats = self.table.stats()
        if not stats["episodes"]:
            require(not vector.torn(self.table.sampler().sample(64).data).any(), "a row is torn")
        return int(stats["inserted"])

    def receiver(self) -> Path:
        return Path(f"/proc/{self.table.stats()['writers'][0]['pid']}")

    def busy_seconds(self) -> float:
        """The CPU time of the receiver, and of its parent, which is the node's raylet."""
        parent = (self.receiver() / "stat").read_text().rpartition(")")[2].split()[1]
        threads = [*self.receiver().glob("task/*"), *Path("/proc", parent).glob("task/*")]
        return sum(int((each / "schedstat").read_text().split()[0]) for each in threads) / 1e9
