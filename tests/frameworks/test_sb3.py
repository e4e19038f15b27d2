"""Holds the buffer to Stable-Baselines3's own, step for step and weight for weight."""

import copy
import pickle

import gymnasium as gym
import numpy as np
import pytest
import torch
from gymnasium import spaces
from stable_baselines3 import DQN, SAC, TD3
from stable_baselines3.common import buffers
from stable_baselines3.common.env_util import make_vec_env
from stable_baselines3.common.envs import SimpleMultiObsEnv
from stable_baselines3.common.vec_env import VecFrameStack, VecNormalize

import replayring as rr
from replayring.sb3 import ReplayBuffer

VECTOR = spaces.Box(-1, 1, (3,))
IMAGE = spaces.Box(0, 255, (2, 6, 6), np.uint8)
CHOICE = spaces.Discrete(5)
MIXED = spaces.Dict(pixels=IMAGE, cell=CHOICE, speed=VECTOR)


def feed(targets, steps, ending=0.15, seed=0):
    """Gives each buffer the same random episodes, some of which end by a time limit."""
    first, random = targets[0], np.random.default_rng(seed)
    observations = gym.vector.utils.batch_space(first.observation_space, first.n_envs)
    actions = gym.vector.utils.batch_space(first.action_space, first.n_envs)
    observations.seed(seed)
    actions.seed(seed)
    obs = observations.sample()
    for _ in range(steps):
        next_obs, done = observations.sample(), random.random(first.n_envs) < ending
        infos = [{"TimeLimit.truncated": over and random.random() < 0.5} for over in done]
        step = obs, next_obs, actions.sample(), random.normal(size=first.n_envs), done, infos
        for buffer in targets:
            buffer.add(*copy.deepcopy(step))
        obs, fresh = next_obs, observations.sample()
        for key in obs if isinstance(obs, dict) else [...]:
            obs[key][done] = fresh[key][done]


def assert_same_draws(ours, theirs, env=None, tolerance=0):
    draws = []
    for buffer in ours, theirs:
        np.random.seed(1)
        draws.append(buffer.sample(500, env))
    assert type(draws[0]) is type(draws[1])
    torch.testing.assert_close(*draws, rtol=tolerance, atol=tolerance)
    assert (ours.size(), ours.pos, ours.full) == (theirs.size(), theirs.pos, theirs.full)


@pytest.mark.parametrize("n_envs", [1, 3])
@pytest.mark.parametrize(
    "observation, action",
    [
        (VECTOR, VECTOR),
        (IMAGE, CHOICE),
        (CHOICE, CHOICE),
        (MIXED, VECTOR),
        (spaces.Box(-1, 1, (2,), np.float64), spaces.Box(-1, 1, (2,), np.float64)),
        (spaces.MultiDiscrete([3, 4]), spaces.MultiDiscrete([2, 2, 2])),
        (spaces.MultiBinary(4), spaces.MultiBinary(2)),
    ],
)
def test_draws_what_sb3_draws_before_and_after_it_wraps(observation, action, n_envs):
    own = buffers.DictReplayBuffer if observation is MIXED else buffers.ReplayBuffer
    pair = [kind(100, observation, action, n_envs=n_envs) for kind in (ReplayBuffer, own)]
    for steps in 1, 20, 250:
        feed(pair, steps, seed=steps)
        assert_same_draws(*pair)


@pytest.mark.parametrize("compress", [True, ["pixels"]])
def test_compressed_observations_come_back_the_same_also_from_a_pickle(compress):
    ours = ReplayBuffer(100, MIXED, CHOICE, compress=compress, memory=2**22)
    theirs = buffers.DictReplayBuffer(100, MIXED, CHOICE)
    feed([ours, theirs], 150)
    assert ours.table.fields["obs"]["speed"].compress == (compress is True)
    assert_same_draws(ours, theirs)
    assert_same_draws(pickle.loads(pickle.dumps(ours)), theirs)


