"""TorchRL: a plain ReplayBuffer of TensorDicts, which is quicker than one of dicts."""

import functools
import importlib
from collections.abc import Callable, Iterable
from pathlib import Path
from typing import Any

import cameras
import numpy as np
import stacks
import torch
import vector
from frames import Recording
from numpy.typing import NDArray
from tensordict import TensorDict
from timing import Call
from torchrl.data import (
    LazyMemmapStorage,
    LazyTensorStorage,
    PrioritizedSampler,
    ReplayBuffer,
    SamplerWithoutReplacement,
)
from vector import Columns, Setup


def _tensors(columns: Columns) -> Any:
    tensors = {name: torch.from_numpy(column) for name, column in columns.items()}
    return TensorDict(tensors, [len(columns["obs"])])


def _full(columns: Columns, **options: Any) -> Any:
    buffer = ReplayBuffer(storage=LazyTensorStorage(len(columns["obs"])), **options)
    buffer.extend(_tensors(columns))
    return buffer


class Vector(vector.Buffer):
    def __init__(self, setup: Setup) -> None:
        super().__init__(setup)
        options: dict[str, Any] = {"shared": setup.shared}
        if setup.prioritized:
            # If its compiled sum tree does not load, this says why.
            importlib.import_module("torchrl._torchrl")
            options["sampler"] = PrioritizedSampler(setup.capacity, vector.ALPHA, vector.BETA)
        self.buffer = _full(vector.span(0, setup.capacity), **options)
        if setup.shared:
            # Pickling for a spawned process does this; forking does not.
            self.buffer.storage._storage.share_memory_()

    def writer(self, columns: Columns) -> Call:
        if self.setup.block > 1:
            return functools.partial(self.buffer.extend, _tensors(columns))
        return functools.partial(self.buffer.add, _tensors(columns)[0])

    def epochs(self, count: int) -> Callable[[], Iterable[Any]]:
        sampler = SamplerWithoutReplacement()
        buffer = ReplayBuffer(storage=self.buffer.storage, sampler=sampler, batch_size=count)
        return lambda: iter(buffer)

    def learner(self, priorities: NDArray[np.float64]) -> Call:
        tensor = torch.from_numpy(priorities).float()

        def learn() -> Any:
            batch, info = self.buffer.sample(len(priorities), return_info=True)
            self.buffer.update_priority(info["index"], tensor)
            return batch

        return learn


class Stacks(stacks.Buffer):
    def __init__(self, recording: Recording) -> None:
        self.buffer = _full(stacks.transitions(recording, stacks.steps_of(recording)))


def camera_sampler(directory: Path, row_bytes: int) -> Call:
    storage = LazyMemmapStorage(cameras.capacity(row_bytes), scratch_dir=directory)
    buffer = ReplayBuffer(storage=storage)
    for block in cameras.blocks(row_bytes):
        buffer.extend(TensorDict({"frame": torch.from_numpy(block)}, [len(block)]))
    return lambda: buffer.sample(cameras.BATCH)["frame"]
