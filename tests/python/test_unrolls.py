"""Followers of unrolls, reads that wait for several rows, and the newest row in place."""

import select
import time

import numpy as np
import pytest
from lists import Lists, words

import replayring as rr


@pytest.mark.parametrize("seed", range(12))
@pytest.mark.parametrize("kind", ["rows", "episodes", "stacked"])
def test_unrolls_agree_with_lists(kind, seed):
    model = Lists(np.random.default_rng(seed), kind)
    length = int(model.rng.integers(1, 6))
    follower = model.table.follower(length=length)
    last_read = [-1, -1]
    for _ in range(12):
        model.write(int(model.rng.integers(1, 50)))
        right = {}
        for stream in range(2):
            ready = [
                (step_id, episode.steps[index], index == 0)
                for step_id, of, episode, index in model.steps()
                if of == stream
                and step_id > last_read[stream]
                and episode.start + index >= model.oldest(stream) + model.behind
            ]
            for start in range(0, len(ready) - length + 1, length):
                ids, numbers, begins = zip(*ready[start : start + length], strict=True)
                first = [begins[0] or ids[0] != last_read[stream] + 2, *begins[1:]]
                right[ids[0]] = list(numbers), first
                last_read[stream] = ids[-1]
        assert follower.lag >= len(right)
        batch = follower.read(100, timeout=0)
        pairs = zip(batch["action"].tolist(), batch["first"].tolist(), strict=True)
        assert dict(zip(batch.ids, pairs, strict=True)) == right
        for numbers, got in zip(batch["action"], batch["words"], strict=True):
            assert all(map(np.array_equal, map(words, numbers), got))
        assert not follower.wait(0) and follower.lag == 0


def test_an_unroll_that_takes_many_pins_is_whole():
    table = rr.create(rr.episodes("int64", "int64"), 4000)
    writer = table.writer()
    for start in range(0, 1500, 3):
        writer.add_episode(range(start, start + 4), [0] * 3, [0] * 3)
    batch = table.follower(length=700, fields=["obs"]).read(10**9)
    assert list(batch) == ["obs"]
    assert np.array_equal(batch["obs"], np.arange(1400).reshape(2, 700))


def test_a_consumer_s_successor_starts_at_the_unroll_after_the_last_acknowledged():
    table = rr.create({"x": "int8"}, 20, consumers=["learner"])
    table.writer().extend({"x": range(11)})
    with table.follower("learner", length=3) as follower:
        follower.read(1), follower.read(1)
    assert table.follower("learner", length=3).read(9)["x"].tolist() == [[3, 4, 5], [6, 7, 8]]


def test_the_descriptor_is_not_readable_for_part_of_an_unroll():
    table = rr.create({"x": "int8"}, 20)
    writer, follower = table.writer(), table.follower(length=3)
    writer.extend({"x": [1, 2]})
    began, wakes = time.monotonic(), 0
    while time.monotonic() - began < 0.1:
        wakes += len(select.select([follower], [], [], 0.1)[0])
        assert not len(follower.read(1, timeout=0).ids)
    assert wakes < 20
    writer.add({"x": 3})
    assert select.select([follower], [], [], 60)[0]
    assert follower.read(1, timeout=0)["x"].tolist() == [[1, 2, 3]]


@pytest.mark.parametrize("length", [None, 2])
@pytest.mark.parametrize("size", [1, 100_000])
def test_a_read_waits_for_min_rows(length, size, soon):
    table = rr.create({"x": ("int8", (size,))}, 20)
    writer, follower = table.writer(), table.follower(length=length)

    def write(count):
        for _ in range(count * (length or 1)):
            writer.add({"x": np.zeros(size)})
            time.sleep(0.001)

    write(1)
    soon(lambda: write(3))
    assert len(follower.read(9, min_rows=4).ids) == 4
    for timeout in 0, 0.01:
        write(2)
        assert len(follower.read(9, timeout, min_rows=3).ids) == 2
    write(1)
    table.shutdown()
    assert len(follower.read(9, min_rows=3).ids) == 1
    with pytest.raises(rr.Closed):
        follower.read(9, min_rows=3)


def test_more_than_the_rings_can_hold_is_refused():
    table = rr.create(rr.episodes("int8", "int8"), 20, streams=2, consumers=["learner"], leases=1)
    with pytest.raises(rr.SchemaError, match="takes 11 rows, and a ring's capacity is 10"):
        table.follower(length=10)
    with pytest.raises(rr.SchemaError, match="with its resets, 11 rows"):
        table.follower("learner", length=5)
    with pytest.raises(rr.SchemaError, match="only 18 steps"):
        table.follower().read(10**9, min_rows=10**9)
    with pytest.raises(rr.SchemaError, match="only 4 unrolls"):
        table.follower(length=4).read(5, min_rows=5)
    with pytest.raises(rr.SchemaError, match="more than the 2 to be read"):
        table.follower().read(2, min_rows=3)
    with pytest.raises(rr.SchemaError, match="unrolls cannot be leased"):
        rr.create({"x": "int8"}, 9, leases=1).follower(length=2, fields=["x"]).lease(1)


def test_the_newest_row_goes_into_the_caller_s_arrays():
    fields = {"net": {"w": ("float32", (2,)), "b": "float32"}, "note": "str"}
    table = rr.create(fields, 4, memory=1 << 16)
    out = {"net": {"w": np.zeros(2, "f4"), "b": np.zeros((), "f4")}}
    assert table.latest(out=out, fields=["net"]) is None
    row_id = table.writer().add({"net": {"w": [1, 2], "b": 3}, "note": "hello"})
    batch = table.latest(out=out, fields=["net"])
    assert batch.ids.tolist() == [row_id] and batch["net"]["w"] is out["net"]["w"]
    assert (out["net"]["w"].tolist(), out["net"]["b"]) == ([1, 2], 3)
    assert table.latest(fields=["note"]).data == {"note": ["hello"]}
    assert list(table.latest(fields=[("net", "b")])["net"]) == ["b"]
    earlier = table.latest()
    table.writer().add({"net": {"w": [4, 5], "b": 6}, "note": "again"})
    table.latest(out=earlier)
    assert (earlier["net"]["w"].tolist(), earlier["note"]) == ([[4, 5]], ["again"])
    for keywords, reason in [
        ({"fields": ["ne"]}, 'no field "ne"'),
        ({"fields": ["ne"], "out": out}, 'no field "ne"'),
        ({"fields": []}, "empty"),
        ({"out": out}, "note"),
        ({"fields": ["net"], "out": {"net": {"w": np.zeros(2), "b": np.zeros(())}}}, "float32"),
    ]:
        with pytest.raises(rr.SchemaError, match=reason):
            table.latest(**keywords)