def test_time_limits_count_as_ends_if_asked_to():
    options = {"handle_timeout_termination": False}
    pair = [kind(50, VECTOR, CHOICE, **options) for kind in (ReplayBuffer, buffers.ReplayBuffer)]
    feed(pair, 50)
    assert_same_draws(*pair)


@pytest.mark.parametrize("normalized", [False, True])
@pytest.mark.parametrize("steps", [1, 30, 200])
def test_n_step_returns_match_also_with_clipped_rewards(steps, normalized):
    env = VecNormalize(make_vec_env("Pendulum-v1"), clip_reward=0.5) if normalized else None
    kinds = ReplayBuffer, buffers.NStepReplayBuffer
    pair = [kind(120, VECTOR, VECTOR, n_envs=2, n_steps=4, gamma=0.9) for kind in kinds]
    feed(pair, steps)
    assert_same_draws(*pair, env, tolerance=1e-6)


def test_the_shortest_episodes_fit_when_announced():
    pair = [ReplayBuffer(600, VECTOR, CHOICE, episode_length=1)]
    pair.append(buffers.ReplayBuffer(600, VECTOR, CHOICE))
    feed(pair, 1300, ending=1)
    assert_same_draws(*pair)


def test_episodes_shorter_than_announced_warn_and_still_draw_true_steps():
    ours, theirs = ReplayBuffer(600, VECTOR, CHOICE), buffers.ReplayBuffer(600, VECTOR, CHOICE)
    feed([ours, theirs], 700, ending=1)
    with pytest.warns(RuntimeWarning, match="lower episode_length"):
        drawn = ours.sample(500)
    true = np.hstack([theirs.observations[:, 0], theirs.next_observations[:, 0]]).tolist()
    pairs = torch.hstack([drawn.observations, drawn.next_observations]).tolist()
    assert all(pair in true for pair in pairs)
    assert 400 < ours.size() == len(ours.table) < 600
    assert_same_draws(pickle.loads(pickle.dumps(ours)), ours)
    with pytest.raises(AttributeError, match="has lost steps"):
        ours.pos = 0


def short(name, n_envs=2):
    return make_vec_env(lambda: gym.make(name, max_episode_steps=15), n_envs)


def model(algorithm, env, **options):
    policy = "MultiInputPolicy" if isinstance(env.observation_space, spaces.Dict) else "MlpPolicy"
    small = {"buffer_size": 100, "learning_starts": 20, "batch_size": 16, "train_freq": 4}
    return algorithm(policy, env, seed=3, policy_kwargs={"net_arch": [8]}, **small, **options)


@pytest.mark.parametrize(
    "algorithm, make_env, options",
    [
        (DQN, lambda: short("CartPole-v1"), {}),
        (DQN, lambda: short("FrozenLake-v1", 1), {}),
        (DQN, lambda: make_vec_env(SimpleMultiObsEnv, 2), {"stacked": {"img": 1}}),
        (DQN, lambda: VecFrameStack(short("CartPole-v1"), 4), {"stacked": 4}),
        (SAC, lambda: VecNormalize(short("Pendulum-v1")), {}),
        (TD3, lambda: short("Pendulum-v1", 3), {}),
    ],
)
def test_two_learns_end_with_the_same_weights_bit_for_bit(algorithm, make_env, options):
    weights = []
    for change in {}, {"replay_buffer_class": ReplayBuffer, "replay_buffer_kwargs": options}:
        np.random.seed(0)  # SimpleMultiObsEnv draws its pictures before the model seeds it
        trained = model(algorithm, make_env(), **change).learn(130).learn(70)
        weights.append(trained.policy.state_dict())
    assert trained._n_updates > 0 and isinstance(trained.replay_buffer.table, rr.Table)
    torch.testing.assert_close(*weights, rtol=0, atol=0)


def test_optimize_memory_usage_ends_with_the_same_weights_bit_for_bit():
    options = {
        "optimize_memory_usage": True,
        "replay_buffer_kwargs": {"handle_timeout_termination": False},
    }
    ours, theirs = (
        model(DQN, short("CartPole-v1"), replay_buffer_class=kind, **options).learn(200)
        for kind in (ReplayBuffer, None)
    )
    assert ours.replay_buffer.full
    torch.testing.assert_close(ours.policy.state_dict(), theirs.policy.state_dict(), rtol=0, atol=0)


