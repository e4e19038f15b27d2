"""Holds the HER buffer to Stable-Baselines3's own, batch for batch."""

import copy
import pickle

import numpy as np
import pytest
import stable_baselines3 as sb3
import torch
from gymnasium import spaces
from stable_baselines3.common.env_util import make_vec_env
from stable_baselines3.common.envs import BitFlippingEnv
from stable_baselines3.common.vec_env import VecNormalize
from test_sb3 import CHOICE, VECTOR, assert_same_draws, feed
from test_sb3_arrays import assert_same_arrays

import replayring as rr
from replayring.sb3 import HerReplayBuffer

KINDS = HerReplayBuffer, sb3.HerReplayBuffer
GOALS = spaces.Dict(observation=VECTOR, achieved_goal=VECTOR, desired_goal=VECTOR)


class Distance:
    def env_method(self, name, achieved, desired, infos, indices):
        assert name == "compute_reward" and len(infos) == len(achieved)
        return [-np.abs(achieved - desired).sum(-1)]


def pair(size, n_envs=1, space=GOALS, kinds=KINDS, **options):
    return [kind(size, space, CHOICE, Distance(), "cpu", n_envs, **options) for kind in kinds]


def play(targets, lengths, first=0, end=True):
    """Episodes of these lengths, whose observations count up from `first`."""
    for length in lengths:
        for step in range(length):
            obs, following = (
                {key: np.full((1, 3), first + step + i, "f") for key in GOALS} for i in (0, 1)
            )
            done = np.array([end and step == length - 1])
            for buffer in targets:
                buffer.add(obs, following, np.zeros(1, int), np.ones(1), done, [{}])
        first += 100


def drawn(buffer):
    """The observations and the goals of a batch, without their axis."""
    obs = buffer.sample(2000).observations
    return obs["observation"][:, 0].int(), obs["desired_goal"][:, 0].int()


@pytest.mark.parametrize("n_envs", [1, 3])
@pytest.mark.parametrize("strategy", ["future", "final", "episode"])
def test_every_batch_is_sb3s_through_several_wraps(strategy, n_envs):
    ours, theirs = pair(41 * n_envs, n_envs, goal_selection_strategy=strategy)
    compared = []

    class Judge:
        def add(self, *_):
            assert np.array_equal(ours.ep_length, theirs.ep_length)
            assert np.array_equal(ours.ep_start, theirs.ep_start)
            if theirs.ep_length.any():
                assert_same_draws(ours, theirs)
                compared.append(np.random.get_state()[2])

    feed([ours, theirs, Judge()], 150, ending=0.25)
    assert len(compared) > 130
    assert_same_arrays(ours, theirs)


@pytest.mark.parametrize(
    "options", [{"n_sampled_goal": 0}, {"n_sampled_goal": 1}, {"handle_timeout_termination": False}]
)
def test_sb3s_options_mean_the_same(options):
    both = pair(100, 2, **options)
    feed(both, 80)
    assert_same_draws(*both)


def test_goals_of_two_dtypes_and_a_subclasss_own_goals_are_as_in_sb3():
    def with_own_goals(kind):
        return type(
            "Own",
            (kind,),
            {"_sample_goals": lambda self, *at: self.observations["observation"][at]},
        )

    whole = spaces.Dict({**GOALS, "desired_goal": spaces.Box(0, 9, (3,), np.int32)})
    for both in pair(100, space=whole), pair(100, kinds=map(with_own_goals, KINDS)):
        feed(both, 130)
        assert_same_draws(*both)


@pytest.mark.parametrize(
    "algorithm, n_envs, normalized", [(sb3.DQN, 1, False), (sb3.SAC, 2, True), (sb3.TD3, 1, False)]
)
def test_training_ends_with_the_same_weights(algorithm, n_envs, normalized):
    weights = []
    for kind in KINDS:
        continuous = algorithm is not sb3.DQN
        env = make_vec_env(
            BitFlippingEnv, n_envs, env_kwargs={"n_bits": 4, "continuous": continuous}
        )
        env = VecNormalize(env, norm_obs_keys=[]) if normalized else env
        small = {"buffer_size": 50, "learning_starts": 20, "batch_size": 16, "train_freq": 4}
        model = algorithm(
            "MultiInputPolicy",
            env,
            replay_buffer_class=kind,
            policy_kwargs={"net_arch": [8]},
            seed=0,
            **small,
        )
        weights.append(model.learn(140).policy.parameters_to_vector())
    assert np.array_equal(*weights)


