"""Imitation: imports demonstrations, and trains a policy that predicts chunks of actions.

By default it records its own, in robomimic's format: a point that steers to a goal. Given any data
set with continuous actions, it trains on that one's vectors. Needs torch and replayring[datasets].
"""

import argparse
import tempfile
from collections.abc import Callable
from pathlib import Path
from typing import Any

import h5py
import numpy as np
import torch
from tqdm import tqdm

import replayring as rr
from replayring import datasets

HISTORY = [-1, 0]
CHUNK = 8
STEPS = 40
BATCH = 256

State = dict[str, Any]


def start(random: Any, count: int) -> State:
    position, goal = random.uniform(-1, 1, (2, count, 2))
    return {"goal": goal, "position": position, "velocity": np.zeros((count, 2))}


def move(state: State, action: Any) -> State:
    velocity = state["velocity"] + 0.1 * np.clip(action, -2, 2)
    return {**state, "position": state["position"] + 0.1 * velocity, "velocity": velocity}


def record(path: Path, random: Any, count: int = 300) -> None:
    states, actions = [start(random, count)], []
    for _ in range(STEPS):
        state = states[-1]
        actions.append(np.clip(4 * (state["goal"] - state["position"] - state["velocity"]), -2, 2))
        states.append(move(state, actions[-1] + random.normal(0, 0.3, (count, 2))))
    arrays = {f"obs/{key}": np.stack([state[key] for state in states[:-1]], 1) for key in states[0]}
    with h5py.File(path, "w") as file:
        for name, values in {**arrays, "actions": np.stack(actions, 1)}.items():
            for demo in range(count):
                file[f"data/demo_{demo}/{name}"] = values[demo]


def flat(nested: Any) -> Any:
    """Floats as one tensor of [batch, time, features]. It passes over images and text."""
    if isinstance(nested, dict | tuple):
        members = [nested[key] for key in sorted(nested)] if isinstance(nested, dict) else nested
        return torch.cat([flat(member) for member in members], -1)
    if isinstance(nested, list) or nested.dtype.kind != "f":
        return torch.empty(len(nested), len(nested[0]), 0)
    return torch.from_numpy(nested).float().reshape(*nested.shape[:2], -1)


def train(table: rr.Table, updates: int, seed: int) -> Callable[[Any], Any]:
    sampler = table.sampler(offsets={"obs": HISTORY, "action": range(CHUNK)}, seed=seed)
    batch = sampler.sample(4 * BATCH)
    obs, action = flat(batch["obs"]), flat(batch["action"])[:, 0]
    nn = torch.nn
    layers = [nn.Flatten(), nn.Linear(obs[0].numel(), 128), nn.GELU(), nn.Linear(128, 128)]
    net = nn.Sequential(*layers, nn.GELU(), nn.Linear(128, CHUNK * action.shape[1]))
    scale = action.std(0) + 1e-3
    obs_mean, obs_scale, mean = obs.mean(0), obs.std(0) + 1e-3, action.mean(0)

    def policy(observations: Any) -> Any:
        scaled = net((flat(observations) - obs_mean) / obs_scale)
        return scaled.unflatten(1, (CHUNK, -1)) * scale + mean

    optimizer, losses = torch.optim.Adam(net.parameters(), 2e-3), []
    for _ in tqdm(range(updates), disable=None):
        batch = sampler.sample(BATCH)
        errors = ((policy(batch["obs"]) - flat(batch["action"])) / scale).square().mean(-1)
        # A chunk that runs past its episode's end is padded, and the padding is no label.
        loss = errors[torch.from_numpy(batch.masks["action"])].mean()
        optimizer.zero_grad()
        loss.backward()
        optimizer.step()
        losses.append(loss.item())
    print(f"the loss fell from {losses[0]:.3f} to {np.mean(losses[-20:]):.3f}")
    return policy


def success(policy: Callable[[Any], Any], random: Any) -> float:
    """The policy plans a chunk, and carries out its first half."""
    before = state = start(random, 1000)
    for _ in range(STEPS // (CHUNK // 2)):
        with torch.no_grad():
            chunk = policy({key: np.stack([before[key], state[key]], 1) for key in state}).numpy()
        for step in range(CHUNK // 2):
            before, state = state, move(state, chunk[:, step])
    return float(np.mean(np.linalg.norm(state["goal"] - state["position"], axis=1) < 0.1))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("source", nargs="?", help="a Minari, LeRobot or robomimic data set")
    parser.add_argument("--fields", nargs="+", help="read only these, as in observation.state")
    parser.add_argument("--updates", type=int, default=1000)
    parser.add_argument("--seed", type=int, default=0)
    args = parser.parse_args()
    torch.set_num_threads(1)
    torch.manual_seed(args.seed)
    random = np.random.default_rng(args.seed)
    with tempfile.TemporaryDirectory() as folder:
        if not args.source:
            record(Path(folder, "demos.hdf5"), random)
        table = datasets.load(args.source or Path(folder, "demos.hdf5"), fields=args.fields)
    with table:
        policy = train(table, args.updates, args.seed)
    if not args.source:
        print(f"reaches {success(policy, random):.1%} of 1,000 new goals")


if __name__ == "__main__":
    main()
