"""Batches as PyTorch tensors.

>>> import replayring.torch as rrt
>>> batch = rrt.tensors(sampler.sample(256))
>>> batch = rrt.Sampler(table, device="cuda", n_step=3, gamma=0.99).sample(256)
>>> loader = DataLoader(rrt.Dataset(table, 256), batch_size=None, num_workers=4)
>>> loader = DataLoader(rrt.Views(table), batch_size=256, shuffle=True)
"""

import contextlib
import inspect
import itertools
import os
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from multiprocessing.reduction import ForkingPickler
from typing import Any, Literal

import numpy as np
from numpy.typing import NDArray

from . import _core, _dtypes, _extras, _fields
from ._errors import Closed, SchemaError
from ._table import Table

with _extras.needed("torch"):
    import torch
    import torch.utils.data
    from torch.utils.data._utils.collate import default_collate_fn_map

__all__ = ["Dataset", "Sampler", "Tensors", "Views", "tensors"]

_BFLOAT16 = (_dtypes.to_numpy("bfloat16"), _dtypes.BFLOAT16_BITS)
_SAMPLER_OPTIONS = set(inspect.signature(Table.sampler).parameters) - {"self"}


def _map(function: Callable[[Any], Any], value: Any) -> Any:
    """Applies a function to each leaf of nested dicts, tuples and lists, but for None and text."""
    if isinstance(value, dict):
        return {key: _map(function, child) for key, child in value.items()}
    if isinstance(value, tuple | list):
        return type(value)(_map(function, child) for child in value)
    return value if value is None or isinstance(value, str) else function(value)


def _packed(value: Any) -> Any:
    """Moves all the rows of each variable-length field into one storage.

    PyTorch takes a file descriptor for each storage that it sends to another process. With one for
    each row it runs out of them, and a DataLoader then hangs.
    """
    if type(value) is dict:
        return {key: _packed(child) for key, child in value.items()}
    if type(value) is tuple:
        return tuple(_packed(child) for child in value)
    if type(value) is not list:
        return value
    rows: list[Any] = []
    _map(rows.append, value)
    # The program may have put anything into a batch.
    if not all(isinstance(row, torch.Tensor) and row.ndim for row in rows):
        return value
    kinds = {(row.dtype, row.device, row.shape[1:], row.requires_grad) for row in rows}
    if len(kinds) != 1 or rows[0].requires_grad:
        return value
    if len({row.untyped_storage().data_ptr() for row in rows}) == 1:
        return value
    views = iter(torch.cat(rows).split([len(row) for row in rows]))
    return _map(lambda _: next(views), value)


def _tensor(array: NDArray[Any]) -> torch.Tensor:
    if not array.flags.writeable:
        array = array.copy()  # a lease: PyTorch has no read-only tensors
    if array.dtype.kind == "V" and array.dtype in _BFLOAT16:
        return torch.from_numpy(array.view(np.int16)).view(torch.bfloat16)
    return torch.from_numpy(array)


def _array(tensor: torch.Tensor) -> Any:
    if tensor.dtype == torch.bfloat16:
        return tensor.view(torch.int16).numpy().view(_BFLOAT16[0])
    return tensor.numpy()


class Tensors(dict[str, Any]):
    """A batch as a dict of tensors.

    ids: stays on the CPU, for `update_priorities()`.
    weights, probabilities: None unless the sampler has `alpha`. The probabilities are float64,
        which some devices lack, so they too stay on the CPU.
    masks, found, sources: as in a `Batch`. The sources stay on the CPU, with the ids.
    """

    ids: torch.Tensor
    weights: torch.Tensor | None
    probabilities: torch.Tensor | None
    masks: dict[str, Any] | None = None
    found: torch.Tensor | None = None
    sources: torch.Tensor | None = None

    def to(self, device: Any, non_blocking: bool = False) -> "Tensors":
        """The batch with its fields, weights and masks on `device`."""
        moved = Tensors()
        vars(moved).update(vars(self))
        fields, moved.weights, moved.masks, moved.found = _map(
            lambda tensor: tensor.to(device, non_blocking=non_blocking),
            (self, self.weights, self.masks, self.found),
        )
        moved.update(fields)
        return moved


class _Fetched(Tensors):
    """A whole batch, where a DataLoader expects a list of items to collate.

    Its default function goes by the type of the first item. So this gives itself as that item.
    """

    def __missing__(self, key: Any) -> "_Fetched":
        if key != 0:
            raise KeyError(key)
        return self


