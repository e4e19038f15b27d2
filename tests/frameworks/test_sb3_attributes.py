"""An assignment to the SB3 buffer does what it does to SB3's own, or is refused."""

import pickle

import numpy as np
import pytest
import torch
from gymnasium import spaces
from stable_baselines3.common import buffers
from test_sb3 import CHOICE, IMAGE, MIXED, VECTOR, assert_same_draws, feed

import replayring as rr
from replayring.sb3 import ReplayBuffer

ARRAYS = "observations", "next_observations", "actions", "rewards", "dones", "timeouts"
TAKEN = [
    {"pos": 1, "full": False},
    {"pos": 7},
    {"full": False},
    {"buffer_size": 12, "pos": 0, "full": True},
    {"handle_timeout_termination": False},
    {"observation_space": spaces.Box(-2, 2, (3,))},
    {"action_space": spaces.Discrete(9)},
    {"device": "cpu", "n_envs": 2},
]
REFUSED = {
    **dict.fromkeys(ARRAYS, np.zeros((30, 2))),
    "n_envs": 3,
    "obs_shape": (4,),
    "action_dim": 2,
    "observation_space": MIXED,
    "action_space": VECTOR,
    "buffer_size": 31,
    "pos": 21,
    "full": True,
    "stacked": 3,
    "compress": True,
    "episode_length": 2,
    "name": "other",
}


def pair(steps, own=buffers.ReplayBuffer, **options):
    both = [kind(60, VECTOR, CHOICE, n_envs=2, **options) for kind in (ReplayBuffer, own)]
    feed(both, steps)
    return both


def assign(targets, changes):
    for buffer in targets:
        for name, value in changes.items():
            setattr(buffer, name, value)


def test_these_tests_cover_every_attribute_of_sb3s_buffers():
    covered = {"n_steps", "gamma", "optimize_memory_usage", *REFUSED}.union(*TAKEN)
    assert set(vars(buffers.NStepReplayBuffer(4, VECTOR, CHOICE))) <= covered


@pytest.mark.parametrize("steps", [20, 50])
@pytest.mark.parametrize("changes", TAKEN, ids=str)
def test_an_assignment_does_what_it_does_in_sb3(changes, steps):
    both = pair(steps)
    assign(both, changes)
    assert_same_draws(*both)
    feed(both, 5, seed=1)
    assert_same_draws(*both)


@pytest.mark.parametrize("name", REFUSED)
def test_a_refused_assignment_changes_nothing(name):
    ours, theirs = pair(20)
    with pytest.raises(AttributeError, match=f"cannot set {name} "):
        setattr(ours, name, REFUSED[name])
    assert_same_draws(ours, theirs)


def test_an_empty_buffer_that_is_called_full_warns_and_draws_zeros_as_sb3s_does():
    both = pair(0)
    with pytest.warns(RuntimeWarning, match="draws zeros"):
        assign(both, {"full": True})
    for steps in 0, 10:
        feed(both, steps)
        draws = [(np.random.seed(0), buffer.sample(50))[1] for buffer in both]
        torch.testing.assert_close(*draws, rtol=0, atol=0)


def test_a_reset_forgets_which_positions_were_filled():
    ours, _ = pair(50)
    ours.reset()
    with pytest.raises(AttributeError, match="never held 1 steps"):
        ours.pos = 1


@pytest.mark.parametrize("changes", [{"gamma": 0.5}, {"n_steps": 5}, {"n_steps": 1, "gamma": 1.0}])
def test_n_steps_and_gamma_take_effect_and_are_saved(changes):
    both = pair(40, buffers.NStepReplayBuffer, n_steps=3, gamma=0.9)
    assert_same_draws(*both, tolerance=1e-6)
    assign(both, changes)
    assert_same_draws(*both, tolerance=1e-6)
    assert_same_draws(pickle.loads(pickle.dumps(both[0])), both[1], tolerance=1e-6)


def test_n_steps_may_be_set_before_gamma():
    ours, _ = pair(40)
    _, theirs = pair(40, buffers.NStepReplayBuffer, n_steps=3, gamma=0.9)
    ours.n_steps = 3
    with pytest.raises(rr.SchemaError, match="n_steps needs gamma"):
        ours.sample(1)
    ours.gamma = 0.9
    assert_same_draws(ours, theirs, tolerance=1e-6)


def test_optimize_memory_usage_takes_effect_and_offers_no_dones_to_write_to():
    ours, theirs = pair(50)
    assign([ours, theirs], {"optimize_memory_usage": True})
    rewards = []
    for buffer in ours, theirs:
        np.random.seed(0)
        rewards.append(buffer.sample(100).rewards)
    assert torch.equal(*rewards)
    with pytest.raises(ValueError, match=r"in \.table"):
        ours.dones[3] = True


def test_a_subclass_keeps_its_own_attributes_and_its_to_torch():
    class Halves(ReplayBuffer):
        def to_torch(self, array, copy=True):
            return super().to_torch(array, copy).half()

    buffer = Halves(10, IMAGE, CHOICE)
    buffer.name = "mine"
    feed([buffer], 3)
    assert buffer.name == "mine" and buffer.sample(2).observations.dtype == torch.float16


def test_a_pickle_has_the_attributes_of_the_released_format_and_the_endings():
    _, _, (attributes, _) = ReplayBuffer(10, VECTOR, CHOICE).__reduce_ex__(4)
    private = {name for name in attributes if name.startswith("_")}
    assert private == {
        "_fields",
        "_options",
        "_ids",
        "_holds_all",
        "_opened",
        "_dones",
        "_timeouts",
    }
