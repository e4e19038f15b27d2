"""How the buffer draws, for each kind of TorchRL's samplers."""

import json
import types
from pathlib import Path
from typing import Any

import numpy as np
import torch
from torchrl import data as theirs

from .. import _core
from .._errors import Evicted, SchemaError
from ._handles import Handles
from ._storage import TableStorage

Draw = tuple[_core.Batch, dict[Any, Any]]
_MOST_DRAWS = 100
# These choose the rows themselves, so all their options hold.
SLICING = theirs.SliceSampler, theirs.SliceSamplerWithoutReplacement
_BORROWED = *SLICING, theirs.SamplerWithoutReplacement


def _seeded(sampler: _core.Sampler, generator: torch.Generator | None) -> _core.Sampler:
    """PyTorch's generator governs the draws, as it does TorchRL's."""
    device = generator and generator.device
    sampler.state = int(torch.randint(2**62, (), generator=generator, device=device))
    return sampler


class Uniform(theirs.RandomSampler):
    def draw(self, handles: Handles, batch_size: int) -> Draw:
        sampler = _seeded(handles.sampler("drawing"), self._rng)
        return sampler.sample(batch_size), {}


class Prioritized(theirs.PrioritizedSampler):
    """Its priorities are the table's, so all processes see them.

    It reads `alpha` and `beta` from the sampler that it stands for, where a schedule may set them.
    """

    requires_shared_state = False

    def __init__(self, given: Any) -> None:
        # The parent's own constructor would make sum trees.
        self._given, self._eps, self.reduction = given, given._eps, given.reduction
        self._device = None
        if not (given.alpha >= 0 and given.beta >= 0):
            raise SchemaError(f"alpha and beta must be 0 or more, got {given.alpha}, {given.beta}")

    alpha = _alpha = property(
        lambda self: self._given.alpha, lambda self, value: setattr(self._given, "alpha", value)
    )
    beta = _beta = property(
        lambda self: self._given.beta, lambda self, value: setattr(self._given, "beta", value)
    )
    device = torch.device("cpu")

    def draw(self, handles: Handles, batch_size: int) -> Draw:
        law = {"alpha": float(self.alpha), "epsilon": self._eps}
        sampler = _seeded(handles.sampler("drawing", **law), self._rng)
        batch = sampler.sample(batch_size, beta=float(self.beta), normalize="table")
        return batch, {"priority_weight": torch.from_numpy(batch.weights)}

    def update_priority(self, index: Any, priority: Any, *, storage: Any = None) -> None:
        indices = np.asarray(torch.as_tensor(index, dtype=torch.long).cpu()).ravel()
        priorities = np.asarray(torch.as_tensor(priority).detach().cpu().double()).ravel()
        if len(priorities) not in (1, len(indices)):
            raise SchemaError(f"got {len(priorities)} priorities for {len(indices)} indices")
        if handles := storage.handles():
            given = indices >= 0
            priorities = np.broadcast_to(priorities, indices.shape)[given]
            handles.table.update_priorities(handles.ids(indices[given]), priorities)

    def _leave_to_table(self, *_: Any, **__: Any) -> None:
        """The table gives a new row the largest priority so far."""

    add = extend = mark_update = _empty = _leave_to_table

    def state_dict(self) -> dict[str, Any]:
        return {"alpha": float(self.alpha), "beta": float(self.beta), "eps": self._eps}

    def load_state_dict(self, state_dict: dict[str, Any]) -> None:
        if state_dict:
            self.alpha, self.beta, self._eps = (state_dict[key] for key in ("alpha", "beta", "eps"))

    def dumps(self, path: Any) -> None:
        Path(path).write_text(json.dumps(self.state_dict()))

    def loads(self, path: Any) -> None:
        if Path(path).is_file():
            self.load_state_dict(json.loads(Path(path).read_text()))

    def __getstate__(self) -> dict[str, Any]:
        given = types.SimpleNamespace(alpha=self.alpha, beta=self.beta)
        return {**vars(self), "_given": given, "_rng": None}


class _Length:
    """All that a SamplerWithoutReplacement asks of a storage. Writers cannot change this one."""

    ndim = 1

    def __init__(self, rows: int) -> None:
        self._rows = rows

    def __len__(self) -> int:
        return self._rows


def draw(sampler: Any, handles: Handles, batch_size: int) -> tuple[Draw, tuple[int, ...]]:
    """A batch, its info, and the shape that it is to have."""
    if type(sampler) not in _BORROWED:
        return sampler.draw(handles, batch_size), (batch_size,)
    reader = handles.sampler("drawing")
    if type(sampler) not in SLICING:
        # An index stays in its place as writers replace rows, so an epoch draws no row twice.
        held = handles.held()
        places, info = sampler.sample(_Length(len(held)), batch_size)
        return (handles.read(held[places.numpy()], reader), info), places.shape
    for _ in range(_MOST_DRAWS):
        ids, info = handles.outline(sampler).sample(batch_size)
        if (batch := reader.get(ids.ravel(), missing="mask")).found.all():
            return (batch, info), ids.shape
    raise Evicted("writers replace rows before their slices can be read; use a larger buffer")


def can_draw(sampler: Any, storage: TableStorage, batch_size: int) -> bool:
    handles = storage.handles()
    if handles is None or len(handles.table) < max(handles.min_size, 1):
        return False
    rows = handles.outline(sampler).storage if type(sampler) in SLICING else storage
    return bool(sampler.can_sample(rows, batch_size))


def standing_for(given: Any) -> Any:
    """A subclass might draw in another way, so only the classes themselves count."""
    if type(given) in SLICING and given._cache:
        raise SchemaError(
            "sampler: it was given `ends` or `trajectories`, or has drawn from another buffer, but "
            "slices come from what the rows say; make a new one, with end_key or traj_key"
        )
    if isinstance(given, Uniform | Prioritized) or type(given) in _BORROWED:
        return given
    if given is None or type(given) is theirs.RandomSampler:
        return Uniform()
    if type(given) is theirs.PrioritizedSampler:
        if given._max_priority_within_buffer:
            raise SchemaError(
                "max_priority_within_buffer: a new row gets the largest priority that any has had"
            )
        return Prioritized(given)
    known = ", ".join(kind.__name__ for kind in _BORROWED)
    raise SchemaError(
        f"sampler: replayring's buffer cannot draw as {type(given).__name__} does; it takes "
        f"RandomSampler, PrioritizedSampler, {known}"
    )