def test_a_second_learn_does_not_join_two_episodes():
    trained = model(
        SAC,
        short("Pendulum-v1", 1),
        gamma=0.9,
        optimize_memory_usage=True,
        replay_buffer_class=ReplayBuffer,
        replay_buffer_kwargs={"n_steps": 3, "gamma": 0.9},
    ).learn(8)
    with pytest.warns(UserWarning, match="will be truncated"):
        trained.learn(4)
    table = trained.replay_buffer.table
    steps = table.sampler(n_step=3, gamma=0.9, partial=True).get(table.ids())["steps"]
    assert steps.tolist() == [3, 3, 3, 3, 3, 3, 2, 1, 3, 3, 2, 1]


def test_a_saved_buffer_outlives_its_table_and_training_goes_on(tmp_path):
    def fresh():
        options = {"replay_buffer_class": ReplayBuffer, "replay_buffer_kwargs": {"name": "sb3"}}
        return model(DQN, short("CartPole-v1"), **options)

    first = fresh().learn(160)
    first.save(tmp_path / "model")
    first.save_replay_buffer(tmp_path / "buffer")
    rr.remove("sb3")

    second = DQN.load(tmp_path / "model", short("CartPole-v1"))
    second.load_replay_buffer(tmp_path / "buffer")
    assert "sb3" not in rr.tables()
    assert_same_draws(second.replay_buffer, first.replay_buffer)
    second.learn(40, reset_num_timesteps=False)
    assert second.replay_buffer.pos == (first.replay_buffer.pos + 20) % 50


@pytest.mark.parametrize("clone", [copy.deepcopy, lambda x: pickle.loads(pickle.dumps(x, 5))])
@pytest.mark.parametrize("steps", [0, 70])
def test_a_copy_goes_its_own_way(clone, steps):
    ours, theirs = ReplayBuffer(50, MIXED, CHOICE), buffers.DictReplayBuffer(50, MIXED, CHOICE)
    feed([ours, theirs], steps)
    twin = clone(ours)
    feed([ours], 60, seed=1)
    feed([twin, theirs], 10, seed=2)
    assert_same_draws(twin, theirs)


def test_reset_empties_it_and_keeps_the_name():
    buffer = ReplayBuffer(50, VECTOR, CHOICE, name="sb3")
    feed([buffer], 10)
    buffer.reset()
    with pytest.raises(rr.SchemaError, match="empty"):
        buffer.sample(1)
    feed([buffer], 3)
    assert buffer.size() == len(rr.open("sb3")) == 3
    assert "3 of 50 steps" in repr(buffer)


def test_atari_stacks_take_under_a_seventh_of_the_memory():
    frames = spaces.Box(0, 255, (4, 84, 84), np.uint8)
    buffer = ReplayBuffer(20_000, frames, CHOICE, stacked=4, episode_length=200)
    assert buffer.table.stats()["bytes"] < 20_000 * 2 * 4 * 84 * 84 / 7


@pytest.mark.parametrize(
    "options, message",
    [
        ({"n_steps": 3}, "needs gamma"),
        ({"n_steps": 0}, "n_steps"),
        ({"episode_length": 0}, "episode_length"),
        ({"stacked": {"pixel": 2}}, "no key 'pixel'"),
        ({"stacked": {"pixels": 5}}, "pixels"),
        ({"huge_page": True}, "huge_page"),
        ({"gamma": 1.5}, "gamma: expected"),
        ({"capacity": 10}, "takes its size and n_envs from the model"),
        ({"n_sampled_goal": 4}, "replayring's ReplayBuffer has no option 'n_sampled_goal'"),
    ],
)
def test_bad_options_are_refused_at_once(options, message):
    with pytest.raises((rr.SchemaError, TypeError), match=message):
        ReplayBuffer(50, MIXED, CHOICE, **options)
