"""Tables whose rows hold their serial number in every word, and what processes do with them.

This module does not import pytest, so that a spawned child starts quickly.
"""

import math
import os
import time

import numpy as np

import replayring as rr

WORDS = 24
FIELDS = {"words": ("int64", (WORDS,))}
PATIENCE = 60  # seconds; only a failing test waits this long
SANITIZED = "asan" in os.environ.get("LD_PRELOAD", "")


def row(serial):
    return {"words": np.full(WORDS, serial)}


def rows(first, count):
    return {"words": np.repeat(np.arange(first, first + count), WORDS).reshape(count, WORDS)}


def filled(count, capacity, **options):
    table = rr.create(FIELDS, capacity, **options)
    with table.writer() as writer:
        writer.extend(rows(0, count))
    return table


def of(batch):
    """The batch's serial numbers, after checking that no row is torn."""
    words = batch["words"]
    assert (words == words[:, :1]).all()
    return words[:, 0].tolist()


def add_ten(table):
    with table.writer() as writer:
        for serial in range(10):
            writer.add(row(serial))


def write_for_ever(table):
    with table.writer(timeout=PATIENCE) as writer:
        for first in range(0, 2**62, 8):
            writer.extend(rows(first, 8))


def until(condition):
    deadline = time.monotonic() + PATIENCE
    while not condition():
        assert time.monotonic() < deadline
        time.sleep(0.001)


def until_waiting(table):
    """Returns once some handle is in a wait."""

    def someone_waits():
        stats = table.stats()
        return any(holder["waiting_for"] for holder in stats["writers"] + stats["readers"])

    until(someone_waits)


def succeeds(process):
    process.join(PATIENCE)
    return process.exitcode == 0


def assert_distribution(counts, probabilities):
    """A chi-square test that a fair draw fails about once in a billion runs."""
    counts = np.asarray(counts)
    expected = counts.sum() * np.asarray(probabilities, float) / np.sum(probabilities)
    statistic = ((counts - expected) ** 2 / expected).sum()
    spread = 2 / (9 * (len(counts) - 1))  # Wilson and Hilferty's approximation
    assert statistic < (len(counts) - 1) * (1 - spread + 6 * math.sqrt(spread)) ** 3
