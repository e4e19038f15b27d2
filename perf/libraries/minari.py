"""Minari, which also writes the data sets that both sides read."""

from pathlib import Path
from typing import Any

import minari
import numpy as np
from gymnasium.spaces import Box
from minari.data_collector import EpisodeBuffer
from minari.dataset.minari_storage import MinariStorage


def write(folder: Path, storage: str, obs: Any, actions: Any, rewards: Any) -> None:
    """Each array has an entry for each episode."""
    spaces = (Box(-np.inf, np.inf, each.shape[2:], each.dtype) for each in (obs, actions))
    written = MinariStorage.new(folder, *spaces, data_format=storage)
    written.update_metadata({"dataset_id": "bench-v0", "minari_version": minari.__version__})
    last = np.arange(rewards.shape[1]) == rewards.shape[1] - 1
    flags = {"terminations": np.zeros_like(last), "truncations": last}
    written.update_episodes(
        EpisodeBuffer(observations=o, actions=a, rewards=r, **flags)
        for o, a, r in zip(obs, actions, rewards, strict=True)
    )


def read_all(folder: Path) -> int:
    return sum(map(len, minari.MinariDataset(folder).iterate_episodes()))


def transitions(folder: Path, count: int, episodes: int) -> Any:
    """A function that cuts `count` transitions from so many episodes."""
    dataset, random = minari.MinariDataset(folder), np.random.default_rng(0)

    def sample() -> dict[str, Any]:
        cuts = []
        for each in dataset.sample_episodes(episodes):
            at = random.integers(len(each), size=count // episodes)
            obs, ends = each.observations, (each.terminations[at], each.truncations[at])
            cuts.append((obs[at], obs[at + 1], each.actions[at], each.rewards[at], *ends))
        names = "obs", "next_obs", "action", "reward", "terminated", "truncated"
        return dict(zip(names, map(np.concatenate, zip(*cuts, strict=True)), strict=True))

    return sample
