"""TorchRL's buffer class, with a table in place of its storage, its writer and its locks."""

import contextlib
import inspect
import multiprocessing.context
import os
import threading
import time
import types
from typing import Any

import torch
from tensordict import TensorDictBase
from tensordict.utils import expand_as_right
from torchrl import data as theirs
from torchrl.collectors import MultiCollector
from torchrl.data.replay_buffers.query import _query_source
from torchrl.data.replay_buffers.utils import _reduce, pin_memory_output

from .. import _catalog
from .._errors import NotFound, SchemaError
from .._table import Table
from . import _outline, _rows, _samplers
from ._shared import SharedTable, runs
from ._storage import TableStorage, TableWriter, refuse_change

# The buffer itself supplies the other arguments of create().
_TABLE_OPTIONS = set(inspect.signature(_catalog.create).parameters)
_TABLE_OPTIONS -= {"fields", "capacity", "streams", "prioritized", "memory", "block_bytes"}
_NOT_OFFERED = {
    "consume_after_n_samples": "rows leave only as the oldest",
    "sample_unit": "draw runs of steps with a SliceSampler",
}
_DEFAULT_CAPACITY = 1000  # as in TorchRL
_POLL_SECONDS = 0.005
_MOST_CALLERS = 6


def _calling_collectors_workers() -> int | None:
    """A collector tells a buffer nothing of itself, so the call stack is the only place to ask."""
    frame = inspect.currentframe()
    for _ in range(_MOST_CALLERS):
        if frame and frame.f_code.co_name == "_setup_multi_replay_buffer":
            collector = frame.f_locals["self"]
            return collector.num_workers if isinstance(collector, MultiCollector) else None
        frame = frame and frame.f_back
    return None


def _layout(capacity: int | None, storage: Any) -> tuple[int, int, torch.device]:
    """The capacity, the batch axes that count rows, and the device of batches."""
    if storage is None:
        return _DEFAULT_CAPACITY if capacity is None else capacity, 1, torch.device("cpu")
    if capacity is not None:
        raise SchemaError("expected a capacity or a storage, got both")
    if len(storage):
        raise SchemaError(
            f"storage: it gives only its size, but holds {len(storage):,} rows; pass an empty one, "
            "and extend() the buffer with this one's [:]"
        )
    if storage.ndim > 2:
        raise SchemaError(f"storage: expected an ndim of 1 or 2, got {storage.ndim}")
    device = getattr(storage, "device", None)
    return (
        storage.max_size,
        storage.ndim,
        torch.device("cpu" if device in (None, "auto") else device),
    )


def _scratch_directory(storage: Any) -> str | None:
    """Where a LazyMemmapStorage was told to keep its rows. As TorchRL does, this makes it."""
    if (directory := getattr(storage, "scratch_dir", None)) is None:
        return None
    os.makedirs(directory, exist_ok=True)
    try:
        _catalog.plan({"x": "bool"}, 1, file=os.path.join(directory, "table"))
    except SchemaError as error:
        raise SchemaError(f"scratch_dir: {error}, or leave it out to use shared memory") from None
    return str(os.path.abspath(directory))


def _check_writer(writer: Any) -> None:
    made = writer() if callable(writer) else writer
    in_turn = theirs.RoundRobinWriter, theirs.TensorDictRoundRobinWriter
    if made is not None and (type(made) not in in_turn or made.tracks_generations):
        raise SchemaError(
            f"writer: a table always replaces its oldest rows and tracks no generations, so it "
            f"cannot write as this {type(made).__name__} does"
        )


