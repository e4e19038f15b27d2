"""Arguments that contradict a vector writer's autoreset mode."""

import gymnasium as gym
import numpy as np
import pytest
from gymnasium.vector import AutoresetMode

import replayring as rr

pytestmark = pytest.mark.filterwarnings("error::RuntimeWarning")

OTHER_MODES = ["next_step", "disabled"]


def started(autoreset, obs="float32", streams=1):
    table = rr.create(rr.episodes(obs, "int8"), 64, streams=streams)
    writer = table.vector_writer(autoreset=autoreset)
    writer.reset([0] * streams)
    return table, writer


def pairs(table):
    batch = table.sampler().get(table.ids())
    return list(zip(batch["obs"].tolist(), batch["next_obs"].tolist(), strict=True))


@pytest.mark.parametrize("autoreset", OTHER_MODES)
@pytest.mark.parametrize(
    "final_obs",
    [[1, None], (1, None), [1, 0], np.array([1, None]), np.ma.masked_equal([1, 0], 0)],
    ids=repr,
)
def test_an_entry_of_final_obs_that_differs_proves_the_mode_wrong(autoreset, final_obs):
    table, writer = started(autoreset, streams=2)
    outcome = [True, False], [False, False], final_obs
    with pytest.raises(rr.SchemaError, match=f'autoreset="same_step", not "{autoreset}"'):
        writer.step([0, 0], [1, 1], [100, 5], *outcome)
    writer.step([0, 0], [1, 1], [1, 5], *outcome)
    assert pairs(table) == [(0, 1), (0, 5)]


@pytest.mark.parametrize("autoreset", OTHER_MODES)
def test_a_dense_final_obs_that_differs_warns_once_at_the_caller_s_line(autoreset):
    table, writer = started(autoreset)
    arguments = [0], [1], [100], [True], [False], np.zeros(1)
    with pytest.raises(RuntimeWarning, match="same_step"):
        writer.step(*arguments)
    assert len(table) == 0
    with pytest.warns(RuntimeWarning) as caught:
        for _ in range(2):
            writer.step(*arguments)
            writer.reset([0])
    assert [warning.filename for warning in caught] == [__file__]
    assert pairs(table) == [(0, 100)] * 2


def test_a_final_obs_where_no_episode_ends_warns_once():
    table, writer = started("same_step", streams=2)
    arguments = [0, 0], [1, 1], [100, 5], [False, False], [False, False], [1, None]
    with pytest.warns(RuntimeWarning, match="entry 0 .* neither terminated nor truncated"):
        writer.step(*arguments)
    writer.step(*arguments)
    assert len(table) == 4


def test_a_resetting_tick_with_a_reward_warns():
    _, writer = started("next_step")
    writer.step([0], [1], [100], [True], [False])
    with pytest.warns(RuntimeWarning, match="same_step"):
        assert writer.step([0], [1], [101], [False], [False]) == [-1]


def test_a_resetting_tick_is_no_transition():
    table, writer = started("next_step")
    ticks = (0, 1, 1, True), (1, 0, 100, False), (100, 1, 101, False)
    ids = [writer.transition([a], [0], [r], [b], [end], [False])[0] for a, r, b, end in ticks]
    assert ids[1] == -1
    assert pairs(table) == [(0, 1), (100, 101)]


def test_a_discrete_episode_may_start_where_the_last_ended():
    table, writer = started("next_step", "int64")
    writer.transition([0], [0], [1], [1], [True], [False])
    with pytest.warns(RuntimeWarning, match="resetting tick"):
        writer.transition([1], [0], [0], [2], [False], [False])
    assert pairs(table) == [(0, 1), (1, 2)]


def test_transitions_of_a_real_environment_are_its_steps():
    envs = gym.make_vec("CartPole-v1", 2, vectorization_mode="sync")
    fields = rr.episodes(envs.single_observation_space, envs.single_action_space)
    tables = [rr.create(fields, 200, streams=2) for _ in range(2)]
    stepper, mover = (table.vector_writer(autoreset="next_step") for table in tables)
    obs, _ = envs.reset(seed=0)
    stepper.reset(obs)
    for _ in range(40):
        next_obs, reward, *flags, _ = envs.step(np.ones(2, int))
        stepper.step([1, 1], reward, next_obs, *flags)
        mover.transition(obs, [1, 1], reward, next_obs, *flags)
        obs = next_obs
    assert pairs(tables[0]) == pairs(tables[1])
    assert len(tables[1]) < 80


@pytest.mark.parametrize("name", ["SameStep", "SAME_STEP", "same-step", AutoresetMode.SAME_STEP])
def test_spellings_of_a_mode(name):
    table, writer = started(name)
    writer.step([0], [1], [100], [True], [False], [1])
    assert pairs(table) == [(0, 1)]


def test_reset_explains_a_pair_of_obs_and_info():
    _, writer = started("next_step")
    with pytest.raises(rr.SchemaError, match="pass only the first"):
        writer.reset((np.zeros(1), {}))
