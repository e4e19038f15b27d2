"""Gymnasium actors in their own processes feed a consumer, and a killed actor is replaced.

The consumer checks each transition that it draws against the pendulum's equation of motion, so a
torn row, or a step that joined two episodes, would show. Watch with `replayring stats pendulum`.
"""

import argparse
import time

import gymnasium as gym
import numpy as np
from supervisor import Supervisor

import replayring as rr

ENVIRONMENT = "Pendulum-v1"
BATCH = 256


def act(_life: int, table: rr.Table) -> None:
    env = gym.make(ENVIRONMENT)
    with table.writer() as writer:  # takes a dead writer's seat first
        while True:
            obs, _ = env.reset()
            writer.reset(obs)
            over = False
            while not over:
                action = env.action_space.sample()
                obs, reward, terminated, truncated, _ = env.step(action)
                writer.step(action, reward, obs, terminated, truncated)
                over = terminated or truncated


def check(batch: rr.Batch) -> None:
    cos, sin, speed = batch["obs"].T
    speed = np.clip(speed + 0.05 * (15 * sin + 3 * batch["action"][:, 0]), -8, 8)
    angle = np.arctan2(sin, cos) + 0.05 * speed
    expected = np.stack([np.cos(angle), np.sin(angle), speed], axis=1)
    np.testing.assert_allclose(batch["next_obs"], expected, atol=1e-4)


def consume(table: rr.Table, actors: Supervisor, seconds: float) -> None:
    """Draws for `seconds`, counted from when every seat is held and has a new step."""
    sampler = table.sampler()
    seats = table.stats()["writers"]
    waiting = {seat["index"]: seat["inserted"] for seat in seats}
    deadline = report_at = time.monotonic() + 1
    while waiting or time.monotonic() < deadline:
        actors.revive()
        try:
            check(sampler.sample(BATCH, timeout=0.1))
        except rr.Timeout:
            continue
        if waiting:
            seats = table.stats()["writers"]
            waiting = {i: count for i, count in waiting.items() if seats[i]["inserted"] == count}
            deadline = time.monotonic() + seconds
        if time.monotonic() > report_at:
            report_at += 1
            print(summary(table), flush=True)


def summary(table: rr.Table) -> str:
    stats = table.stats()
    takeovers = sum(seat["takeovers"] for seat in stats["writers"])
    return (
        f"{stats['inserted']:,} steps added, {stats['sampled']:,} drawn and checked, "
        f"{takeovers} seat taken over"
    )


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--actors", type=int, default=2)
    parser.add_argument("--seconds", type=float, default=10)
    parser.add_argument("--name", default="pendulum", help="of the table")
    args = parser.parse_args()

    env = gym.make(ENVIRONMENT)
    fields = rr.episodes(env.observation_space, env.action_space)
    table = rr.create(fields, 100_000, name=args.name, writers=args.actors, if_exists="replace")
    try:
        with Supervisor() as actors:
            for index in range(args.actors):
                actors.start(f"actor {index}", act, table)
            consume(table, actors, args.seconds / 2)
            actors.kill("actor 0")
            consume(table, actors, args.seconds / 2)
            print(summary(table))
    finally:
        rr.remove(args.name, missing_ok=True)


if __name__ == "__main__":
    main()