class ReplayBuffer(theirs.TensorDictReplayBuffer):
    """Takes the place of TensorDictReplayBuffer and TensorDictPrioritizedReplayBuffer.

    It has their keyword arguments, and these:

    capacity: in rows. Or give a `storage`, of which it takes the size, `ndim`, device and
        `scratch_dir`.
    alpha, beta, eps, reduction: draws by priority, as a PrioritizedSampler does.
    writers: how many processes will write, which share the capacity. By default that is one, or
        the workers of the collector that is given the buffer.
    options: also those of `replayring.create()`, such as `name`, `file` or `huge_pages`.
    """

    _storage: TableStorage
    _writer: TableWriter

    def __init__(
        self,
        capacity: int | None = None,
        *,
        storage: Any = None,
        sampler: Any = None,
        writer: Any = None,
        alpha: float | None = None,
        beta: float | None = None,
        eps: float = 1e-8,
        reduction: str = "max",
        priority_key: Any = "td_error",
        **options: Any,
    ) -> None:
        for name, reason in _NOT_OFFERED.items():
            if options.get(name) is not None:
                raise SchemaError(f"{name}: replayring's buffer has none; {reason}")
        _check_writer(writer)
        if (alpha is None) != (beta is None) or (alpha is not None and sampler is not None):
            raise SchemaError("expected both alpha and beta, or else a sampler")
        if alpha is not None:
            law = types.SimpleNamespace(alpha=alpha, beta=beta, _eps=eps, reduction=reduction)
            sampler = _samplers.Prioritized(law)
            options.pop("sync", None)  # priorities always reach all processes
        sampler = _samplers.standing_for(sampler() if callable(sampler) else sampler)

        if storage is not None and not isinstance(storage, theirs.Storage):
            storage = storage()
        capacity, axes, device = _layout(capacity, storage)
        if options.pop("sampler_device", None) not in (None, "cpu", torch.device("cpu")):
            raise SchemaError("sampler_device: a table's priorities are in the CPU's memory")
        table_options = {name: options.pop(name) for name in _TABLE_OPTIONS & set(options)}
        table_options["prioritized"] = isinstance(sampler, _samplers.Prioritized)
        self._seats_are_given = "writers" in table_options
        if options.get("dim_extend") is None:
            options["dim_extend"] = axes - 1
        options["collate_fn"] = options.get("collate_fn") or _as_it_is
        shared = SharedTable(capacity, table_options, _scratch_directory(storage))
        super().__init__(
            storage=TableStorage(shared, axes, device),
            sampler=sampler,
            writer=TableWriter(priority_key),
            priority_key=priority_key,
            **options,
        )

    def _initialize_prioritized_sampler(self) -> None:
        """A table that was opened by its name keeps its priorities."""

    @property
    def table(self) -> Table:
        """The table of plain rows. Any process may read it. `empty()` and `loads()` replace it."""
        table: Table | None = self.storage.shared.current()
        if table is None:
            raise NotFound("the buffer has no table until its first write")
        return table

    @property
    def shared(self) -> bool:
        # A collector calls share() only if this is false, and each must get its seats there.
        return self._is_shared and not _calling_collectors_workers()

    @shared.setter
    def shared(self, value: bool) -> None:
        self._is_shared = value

    def share(self, shared: bool = True) -> "ReplayBuffer":
        """Gets ready for other processes. It makes no lock, so one that dies holds nobody up."""
        self._is_shared = shared
        self._write_lock = contextlib.nullcontext()
        if not hasattr(self, "_readiness_condition"):
            self._readiness_condition = threading.Condition()
        if workers := _calling_collectors_workers():
            self._seat(workers)
        if shared and self.initialized:
            self._share_replay_buffer_transform()
        return self

    def _seat(self, workers: int) -> None:
        seats = self.storage.shared.options.get("writers")
        if self._seats_are_given and seats < workers:
            raise SchemaError(
                f"the collector has {workers} workers, but the buffer writers={seats}"
            )
        self._refit(writers=seats if self._seats_are_given else workers)

    def _refit(self, **options: Any) -> None:
        self._storage.close_writer()
        count = self.write_count
        self._storage.shared.fit(**options)
        self._writer.restore_count(count)

    def add(self, data: TensorDictBase) -> Any:
        """Adds one row, or with a storage of two axes one for each environment."""
        if not isinstance(data, TensorDictBase):
            raise SchemaError(f"expected a TensorDict, got a {type(data).__name__}")
        # Transforms see the row itself, as in TorchRL.
        if (data := self.transform.inv(data)) is None:
            return torch.zeros((0, 1), dtype=torch.long)
        indices = self._write(data.unsqueeze(0), True)[0]
        _set_index(data, indices)
        return indices if indices.ndim else int(indices)

    def extend(self, tensordicts: TensorDictBase, *, update_priority: bool | None = None) -> Any:
        """Adds rows along `dim_extend`, and gives their indices."""
        if not isinstance(tensordicts, TensorDictBase):
            raise SchemaError(f"expected a TensorDict, got a {type(tensordicts).__name__}")
        if (data := self.transform.inv(tensordicts)) is None:
            return torch.zeros((0, 1), dtype=torch.long)
        steps = self._transpose(data) if self.dim_extend else data
        indices = self._write(steps, update_priority is not False)
        _set_index(data, expand_as_right(indices, steps).transpose(self.dim_extend, 0))
        return indices.reshape(-1)

    def _write(self, steps: TensorDictBase, with_priorities: bool) -> torch.Tensor:
        if steps.ndim < (axes := self._storage.axes):
            raise SchemaError(
                f"the storage has ndim={axes}, so extend() needs a TensorDict with that many batch "
                "axes, and add() one with one fewer; this one has too few"
            )
        priorities = self._priorities(steps, axes) if with_priorities else None
        with self._replay_lock:
            indices = self._writer.extend(steps, priorities)
        self._notify_replay_state_change()
        return indices

    def _priorities(self, data: TensorDictBase, axes: int) -> torch.Tensor | None:
        """One for each row, where so many batch axes count the rows."""
        given = data.get(self.priority_key, None)
        if given is None or not given.numel() or not self._is_prioritized():
            return None
        by_row = given.detach().cpu().double().reshape(*data.shape[:axes], -1)
        reduced: torch.Tensor = _reduce(by_row, self._sampler.reduction, dim=-1)
        return reduced

    def _is_prioritized(self) -> bool:
        return isinstance(self.sampler, _samplers.Prioritized)

    def update_tensordict_priority(self, data: TensorDictBase) -> None:
        """Sets the priorities of a batch's rows from its `priority_key`."""
        if not self._is_prioritized() or (handles := self._storage.handles()) is None:
            return
        axes = max(data.ndim - _rows.batch_axes(handles.fields), min(data.ndim, 1))
        if (priorities := self._priorities(data, axes)) is None:
            raise SchemaError(f"the batch has no priorities under {self.priority_key!r}")
        self.update_priority(data["index"].reshape(*data.shape[:axes], -1)[..., 0], priorities)

    def update_priority(self, index: Any, priority: Any) -> None:
        """A priority for a row that has been replaced since this process saw it does nothing."""
        index, priority = torch.as_tensor(index), torch.as_tensor(priority)
        if self.dim_extend and index.ndim == 1 < priority.ndim:
            priority = self._transpose(priority)  # to the order of the indices from extend()
        with self._replay_lock:
            self.sampler.update_priority(index, priority, storage=self._storage)

    @pin_memory_output
    def _sample(self, batch_size: int) -> tuple[Any, dict[str, Any]]:
        with self._replay_lock:
            handles = self.storage.needed_handles()
            (batch, info), shape = _samplers.draw(self._sampler, handles, batch_size)
            indices = handles.indices(batch.ids)
        info["index"] = torch.from_numpy(indices).view(shape)
        data = self._storage.tensordict(batch)
        data = data.unflatten(0, shape) if len(shape) > 1 else data
        data = self._sampler._set_sample_names(self._collate_fn(data))
        return self._transform(data) if len(self._transform) else data, info

    def can_sample(self, batch_size: int | None = None) -> bool:
        if (batch_size := batch_size or self._batch_size) is None:
            raise RuntimeError("batch_size not specified, here or when the buffer was made")
        with self._replay_lock:
            return _samplers.can_draw(self.sampler, self._storage, batch_size)

    def wait_until_sampleable(
        self, min_items: int | None = None, timeout: float | None = None, cancel_event: Any = None
    ) -> bool:
        """It polls, since the table may not exist yet."""
        if (min_items is not None and min_items < 1) or (timeout is not None and timeout < 0):
            raise SchemaError(
                f"min_items must be a positive integer and timeout non-negative, got {min_items} "
                f"and {timeout}"
            )
        began = time.monotonic()
        while self.is_alive:
            if cancel_event is not None and cancel_event.is_set():
                return False
            if self.can_sample(min_items):
                return True
            if timeout is not None and time.monotonic() - began >= timeout:
                return False
            time.sleep(_POLL_SECONDS)
        raise RuntimeError("A shut down replay buffer cannot become sampleable.")

    def __getitem__(self, index: Any) -> Any:
        """With a storage of two axes the index is of environments, as in TorchRL."""
        if isinstance(index, str | tuple):
            return super().__getitem__(index)
        with self._replay_lock:
            if self.storage.axes == 2 and (handles := self._storage.handles()):
                data = self._storage[torch.from_numpy(handles.by_stream())[index]]
            else:
                data = self._storage[index]
        data = data if isinstance(index, int) else self._collate_fn(data)
        return self._transform(data) if len(self._transform) else data

    def query(self, predicate: Any = None, *, trajectory_key: Any = None) -> list[Any]:
        """The trajectories that match: ring by ring, oldest first."""
        with self._replay_lock:
            if not len(self.storage):
                return []
            handles = self._storage.needed_handles()
            reader, sources = handles.sampler("reading", paced=False), []
            for ids in runs(handles.table, handles.table.ids()):
                batch = reader.get(ids, missing="mask")
                rows = self._storage.tensordict(batch)
                _set_index(rows, torch.from_numpy(handles.indices(ids)))
                sources.append(rows[torch.from_numpy(batch.found)])
        options = {"predicate": predicate, "trajectory_key": trajectory_key}
        transforms = list(self._transform.transforms)
        return [
            one for rows in sources for one in _query_source(rows, transforms=transforms, **options)
        ]

    __setitem__ = set_ = set_at_ = update_ = write_all = refuse_change

    def set_sampler(self, sampler: Any) -> Any:
        """Draws with another sampler, and gives the last one."""
        previous, sampler = self.sampler, _samplers.standing_for(sampler)
        if isinstance(sampler, _samplers.Prioritized):
            self._refit(prioritized=True)
        if type(previous) in _samplers.SLICING:
            _outline.forget(previous)
        self._sampler, sampler._rng = sampler, self._rng
        return previous

    def _refuse_part(self, *_: Any, **__: Any) -> None:
        raise SchemaError("a table is this buffer's storage and its writer; make another buffer")

    set_storage = set_writer = _refuse_part

    def __getstate__(self) -> dict[str, Any]:
        """A process that is being started gets this buffer, and any other pickle a copy."""
        state: dict[str, Any] = super().__getstate__()
        if multiprocessing.context.get_spawning_popen() is None:
            if self._is_shared:
                raise RuntimeError(
                    "a shared buffer can only be passed to a process as it starts; to keep its "
                    "rows, use dumps() or state_dict()"
                )
            shared = self._storage.shared
            storage, writer = state.pop("_storage"), state.pop("_writer")
            state["copy"] = shared.capacity, shared.options, storage.axes, storage.device
            state["directory"] = shared.directory
            state["rows"] = storage.state_dict(), writer.state_dict()
        else:
            self._storage.close_writer()
            state.pop("_readiness_condition", None)  # the parent makes one if there is none
        return state

    def __setstate__(self, state: dict[str, Any]) -> None:
        if "copy" in state:
            capacity, options, *layout = state.pop("copy")
            directory = state.pop("directory")
            directory = directory if directory and os.path.isdir(directory) else None
            state["_storage"] = TableStorage(SharedTable(capacity, options, directory), *layout)
            state["_writer"] = TableWriter(state["priority_key"])
            state["_writer"].register_storage(state["_storage"])
            for part, saved in zip(("_storage", "_writer"), state.pop("rows"), strict=True):
                state[part].load_state_dict(saved)
        super().__setstate__(state)


def _as_it_is(data: Any) -> Any:
    return data


def _set_index(data: TensorDictBase, indices: torch.Tensor) -> None:
    with data.unlock_() if data.is_locked else contextlib.nullcontext():
        data.set("index", expand_as_right(indices, data).to(data.device or "cpu"))