def test_vecnormalize_scales_the_relabelled_goals_and_rewards():
    env = make_vec_env(BitFlippingEnv)
    env.observation_space = GOALS
    env = VecNormalize(env, clip_obs=1.5, clip_reward=2)
    for scale, moments in enumerate([*env.obs_rms.values(), env.ret_rms]):
        moments.mean, moments.var = moments.mean + 0.1 * scale, moments.var * (0.3 + scale)
    both = pair(60, 2)
    feed(both, 70)
    assert_same_draws(*both, env)


def test_no_draw_is_of_an_episode_that_is_unfinished_or_partly_overwritten():
    buffer, _ = pair(20)
    play([buffer], [5], end=False)
    with pytest.raises(RuntimeError, match="end of the first episode"):
        buffer.sample(1)
    buffer.reset()
    play([buffer], [8, 8])
    play([buffer], [5], first=200, end=False)
    obs, goals = drawn(buffer)
    assert set(obs.tolist()) == set(range(100, 108))
    assert (goals >= obs).all() and goals.max() == 108


def test_an_episode_that_is_longer_than_the_buffer_is_never_drawn():
    buffer, _ = pair(20)
    play([buffer], [27, 4])
    assert set(drawn(buffer)[0].tolist()) == set(range(100, 104))


def test_a_reset_in_mid_episode_ends_it_so_that_no_goal_comes_from_the_next():
    buffer, _ = pair(50)
    play([buffer], [5], end=False)
    play([buffer], [5], first=100)
    obs, goals = drawn(buffer)
    assert set(obs.tolist()) == {*range(5), *range(100, 105)}
    assert torch.equal(obs // 100, goals // 100)


@pytest.mark.parametrize("episodes", [700, 1200])
def test_episodes_that_the_table_lost_are_left_out_with_a_warning(episodes):
    buffer, _ = pair(1500)
    play([buffer], [2] * episodes)
    with pytest.warns(RuntimeWarning, match="lower episode_length"):
        obs, goals = drawn(buffer)
    assert torch.equal(obs // 100, goals // 100)
    assert obs.max() // 100 >= episodes - 5 and len(set(obs.tolist())) > 800


@pytest.mark.filterwarnings("ignore:The last trajectory")
@pytest.mark.parametrize("truncate", [False, True])
def test_a_loaded_buffer_goes_on_as_sb3s_does(truncate):
    both = pair(30)
    play(both, [9, 9, 9])
    play(both, [6], first=300, end=False)
    both = [pickle.loads(pickle.dumps(buffer)) for buffer in both]
    with pytest.raises(rr.SchemaError, match="set_env"):
        both[0].sample(1)
    for buffer in both:
        buffer.set_env(Distance())
        if truncate:
            buffer.truncate_last_trajectory()
    assert_same_draws(*both)
    play(both, [3], first=306)
    assert_same_draws(*both)
    assert_same_arrays(*both)
    assert copy.deepcopy(both[0]).table.list_episodes()["steps"][-2:].tolist() == [6, 3]


def test_a_model_saves_and_loads_with_its_buffer(tmp_path):
    env = BitFlippingEnv(4)
    model = sb3.DQN("MultiInputPolicy", env, buffer_size=99, replay_buffer_class=HerReplayBuffer)
    model.learn(30).save(tmp_path / "model")
    model.save_replay_buffer(tmp_path / "buffer")
    loaded = sb3.DQN.load(tmp_path / "model", env)
    loaded.load_replay_buffer(tmp_path / "buffer", truncate_last_traj=False)
    assert_same_draws(loaded.replay_buffer, model.replay_buffer)


@pytest.mark.parametrize(
    "options, message",
    [
        ({"copy_info_dict": True}, "copy_info_dict"),
        ({"n_steps": 3}, "n_steps"),
        ({"goal_selection_strategy": "best"}, "goal_selection_strategy"),
        ({"n_sampled_goal": -1}, "n_sampled_goal"),
        ({"space": VECTOR}, "achieved_goal"),
        ({"online_sampling": True}, "HerReplayBuffer has no option 'online_sampling'"),
    ],
)
def test_what_it_cannot_do_is_refused_by_name(options, message):
    with pytest.raises((rr.SchemaError, TypeError), match=message):
        pair(10, kinds=[HerReplayBuffer], **options)


def test_an_assignment_takes_effect_or_is_refused():
    ours, _ = pair(50)
    _, theirs = pair(50, n_sampled_goal=1, goal_selection_strategy="final")
    feed([ours, theirs], 70)
    ours.n_sampled_goal, ours.goal_selection_strategy = 1, "final"
    for name in "copy_info_dict", "infos", "ep_length", "pos", "n_steps":
        with pytest.raises(AttributeError, match=f"cannot set {name}"):
            setattr(ours, name, 3)
    with pytest.raises(ValueError, match="cannot write"):
        ours.ep_length[0] = 0
    assert_same_draws(ours, theirs)
