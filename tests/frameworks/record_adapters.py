"""Saves the HER buffer and the TorchRL buffer, in each way that their frameworks do.

    record_adapters.py ARCHIVE

What is stored holds the steps of feed_her() and the rows of rows(), so those must never change.
"""

import lzma
import pickle
import sys
import tempfile
from pathlib import Path

import torch
from gymnasium import spaces
from record_sb3 import CHOICE, VECTOR, feed
from tensordict import TensorDict

from replayring.sb3 import HerReplayBuffer
from replayring.torchrl import ReplayBuffer

GOALS = spaces.Dict(observation=VECTOR, achieved_goal=VECTOR, desired_goal=VECTOR)
CAPACITY, WRITTEN = 20, 30
PRIORITIZED = {"alpha": 1.0, "beta": 0.5}


class Distance:
    def env_method(self, name, achieved, desired, infos, indices):
        return [-abs(achieved - desired).sum(-1)]


def feed_her(kind):
    """A buffer that has wrapped, and whose episodes have just ended."""
    buffer = kind(50, GOALS, CHOICE, Distance(), "cpu", n_envs=2, goal_selection_strategy="episode")
    feed(buffer, range(36))
    return buffer


def rows(serials):
    """Each row's priority is its serial, plus one."""
    nested = {"half": serials / 2, "even": serials[:, None] % 2 == 0}
    return TensorDict({"serial": serials, "td_error": serials + 1.0, "next": nested}, len(serials))


def saved():
    yield "her", pickle.dumps(feed_her(HerReplayBuffer))
    buffer = ReplayBuffer(CAPACITY, **PRIORITIZED)
    for part in torch.arange(WRITTEN).split(10):
        buffer.extend(rows(part))
    yield "torchrl-pickle", pickle.dumps(buffer)
    yield "torchrl-state", pickle.dumps(buffer.state_dict())
    with tempfile.TemporaryDirectory() as folder:
        buffer.dumps(folder)
        paths = sorted(path for path in Path(folder).rglob("*") if path.is_file())
        yield "torchrl-dump", {str(path.relative_to(folder)): path.read_bytes() for path in paths}


if __name__ == "__main__":
    with lzma.open(sys.argv[1], "xb") as archive:
        pickle.dump(dict(saved()), archive, 4)
