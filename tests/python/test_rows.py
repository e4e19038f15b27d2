"""Writing plain rows, and drawing them."""

import gc
import pickle
import sys
from collections.abc import Mapping

import numpy as np
import pytest
import serials

import replayring as rr


@pytest.mark.parametrize("capacity", [1, 7, 8, 4096])
@pytest.mark.parametrize("beyond", [-1, 0, 1])
def test_draws_reach_every_live_row_and_nothing_else(capacity, beyond):
    count = capacity + beyond
    table = serials.filled(count, capacity)
    assert len(table) == min(count, capacity) == len(table.ids())
    sampler = table.sampler(seed=1)
    assert sampler.available == len(table)
    if count:
        drawn = serials.of(sampler.sample(25 * capacity))
        assert set(drawn) == set(range(max(beyond, 0), count))


def test_empty_table_is_true_and_times_out():
    table = rr.create(serials.FIELDS, 8)
    assert table
    for timeout in (0, 0.01):
        with pytest.raises(rr.Timeout, match=r"row|min_size"):
            table.sampler().sample(1, timeout=timeout)


def test_uneven_writers_rows_are_drawn_equally_often():
    table = rr.create(serials.FIELDS, 2000, writers=2)
    table.writer(0).extend(serials.rows(0, 10))
    table.writer(1).extend(serials.rows(10, 990))
    batch = table.sampler().sample(50_000)
    drawn = np.array(serials.of(batch))
    serials.assert_distribution(np.bincount(drawn, minlength=1000), np.ones(1000))
    assert (batch.writers == (drawn >= 10)).all()
    assert set(serials.of(table.sampler(writers=[0]).sample(500))) == set(range(10))


def test_extend_may_exceed_the_capacity():
    table = rr.create(serials.FIELDS, 8)
    ids = table.writer().extend(serials.rows(0, 100))
    assert ids.dtype == np.int64
    assert len(set(ids.tolist())) == 100
    assert table.ids().tolist() == ids[-8:].tolist()
    sampler = table.sampler()
    assert serials.of(sampler.get(ids[-8:])) == list(range(92, 100))
    with pytest.raises(rr.Evicted):
        sampler.get(ids[-9:])
    assert serials.of(sampler.get([])) == []


def test_capacity_is_rounded_up_over_the_rings_or_given_per_writer():
    assert rr.create(serials.FIELDS, 10, writers=2, streams=2).capacity == 12
    assert rr.create(serials.FIELDS, 1e3).capacity == 1000
    table = rr.create(serials.FIELDS, [2, 5], writers=2)
    for index in range(2):
        table.writer(index).extend(serials.rows(0, 9))
    assert [seat["size"] for seat in table.stats()["writers"]] == [2, 5]


def test_vector_writer_writes_to_all_streams_or_a_subset():
    table = rr.create({"x": "int32"}, 30, streams=3)
    writer = table.vector_writer()
    assert writer.add({"x": [0, 10, 20]}).shape == (3,)
    ids = writer.extend({"x": [[21, 22], [1, 2]]}, streams=[2, 0])
    assert ids.shape == (2, 2)
    assert writer.add({"x": []}, streams=[]).shape == (0,)
    sampler = table.sampler()
    assert sampler.get(ids.ravel())["x"].tolist() == [21, 22, 1, 2]
    everything = sampler.get(table.ids())
    assert everything["x"].tolist() == [0, 1, 2, 10, 20, 21, 22]
    assert everything.streams.tolist() == [0, 0, 0, 1, 2, 2, 2]


def test_same_seed_or_state_gives_the_same_batches():
    table = serials.filled(1000, 1000)
    first, second = table.sampler(seed=7), table.sampler(seed=7)
    assert serials.of(first.sample(64)) == serials.of(second.sample(64))
    unseeded = table.sampler()
    assert serials.of(unseeded.sample(64)) != serials.of(table.sampler().sample(64))
    unseeded.state = first.state
    assert serials.of(unseeded.sample(64)) == serials.of(first.sample(64))


