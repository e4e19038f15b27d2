"""The storage and the writer that TorchRL's buffer class expects, over a table."""

import os
import tempfile
from pathlib import Path
from typing import Any, NoReturn

import numpy as np
import torch
from tensordict import TensorDict, TensorDictBase
from tensordict.utils import expand_as_right
from torchrl.data import Storage, Writer

from .. import _archive, _core, _fields
from .._errors import SchemaError
from . import _rows
from ._handles import Handles
from ._shared import Ids, SharedTable


def refuse_change(*_: Any, **__: Any) -> NoReturn:
    raise SchemaError(
        "the rows of replayring's buffer do not change once they are written; change them in a "
        "transform as they are drawn, or empty() the buffer and extend() it"
    )


def refuse_checkpointer(*_: Any) -> NoReturn:
    raise SchemaError(
        "replayring's buffer takes no checkpointer and no hooks; dumps() writes the table's own "
        "checkpoint"
    )


class TableStorage(Storage):
    # Collectors fill a storage that is not initialized with an example. This one needs none.
    initialized = True

    def __init__(self, shared: SharedTable, axes: int, device: torch.device) -> None:
        # The parent's own constructor would make locks.
        self.shared, self.axes, self.device = shared, axes, device
        self.max_size = shared.capacity
        self._handles: Handles | None = None

    @property
    def checkpointer(self) -> None:
        return None

    @checkpointer.setter
    def checkpointer(self, value: Any) -> None:
        if value is not None:
            refuse_checkpointer()

    register_save_hook = register_load_hook = refuse_checkpointer

    def attach(self, buffer: Any) -> None:
        """Keeps no reference, so that the table's memory goes as soon as the buffer does."""

    def handles(self) -> Handles | None:
        """None until some process has written."""
        table, known = self.shared.current(), self._handles
        if known is None or known.table is not table or known.pid != os.getpid():
            self._handles = Handles(table) if table else None
        return self._handles

    def needed_handles(self) -> Handles:
        handles = self.handles()
        if handles is None or not len(handles.table):
            raise RuntimeError("Cannot sample from an empty storage.")
        return handles

    def close_writer(self) -> None:
        if self._handles:
            self._handles.close_writer()

    def write(self, data: TensorDictBase, priority_key: Any, priorities: Any) -> Ids:
        """Takes `[step]`, or with two axes `[step, stream]`, and gives indices of that shape."""
        handles = self.handles()
        # What sample() adds is not stored, so that a batch may be written back.
        is_spare = handles and priority_key not in handles.fields and isinstance(priority_key, str)
        data = data.exclude("index", "priority_weight", *[priority_key] if is_spare else [])
        streams = data.unbind(1) if self.axes == 2 else [data]
        rows = [_rows.columns(stream) for stream in streams]
        if not data.batch_size.numel():
            return np.zeros(data.shape[: self.axes], np.int64)
        if handles is None:
            self.shared.make(_fields.like(_rows.part(rows[0], 0)), len(rows))
            return self.write(data, priority_key, priorities)
        if len(rows) != handles.streams:
            raise SchemaError(
                f"the buffer was first written with {handles.streams} environments, got {len(rows)}"
            )
        writer = handles.writer()
        given = [None] * len(rows) if priorities is None else priorities.reshape(len(data), -1).T
        ids = [writer.extend(one, stream=i, priority=given[i]) for i, one in enumerate(rows)]
        return handles.indices(np.stack(ids, 1)).reshape(data.shape[: self.axes])

    def tensordict(self, batch: _core.Batch) -> TensorDict:
        data = _rows.tensordict(batch.data, batch.ids.shape)
        return data if self.device.type == "cpu" else data.to(self.device)

    def get(self, index: Any) -> Any:
        if (handles := self.handles()) is None:
            raise IndexError("the buffer is empty")
        if isinstance(index, slice) or index is ...:
            indices = handles.by_ring()[index]
        else:
            indices = np.asarray(torch.as_tensor(index).cpu())
            if indices.dtype == bool:
                indices = handles.by_ring()[indices]
            elif indices.size and indices.dtype.kind not in "iu":
                raise IndexError(f"expected integers as indices, got {indices.dtype}")
            elif (indices < 0).any():
                indices = np.where(indices < 0, handles.held()[np.minimum(indices, 0)], indices)
        flat = indices.astype(np.int64).ravel()
        data = self.tensordict(handles.read(flat, handles.sampler("reading", paced=False)))
        data["index"] = expand_as_right(torch.from_numpy(flat), data)
        return data.reshape((*indices.shape, *data.shape[1:])) if indices.ndim else data[0]

    set = refuse_change

    def __iter__(self) -> Any:
        return iter(self[:] if len(self) else ())

    def __len__(self) -> int:
        table = self.shared.current()
        return len(table) if table else 0

    def contains(self, item: Any) -> Any:
        handles = self.handles()
        return torch.as_tensor(np.isin(item, handles.held() if handles else []))

    def _empty(self) -> None:
        self.shared.remove()
        self._handles = None

    def dumps(self, path: Any) -> None:
        # A checkpoint cannot say that there was no table yet.
        Path(path).mkdir(exist_ok=True)
        if table := self.shared.current():
            table.save(Path(path, "table"))
            Path(path, "empty").unlink(missing_ok=True)
        else:
            Path(path, "empty").touch()

    def loads(self, path: Any) -> None:
        if Path(path, "empty").exists():
            return self._empty()
        if not Path(path, "table").exists():
            raise SchemaError(
                f"{path} holds no dump of replayring's buffer; load one of TorchRL's into the kind "
                "of buffer that wrote it, and extend() this one with that one's [:]"
            )
        self.shared.load(Path(path, "table"))

    def state_dict(self) -> dict[str, Any]:
        table = self.shared.current()
        return {"table": table and _archive.pack(table, 4)}

    def load_state_dict(self, state_dict: dict[str, Any]) -> None:
        if "table" not in state_dict:
            raise SchemaError(
                "this is not the state of replayring's buffer; load it into the kind of buffer "
                "that made it, and extend() this one with that one's [:]"
            )
        if state_dict["table"] is None:
            return self._empty()
        with tempfile.TemporaryDirectory() as directory:
            _archive.extract(state_dict["table"], directory)
            self.shared.load(directory)

    def __getstate__(self) -> dict[str, Any]:
        return {**vars(self), "_handles": None, "_rng": None}

    def __setstate__(self, state: dict[str, Any]) -> None:
        self.__dict__.update(state)

    def __repr__(self) -> str:
        return f"TableStorage({self.shared.current()!r})"


