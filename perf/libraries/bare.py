"""The baseline in C, native/bare.c: the same bytes, with fixed sizes and no synchronisation."""

import mmap
from pathlib import Path
from typing import Any

import cameras
import chunks
import latents
import loops
import numpy as np
import stacks
import vector
from frames import Recording
from numpy.typing import NDArray
from timing import Call
from vector import FIELDS, Columns, Setup

ROW = np.dtype([(name, *field) for name, field in FIELDS.items()], align=True)


def _batch(count: int, fields: dict[str, Any]) -> Columns:
    return {name: loops.shared_array((count, *shape), t) for name, (t, shape) in fields.items()}


class Vector(vector.Buffer):
    repeats = 100

    def __init__(self, setup: Setup) -> None:
        super().__init__(setup)
        self.rows = loops.shared_array((setup.capacity,), ROW)
        for block in vector.blocks(setup.capacity):
            start = int(vector.serials_of(block)[0])
            for name, column in block.items():
                self.rows[name][start : start + len(column)] = column

    def _loop(self, name: str, count: int, *more: Any) -> Call:
        batch = _batch(count, FIELDS)
        out = loops.buffers(batch.values())
        call = loops.bind(name, self.rows, len(self.rows), count, out, self.repeats, *more)
        return loops.filling(call, batch)

    def sampler(self, count: int) -> Call:
        return self._loop("bare_sample", count)

    def learner(self, priorities: NDArray[np.float64]) -> Call:
        tree, weights = loops.handle("bare_tree", len(self.rows)), np.empty(len(priorities), "f4")
        return self._loop("bare_learn", len(priorities), tree, priorities, weights)


class Frames(stacks.Buffer):
    def __init__(self, recording: Recording) -> None:
        self.frames = loops.shared_array(recording.frames.shape, np.uint8)
        self.frames[:] = recording.frames
        self.rewards, self.dones = (recording.rows[key].copy() for key in ("reward", "terminated"))

    def sampler(self, count: int) -> Call:
        stack = ("uint8", (stacks.STACK, *self.frames.shape[1:]))
        kinds = [stack, stack, ("int64", ()), ("float32", ()), ("bool", ())]
        batch = _batch(count, dict(zip(stacks.NAMES, kinds, strict=True)))
        source = self.frames, self.rewards, self.dones, len(self.frames)
        call = loops.bind("bare_stacks", *source, count, loops.buffers(batch.values()))
        return loops.filling(call, batch)


def chunk_sampler() -> Call:
    frames = loops.shared_array((chunks.STEPS, *chunks.FRAME), np.uint8)
    actions = loops.shared_array((chunks.STEPS, chunks.JOINTS), np.float32)
    frames[:], actions[:] = chunks.frames(0, chunks.STEPS), chunks.actions(0, chunks.STEPS)
    kinds = {
        "obs": ("uint8", (2, *chunks.FRAME)),
        "action": ("f4", (chunks.ACTIONS, chunks.JOINTS)),
    }
    batch = _batch(chunks.BATCH, kinds)
    out = loops.buffers(batch.values())
    return loops.filling(
        loops.bind("bare_chunks", frames, actions, chunks.STEPS, chunks.BATCH, out), batch
    )


def dreamer() -> Call:
    stored, shape = _batch(latents.STEPS, latents.FIELDS), (latents.BATCH, latents.LENGTH)
    for start in range(0, latents.STEPS, 1000):
        for name, column in latents.steps(start, 1000).items():
            stored[name][start : start + 1000] = column
    batch = {name: loops.shared_array((*shape, *s), t) for name, (t, s) in latents.FIELDS.items()}
    out, new = loops.buffers(batch.values()), latents.new_latents()
    call = loops.bind("bare_dreamer", *stored.values(), latents.STEPS, *shape, out, new)
    return loops.filling(call, batch)


def camera_sampler(directory: Path, row_bytes: int) -> Call:
    cameras.write_file(directory / "rows", row_bytes)
    with (directory / "rows").open("rb") as file:
        mapping = mmap.mmap(file.fileno(), 0, prot=mmap.PROT_READ)
    mapping.madvise(mmap.MADV_RANDOM)
    source = np.frombuffer(mapping, np.uint8), cameras.capacity(row_bytes), row_bytes
    batch = loops.shared_array((cameras.BATCH, row_bytes // 8), np.int64)
    return loops.filling(loops.bind("bare_from_disk", *source, cameras.BATCH, batch), batch)


class Channel:
    """One cache line each way, so it has no queue and no throughput."""

    def __init__(self, size: int, depth: int) -> None:
        self.lines = loops.shared_array((2, 4096), np.uint8)

    def open(self, side: int) -> int:
        return loops.handle("bare_link", self.lines[side], self.lines[1 - side])

    def close(self) -> None:
        pass