class _View(Tensors):
    """One view, with no batch axis."""


def _as(kind: type[Tensors], batch: Tensors) -> Tensors:
    result = kind(batch)
    vars(result).update(vars(batch))
    return result


def _reduce_for_sending(batch: Tensors) -> tuple[Any, ...]:
    return Tensors, (_packed(dict(batch)),), vars(batch)


def _collate(batches: list[Tensors], **_: Any) -> Tensors:
    """For a DataLoader with a `batch_size`. PyTorch would keep only the first batch's ids."""
    result = Tensors(torch.utils.data.default_collate([dict(batch) for batch in batches]))
    vars(result).update(vars(batches[0]))
    join = torch.stack if isinstance(batches[0], _View) else torch.cat
    for name in "ids", "weights", "probabilities":
        if getattr(result, name, None) is not None:
            setattr(result, name, join([getattr(batch, name) for batch in batches]))
    # These are shaped as the fields are.
    for name in "masks", "found", "sources":
        if getattr(result, name) is not None:
            members = [getattr(batch, name) for batch in batches]
            setattr(result, name, torch.utils.data.default_collate(members))
    return result


for _kind in Tensors, _Fetched, _View:
    ForkingPickler.register(_kind, _reduce_for_sending)
default_collate_fn_map[Tensors] = default_collate_fn_map[_View] = _collate
default_collate_fn_map[_Fetched] = lambda batch, **_: _as(Tensors, batch)


def _with_fields(batch: _core.Batch, fields: Mapping[str, Any]) -> Tensors:
    result = Tensors(fields)
    for name in "ids", "weights", "probabilities", "masks", "found", "sources":
        setattr(result, name, _map(_tensor, getattr(batch, name)))
    return result


def tensors(batch: _core.Batch) -> Tensors:
    """Tensors over the memory of a batch.

    It copies only a lease's read-only arrays, and variable-length fields in a DataLoader's worker.
    """
    if not isinstance(batch, _core.Batch):
        raise SchemaError(f"expected a replayring.Batch, got {type(batch).__name__}")
    fields = _map(_tensor, batch.data)
    # A worker may put the fields into a container of its own before it sends them.
    return _with_fields(batch, _packed(fields) if torch.utils.data.get_worker_info() else fields)


def _fixed_option(name: str, kind: str) -> AttributeError:
    return AttributeError(f"cannot set {name}, which is fixed when a {kind} is made; make another")


