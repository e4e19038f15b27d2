"""Reverb: a server process, streaming writers, and tf.data for sampling.

gRPC does not survive a fork, so a process connects only when it is first asked for a call.
"""

import functools
import itertools
from collections.abc import Callable, Iterable
from typing import Any

import nodes
import numpy as np
import reverb
import stacks
import tensorflow as tf
import vector
from frames import Recording
from numpy.typing import NDArray
from timing import Call, Child, resident_bytes
from vector import Columns, Setup

TABLE = "table"
LINK_ROWS = 10_000


def _rows(columns: Columns) -> list[Any]:
    return [list(row) for row in zip(*columns.values(), strict=True)]


def _open_writer(client: Any) -> Any:
    """Its items are sent in the background, with a bound on how many are on their way."""
    return client.writer(max_sequence_length=1, max_in_flight_items=256)


def _add(writer: Any, rows: Iterable[Any]) -> None:
    for row in rows:
        writer.append(row)
        writer.create_item(TABLE, 1, 1.0)


class Service:
    """A server that is full of `columns`, and each process's client of it."""

    def __init__(self, columns: Columns, prioritized: bool = False) -> None:
        self.dtypes = tuple(tf.as_dtype(column.dtype) for column in columns.values())
        self.shapes = tuple(tf.TensorShape(column.shape[1:]) for column in columns.values())
        self.names = list(columns)
        self.server = Child(functools.partial(self._serve, columns, prioritized))
        self.server.answer()
        self.server.ask()
        self.address, self.bytes = self.server.answer()

    @staticmethod
    def _serve(columns: Columns, prioritized: bool) -> Callable[[], tuple[str, int]]:
        selectors = reverb.selectors
        table = reverb.Table(
            TABLE,
            sampler=selectors.Prioritized(vector.ALPHA) if prioritized else selectors.Uniform(),
            remover=selectors.Fifo(),
            max_size=len(columns["obs"]),
            rate_limiter=reverb.rate_limiters.MinSize(1),
        )
        server = reverb.Server([table])
        before = resident_bytes()
        with _open_writer(server.localhost_client()) as writer:
            _add(writer, _rows(columns))
        return lambda: (f"localhost:{server.port}", resident_bytes() - before)

    @functools.cached_property
    def client(self) -> Any:
        return reverb.Client(self.address)

    @functools.cached_property
    def writer(self) -> Any:
        return _open_writer(self.client)

    def sampler(self, count: int) -> Call:
        dataset = reverb.TimestepDataset(
            self.address,
            TABLE,
            self.dtypes,
            self.shapes,
            max_in_flight_samples_per_worker=2 * count,
            num_workers_per_iterator=1,
        )
        # Otherwise tf.data makes batches for free, while other entries are being timed.
        options = tf.data.Options()
        options.experimental_optimization.inject_prefetch = False
        batches = dataset.batch(count, drop_remainder=True).with_options(options)
        return functools.partial(next, iter(batches))

    def columns(self, batch: Any) -> Columns:
        return {name: part.numpy() for name, part in zip(self.names, batch.data, strict=True)}


class Vector(vector.Buffer):
    def __init__(self, setup: Setup) -> None:
        super().__init__(setup)
        self.service = Service(vector.span(0, setup.capacity), setup.prioritized)
        self.written = False

    def writer(self, columns: Columns) -> Call:
        self.written = True
        return functools.partial(_add, self.service.writer, _rows(columns))

    def sampler(self, count: int) -> Call:
        if self.written:
            self.service.writer.flush()
        return self.service.sampler(count)

    def learner(self, priorities: NDArray[np.float64]) -> Call:
        sample, values = self.sampler(len(priorities)), priorities.tolist()

        def learn() -> Any:
            batch = sample()
            updates = dict(zip(batch.info.key.numpy().tolist(), values, strict=True))
            self.service.client.mutate_priorities(TABLE, updates)
            return batch

        return learn

    def columns(self, batch: Any) -> Columns:
        return self.service.columns(batch)

    def bytes(self) -> int:
        return int(self.service.bytes)

    def close(self) -> None:
        self.service.server.close()


class Stacks(stacks.Buffer):
    def __init__(self, recording: Recording) -> None:
        self.service = Service(stacks.transitions(recording, stacks.steps_of(recording)))

    def sampler(self, count: int) -> Call:
        return self.service.sampler(count)

    def columns(self, batch: Any) -> Columns:
        return self.service.columns(batch)

    def bytes(self) -> int:
        return int(self.service.bytes)


class Link(nodes.Link):
    """Its server is reached over loopback, as Ray's other node is."""

    def __init__(self) -> None:
        super().__init__()
        self.service = Service(vector.span(0, LINK_ROWS))
        self.callback(self.service.server.close)
        self.rows = _rows(vector.span(0, vector.EPISODE))

    def add_steps(self, count: int) -> None:
        _add(self.service.writer, itertools.islice(itertools.cycle(self.rows), count))
        self.service.writer.flush()

    def arrived(self) -> int:
        inserts = self.service.client.server_info()[TABLE].rate_limiter_info.insert_stats
        return int(inserts.completed) - LINK_ROWS
