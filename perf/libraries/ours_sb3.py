"""replayring, through its classes for Stable-Baselines3."""

from replayring.sb3 import HerReplayBuffer

__all__ = ["HerReplayBuffer"]
