"""The DQN of dqn.py, with its actors on two other Ray nodes, of which one is lost in mid-run.

The actors and the learner are unchanged. Where they had tables, the actors get shares: steps and
returns come here, and weights go back. Ray runs the lost actor again on a new node, where it takes
its old seat. All the nodes are on this machine. Needs what dqn.py needs, and ray.
"""

import argparse
import contextlib
from typing import Any

import dqn
import torch
from local_cluster import LocalCluster, local_cluster, ray

import replayring as rr
import replayring.ray

ACTORS = 2
BACKLOG = 256  # the steps that an actor may be ahead by, beyond what pacing allows


def act(shares: Any, seed: int) -> None:
    with contextlib.suppress(rr.Closed):  # the learner is done
        dqn.act(0, shares, seed)


def train(q: Any, tables: dqn.Tables, cluster: LocalCluster, updates: int, seed: int) -> Any:
    doomed = list(cluster.directories)[:1]

    def watch() -> None:
        ray.get(ray.wait(tasks, timeout=0)[0])  # raises what an actor has raised
        stats = tables.replay.stats()
        is_time = stats["sampled"] >= dqn.BATCH * updates / 3
        if doomed and is_time and all(writer["inserted"] for writer in stats["writers"]):
            cluster.remove_node(doomed.pop())
            print(f"\na node was removed after {stats['sampled'] // dqn.BATCH:,} updates")
            cluster.add_node()

    with (
        replayring.ray.share(tables.replay, backlog=BACKLOG) as replay,
        replayring.ray.share(tables.models) as models,
        replayring.ray.share(tables.returns) as returns,
    ):
        shares: Any = (replay, models, returns)
        # Each node has one CPU, and so gets one actor.
        task = ray.remote(num_cpus=1, max_retries=-1)(act)
        seeds = [(seed * ACTORS + index) * dqn.STREAMS for index in range(ACTORS)]
        tasks = [task.remote(dqn.Tables(*shares), each) for each in seeds]
        # Otherwise the first actor to start could do all of a short run.
        while tables.returns.live_writers < ACTORS:
            ray.get(ray.wait(tasks, timeout=0.1)[0])
        return dqn.learn(q, tables, watch, updates, seed)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--updates", type=int, default=10_000)
    parser.add_argument("--seed", type=int, default=0)
    parser.add_argument("--plot", default="ray_dqn.png", help="where the learning curve goes")
    args = parser.parse_args()

    torch.set_num_threads(1)
    torch.manual_seed(args.seed)
    q = dqn.network()
    tables = dqn.create_tables(q, ACTORS, remote=True)
    with tables.replay, tables.models, tables.returns, local_cluster(ACTORS) as cluster:
        curve = train(q, tables, cluster, args.updates, args.seed)
        for writer in tables.replay.stats()["writers"]:
            print(f"seat {writer['index']}: {writer['inserted']:,} steps")
    score = dqn.evaluate(q)
    print(f"mean return {score:.1f} over {dqn.EVALUATIONS} episodes")
    dqn.plot(curve, score, args.plot)
    print(f"the learning curve is in {args.plot}")


if __name__ == "__main__":
    main()
