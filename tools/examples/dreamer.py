"""Dreamer's replay loop at full size, with a learner that is killed again and again.

A batch is 16 sequences of 65 steps, new ones first. Each step has an image and a latent of 41 kB,
which the learner writes back. There is no model: a latent only holds marks, by which the learner
checks that it is whole and belongs to its step.
"""

import argparse
import itertools
import time

import numpy as np
from supervisor import Supervisor

import replayring as rr

BATCH, LENGTH = 16, 65
IMAGE, LATENT = (64, 64, 3), 10_240
EPISODE = 500
STEPS_A_SECOND = 2000
VERSION = np.s_[..., 1::1024]  # the marks that all get one value, on each page of a latent


def act(_life: int, replay: rr.Table) -> None:
    image, latent = np.zeros(IMAGE, np.uint8), np.zeros(LATENT, np.float32)
    with replay.writer() as writer:
        for step in itertools.count():
            latent[0] = step
            writer.add(
                {"step": step, "is_first": step % EPISODE == 0, "image": image, "latent": latent}
            )
            time.sleep(1 / STEPS_A_SECOND)


def check(batch: rr.Batch) -> None:
    latents = batch["latent"]
    if not np.array_equal(latents[..., 0], batch["step"].astype(np.float32)):
        raise RuntimeError("a step has another's latent")
    if np.ptp(latents[VERSION], axis=-1).any():
        raise RuntimeError("a latent is half updated")


def learn(life: int, replay: rr.Table, log: rr.Table) -> None:
    new = replay.follower(start="newest", length=LENGTH, fields=["step"])
    old = replay.sampler(length=LENGTH, fields=["step"])
    whole = replay.sampler(length=LENGTH)
    latents = np.zeros((BATCH, LENGTH, LATENT), np.float32)
    with replay.updater() as updater, log.writer() as logger:
        for version in itertools.count(1):
            began = time.perf_counter()
            first_ids = new.read(BATCH, timeout=0).ids
            first_ids = np.concatenate([first_ids, old.sample(BATCH - len(first_ids)).ids])
            # A sequence that has been evicted since comes as zeros, and its update is dropped.
            batch = whole.get(first_ids, missing="mask")
            check(batch)
            latents[..., 0], latents[VERSION] = batch["step"], version  # stands in for your model
            ids = replay.shift(batch.ids[:, None], np.arange(LENGTH))
            updater.update(ids, {"latent": latents})
            logger.add({"life": life, "seconds": time.perf_counter() - began})


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--capacity", type=int, default=10_000, help="steps, of 53 kB each")
    parser.add_argument("--kills", type=int, default=5)
    parser.add_argument("--batches", type=int, default=200, help="the fewest between two kills")
    args = parser.parse_args()

    fields = {"step": "int64", "is_first": "bool", "image": ("uint8", IMAGE)}
    latent = rr.Field(("float32", (LATENT,)), mutable=True)
    replay = rr.create({**fields, "latent": latent}, args.capacity, min_size=4 * LENGTH)
    log = rr.create({"life": "int32", "seconds": "float64"}, capacity=10_000)
    random = np.random.default_rng()

    with replay, log, Supervisor() as processes, log.follower() as logged:
        processes.start("actor", act, replay)
        processes.start("learner", learn, replay, log)
        for life in range(args.kills + 1):
            seconds: list[float] = []
            while len(seconds) < args.batches:
                processes.revive()
                rows = logged.read(args.batches, timeout=0.05)
                seconds.extend(rows["seconds"][rows["life"] == life])
            each = float(np.median(seconds))
            print(f"learner {life}: {each * 1e3:.1f} ms a batch", flush=True)
            time.sleep(random.uniform(0, each))  # so that it dies at any point of its loop
            processes.kill("learner")
        counts = replay.stats()["updater"]
    print(f"{counts['updated']:,} latents written back, {counts['takeovers']} takeovers, none torn")


if __name__ == "__main__":
    main()
