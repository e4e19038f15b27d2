"""Tables' files as earlier releases left them. Run this file to store one of a new layout."""

import lzma
import mmap
import os
import tempfile
from pathlib import Path

import numpy as np
import pytest

import replayring as rr

STORED = Path(__file__).parent / "tables"
STEPS = 300


def frame(number):
    picture = np.arange(256, dtype=np.uint8)
    picture[number % 256] = (number + 7) % 256
    return picture


def play(writer, first, last):
    for step in range(first, last):
        observations = [{"frame": frame(n), "words": [n] * (n % 4)} for n in (step, step + 1)]
        arguments = observations[0], step % 3, step, observations[1], step % 10 == 9, False
        writer.transition(*arguments, stream=1, priority=step + 1)


def store():
    obs = {"frame": rr.Field(("uint8", (256,)), compress=True), "words": ("int16", (None,))}
    options = {"prioritized": True, "consumers": ["log"], "leases": 1, "memory": 1 << 17}
    options |= {"samples_per_insert": 2, "error_buffer": 10**6, "readers": 4, "numa": None}
    table = rr.create(rr.episodes(obs, "int8"), 200, name="stored", streams=2, **options)
    with table.writer() as writer, table.follower("log") as log:
        for first in range(0, STEPS, 20):
            log.read(1000, timeout=0)
            log.ack()
            play(writer, first, first + 20)
    table.sampler().sample(50)
    path = Path(os.environ["REPLAYRING_DIR"], "replayring.stored")
    (STORED / f"layout-{table.stats()['layout']}.xz").write_bytes(lzma.compress(path.read_bytes()))


def check_steps(batch):
    steps = batch["reward"].astype(int)
    assert (batch["action"] == steps % 3).all()
    assert (batch["terminated"] == (steps % 10 == 9)).all()
    assert (batch["next_obs"]["frame"] == [frame(step + 1) for step in steps]).all()
    assert [list(words) for words in batch["obs"]["words"]] == [[n] * (n % 4) for n in steps]
    return steps


@pytest.mark.skipif(mmap.PAGESIZE != 4096, reason="they were made with pages of 4 KiB")
@pytest.mark.parametrize("layout", [1])
def test_a_stored_table_opens_whole_and_goes_on(layout, monkeypatch):
    with tempfile.TemporaryDirectory(prefix="replayring-test-", dir="/dev/shm") as directory:
        monkeypatch.setenv("REPLAYRING_DIR", directory)
        stored = lzma.decompress((STORED / f"layout-{layout}.xz").read_bytes())
        Path(directory, "replayring.stored").write_bytes(stored)
        with rr.open("stored") as table, table.follower("log") as log:
            assert table.stats()["pacing"]["balance"] == (STEPS - 1) * 2 - 50
            assert list(check_steps(table.sampler().get(table.ids()))) == list(range(210, STEPS))
            drawn = table.sampler(alpha=1, epsilon=0).sample(100)
            assert np.allclose(drawn.probabilities, (check_steps(drawn) + 1) / sum(range(211, 301)))
            play(table.writer(), STEPS, STEPS + 30)
            assert list(check_steps(log.read(1000))) == list(range(STEPS - 20, STEPS + 30))


if __name__ == "__main__":
    with tempfile.TemporaryDirectory(dir="/dev/shm") as os.environ["REPLAYRING_DIR"]:
        store()
