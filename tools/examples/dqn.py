"""Double DQN on CartPole, with actors in their own processes and a PyTorch learner.

Three tables join them: steps go to the learner, weights to the actors, and returns to the plot.
Pacing holds the actors to a fixed number of steps for each update, and every schedule counts
updates, so a slow or busy machine learns as well as a fast one. Needs torch, gymnasium, tqdm and
matplotlib.
"""

import argparse
import copy
import itertools
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import gymnasium as gym
import numpy as np
import torch
from supervisor import Supervisor
from tqdm import tqdm

import replayring as rr
import replayring.torch as rrt

ENVIRONMENT = "CartPole-v1"
STREAMS = 4  # environments in each actor
BATCH = 128
STEPS_PER_UPDATE = 8
LEARNING_RATE = 2e-3
PUBLISH_EVERY = 10
TARGET_EVERY = 50
EVALUATIONS = 20


@dataclass(frozen=True)
class Tables:
    replay: rr.Table
    models: rr.Table
    returns: rr.Table


def network() -> Any:
    nn = torch.nn
    return nn.Sequential(
        nn.Linear(4, 64), nn.ReLU(), nn.Linear(64, 64), nn.ReLU(), nn.Linear(64, 2)
    )


def scaled(env: Any) -> Any:
    """Brings the pole's angle near 1, where a fresh network learns best."""
    scale = np.array([1, 1, 10, 1], np.float32)
    return gym.wrappers.TransformObservation(env, lambda obs: obs * scale, None)


def greedy(q: Any, obs: Any) -> Any:
    with torch.no_grad():
        return q(torch.as_tensor(obs)).argmax(-1).numpy()


def act(_life: int, tables: Tables, seed: int) -> None:
    torch.set_num_threads(1)
    q, random = network(), np.random.default_rng(seed)
    mode = gym.vector.AutoresetMode.NEXT_STEP
    envs = gym.make_vec(ENVIRONMENT, STREAMS, "sync", {"autoreset_mode": mode}, wrappers=[scaled])
    writer = tables.replay.vector_writer(autoreset=mode)
    reporter = tables.returns.writer()
    obs, _ = envs.reset(seed=seed)
    writer.reset(obs)
    returns, version, epsilon = np.zeros(STREAMS), None, 1.0
    while True:
        if (model := tables.models.latest(after=version)) is not None:
            weights = rrt.tensors(model)["weights"]
            q.load_state_dict({name: value[0] for name, value in weights.items()})
            version, epsilon = model.ids[0], model["epsilon"][0]
        explores = random.random(STREAMS) < epsilon
        actions = np.where(explores, random.integers(2, size=STREAMS), greedy(q, obs))
        obs, rewards, terminated, truncated, _ = envs.step(actions)
        writer.step(actions, rewards, obs, terminated, truncated)
        returns += rewards
        for stream in np.flatnonzero(terminated | truncated):
            reporter.add({"return": returns[stream]})
            returns[stream] = 0


def loss_of(batch: rrt.Tensors, q: Any, target: Any) -> Any:
    with torch.no_grad():
        best = q(batch["next_obs"]).argmax(1, keepdim=True)
        later = target(batch["next_obs"]).gather(1, best)[:, 0]
    value = q(batch["obs"]).gather(1, batch["action"][:, None])[:, 0]
    return torch.nn.functional.mse_loss(value, batch["reward"] + batch["discount"] * later)


def draw(sampler: rrt.Sampler, watch: Callable[[], object]) -> rrt.Tensors:
    while True:
        try:
            return sampler.sample(BATCH, timeout=1)
        except rr.Timeout:
            watch()


