"""A table's file as the first release left it, after 300 steps of play() and a draw of 50."""

import lzma
import mmap
from pathlib import Path

import numpy as np
import pytest

import replayring as rr

STORED = Path(__file__).parent / "tables/layout-1.xz"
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


def check_steps(batch):
    steps = batch["reward"].astype(int)
    assert (batch["action"] == steps % 3).all()
    assert (batch["terminated"] == (steps % 10 == 9)).all()
    assert (batch["next_obs"]["frame"] == [frame(step + 1) for step in steps]).all()
    assert [list(words) for words in batch["obs"]["words"]] == [[n] * (n % 4) for n in steps]
    return steps


@pytest.mark.skipif(mmap.PAGESIZE != 4096, reason="they were made with pages of 4 KiB")
def test_a_stored_table_opens_whole_and_goes_on(tables):
    (tables / "replayring.stored").write_bytes(lzma.decompress(STORED.read_bytes()))
    with rr.open("stored") as table, table.follower("log") as log:
        assert table.stats()["pacing"]["balance"] == (STEPS - 1) * 2 - 50
        assert list(check_steps(table.sampler().get(table.ids()))) == list(range(210, STEPS))
        drawn = table.sampler(alpha=1, epsilon=0).sample(100)
        assert np.allclose(drawn.probabilities, (check_steps(drawn) + 1) / sum(range(211, 301)))
        play(table.writer(), STEPS, STEPS + 30)
        assert list(check_steps(log.read(1000))) == list(range(STEPS - 20, STEPS + 30))
