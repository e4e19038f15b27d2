"""Ray actors write to a table that they are passed, and Ray restarts one that is killed.

A table travels as a reference, so no step goes through Ray's object store. It lies in this host's
memory, so the actors are held to this node. Needs ray and gymnasium.
"""

import argparse
import os
from typing import Any
from unittest import mock

import gymnasium as gym
import numpy as np

import replayring as rr

ENVIRONMENT = "CartPole-v1"


class Actor:
    def __init__(self, table: rr.Table) -> None:
        self.env = gym.make(ENVIRONMENT)
        self.writer = table.writer()  # after a restart, the seat that the dead process held
        self.reset()

    def reset(self) -> None:
        self.writer.reset(self.env.reset()[0])

    def collect(self, steps: int) -> int:
        """Adds steps, and returns the actor's process id."""
        for _ in range(steps):
            action = self.env.action_space.sample()
            obs, reward, terminated, truncated, _ = self.env.step(action)
            self.writer.step(action, reward, obs, terminated, truncated)
            if terminated or truncated:
                self.reset()
        return os.getpid()


def start_ray() -> Any:
    """Starts a Ray of our own, which talks only to loopback. Any `ray.init()` would serve."""
    os.environ["RAY_USAGE_STATS_ENABLED"] = "0"
    os.environ["RAY_ENABLE_WINDOWS_OR_OSX_CLUSTER"] = "0"  # on Linux too, this means loopback
    import ray  # after those, which it reads as it is imported

    # With the dashboard and the statistics both off, Ray still starts the dashboard's process,
    # which asks the clouds' metadata addresses where it runs. No option leaves that process out.
    with mock.patch("ray._private.node.Node.start_api_server"):
        ray.init("local", num_cpus=1, include_dashboard=False, object_store_memory=80 * 2**20)
    return ray


def run(ray: Any, table: rr.Table, count: int, steps: int) -> None:
    here = ray.util.scheduling_strategies.NodeAffinitySchedulingStrategy(
        ray.get_runtime_context().get_node_id(), soft=False
    )
    remote = ray.remote(num_cpus=0, max_restarts=-1, max_task_retries=-1, scheduling_strategy=here)
    actors = [remote(Actor).remote(table) for _ in range(count)]
    pids = ray.get([actor.collect.remote(steps) for actor in actors])

    ray.kill(actors[0], no_restart=False)
    while ray.get(actors[0].collect.remote(0)) == pids[0]:
        pass  # the kill is on its way
    print("actor 0 was killed, and Ray restarted it")
    ray.get([actor.collect.remote(steps) for actor in actors])
    for actor in actors:
        ray.kill(actor)

    # A step that joined the dead actor's episode to its successor's would move the cart wrongly.
    batch = table.sampler().get(table.ids())
    position, speed = batch["obs"][:, 0], batch["obs"][:, 1]
    np.testing.assert_allclose(batch["next_obs"][:, 0], position + 0.02 * speed, atol=1e-6)
    takeovers = table.stats()["takeovers"]
    print(f"{len(table):,} steps held and checked, {takeovers} seat taken over")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--actors", type=int, default=2)
    parser.add_argument("--steps", type=int, default=1000, help="for each actor, twice")
    args = parser.parse_args()

    env = gym.make(ENVIRONMENT)
    fields = rr.episodes(env.observation_space, env.action_space)
    with rr.create(fields, 100_000, writers=args.actors) as table:
        ray = start_ray()
        try:
            run(ray, table, args.actors, args.steps)
        finally:
            ray.shutdown()  # first, so that we are the table's last user and it goes with us


if __name__ == "__main__":
    main()
