"""replayring, from Python."""

import functools
from collections.abc import Callable, Iterable
from pathlib import Path
from typing import Any

import cameras
import chunks
import feeds
import latents
import numpy as np
import stacks
import vector
from frames import Recording
from numpy.typing import NDArray
from timing import Call, require
from vector import EPISODE, FIELDS, Columns, Setup

import replayring as rr


def _with_done(batch: Any) -> Columns:
    return {**batch, "done": batch["terminated"]} if "terminated" in batch else dict(batch)


def _fill_episodes(table: rr.Table, setup: Setup) -> None:
    """Each stream takes its share of the serial numbers, in order."""
    steps = setup.capacity // setup.streams
    starts, running = np.arange(setup.streams) * steps, np.zeros(setup.streams, bool)
    with table.vector_writer() as writer:
        for tick in range(0, steps, EPISODE):
            serials = np.arange(tick, min(tick + EPISODE, steps))[:, None] + starts
            block = vector.rows(serials.ravel())
            names = ("obs", "action", "reward", "next_obs", "done")
            ticks = [block[name].reshape(*serials.shape, *FIELDS[name][1]) for name in names]
            for obs, action, reward, next_obs, done in zip(*ticks, strict=True):
                writer.transition(obs, action, reward, next_obs, done, running)