class Sampler:
    """Draws batches as `Tensors`. `options` are those of `Table.sampler()`.

    device: where the batches go. The copy to a CUDA device does not block.
    pin_memory: draws straight into pinned memory. By default it does if there is a CUDA device.
    """

    def __init__(
        self, table: Table, *, device: Any = None, pin_memory: bool | None = None, **options: Any
    ) -> None:
        self.device = device
        self.pin_memory = torch.cuda.is_available() if pin_memory is None else pin_memory
        self.sampler = table.sampler(**options)

    def __setattr__(self, name: str, value: Any) -> None:
        # A subclass may have a use of its own for an option's name.
        if type(self) is Sampler and name in _SAMPLER_OPTIONS:
            raise _fixed_option(name, "Sampler")
        if type(self) is Sampler and name in ("timeout", "beta", "normalize"):
            raise AttributeError(f"cannot set {name} of a Sampler; pass it to sample()")
        if name == "device":
            value = torch.device("cpu" if value is None else value)
        elif name == "sampler":
            self._outputs = value.fields
            self._fixed = all(None not in leaf.shape for leaf in _fields.flatten(self._outputs))
        super().__setattr__(name, value)

    @property
    def state(self) -> int:
        """The state of the random generator. Assigning an earlier one repeats the draws."""
        return self.sampler.state

    @state.setter
    def state(self, state: int) -> None:
        self.sampler.state = state

    @property
    def available(self) -> int:
        """How many views can be drawn now."""
        return self.sampler.available

    @property
    def fields(self) -> dict[str, Any]:
        """The fields of a batch, as nested dicts of `Field`."""
        return self.sampler.fields

    @property
    def closed(self) -> bool:
        return self.sampler.closed

    def sample(self, n: int, **options: Any) -> Tensors:
        """Draws `n` views. `options` are those of `replayring.Sampler.sample()`."""
        if self.pin_memory and self._fixed and "out" not in options:
            # Fresh tensors each time: PyTorch reuses a block only once the copy out of it is over.
            with self._pinning():
                pinned = _map(lambda field: self._pinned(n, field), self._outputs)
            batch = self.sampler.sample(n, out=_map(_array, pinned), **options)
            return self._on_device(_with_fields(batch, pinned))
        return self._delivered(self.sampler.sample(n, **options))

    def get(self, ids: Any, **options: Any) -> Tensors:
        """The views with these ids. `options` are those of `replayring.Sampler.get()`."""
        return self._delivered(self.sampler.get(ids, **options))

    def ids(self) -> torch.Tensor:
        """Of every view that can be drawn now."""
        return torch.from_numpy(self.sampler.ids())

    def epoch(self, n: int, **options: Any) -> Iterator[Tensors]:
        """As `replayring.Sampler.epoch()`."""
        return map(self._delivered, self.sampler.epoch(n, **options))

    def _delivered(self, batch: _core.Batch) -> Tensors:
        result = tensors(batch)
        if self.pin_memory:
            with self._pinning():
                result.update(_map(lambda tensor: tensor.pin_memory(), result))
        return self._on_device(result)

    def _pinning(self) -> contextlib.AbstractContextManager[object]:
        """Pinning makes a context on the current GPU, which is GPU 0 unless somebody says not."""
        if self.device.type != "cuda":
            return contextlib.nullcontext()
        current: contextlib.AbstractContextManager[object] = torch.cuda.device(self.device)
        return current

    def _on_device(self, result: Tensors) -> Tensors:
        if self.device.type == "cpu":
            return result
        return result.to(self.device, non_blocking=self.device.type == "cuda")

    @staticmethod
    def _pinned(n: int, field: _fields.Field) -> torch.Tensor:
        dtype = getattr(torch, _dtypes.name_of(field.dtype))
        return torch.empty((n, *field.shape), dtype=dtype, device="cpu", pin_memory=True)

    def close(self) -> None:
        """Frees the sampler's slot in the table."""
        self.sampler.close()

    def __enter__(self) -> "Sampler":
        return self

    def __exit__(self, *exception: object) -> None:
        self.close()

    def __repr__(self) -> str:
        pinned = ", pinned" if self.pin_memory else ""
        return f"<replayring.torch.Sampler to {self.device}{pinned}: {self.sampler!r}>"


