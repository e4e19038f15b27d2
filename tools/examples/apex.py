"""Ape-X in small: actors set first priorities, and a learner draws by them and updates them.

The task is to cross a grid to its far corner, and the model is a table of action values. The
learner is killed half-way. Its successor finds the steps, their priorities and the newest model
where they were.
"""

import argparse

import numpy as np
from numpy.typing import NDArray
from supervisor import Supervisor, crash

import replayring as rr

SIDE = 6
GOAL = SIDE * SIDE - 1
MOVES = ((0, 1), (1, 0), (0, -1), (-1, 0))
TIME_LIMIT = 50
GAMMA = 0.9
BATCH = 64

Values = NDArray[np.float32]


def move(cell: int, action: int) -> int:
    row, column = (
        min(max(at + by, 0), SIDE - 1)
        for at, by in zip(divmod(cell, SIDE), MOVES[action], strict=True)
    )
    return row * SIDE + column


def newest(models: rr.Table) -> tuple[Values, int]:
    model = models.latest()
    assert model is not None, "main() publishes the first"
    return model["q"][0], int(model["updates"][0])


def act(_life: int, replay: rr.Table, models: rr.Table, epsilon: float) -> None:
    random = np.random.default_rng()
    with replay.writer() as writer:
        while True:
            q, _ = newest(models)
            cell = int(random.integers(GOAL))
            writer.reset(cell)
            for step in range(1, TIME_LIMIT + 1):
                explores = random.random() < epsilon
                action = int(random.integers(len(MOVES)) if explores else q[cell].argmax())
                value, cell = q[cell, action], move(cell, action)
                arrived = cell == GOAL
                error = (1 if arrived else GAMMA * q[cell].max()) - value
                timed_out = step == TIME_LIMIT
                writer.step(action, arrived, cell, arrived, timed_out, priority=abs(error))
                if arrived:
                    break


def learn(life: int, replay: rr.Table, models: rr.Table, crash_at: int) -> None:
    q, updates = newest(models)
    print(f"learner starts at update {updates}, with {len(replay):,} steps held", flush=True)
    sampler = replay.sampler(gamma=GAMMA, alpha=0.6, epsilon=0.01)
    with models.writer() as publisher:
        while life > 0 or updates < crash_at:
            batch = sampler.sample(BATCH, beta=0.4)
            taken = batch["obs"], batch["action"]
            errors = batch["reward"] + batch["discount"] * q[batch["next_obs"]].max(1) - q[taken]
            q[taken] += batch.weights * errors
            replay.update_priorities(batch.ids, abs(errors))
            updates += 1
            publisher.add({"q": q, "updates": updates})
        crash()


def greedy_steps(q: Values) -> int:
    cell = steps = 0
    while cell != GOAL and steps < TIME_LIMIT:
        cell, steps = move(cell, int(q[cell].argmax())), steps + 1
    return steps


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--actors", type=int, default=3)
    parser.add_argument("--updates", type=int, default=1000, help="the fewest to make")
    args = parser.parse_args()

    replay = rr.create(
        rr.episodes("int32", "int32"),
        capacity=20_000,
        writers=args.actors,
        prioritized=True,
        min_size=500,
        samples_per_insert=4,
        error_buffer=2048,
    )
    q: Values = np.zeros((SIDE * SIDE, len(MOVES)), np.float32)
    updates = 0
    models = rr.create(rr.like({"q": q, "updates": updates}), capacity=2, leases=args.actors + 2)
    with models.writer() as publisher:
        publisher.add({"q": q, "updates": updates})

    with replay, models, Supervisor() as processes:
        for index in range(args.actors):
            processes.start(f"actor {index}", act, replay, models, 0.5**index)
        processes.start("learner", learn, replay, models, args.updates // 2)
        with models.follower(start="newest") as published:
            while updates < args.updates or greedy_steps(q) > 2 * (SIDE - 1):
                processes.revive()
                published.read(1, timeout=0.05)
                q, updates = newest(models)
        stats = replay.stats()
    print(f"the greedy path takes {greedy_steps(q)} steps, the fewest possible")
    print(f"{updates:,} updates, {stats['sampled'] / stats['inserted']:.1f} samples per insert")


if __name__ == "__main__":
    main()
