"""Each way in which a model or its steps can disagree with the SB3 buffer is explained."""

import warnings

import gymnasium as gym
import numpy as np
import pytest
from gymnasium import spaces
from stable_baselines3 import DQN, SAC
from stable_baselines3.common.env_util import make_vec_env
from test_sb3 import CHOICE, IMAGE, MIXED, VECTOR, model, short

import replayring as rr
from replayring.sb3 import ReplayBuffer

pytestmark = pytest.mark.filterwarnings("error::RuntimeWarning", "ignore:`n_steps=")


def dqn(env=None, buffer=None, **options):
    env = env or short("CartPole-v1")
    return model(DQN, env, replay_buffer_class=ReplayBuffer, replay_buffer_kwargs=buffer, **options)


def test_sac_on_an_integer_box_is_told_to_use_floats():
    def make():
        space = spaces.Box(-10, 10, (1,), np.int64)
        return gym.wrappers.TransformAction(gym.make("Pendulum-v1"), lambda x: x / 5, space)

    with pytest.raises(rr.SchemaError, match=r"holds integers.*scaled to \[-1, 1\].*float32"):
        model(SAC, make_vec_env(make), replay_buffer_class=ReplayBuffer).learn(10)


@pytest.mark.parametrize(
    "options, buffer, message",
    [
        ({"gamma": 0.9}, {"gamma": 0.5}, "model has gamma=0.9.*buffer's gamma=0.5"),
        ({}, {"n_steps": 3, "gamma": 0.5}, "model has gamma=0.99.*buffer's gamma=0.5"),
        ({"n_steps": 3}, {}, "asks for n_steps=3.*buffer's n_steps=1"),
        ({"n_steps": 3}, {"n_steps": 2, "gamma": 0.99}, "asks for n_steps=3.*buffer's n_steps=2"),
    ],
)
def test_a_setting_that_the_buffer_overrides_warns_at_once_and_only_once(options, buffer, message):
    with pytest.warns(RuntimeWarning, match=message):
        trained = dqn(buffer=buffer, **options)
    assert trained.learn(32)._n_updates > 0


@pytest.mark.parametrize("options", [{}, {"n_steps": 3}])
def test_a_model_that_agrees_is_left_in_peace_until_its_gamma_moves(options):
    trained = dqn(buffer={"n_steps": 3, "gamma": 0.99}, **options).learn(32)
    trained.gamma = trained.replay_buffer.gamma = 0.9
    trained.train(1)
    trained.gamma = 0.8
    with pytest.warns(RuntimeWarning, match="model has gamma=0.8"):
        trained.train(1)


def test_a_buffer_that_was_assigned_to_the_model_is_compared_too():
    trained = dqn()
    spaces_ = trained.observation_space, trained.action_space
    trained.replay_buffer = ReplayBuffer(50, *spaces_, n_envs=2, gamma=0.5)
    with pytest.warns(RuntimeWarning, match="buffer's gamma=0.5"):
        trained.learn(32)


@pytest.fixture
def saved(tmp_path):
    dqn(buffer={"n_steps": 2, "gamma": 0.99}).learn(8).save_replay_buffer(tmp_path / "buffer")
    return tmp_path / "buffer"


@pytest.mark.parametrize(
    "make, topics",
    [
        (dqn, []),
        (lambda: dqn(gamma=0.9), ["gamma=0.9,"]),
        (lambda: dqn(buffer={"n_steps": 4, "gamma": 0.99}), ["n_steps=4"]),
        (lambda: dqn(short("MountainCar-v0")), ["observation_space", "action_space"]),
    ],
)
def test_a_load_warns_of_each_difference(saved, make, topics):
    loader = make()
    with warnings.catch_warnings(record=True) as caught:
        warnings.simplefilter("always")
        loader.load_replay_buffer(saved)
    assert len(caught) == len(topics) and loader.replay_buffer.size() == 4
    assert all(topic in str(one.message) for topic, one in zip(topics, caught, strict=True))


def test_a_loaded_buffer_of_other_n_envs_says_so(saved):
    loader = dqn(short("CartPole-v1", 3))
    loader.load_replay_buffer(saved)
    with pytest.raises(rr.SchemaError, match=r"of 3 environments.*n_envs=2"):
        loader.learn(3)


def test_a_loaded_buffer_serves_a_model_with_optimize_memory_usage(saved):
    loader = dqn(optimize_memory_usage=True)
    loader.load_replay_buffer(saved)
    with pytest.warns(UserWarning, match="will be truncated"):
        assert loader.learn(8).replay_buffer.size() == 8


def step(space, **changes):
    obs = gym.vector.utils.batch_space(space, 1).sample()
    rest = {"action": np.array([1]), "reward": np.ones(1), "done": np.zeros(1), "infos": [{}]}
    return {"obs": obs, "next_obs": obs, **rest, **changes}


@pytest.mark.parametrize(
    "space, changes, message",
    [
        (IMAGE, {"obs": np.zeros((1, 6, 6, 2), np.uint8)}, "VecTransposeImage"),
        (IMAGE, {"obs": np.zeros((6, 6, 2), np.uint8)}, r"obs has shape \(6, 6, 2\)"),
        (IMAGE, {"next_obs": np.full((1, 2, 6, 6), 0.5)}, "next_obs has fractions.*uint8"),
        (VECTOR, {"obs": {"speed": np.zeros((1, 3))}}, "obs is a dict"),
        (MIXED, {"obs": np.zeros((1, 3))}, "obs is a ndarray"),
        (MIXED, {"obs": {"speed": np.zeros((1, 3))}}, "lacks the key 'pixels'"),
        (VECTOR, {"action": np.zeros((1, 2))}, r"action_space Discrete\(5\) needs \(1, 1\)"),
        (VECTOR, {"reward": np.zeros((1, 2))}, "one number from each"),
        (VECTOR, {"done": np.array([0.5])}, "done: expected 0 or 1"),
        (VECTOR, {"infos": {"lives": [3]}}, "list of 1 dicts"),
    ],
)
def test_a_step_that_does_not_fit_is_explained_and_not_stored(space, changes, message):
    buffer = ReplayBuffer(10, space, CHOICE)
    with pytest.raises(rr.SchemaError, match=message):
        buffer.add(**step(space, **changes))
    assert buffer.pos == len(buffer.table) == 0


@pytest.mark.parametrize("shape", [(1, 2, 6, 6), (2, 6, 6), (1, 72), (72,)])
def test_an_observation_may_be_flat_or_lack_its_environments_axis(shape):
    buffer, pixels = ReplayBuffer(10, IMAGE, CHOICE), np.arange(72, dtype=np.uint8)
    buffer.add(**step(IMAGE, obs=pixels.reshape(shape)))
    assert buffer.sample(1).observations.flatten().tolist() == pixels.tolist()


def test_stacked_without_a_frame_stack_names_the_wrapper():
    with pytest.raises(rr.SchemaError, match=r"`stacked` in replay_buffer_kwargs.*VecFrameStack"):
        dqn(buffer={"stacked": 2}).learn(4)