def _fill_rows(table: rr.Table, setup: Setup) -> None:
    rings = setup.writers * setup.streams
    share = -(-setup.capacity // rings)
    for seat in range(setup.writers):
        with table.writer(seat) as writer:
            for stream in range(setup.streams):
                start = (seat * setup.streams + stream) * share
                for done in range(0, share, 20_000):
                    rows = vector.span(start + done, min(20_000, share - done))
                    writer.extend(rows, stream=stream)


class Vector(vector.Buffer):
    def __init__(self, setup: Setup) -> None:
        super().__init__(setup)
        fields: Any = FIELDS
        capacity = setup.capacity
        if setup.episodes:
            # A row more for each episode, of which a stream may start and end in the middle.
            fields = rr.episodes(FIELDS["obs"], FIELDS["action"])
            capacity += capacity // EPISODE + 2 * setup.streams
        with rr.create(
            fields,
            capacity,
            writers=setup.writers,
            streams=setup.streams,
            prioritized=setup.prioritized,
        ) as made:
            (_fill_episodes if setup.episodes else _fill_rows)(made, setup)
            # Warming up would be too short for the page faults of ten million rows.
            self.table = rr.open(made.name, prefault=True)
        require(len(self.table) >= setup.capacity, "the table is not full")

    @functools.cached_property
    def _writer(self) -> Any:
        """Goes round its ring first, since a new writer takes a page fault at each page."""
        writer, share = self.table.writer(), self.setup.capacity // self.setup.writers
        block = vector.span(0, min(share, 1000))
        for _ in range(0, share * 21 // 20, len(block["obs"])):
            writer.extend(block)
        return writer

    def writer(self, columns: Columns) -> Call:
        if self.setup.block > 1:
            return functools.partial(self._writer.extend, columns)
        return functools.partial(self._writer.add, vector.first(columns))

    def actor(self, steps: list[vector.Step]) -> Call:
        writer = self.table.writer()

        def add() -> None:
            for obs, action, reward, next_obs, done in steps:
                writer.add(
                    {
                        "obs": obs,
                        "next_obs": next_obs,
                        "action": action,
                        "reward": reward,
                        "done": done,
                    }
                )

        def transition() -> None:
            for obs, action, reward, next_obs, done in steps:
                writer.transition(obs, action, reward, next_obs, done, False)

        return transition if self.setup.episodes else add

    def sampler(self, count: int) -> Call:
        return functools.partial(self.table.sampler().sample, count)

    def epochs(self, count: int) -> Callable[[], Iterable[Any]]:
        return functools.partial(self.table.sampler().epoch, count)

    def learner(self, priorities: NDArray[np.float64]) -> Call:
        sample, update = self.table.sampler(alpha=vector.ALPHA).sample, self.table.update_priorities
        count = len(priorities)

        def learn() -> Any:
            batch = sample(count, beta=vector.BETA)
            update(batch.ids, priorities)
            return batch

        return learn

    def columns(self, batch: Any) -> Columns:
        return _with_done(batch)

    def bytes(self) -> int:
        return int(self.table.stats()["bytes"])

    def close(self) -> None:
        self.table.close()


def _frame_table(recording: Recording, rows: int, memory: int | None) -> rr.Table:
    """Compressed, if it is given memory for that."""
    obs = rr.Field(("uint8", recording.frames.shape[1:]), compress=memory is not None)
    return rr.create(rr.episodes(obs, "int64"), rows, memory=memory)


def _write(recording: Recording, writer: rr.Writer) -> None:
    for i, (frame, row) in enumerate(
        zip(np.asarray(recording.frames), recording.rows.tolist(), strict=True)
    ):
        _, reward, first, terminated, truncated = row
        if first:
            writer.reset(frame)
        else:
            writer.step(i, reward, frame, terminated, truncated)


def _replay(recording: Recording, table: rr.Table) -> rr.Table:
    with table.writer() as writer:
        _write(recording, writer)
    return table


def _memory_for(table: rr.Table) -> int:
    """A little more than all that was ever stored in a table took."""
    memory = table.stats()["memory"]
    return int(memory["stored"] * 1.01) + 4 * int(memory["block_bytes"])


def carried_bytes(recording: Recording, steps: int) -> dict[str, float]:
    """The bytes of a compressed step: in parcels of so many steps, and in the table they go to."""
    frames, rows = recording
    near = _frame_table(recording, len(rows), 64 << 20)
    far = rr.create(near.fields, len(rows), memory=64 << 20, remote=True)
    with near, far, near.writer() as writer, near.packer() as packer:
        with far.unpacker(packer.pack(0)) as unpacker:
            for start in range(0, len(rows), steps):
                _write(
                    Recording(frames[start : start + steps], rows[start : start + steps]), writer
                )
                packer.acknowledge(unpacker.unpack(packer.pack(0)))
        stats = far.stats()
        require(len(far) == len(stacks.steps_of(recording)), "steps are missing")
        stored = stats["memory"]["stored"] + len(rows) * stats["row_bytes"]
        return {
            "wire": stats["writers"][0]["source"]["bytes"] / len(far),
            "table": stored / len(far),
        }


class Frames(stacks.Buffer):
    def __init__(self, recording: Recording, compress: bool = False) -> None:
        self.memory = None
        if compress:
            self.memory = _memory_for(_replay(recording, _frame_table(recording, 1000, 32 << 20)))
        # Key frames fall differently in each table, so the first estimate may be short.
        for _ in range(5):
            table = _frame_table(recording, len(recording.rows), self.memory)
            self.table = _replay(recording, table)
            if not compress or table.stats()["memory"]["evicting"] != "memory":
                break
            self.memory = _memory_for(table)
        require(len(self.table) == len(stacks.steps_of(recording)), "steps were evicted")

    def sampler(self, count: int) -> Call:
        return functools.partial(self.table.sampler(stack=stacks.STACK).sample, count)

    def sampler_in_place(self, count: int) -> Call:
        sampler = self.table.sampler(stack=stacks.STACK)
        return functools.partial(sampler.sample, count, out=sampler.sample(count))

    def columns(self, batch: Any) -> Columns:
        return _with_done(batch)

    def bytes(self) -> int:
        return int(self.table.stats()["bytes"])

    def stepper(self, recording: Recording) -> stacks.Stepper:
        """On a second, smaller table, so that this one stays as it was recorded."""
        memory = self.memory and 2 * self.memory * stacks.STEPPER_ROWS // len(recording.rows)
        writer = _frame_table(recording, stacks.STEPPER_ROWS, memory).writer()

        def start(clip: NDArray[np.uint8]) -> Any:
            writer.reset(clip[0])
            return writer.step, [(1, 0.0, frame, False, False) for frame in clip[1:]]

        return start


def chunk_sampler() -> Call:
    fields = rr.episodes(("uint8", chunks.FRAME), ("float32", (chunks.JOINTS,)))
    length = chunks.EPISODE
    made = rr.create(fields, chunks.STEPS + chunks.STEPS // length)
    with made.writer() as writer:
        for start in range(0, chunks.STEPS, length):
            frames, actions = chunks.frames(start, length + 1), chunks.actions(start, length)
            writer.add_episode(frames, actions, np.zeros(length))
    offsets = {"obs": [-1, 0], "action": range(chunks.ACTIONS)}
    sampler = rr.open(made.name, prefault=True).sampler(offsets=offsets, pad="edge")
    return functools.partial(sampler.sample, chunks.BATCH)


def dreamer() -> Call:
    fields = {**latents.FIELDS, "latent": rr.Field(latents.FIELDS["latent"], mutable=True)}
    made = rr.create(fields, latents.STEPS)
    with made.writer() as writer:
        for start in range(0, latents.STEPS, 1000):
            writer.extend(latents.steps(start, 1000))
    table = rr.open(made.name, prefault=True)
    sampler, updater = table.sampler(length=latents.LENGTH), table.updater()
    values, offsets = {"latent": latents.new_latents()}, np.arange(latents.LENGTH)

    def train() -> Any:
        batch = sampler.sample(latents.BATCH)
        updater.update(table.shift(batch.ids[:, None], offsets), values)
        return batch

    return train


def bytes_of_latents(count: int, mutable: bool) -> int:
    return rr.plan({"latent": rr.Field(latents.FIELDS["latent"], mutable=mutable)}, count).bytes


def camera_table(directory: Path | None, row_bytes: int) -> rr.Table:
    """With no directory, it is in shared memory."""
    fields = {"frame": ("int64", (row_bytes // 8,))}
    table = rr.create(fields, cameras.capacity(row_bytes), file=directory and directory / "table")
    with table.writer() as writer:
        for block in cameras.blocks(row_bytes):
            writer.extend({"frame": block})
    return table


def camera_sampler(directory: Path | None, row_bytes: int) -> Call:
    sampler = camera_table(directory, row_bytes).sampler()
    return lambda: sampler.sample(cameras.BATCH)["frame"]


class Feed:
    def __init__(self) -> None:
        fields = {"sent_at": "int64", "number": "int64", "rest": ("uint8", (48,))}
        self.table = rr.create(fields, feeds.DEPTH)

    def sender(self) -> feeds.Sender:
        writer, rest = self.table.writer(), np.zeros(48, np.uint8)
        return feeds.python_sender(
            lambda sent_at, number: writer.add({"sent_at": sent_at, "number": number, "rest": rest})
        )

    def receiver(self) -> feeds.Receiver:
        follower = self.table.follower()

        def receive() -> tuple[int, int]:
            batch = follower.read(1)
            return batch["sent_at"].item(), batch["number"].item()

        return feeds.python_receiver(receive)

    def close(self) -> None:
        self.table.close()