class Dataset(torch.utils.data.IterableDataset[Tensors]):
    """Yields whole batches, so give its DataLoader `batch_size=None`.

    Each worker, in each distributed rank, has a random stream of its own.

    batches: how many a pass yields, over all workers. With None it lasts until `table.shutdown()`.
        A shutdown ends a pass of a given length only where that would have to wait.
    seed: makes every pass repeat the same streams. Without it each pass takes new ones from
        PyTorch's generator, so `torch.manual_seed()` governs them.
    timeout, beta, normalize: as for `sample()`.
    options: those of `Table.sampler()`.

    All but `options` are also attributes, which may be set between passes.
    """

    def __init__(
        self,
        table: Table,
        batch_size: int,
        *,
        batches: int | None = None,
        seed: int | None = None,
        timeout: float | None = None,
        beta: float | None = None,
        normalize: Literal["batch", "table"] | None = "batch",
        **options: Any,
    ) -> None:
        if batch_size < 1:
            raise SchemaError(f"batch_size: expected 1 or more, got {batch_size!r}")
        if batches is not None and batches < 0:
            raise SchemaError(f"batches: expected 0 or more, or None, got {batches!r}")
        table.sampler(seed=seed, **options).close()  # refuses bad options here, not in a worker
        self.table, self.batch_size, self.batches = table, batch_size, batches
        self.seed, self.timeout, self.beta, self.normalize = seed, timeout, beta, normalize
        self._options = options
        self._known_rank: int | None = None
        self._known_rank = self._rank()

    def __setattr__(self, name: str, value: Any) -> None:
        # A subclass may have a use of its own for an option's name.
        if type(self) is Dataset and name in _SAMPLER_OPTIONS and name != "seed":
            raise _fixed_option(name, "Dataset")
        super().__setattr__(name, value)

    def _rank(self) -> int | None:
        """This process's rank, or else that of the process that the dataset came from."""
        if torch.distributed.is_available() and torch.distributed.is_initialized():
            return int(torch.distributed.get_rank())
        launched_as = os.environ.get("RANK", "")  # torchrun sets it before there is a group
        if self._known_rank is None and launched_as.isdecimal():
            return int(launched_as)
        return self._known_rank

    def __getstate__(self) -> dict[str, Any]:
        # A worker that is spawned belongs to no process group, so its rank travels with it.
        return {**vars(self), "_known_rank": self._rank()}

    def __iter__(self) -> Iterator[Tensors]:
        worker = torch.utils.data.get_worker_info()
        index, workers = (worker.id, worker.num_workers) if worker else (0, 1)
        seed = int(torch.randint(2**62, ())) if self.seed is None else self.seed
        stream = np.random.SeedSequence(seed, spawn_key=(self._rank() or 0, index))
        seed = int(stream.generate_state(1, np.uint64)[0])
        with self.table.sampler(seed=seed, **self._options) as sampler:
            for _ in self._turns(index, workers):
                options: dict[str, Any] = {"timeout": self.timeout, "normalize": self.normalize}
                if self.beta is not None:
                    options["beta"] = self.beta
                try:
                    batch = sampler.sample(self.batch_size, **options)
                except Closed:
                    if self.table.closed or self.table.is_shut_down:
                        return
                    raise
                yield tensors(batch)

    def _turns(self, index: int, workers: int) -> Iterable[int]:
        """One for each batch that this worker yields."""
        if self.batches is not None:
            return range(index, self.batches, workers)
        # A sampler outlives the handle that it was opened from.
        return itertools.takewhile(
            lambda _: self.table.closed or not self.table.is_shut_down, itertools.count()
        )

    def __len__(self) -> int:
        if self.batches is None:
            raise TypeError("a Dataset without `batches` has no length")
        return self.batches

    def __bool__(self) -> bool:
        return True

    def __repr__(self) -> str:
        return f"<replayring.torch.Dataset: batches of {self.batch_size} from {self.table!r}>"


def _first_row(value: Any) -> Any:
    if isinstance(value, dict):
        return {key: _first_row(child) for key, child in value.items()}
    if isinstance(value, tuple):
        return tuple(map(_first_row, value))
    return None if value is None else value[0]


class Views(torch.utils.data.Dataset[Tensors]):
    """The views that can be drawn when it is made, as a data set with a length.

    So PyTorch's own samplers can shuffle it, and split it over ranks. A DataLoader with a
    `batch_size` fetches each batch in one call. A view that is evicted later raises `Evicted`.

    options: those of `Table.sampler()`.
    """

    def __init__(self, table: Table, **options: Any) -> None:
        self._table, self._options = table, options
        self._opened: tuple[int, _core.Sampler] | None = None
        self._ids = self._sampler().ids()
        self._ids.flags.writeable = False

    def __setattr__(self, name: str, value: Any) -> None:
        # A subclass may have a use of its own for an option's name.
        if type(self) is Views and name in _SAMPLER_OPTIONS:
            raise _fixed_option(name, "Views")
        super().__setattr__(name, value)

    @property
    def ids(self) -> NDArray[np.int64]:
        """The id at each index."""
        return self._ids

    def _sampler(self) -> _core.Sampler:
        """Each of a DataLoader's workers needs its own."""
        if self._opened is None or self._opened[0] != os.getpid():
            self._opened = os.getpid(), self._table.sampler(**self._options)
        return self._opened[1]

    def __getstate__(self) -> dict[str, Any]:
        return {**vars(self), "_opened": None}

    def __len__(self) -> int:
        return len(self._ids)

    def __getitems__(self, indices: Sequence[int]) -> Tensors:
        return _as(_Fetched, tensors(self._sampler().get(self._ids[np.asarray(indices, int)])))

    def __getitem__(self, index: int) -> Tensors:
        """One view; or a batch, for a list of indices, as a `BatchSampler` gives."""
        ids = self._ids[np.asarray(index)]
        batch = tensors(self._sampler().get(ids.reshape(-1)))
        if np.ndim(ids):
            return batch
        view = _View(_first_row(dict(batch)))
        vars(view).update(_first_row(vars(batch)))
        return view

    def __repr__(self) -> str:
        return f"<replayring.torch.Views: {len(self):,} of {self._table!r}>"
