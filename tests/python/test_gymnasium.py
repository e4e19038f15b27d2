"""Real vector environments, in each autoreset mode, against the same ones stepped singly."""

import gymnasium as gym
import numpy as np
import pytest
from gymnasium import spaces
from gymnasium.vector import AutoresetMode, SyncVectorEnv

import replayring as rr

STREAMS = 3
TICKS = 80


def cart_pole():
    """Random play ends both ways: the pole falls, or time runs out."""
    return gym.make("CartPole-v1", max_episode_steps=16)


def nested():
    env = cart_pole()
    half = spaces.Box(-np.inf, np.inf, (2,))
    space = spaces.Dict(cart=half, pole=spaces.Tuple([half, spaces.Discrete(2)]))
    return gym.wrappers.TransformObservation(
        env, lambda obs: {"cart": obs[:2], "pole": (obs[2:], int(obs[2] > 0))}, space
    )


def stacked():
    return gym.wrappers.FrameStackObservation(cart_pole(), 4)


def record_together(make, mode):
    """Returns the table, and the actions that each environment really took."""
    envs = SyncVectorEnv([make] * STREAMS, autoreset_mode=mode)
    field = rr.Field(envs.single_observation_space, stacked=4 if make is stacked else None)
    table = rr.create(rr.episodes(field, envs.single_action_space), 1000, streams=STREAMS)
    writer = table.vector_writer(autoreset=mode)
    writer.reset(envs.reset(seed=list(range(STREAMS)))[0])
    taken = [[] for _ in range(STREAMS)]
    over = np.zeros(STREAMS, bool)
    for actions in np.random.default_rng(0).integers(2, size=(TICKS, STREAMS)):
        obs, rewards, terminated, truncated, infos = envs.step(actions)
        ids = writer.step(actions, rewards, obs, terminated, truncated, infos.get("final_obs"))
        resetting = over & (mode == AutoresetMode.NEXT_STEP)
        assert ((ids == -1) == resetting).all()
        for stream in np.flatnonzero(~resetting):
            taken[stream].append(actions[stream])
        over = terminated | truncated
        if mode == AutoresetMode.DISABLED and over.any():
            writer.reset(envs.reset(options={"reset_mask": over})[0], mask=over)
    return table, writer, taken


def step_singly(make, seed, actions):
    env = make()
    obs, _ = env.reset(seed=seed)
    for action in actions:
        next_obs, reward, terminated, truncated, _ = env.step(action)
        yield obs, action, reward, next_obs, terminated, truncated and not terminated
        obs = env.reset()[0] if terminated or truncated else next_obs


def entry(value, index=...):
    if isinstance(value, dict):
        return {key: entry(part, index) for key, part in value.items()}
    if isinstance(value, tuple):
        return tuple(entry(part, index) for part in value)
    return np.asarray(value)[index].tolist()


@pytest.mark.parametrize("make", [cart_pole, nested, stacked])
@pytest.mark.parametrize("mode", AutoresetMode)
def test_vector_environment_stores_what_single_ones_do(make, mode):
    table, writer, taken = record_together(make, mode)
    with writer:
        batch = table.sampler().get(table.ids())
    assert batch["terminated"].any() and batch["truncated"].any()
    names = "obs", "action", "reward", "next_obs", "terminated", "truncated"
    columns = tuple(batch[name] for name in names)
    for stream, actions in enumerate(taken):
        stored = [entry(columns, index) for index in np.flatnonzero(batch.streams == stream)]
        assert stored == [entry(step) for step in step_singly(make, stream, actions)]