def test_batch_is_a_read_only_mapping_of_aligned_arrays():
    table = rr.create({"a": "uint8", "b": ("float32", (3, 5))}, 4)
    table.writer().add({"a": 1, "b": np.ones((3, 5))})
    sampler = table.sampler()
    for count in (1, 3, 33, 1000, 100_000):
        batch = sampler.sample(count)
        assert (batch["a"].shape, batch["b"].shape) == ((count,), (count, 3, 5))
        for array in (*batch.values(), batch.ids):
            assert array.ctypes.data % 64 == 0
            assert array.flags.c_contiguous and array.flags.writeable
    assert isinstance(batch, Mapping) and type(batch.data) is dict
    assert list(batch) == list(batch.keys()) == list(dict(**batch)) == ["a", "b"]
    assert "a" in batch and batch.get("c") is None and len(batch) == 2
    assert batch.probabilities is None and batch.weights is None
    with pytest.raises(TypeError):
        batch["a"] = 0


def test_batches_belong_to_the_caller():
    table = serials.filled(100, 100, streams=1)
    sampler = table.sampler()
    batches = [sampler.sample(16) for _ in range(200)]
    expected = [serials.of(batch) for batch in batches]
    sampler.close()
    table.close()
    gc.collect()
    assert [serials.of(batch) for batch in batches] == expected
    copy = pickle.loads(pickle.dumps(batches[0]))
    assert serials.of(copy) == expected[0]
    assert copy.writers.tolist() == batches[1].streams.tolist() == [0] * 16


def test_out_is_refilled():
    table = serials.filled(1000, 1000)
    sampler, twin = table.sampler(seed=3), table.sampler(seed=3)
    batch = sampler.sample(32)
    twin.sample(32)
    words, ids = batch["words"], batch.ids
    assert sampler.sample(32, out=batch) is batch
    assert batch["words"] is words and batch.ids is ids
    mine = {"words": np.empty((32, serials.WORDS), np.int64)}
    assert twin.sample(32, out=mine)["words"] is mine["words"]
    assert serials.of(mine) == serials.of(batch) == serials.of(twin.get(ids))


def test_a_batch_can_be_written_to_another_table():
    source = serials.filled(5, 8)
    target = rr.create(source.fields, 8)
    target.writer().extend(source.follower().read(8))
    assert serials.of(target.follower().read(8)) == list(range(5))


def private_bytes():
    with open("/proc/self/status") as status:
        return next(int(line.split()[1]) << 10 for line in status if line.startswith("RssAnon"))


@pytest.mark.skipif(serials.SANITIZED, reason="AddressSanitizer holds on to freed memory")
def test_memory_does_not_grow():
    table = rr.create(serials.FIELDS, 1000)
    writer, sampler, row = table.writer(), table.sampler(), serials.row(1)
    size, before = table.stats()["bytes"], private_bytes()
    for _ in range(1_000_000):
        writer.add(row)
        sampler.sample(1)
    assert table.stats()["bytes"] == size
    assert private_bytes() - before < 5e6


def test_calls_leak_no_references():
    table = rr.create(rr.episodes(("float32", (2,)), "int64"), 64, streams=2, prioritized=True)
    writer, sampler = table.vector_writer(autoreset="same_step"), table.sampler(alpha=1)
    obs, pair = np.zeros((2, 2), np.float32), np.ones(2, np.int64)
    flags, both, entries = np.ones(2, bool), np.arange(2, dtype=np.uint32), [obs[0], obs[1]]
    watched = obs, pair, flags, both, entries, entries[0], obs.dtype

    def use():
        writer.reset(obs, flags)
        ids = writer.step(pair, pair, obs, flags, flags, entries, streams=both, priority=pair)
        writer.transition(obs, pair, pair, obs, flags, flags)
        table.update_priorities(ids, pair)
        assert sampler.sample(2, out=sampler.get(ids)).writers.size == 2
        assert table.latest() is not None
        with pytest.raises(rr.SchemaError):
            writer.step(pair, pair, obs, flags, obs, streams=both)

    def counts():
        gc.collect()
        sys._clear_type_cache()  # It keeps some thousands of the names that were last looked up.
        return [sys.getrefcount(value) for value in watched], sys.getallocatedblocks()

    use()
    references, blocks = counts()
    for _ in range(1000):
        use()
    after = counts()
    assert after[0] == references
    assert after[1] - blocks < 500
