"""HER and TorchRL buffers that releases saved load whole, and can be trained on."""

import lzma
import pickle

import pytest
import stable_baselines3 as sb3
import torch
from record_adapters import CAPACITY, PRIORITIZED, WRITTEN, Distance, feed_her, rows
from record_sb3 import feed
from test_sb3 import assert_same_draws
from test_sb3_stored import STORED

from replayring.torchrl import ReplayBuffer

ARCHIVES = sorted(STORED.glob("*/adapters.pickle.xz"))
assert ARCHIVES


@pytest.fixture(params=ARCHIVES, ids=lambda path: path.parent.name)
def stored(request):
    return pickle.loads(lzma.decompress(request.param.read_bytes()))


def test_a_her_pickle_draws_what_sb3_draws_and_goes_on(stored):
    ours, theirs = pickle.loads(stored["her"]), feed_her(sb3.HerReplayBuffer)
    ours.set_env(Distance())
    assert_same_draws(ours, theirs)
    for buffer in ours, theirs:
        feed(buffer, range(36, 45))
    assert_same_draws(ours, theirs)


def load_torchrl(stored, way, folder):
    if way == "pickle":
        return pickle.loads(stored["torchrl-pickle"])
    buffer = ReplayBuffer(CAPACITY, **PRIORITIZED)
    if way == "state":
        buffer.load_state_dict(pickle.loads(stored["torchrl-state"]))
        return buffer
    # The manifest comes last, as in a save: a segment that is newer counts as changed.
    for name in sorted(stored["torchrl-dump"], key=lambda name: name.endswith("manifest")):
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        (folder / name).write_bytes(stored["torchrl-dump"][name])
    buffer.loads(folder)
    return buffer


@pytest.mark.parametrize("way", ["pickle", "state", "dump"])
def test_a_torchrl_buffer_has_its_rows_and_priorities_and_goes_on(stored, way, tmp_path):
    buffer = load_torchrl(stored, way, tmp_path)
    for written in WRITTEN, WRITTEN + 7:
        batch = buffer.sample(5000)
        serials, oldest = batch["serial"], written - CAPACITY
        assert serials.unique().tolist() == list(range(oldest, written))
        assert (batch.select("next") == rows(serials).select("next")).all()
        weights = ((oldest + 1) / (serials + 1)) ** PRIORITIZED["beta"]
        torch.testing.assert_close(batch["priority_weight"], weights, rtol=1e-3, atol=0)
        buffer.extend(rows(torch.arange(written, written + 7)))
