"""SB3 buffers that earlier releases pickled load whole, and can be trained on."""

import lzma
import pickle
from pathlib import Path

import numpy as np
import pytest
from record_sb3 import BUFFERS, MIXED, feed
from stable_baselines3.common import buffers
from test_sb3 import assert_same_draws

STORED = Path(__file__).parents[1] / "release/stored"
PICKLES = [
    pytest.param(name, data, id=f"{path.parent.name}-{name}-{protocol}")
    for path in sorted(STORED.glob("*/sb3.pickle.xz"))
    for (name, protocol), data in pickle.loads(lzma.decompress(path.read_bytes())).items()
]
assert PICKLES


@pytest.mark.parametrize("name, data", PICKLES)
def test_a_stored_pickle_draws_what_sb3_draws_and_goes_on(name, data):
    arguments, common, _, steps = BUFFERS[name]
    kind = buffers.NStepReplayBuffer if "n_steps" in common else buffers.ReplayBuffer
    theirs = (buffers.DictReplayBuffer if MIXED in arguments else kind)(*arguments, "cpu", **common)
    feed(theirs, range(steps))
    ours = pickle.loads(data)
    if steps:
        assert_same_draws(ours, theirs, tolerance=1e-6)
    assert np.array_equal(ours.rewards, theirs.rewards)
    assert np.array_equal(ours.dones - ours.timeouts, theirs.dones - theirs.timeouts)
    # The first release did not tell a time limit from the cut that a load makes.
    assert set(np.nonzero(ours.timeouts != theirs.timeouts)[0]) <= {(steps - 1) % len(ours.dones)}

    for buffer in ours, theirs:
        feed(buffer, range(steps, steps + 9))
    assert_same_draws(ours, theirs, tolerance=1e-6)
    assert_same_draws(pickle.loads(pickle.dumps(ours)), theirs, tolerance=1e-6)
