"""Batches as PyTorch tensors.

>>> import replayring.torch as rrt
>>> batch = rrt.tensors(sampler.sample(256))
>>> batch = rrt.Sampler(table, device="cuda", n_step=3, gamma=0.99).sample(256)
>>> loader = DataLoader(rrt.Dataset(table, 256), batch_size=None, num_workers=4)
"""

import itertools
from collections.abc import Callable, Iterator, Mapping
from typing import Any, Literal

import numpy as np
from numpy.typing import NDArray

from . import _core, _dtypes, _extras, _fields
from ._errors import Closed, SchemaError
from ._table import Table

with _extras.needed("torch"):
    import torch
    import torch.utils.data

__all__ = ["Dataset", "Sampler", "Tensors", "tensors"]

_BFLOAT16 = (_dtypes.to_numpy("bfloat16"), _dtypes.BFLOAT16_BITS)


def _map(function: Callable[[Any], Any], value: Any) -> Any:
    """Applies a function to each leaf of nested dicts, tuples and lists."""
    if isinstance(value, dict):
        return {key: _map(function, child) for key, child in value.items()}
    if isinstance(value, tuple | list):
        return type(value)(_map(function, child) for child in value)
    return None if value is None else function(value)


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
    """

    ids: torch.Tensor
    weights: torch.Tensor | None
    probabilities: torch.Tensor | None

    def to(self, device: Any, non_blocking: bool = False) -> "Tensors":
        """The batch with its fields and weights on `device`."""
        moved = Tensors()
        vars(moved).update(vars(self))
        fields, moved.weights = _map(
            lambda tensor: tensor.to(device, non_blocking=non_blocking), (self, self.weights)
        )
        moved.update(fields)
        return moved


def _with_fields(batch: _core.Batch, fields: Mapping[str, Any]) -> Tensors:
    result = Tensors(fields)
    result.ids, result.weights, result.probabilities = _map(
        _tensor, (batch.ids, batch.weights, batch.probabilities)
    )
    return result


def tensors(batch: _core.Batch) -> Tensors:
    """Tensors over the memory of a batch. Only a lease's read-only arrays are copied."""
    if not isinstance(batch, _core.Batch):
        raise SchemaError(f"expected a replayring.Batch, got {type(batch).__name__}")
    return _with_fields(batch, _map(_tensor, batch.data))


class Sampler:
    """Draws batches as `Tensors`. `options` are those of `Table.sampler()`.

    device: where the batches go. The copy to a CUDA device does not block.
    pin_memory: draws straight into pinned memory. By default it does if there is a CUDA device.
    """

    def __init__(
        self, table: Table, *, device: Any = None, pin_memory: bool | None = None, **options: Any
    ) -> None:
        self.device = torch.device(device or "cpu")
        self.pin_memory = torch.cuda.is_available() if pin_memory is None else pin_memory
        self.sampler = table.sampler(**options)
        self._outputs = self.sampler.fields
        self._fixed = all(None not in leaf.shape for leaf in _fields.flatten(self._outputs))

    def sample(self, n: int, **options: Any) -> Tensors:
        """Draws `n` views. `options` are `timeout`, `beta` and `normalize`."""
        if self.pin_memory and self._fixed:
            # Fresh tensors each time: PyTorch reuses a block only once the copy out of it is over.
            pinned = _map(lambda field: self._pinned(n, field), self._outputs)
            batch = self.sampler.sample(n, out=_map(_array, pinned), **options)
            result = _with_fields(batch, pinned)
        else:
            result = tensors(self.sampler.sample(n, **options))
            if self.pin_memory:
                result.update(_map(lambda tensor: tensor.pin_memory(), result))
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
    seed: makes every pass repeat the same streams. Without it each pass takes new ones from
        PyTorch's generator, so `torch.manual_seed()` governs them.
    timeout, beta, normalize: as for `sample()`.
    options: those of `Table.sampler()`.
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
        self._seed, self._options = seed, options
        self._call: dict[str, Any] = {"timeout": timeout, "normalize": normalize}
        if beta is not None:
            self._call["beta"] = beta
        distributed = torch.distributed.is_available() and torch.distributed.is_initialized()
        self._rank = torch.distributed.get_rank() if distributed else 0

    def __iter__(self) -> Iterator[Tensors]:
        worker = torch.utils.data.get_worker_info()
        index, workers = (worker.id, worker.num_workers) if worker else (0, 1)
        seed = int(torch.randint(2**62, ())) if self._seed is None else self._seed
        stream = np.random.SeedSequence(seed, spawn_key=(self._rank, index))
        turns = itertools.count() if self.batches is None else range(index, self.batches, workers)
        seed = int(stream.generate_state(1, np.uint64)[0])
        with self.table.sampler(seed=seed, **self._options) as sampler:
            for _ in turns:
                try:
                    batch = sampler.sample(self.batch_size, **self._call)
                except Closed:
                    return
                yield tensors(batch)

    def __len__(self) -> int:
        if self.batches is None:
            raise TypeError("a Dataset without `batches` has no length")
        return self.batches

    def __bool__(self) -> bool:
        return True

    def __repr__(self) -> str:
        return f"<replayring.torch.Dataset: batches of {self.batch_size} from {self.table!r}>"
