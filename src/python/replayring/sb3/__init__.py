"""Replay buffers for Stable-Baselines3's DQN, SAC, TD3 and DDPG.

>>> from replayring.sb3 import ReplayBuffer
>>> model = SAC("MlpPolicy", "Pendulum-v1", replay_buffer_class=ReplayBuffer)
"""

from .. import _extras

with _extras.needed("sb3"):
    from ._buffer import ReplayBuffer
    from ._her import HerReplayBuffer

__all__ = ["HerReplayBuffer", "ReplayBuffer"]

# Pickles name a class by its module, and must outlast the names of these files.
ReplayBuffer.__module__ = HerReplayBuffer.__module__ = __name__
