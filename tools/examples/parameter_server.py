"""A parameter server: workers push float16 gradients, and pull the newest float32 weights.

Gradients go through a table with a named consumer, which loses nothing. The server publishes its
whole state as one row of a second table before it acknowledges what it read. So each gradient
counts exactly once, although a worker and the server are killed on the way, and the synchronous
mode ends with the very weights that one process would.
"""

import argparse
import zlib
from typing import Any

import numpy as np
from numpy.typing import NDArray
from supervisor import Supervisor, crash

import replayring as rr

WORKERS = 4
HIDDEN = 32
RATE = np.float32(0.01)

Array = NDArray[Any]
State = dict[str, Array]


def loss_and_gradient(weights: Array, x: Array) -> tuple[float, Array]:
    """Of a network with one hidden layer, which learns sin(x)."""
    scale, bias, output = weights.reshape(3, HIDDEN)
    hidden = np.tanh(x[:, None] * scale + bias)
    error = (hidden * output).sum(1) - np.sin(x)
    inner = error[:, None] * output * (1 - hidden**2)
    parts = inner * x[:, None], inner, error[:, None] * hidden
    return float(np.mean(error**2)), np.concatenate([part.mean(0) for part in parts])


def gradient_of(weights: Array, worker: int, step: int) -> Array:
    x = np.random.default_rng([worker, step]).uniform(-3, 3, 32).astype(np.float32)
    return loss_and_gradient(weights, x)[1].astype(np.float16)


def first_state() -> State:
    weights = np.random.default_rng(0).normal(size=(3, HIDDEN)) * [[1], [1], [0.1]]
    return {
        "weights": weights.ravel().astype(np.float32),
        "received": np.zeros(WORKERS, np.int64),  # how many gradients of each worker
        "pending": np.zeros((WORKERS, 3 * HIDDEN), np.float16),  # a synchronous round so far
    }


def receive(state: State, worker: int, gradient: Array, synchronous: bool) -> None:
    state["received"][worker] += 1
    if not synchronous:
        state["weights"] -= RATE * gradient.astype(np.float32)
        return
    state["pending"][worker] = gradient
    if state["received"].min() == state["received"].max():
        state["weights"] -= RATE * state["pending"].sum(0, dtype=np.float32)


def pull(states: rr.Table, rounds: int = 0, timeout: float | None = None) -> State | None:
    """The newest state, once it has `rounds` gradients of every worker."""
    batch = states.latest()
    while batch is not None and batch["received"].min() < rounds:
        batch = states.latest(after=batch.ids[0], timeout=timeout)
    return None if batch is None else {name: rows[0] for name, rows in batch.items()}


def work(life: int, gradients: rr.Table, states: rr.Table, me: int, args: Any) -> None:
    with gradients.writer(me) as writer:
        last = gradients.latest(writer=me)
        for step in range(0 if last is None else last["step"][0] + 1, args.steps):
            state = pull(states, step if args.mode == "sync" else 0)
            assert state is not None
            gradient = gradient_of(state["weights"], me, step)
            writer.add({"gradient": gradient, "step": step, "crc": zlib.crc32(gradient.tobytes())})
            if (me, life, step) == (0, 0, args.steps // 3):
                crash()


def serve(life: int, gradients: rr.Table, states: rr.Table, args: Any) -> None:
    with gradients.follower("server", timeout=5) as inbox, states.writer() as publisher:
        state = pull(states)
        assert state is not None
        while state["received"].min() < args.steps:
            batch = inbox.read(WORKERS)  # and acknowledges the last read
            for worker, gradient, step, crc in zip(batch.writers, *batch.values(), strict=True):
                assert crc == zlib.crc32(gradient.tobytes()), "a gradient is torn"
                assert step <= state["received"][worker], "a gradient is lost"
                if step == state["received"][worker]:  # else the last server had counted it
                    receive(state, worker, gradient, args.mode == "sync")
            publisher.add(state)
            if life == 0 and state["received"].min() >= args.steps // 2:
                crash()


def train_alone(steps: int) -> Array:
    state = first_state()
    for step in range(steps):
        for worker in range(WORKERS):
            receive(state, worker, gradient_of(state["weights"], worker, step), synchronous=True)
    return state["weights"]


def train(args: Any) -> State:
    row = {"gradient": ("float16", (3 * HIDDEN,)), "step": "int64", "crc": "uint32"}
    # Two rows for each worker: one that gets further ahead of the server waits.
    gradients = rr.create(row, 2 * WORKERS, writers=WORKERS, consumers=["server"])
    states = rr.create(rr.like(first_state()), 2, leases=WORKERS + 2)
    with states.writer() as publisher:
        publisher.add(first_state())
    with gradients, states, Supervisor() as processes:
        processes.start("server", serve, gradients, states, args)
        for index in range(WORKERS):
            processes.start(f"worker {index}", work, gradients, states, index, args)
        while True:
            processes.revive()
            if (state := pull(states, args.steps, timeout=0.05)) is not None:
                return state


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--mode", choices=["sync", "async"], default="sync")
    parser.add_argument("--steps", type=int, default=500, help="gradients from each worker")
    args = parser.parse_args()

    state = train(args)
    grid = np.linspace(-3, 3, 256, dtype=np.float32)
    before, after = (loss_and_gradient(s["weights"], grid)[0] for s in (first_state(), state))
    print(f"{state['received'].sum()} gradients applied; loss from {before:.4f} to {after:.4f}")
    if args.mode == "sync":
        np.testing.assert_array_equal(state["weights"], train_alone(args.steps))
        print("the weights equal those of one process, bit for bit")


if __name__ == "__main__":
    main()
