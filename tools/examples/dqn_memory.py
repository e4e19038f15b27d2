"""DQN's buffer of a million Breakout frames, with stacks of 4, in under 1 GB.

Stored as float16, as early implementations did, it takes 14 GB, and a small machine refuses it
with the numbers. Stored as compressed bytes it fits. Needs ale-py, Gymnasium and OpenCV; the
emulator takes about a quarter of an hour for the million.
"""

import argparse
import resource
import zlib
from collections.abc import Iterator
from typing import Any

import ale_py
import gymnasium as gym
import numpy as np

import replayring as rr

MILLION = 1_000_000
MEMORY_PER_FRAME = 400
STACK = 4
BATCH = 32
STEPS_PER_BATCH = 4
CHECK_EVERY = 64


def try_float16() -> None:
    fields = rr.episodes(("float16", (84, 84)), "uint8")
    plan = rr.plan(fields, MILLION)
    if plan.fits:
        print(f"as float16: {plan.bytes:,} bytes, for which this machine has room")
        return
    try:
        rr.create(fields, MILLION).close()
    except rr.NoSpace as error:
        print(f"as float16: {error}")


def play(env: Any, writer: rr.Writer) -> Iterator[tuple[int | None, Any]]:
    """Stores random play. Yields each frame, with the id of the step that led to it, if any."""
    env.action_space.seed(0)
    frame, _ = env.reset(seed=0)
    while True:
        writer.reset(frame)
        yield None, frame
        over = False
        while not over:
            action = env.action_space.sample()
            frame, reward, terminated, truncated, _ = env.step(action)
            yield writer.step(action, reward, frame, terminated, truncated), frame
            over = terminated or truncated
        frame, _ = env.reset()


def fill_and_sample(table: rr.Table, env: Any, frames: int) -> None:
    """Draws as DQN does, and checks some frames against what the emulator gave."""
    sampler = table.sampler(stack=STACK)
    checksums: dict[int, int] = {}
    for count, (step, frame) in zip(range(1, frames + 1), play(env, table.writer()), strict=False):
        if step is not None and count % CHECK_EVERY == 0:
            checksums[step] = zlib.crc32(frame)
        if count % STEPS_PER_BATCH == 0:
            batch = sampler.sample(BATCH)
            for drawn, stack in zip(batch.ids.tolist(), batch["next_obs"], strict=True):
                if drawn in checksums and zlib.crc32(stack[-1]) != checksums[drawn]:
                    raise SystemExit(f"the frame of step {drawn} came back changed")
        if count % 20_000 == 0:
            print(summary(table, count), flush=True)


def summary(table: rr.Table, frames: int) -> str:
    stats = table.stats()
    memory = stats["memory"]
    return (
        f"{frames:,} frames at {memory['stored'] / frames:.0f} bytes each, "
        f"{memory['ratio']:.0f} times smaller; {stats['sampled']:,} stacks drawn, "
        f"{stats['evicted']:,} steps evicted"
    )


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--frames", type=int, default=MILLION)
    frames = parser.parse_args().frames
    try_float16()

    gym.register_envs(ale_py)
    env = gym.wrappers.AtariPreprocessing(gym.make("BreakoutNoFrameskip-v4", obs_type="grayscale"))
    fields = rr.episodes(rr.Field(env.observation_space, compress=True), np.uint8)
    with rr.create(fields, frames, memory=MEMORY_PER_FRAME * frames + 2**20) as table:
        size = table.stats()["bytes"]
        print(f"as compressed uint8: {size:,} bytes", flush=True)
        fill_and_sample(table, env, frames)
        print(summary(table, frames))
    # The peak counts only the table's pages that this process touched, so the sum is a bound.
    peak = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss * 1024
    print(f"this process peaked at {peak:,} bytes; with the table, at most {peak + size:,} in all")


if __name__ == "__main__":
    main()
