"""A replay buffer for reinforcement learning, in shared memory.

>>> import replayring as rr
>>> table = rr.create({"obs": ("float32", (3,)), "reward": "float32"}, capacity=1000)
>>> row_id = table.writer().add({"obs": [0, 1, 2], "reward": 1.0})
>>> table.sampler().sample(32)
<replayring.Batch of 32: {'obs': float32[32, 3], 'reward': float32[32]}>
"""

from collections.abc import Mapping as _Mapping

from ._catalog import Plan, create, load, open, plan, remove
from ._checkpoints import Checkpoint, check_checkpoint
from ._core import VERSION as _VERSION
from ._core import (
    Batch,
    Follower,
    Packer,
    Sampler,
    Unpacker,
    Updater,
    VectorWriter,
    Writer,
    gc,
    tables,
)
from ._episodes import Location
from ._errors import (
    Busy,
    Closed,
    Corrupt,
    Denied,
    Error,
    Evicted,
    Exists,
    NoSpace,
    NotFound,
    SchemaError,
    SystemFailure,
    Timeout,
)
from ._fields import Episodes, Field, episodes, like
from ._mixture import Mixture
from ._table import Table

__version__: str = _VERSION

__all__ = [
    "Batch",
    "Busy",
    "Checkpoint",
    "Closed",
    "Corrupt",
    "Denied",
    "Episodes",
    "Error",
    "Evicted",
    "Exists",
    "Field",
    "Follower",
    "Location",
    "Mixture",
    "NoSpace",
    "NotFound",
    "Packer",
    "Plan",
    "Sampler",
    "SchemaError",
    "SystemFailure",
    "Table",
    "Timeout",
    "Unpacker",
    "Updater",
    "VectorWriter",
    "Writer",
    "check_checkpoint",
    "create",
    "episodes",
    "gc",
    "like",
    "load",
    "open",
    "plan",
    "remove",
    "tables",
]

_Mapping.register(Batch)
