"""Hindsight replay: DQN learns to flip bits until they match a goal.

The only reward is for matching all the bits, which chance almost never does. With --no-relabel the
learner sees no success, and learns nothing. With goals from hindsight, most episodes teach it
something. Needs torch and tqdm.
"""

import argparse
import copy
from typing import Any

import numpy as np
import torch
from tqdm import tqdm

import replayring as rr

BITS = 16
ENVIRONMENTS = 32
BATCH = 256
UPDATES_PER_ROUND = 20
GAMMA = 0.9
RELABELLED = 0.8


def values(q: Any, bits: Any, goal: Any) -> Any:
    return q(torch.from_numpy(np.concatenate([bits, goal], -1) * np.float32(2) - 1))


def play(q: Any, random: Any, count: int, epsilon: float) -> tuple[Any, Any, Any]:
    """Returns `count` episodes of BITS steps: their bits, their goals and their actions."""
    start, goal = random.random((2, count, BITS)) < 0.5
    bits, actions = [start], []
    for _ in range(BITS):
        with torch.no_grad():
            greedy = values(q, bits[-1], goal).argmax(1).numpy()
        explores = random.random(count) < epsilon
        actions.append(np.where(explores, random.integers(BITS, size=count), greedy))
        bits.append(bits[-1] ^ np.eye(BITS, dtype=bool)[actions[-1]])
    return np.stack(bits, 1), goal, np.stack(actions, 1)


def hindsight_goals(table: rr.Table, reached: rr.Sampler, batch: rr.Batch, random: Any) -> Any:
    """Most of the batch's goals, replaced by what the same episode reached later."""
    later = random.integers(0, table.locate(batch.ids).after + 1)
    future = reached.get(table.shift(batch.ids, later), missing="mask")
    relabel = future.found & (random.random(len(later)) < RELABELLED)
    return np.where(relabel[:, None], future["next_obs"]["bits"], batch["obs"]["goal"])


def loss_of(q: Any, target: Any, batch: rr.Batch, goal: Any) -> Any:
    next_bits = batch["next_obs"]["bits"]
    with torch.no_grad():
        onward = GAMMA * values(target, next_bits, goal).amax(1).clamp(0, 1)
        wanted = torch.where(torch.from_numpy((next_bits == goal).all(1)), 1, onward)
    taken = values(q, batch["obs"]["bits"], goal)[range(BATCH), batch["action"]]
    return torch.nn.functional.mse_loss(taken, wanted)


def train(table: rr.Table, rounds: int, relabel: bool, random: Any) -> Any:
    nn = torch.nn
    q = nn.Sequential(nn.Linear(2 * BITS, 256), nn.ReLU(), nn.Linear(256, BITS))
    optimizer = torch.optim.Adam(q.parameters(), 2e-3)
    writer, sampler = table.writer(), table.sampler(seed=random.integers(2**32))
    reached = table.sampler(fields=[("next_obs", "bits")])
    for _ in tqdm(range(rounds), disable=None):
        for bits, goal, actions in zip(*play(q, random, ENVIRONMENTS, 0.2), strict=True):
            obs = {"bits": bits, "goal": np.broadcast_to(goal, bits.shape)}
            writer.add_episode(obs, actions, (bits[1:] == goal).all(1))
        target = copy.deepcopy(q)
        for _ in range(UPDATES_PER_ROUND):
            batch = sampler.sample(BATCH)
            goal = (
                hindsight_goals(table, reached, batch, random) if relabel else batch["obs"]["goal"]
            )
            optimizer.zero_grad()
            loss_of(q, target, batch, goal).backward()
            optimizer.step()
    return q


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--rounds", type=int, default=300)
    parser.add_argument("--seed", type=int, default=0)
    parser.add_argument("--relabel", action=argparse.BooleanOptionalAction, default=True)
    args = parser.parse_args()
    torch.set_num_threads(1)
    torch.manual_seed(args.seed)
    random = np.random.default_rng(args.seed)
    row = ("bool", (BITS,))
    with rr.create(rr.episodes({"bits": row, "goal": row}, "int64"), 100_000) as table:
        q = train(table, args.rounds, args.relabel, random)
    bits, goal, _ = play(q, random, 1000, 0)
    success = (bits[:, 1:] == goal[:, None]).all(2).any(1).mean()
    print(f"reaches {success:.1%} of 1,000 new goals")


if __name__ == "__main__":
    main()
