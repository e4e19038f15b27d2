"""A replay buffer for TorchRL, which its collectors' processes write to with no lock.

>>> from replayring.torchrl import ReplayBuffer
>>> buffer = ReplayBuffer(storage=LazyTensorStorage(1_000_000), batch_size=256)
"""

from .. import _extras

with _extras.needed("torchrl"):
    from ._buffer import ReplayBuffer

__all__ = ["ReplayBuffer"]

# Pickles name a class by its module, and must outlast the names of these files.
ReplayBuffer.__module__ = __name__
