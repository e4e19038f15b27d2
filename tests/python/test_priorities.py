"""Priorities and pace."""

import math

import numpy as np
import pytest
import serials
from serials import FIELDS

import replayring as rr


def with_priorities(priorities, capacity=8):
    table = rr.create(FIELDS, capacity, prioritized=True)
    return table, table.writer().extend(serials.rows(0, len(priorities)), priority=priorities)


def probabilities(table, alpha=1):
    """By serial number, of the rows that many draws find."""
    batch = table.sampler(alpha=alpha, epsilon=0, seed=0).sample(1000)
    found = dict(zip(serials.of(batch), batch.probabilities.tolist(), strict=True))
    return [found[serial] for serial in sorted(found)]


@pytest.mark.parametrize("wrong", [math.nan, math.inf, -1])
def test_wrong_priority_names_its_position_and_changes_nothing(wrong):
    table, ids = with_priorities([1, 2, 3])
    with pytest.raises(rr.SchemaError, match=r"(position|priority) 1\b"):
        table.update_priorities(ids, [5, wrong, 5])
    with pytest.raises(rr.SchemaError, match="priorit"):
        table.writer().extend(serials.rows(3, 2), priority=[5, wrong])
    assert probabilities(table) == pytest.approx([1 / 6, 2 / 6, 3 / 6])


def test_mismatched_lengths_and_unknown_ids_are_refused():
    table, ids = with_priorities([1, 1])
    for arguments in [(ids, [5]), (ids, 5), (ids, [[5, 5]]), ([ids[0], 10**9], [5, 5])]:
        with pytest.raises(rr.SchemaError):
            table.update_priorities(*arguments)
    with pytest.raises(rr.SchemaError, match=r"expected float64\[2\], got int64\[1\]"):
        table.writer().extend(serials.rows(2, 2), priority=[5])
    assert probabilities(table) == pytest.approx([0.5, 0.5])


def test_late_update_does_not_land_on_the_next_occupant():
    table, ids = with_priorities([1] * 5, capacity=4)
    assert table.update_priorities(ids[0], 1000) == 0
    assert probabilities(table) == pytest.approx([0.25] * 4)


def test_default_priority_is_the_largest_ever_given():
    table, _ = with_priorities([1, 6.25])
    table.writer().add(serials.row(2))
    assert probabilities(table, alpha=0.5) == pytest.approx([1 / 6, 5 / 12, 5 / 12])


def test_draws_follow_the_priorities_and_skip_what_weighs_nothing():
    priorities = np.arange(200, dtype=np.float32)
    table, ids = with_priorities(np.ones(200), capacity=200)
    sampler = table.sampler(alpha=0.6, epsilon=0)
    sampler.sample(1)
    assert table.update_priorities(ids, priorities) == 200
    batch = sampler.sample(100_000)
    assert (batch.probabilities.dtype, batch.weights.dtype) == (np.float64, np.float32)
    counts = np.bincount(serials.of(batch), minlength=200)
    assert counts[0] == 0 and sampler.available == 200
    serials.assert_distribution(counts[1:], priorities[1:] ** 0.6)
    serials.assert_distribution(np.bincount(serials.of(table.sampler().sample(20_000))), [1] * 200)


def test_out_is_refilled_with_its_weights():
    table, _ = with_priorities([1, 3])
    sampler = table.sampler(alpha=1, epsilon=0)
    batch = sampler.sample(64)
    weights = batch.weights
    assert sampler.sample(64, out=batch, beta=1, normalize=None).weights is weights
    assert weights == pytest.approx(1 / (2 * np.array([0.25, 0.75])[serials.of(batch)]), rel=1e-5)
    assert table.sampler().sample(64, out=batch).weights is None


def test_undrawable_steps_do_not_hold_up_a_batch():
    table = rr.create(rr.episodes("int32", "int32"), 1000, prioritized=True)
    writer = table.writer()
    writer.reset(0)
    for t in range(100):
        writer.step(0, 0, t + 1, False, False, priority=1e9 if t >= 98 else 1)
    batch = table.sampler(alpha=1, n_step=3, gamma=0.9).sample(32, timeout=0)
    assert batch["obs"].max() < 98


def test_samplers_wait_for_min_size():
    table = serials.filled(4, 8, min_size=5)
    with pytest.raises(rr.Timeout, match="min_size"):
        table.sampler().sample(1, timeout=0)
    table.writer().add(serials.row(4))
    assert len(table.sampler().sample(9, timeout=0).ids) == 9


def test_pacing_that_could_never_be_met_is_refused():
    table = serials.filled(1, 64, samples_per_insert=1, error_buffer=5)
    with pytest.raises(rr.SchemaError, match="error_buffer"):
        table.sampler().sample(32)


def test_writer_and_sampler_never_wait_together():
    table = rr.create(FIELDS, 64, samples_per_insert=1, error_buffer=32)
    writer, sampler, row = table.writer(), table.sampler(), serials.row(0)
    polls = [lambda: writer.add(row, timeout=0), lambda: sampler.sample(32, timeout=0)]
    for _ in range(10_000):
        try:
            polls[0]()
        except rr.Timeout:
            polls.reverse()
            polls[0]()
    stats = table.stats()
    assert abs(stats["inserted"] - stats["sampled"]) <= 65


@pytest.mark.parametrize("timeout", [0, 0.01])
def test_timed_out_extend_says_how_many_rows_stay(timeout):
    table = rr.create(FIELDS, 1000, samples_per_insert=1, error_buffer=10, chunk_rows=4)
    writer = table.writer()
    with pytest.raises(rr.Timeout, match=r"pacing|sampl") as failure:
        writer.extend(serials.rows(0, 500), timeout=timeout)
    assert 0 < failure.value.written == len(table) < 500
    with pytest.raises(rr.Timeout) as failure:
        writer.add(serials.row(0), timeout=timeout)
    assert failure.value.written == 0
    assert serials.of(table.follower().read(500)) == list(range(len(table)))


def test_unpaced_handles_never_wait():
    table = rr.create(FIELDS, 64, samples_per_insert=1, error_buffer=4)
    table.writer(paced=False).extend(serials.rows(0, 50), timeout=0)
    table.sampler(paced=False).sample(1000, timeout=0)
    assert table.stats()["pacing"]["balance"] == 49