def learn(q: Any, tables: Tables, watch: Callable[[], object], updates: int, seed: int) -> Any:
    """Trains `q`. For each episode, gives the update at which it ended and its return.

    It calls `watch` now and then, also while it waits, to look after the actors.
    """
    target = copy.deepcopy(q)
    optimizer = torch.optim.Adam(q.parameters(), LEARNING_RATE, fused=True)
    sampler = rrt.Sampler(tables.replay, seed=seed, n_step=10, gamma=0.99)
    publisher, reports = tables.models.writer(), tables.returns.follower()
    curve: list[tuple[int, float]] = []
    for update in (bar := tqdm(range(updates), unit=" updates")):
        if update % PUBLISH_EVERY == 0:
            epsilon = max(0.1, 1 - 3 * update / updates)
            publisher.add({"weights": q.state_dict(), "epsilon": epsilon})
            curve += zip(itertools.repeat(update), reports.read(1000, timeout=0)["return"])
        if update % TARGET_EVERY == 0:
            target.load_state_dict(q.state_dict())
            watch()
            if curve:
                bar.set_postfix_str(f"return {np.mean(curve[-20:], axis=0)[1]:.0f}", refresh=False)
        optimizer.param_groups[0]["lr"] = LEARNING_RATE * (1 - update / updates)
        optimizer.zero_grad()
        loss_of(draw(sampler, watch), q, target).backward()
        optimizer.step()
    return np.array(curve).reshape(-1, 2)


def evaluate(q: Any) -> float:
    env, total = scaled(gym.make(ENVIRONMENT)), 0.0
    for episode in range(EVALUATIONS):
        obs, _ = env.reset(seed=1_000_000 + episode)
        over = False
        while not over:
            obs, reward, terminated, truncated, _ = env.step(int(greedy(q, obs)))
            total, over = total + float(reward), terminated or truncated
    return total / EVALUATIONS


def plot(curve: Any, score: float, path: str) -> None:
    from matplotlib.figure import Figure  # here, since each actor imports this file too

    updates, returns = curve.T
    means = [returns[max(0, end - 19) : end + 1].mean() for end in range(len(returns))]
    figure = Figure(figsize=(7, 4), layout="constrained")
    axes = figure.subplots()
    axes.plot(updates, returns, ".", alpha=0.3, label="an actor's episode")
    axes.plot(updates, means, label="mean of the last 20")
    axes.axhline(score, color="gray", linestyle="--", label="the final policy, not exploring")
    axes.set(title=f"DQN on {ENVIRONMENT}", xlabel="updates", ylabel="return")
    axes.legend()
    figure.savefig(path)


def create_tables(q: Any, actors: int, remote: bool = False) -> Tables:
    env = gym.make(ENVIRONMENT)
    replay = rr.create(
        rr.episodes(env.observation_space, env.action_space),
        capacity=100_000,
        writers=actors,
        streams=STREAMS,
        remote=remote,
        min_size=1000,
        samples_per_insert=BATCH / STEPS_PER_UPDATE,
        error_buffer=16 * BATCH,
    )
    model = {"weights": q.state_dict(), "epsilon": 1.0}
    models = rr.create(rr.like(model), capacity=2, leases=actors)
    returns = rr.create({"return": "float32"}, 10_000, writers=actors, remote=remote)
    return Tables(replay, models, returns)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--actors", type=int, default=2)
    parser.add_argument("--updates", type=int, default=10_000)
    parser.add_argument("--seed", type=int, default=0)
    parser.add_argument("--plot", default="dqn.png", help="where the learning curve goes")
    args = parser.parse_args()

    torch.set_num_threads(1)
    torch.manual_seed(args.seed)
    q = network()
    tables = create_tables(q, args.actors)
    with tables.replay, tables.models, tables.returns, Supervisor() as actors:
        for index in range(args.actors):
            actors.start(f"actor {index}", act, tables, (args.seed * args.actors + index) * STREAMS)
        curve = learn(q, tables, actors.revive, args.updates, args.seed)
        steps = tables.replay.stats()["inserted"]
    score = evaluate(q)
    print(f"mean return {score:.1f} over {EVALUATIONS} episodes, after {steps:,} steps")
    plot(curve, score, args.plot)
    print(f"the learning curve is in {args.plot}")


if __name__ == "__main__":
    main()