class TableWriter(Writer):
    _storage: TableStorage

    def __init__(self, priority_key: Any) -> None:
        super().__init__()
        self.priority_key = priority_key
        self._uncounted = 0  # rows that were written, but not to the present table

    def add(self, data: TensorDictBase) -> Any:
        indices = self.extend(data.unsqueeze(0))
        return int(indices[0]) if self._storage.axes == 1 else indices.reshape(-1)

    def extend(self, data: TensorDictBase, priorities: Any = None) -> torch.Tensor:
        return torch.from_numpy(self._storage.write(data, self.priority_key, priorities))

    @property
    def _write_count(self) -> int:
        table = self._storage.shared.current()
        return self._uncounted + (table.stats()["inserted"] if table else 0)

    @property
    def _cursor(self) -> int:
        """The index that is written next."""
        if (handles := self._storage.handles()) is None:
            return 0
        if handles.rings > 1:
            raise AttributeError(f"the buffer has no one cursor, but {handles.rings} rings")
        return (self._write_count - self._uncounted) % handles.table.capacity

    def restore_count(self, count: int) -> None:
        self._uncounted += count - self._write_count

    def _empty(self, empty_write_count: bool = True) -> None:
        self._uncounted = 0 if empty_write_count else self._write_count

    def state_dict(self) -> dict[str, Any]:
        return {"_write_count": self._write_count}

    def load_state_dict(self, state_dict: dict[str, Any]) -> None:
        self.restore_count(state_dict["_write_count"])

    def dumps(self, path: Any) -> None:
        Path(path).write_text(str(self._write_count))

    def loads(self, path: Any) -> None:
        self.restore_count(int(Path(path).read_text()))
