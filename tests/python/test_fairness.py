"""Each view gets its share of the draws, whatever its size and whatever the writers do."""

import itertools
import os

import numpy as np
import pytest
import serials

import replayring as rr

TOKENS = {"serial": "int64", "tokens": ("uint8", (None,))}


def rows_of_two_sizes(count, every):
    """Every `every`th row has 100 kB, and the rest have 100 B."""
    sizes = [100 if serial % every else 100_000 for serial in range(count)]
    tokens = [np.full(size, serial % 251, np.uint8) for serial, size in enumerate(sizes)]
    return {"serial": np.arange(count), "tokens": tokens}


def extend_for_ever(table, seat, rows):
    with table.writer(seat, timeout=serials.PATIENCE) as writer:
        while True:
            writer.extend(rows)


def add_for_ever(table, rows):
    """Row by row, so that the ring is always on the move."""
    singly = [dict(zip(rows, values, strict=True)) for values in zip(*rows.values(), strict=True)]
    with table.writer() as writer:
        for row in itertools.cycle(singly):
            writer.add(row)


@pytest.fixture
def start_beside(start):
    """Starts a process on another processor than this one's. Taking turns would hide a bias."""
    allowed = os.sched_getaffinity(0)

    def start_process(target, *args):
        os.sched_setaffinity(start(target, *args).pid, {min(allowed)})
        os.sched_setaffinity(0, {max(allowed)})

    yield start_process
    os.sched_setaffinity(0, allowed)


@pytest.mark.parametrize("alpha", [None, 1])
def test_a_draw_that_lacks_room_is_the_same_draw_and_counts_once(alpha):
    table = rr.create(TOKENS, 100, memory=4 << 20, prioritized=True)
    rows = rows_of_two_sizes(100, every=50)
    table.writer().extend(rows, priority=np.arange(100, 0, -1))
    whole = table.sampler(seed=1, alpha=alpha)
    fixed = table.sampler(seed=1, alpha=alpha, fields=["serial"])
    for _ in range(100):
        batch, expected = whole.sample(8), fixed.sample(8)
        assert batch["serial"].tolist() == expected["serial"].tolist()
        assert np.array_equal(batch.weights, expected.weights)
        for serial, tokens in zip(batch["serial"], batch["tokens"], strict=True):
            assert np.array_equal(tokens, rows["tokens"][serial])
    assert table.stats()["sampled"] == 1600


@pytest.mark.slow
@pytest.mark.parametrize("capacity", [10_000, 200])
def test_long_values_get_their_share_while_a_writer_runs(capacity, start_beside):
    table = rr.create(TOKENS, capacity, memory=64 << 20, stall_timeout=None)
    start_beside(add_for_ever, table, rows_of_two_sizes(1000, every=100))
    serials.until(lambda: table.stats()["inserted"] > capacity)
    sampler, counts = table.sampler(seed=1), np.zeros(2)
    for _ in range(50_000):
        batch = sampler.sample(8)
        for serial, tokens in zip(batch["serial"], batch["tokens"], strict=True):
            assert tokens[-1] == serial % 251
            counts[int(len(tokens) > 100)] += 1
    serials.assert_distribution(counts, [99, 1])


@pytest.mark.slow
def test_a_small_ring_keeps_its_share_while_its_writer_laps_it(start_beside):
    table = rr.create({"page": ("uint8", (4096,))}, 128, writers=2)
    rows = {"page": np.zeros((64, 4096), np.uint8)}
    table.writer(0).extend(rows)
    start_beside(extend_for_ever, table, 1, rows)
    serials.until(lambda: table.stats()["inserted"] > 1000)
    sampler = table.sampler(seed=1)
    share = np.mean([sampler.sample(32).writers for _ in range(5000)])
    assert 0.48 < share < 0.52


def test_an_update_of_an_evicted_id_does_not_raise_the_default_priority():
    table = serials.filled(5, 4, prioritized=True)
    assert table.update_priorities([0], [1000]) == 0
    table.writer().add(serials.row(5))
    assert table.sampler(alpha=1).sample(64).probabilities == pytest.approx([0.25] * 64)


def test_a_weight_is_right_although_the_least_probability_underflows():
    table = rr.create(serials.FIELDS, 2, prioritized=True)
    table.writer().extend(serials.rows(0, 2), priority=[1e-30, 1e30])
    batch = table.sampler(alpha=6, epsilon=0).sample(4, beta=0.01, normalize="table")
    assert batch.weights == pytest.approx([10**-3.6] * 4, rel=1e-3)


def test_min_size_counts_the_whole_table_and_available_the_samplers_own_seats():
    table = rr.create(serials.FIELDS, 2000, writers=2, min_size=500)
    table.writer(0).extend(serials.rows(0, 1000))
    table.writer(1).add(serials.row(7))
    sampler = table.sampler(writers=[1])
    assert sampler.available == 1
    assert serials.of(sampler.sample(3, timeout=0)) == [7] * 3


def test_pacing_goes_on_when_resets_take_the_table_below_min_size(tmp_path):
    fields = rr.episodes("float32", "int64")
    table = rr.create(fields, 100, min_size=90, samples_per_insert=1, error_buffer=16)
    writer, sampler = table.writer(), table.sampler()
    for obs in range(95):
        writer.transition(obs, 0, 0, obs + 1, False, False)
    for obs in range(500):
        sampler.sample(1, timeout=0)
        writer.transition(obs, 0, 0, obs + 1, obs % 5 == 4, False, timeout=0)
    assert len(table) < 90
    with pytest.raises(rr.Timeout):
        for obs in range(40):
            writer.transition(obs, 0, 0, obs + 1, obs % 5 == 4, False, timeout=0)
    table.save(tmp_path)
    for same in (table, rr.load(tmp_path)):
        assert len(same.sampler().sample(1, timeout=0).ids) == 1
