"""Followers, named consumers, leases and the newest row."""

import os
import signal
import threading

import numpy as np
import pytest
import serials
from serials import FIELDS

import replayring as rr


def test_follower_reads_in_order_and_counts_what_it_lost():
    table = serials.filled(3, 8)
    oldest, newest = table.follower(), table.follower(start="newest")
    assert oldest.lag == 3
    assert serials.of(oldest.read(2)) == [0, 1]
    table.writer().extend(serials.rows(3, 10))
    for follower in (oldest, newest):
        assert serials.of(follower.read(2**60)) == list(range(5, 13))
    assert (oldest.lost, newest.lost) == (3, 2)


@pytest.mark.parametrize("timeout", [0, 0.01])
def test_timeout_gives_no_rows(timeout):
    table = rr.create(FIELDS, 8, leases=1)
    follower = table.follower()
    for batch in (follower.read(2**60, timeout), follower.lease(4, timeout)):
        assert batch["words"].shape == (0, serials.WORDS)
        assert batch.ids.shape == batch.writers.shape == (0,)
    assert table.latest(timeout=timeout) is None


def test_episodes_are_followed_as_transitions():
    table = rr.create(rr.episodes("int8", "int8"), 16)
    writer = table.writer()
    writer.transition(1, 0, 0, 2, True, False)
    writer.transition(5, 0, 0, 6, False, False)
    batch = table.follower(fields=["obs", "next_obs"]).read(8)
    assert {name: rows.tolist() for name, rows in batch.items()} == {
        "obs": [1, 5],
        "next_obs": [2, 6],
    }
    assert table.latest()["next_obs"].tolist() == [6]


def test_consumer_holds_the_writer_back_until_it_is_dropped():
    table = serials.filled(4, 4, consumers=["server"])
    writer = table.writer()
    with table.follower("server") as follower:
        assert serials.of(follower.read(1)) == [0]
        with pytest.raises(rr.Timeout, match="server"):
            writer.add(serials.row(4), timeout=0)
        follower.ack()
        writer.add(serials.row(4), timeout=0)
        with pytest.raises(rr.Busy, match=str(os.getpid())):
            table.follower("server", timeout=0)
    with pytest.raises(rr.NotFound, match="sever"):
        table.follower("sever")
    table.drop_consumer("server")
    assert len(writer.extend(serials.rows(5, 10), timeout=0)) == 10


def test_what_a_killed_consumer_had_not_acknowledged_comes_again(start):
    table = serials.filled(6, 8, consumers=["server"])

    def read_twice_and_die():
        with table.follower("server") as follower:
            follower.read(2)
            follower.read(2)
            os.kill(os.getpid(), signal.SIGKILL)

    start(read_twice_and_die).join()
    assert serials.of(table.follower("server").read(8)) == [2, 3, 4, 5]


@pytest.mark.parametrize(
    ("call", "shape", "options"),
    [("read", (1,), {}), ("read", (None,), {"memory": 2**22}), ("lease", (1,), {"leases": 1})],
)
def test_consumer_loses_nothing_whichever_allocation_fails(call, shape, options):
    faults = pytest.importorskip("_testcapi")
    table = rr.create({"x": ("int64", shape)}, 8, consumers=["server"], **options)
    writer, follower = table.writer(), table.follower("server")
    closings = 0
    for failing in range(50):
        writer.add({"x": [failing]}, timeout=0)
        take, batch, message = getattr(follower, call), None, ""
        faults.set_nomemory(failing, failing + 1)
        try:
            batch = take(1, 0)
        except MemoryError as error:
            faults.remove_mem_hooks()
            message = str(error)
        finally:
            faults.remove_mem_hooks()
        if follower.closed:
            assert "not acknowledged" in message
            closings += 1
            follower = table.follower("server")
        if batch is None:
            batch = follower.read(1, 0)
        assert [value.tolist() for value in batch["x"]] == [[failing]]
    assert closings > 0
    assert not message


def test_consumer_loses_nothing_of_an_extend_that_waits(start):
    table = rr.create(FIELDS, 16, consumers=["server"])
    child = start(lambda: table.writer().extend(serials.rows(0, 1000)))
    follower, read = table.follower("server"), []
    while len(read) < 1000:
        read += serials.of(follower.read(7))
    assert read == list(range(1000))
    assert serials.succeeds(child)


def test_leased_arrays_stay_whatever_is_written_or_closed():
    table = rr.create({"a": "uint8", "b": ("float64", (2, 3))}, 8, leases=1, chunk_rows=4)
    rows = {"a": np.arange(4), "b": np.arange(24).reshape(4, 2, 3)}
    with table, table.writer() as writer, table.follower() as follower:
        ids = writer.extend(rows)
        batch = follower.lease(4)
        writer.extend({"a": np.zeros(1000), "b": np.zeros((1000, 2, 3))})
    assert batch.ids.tolist() == ids.tolist()
    for name, array in batch.items():
        assert array.tolist() == rows[name].tolist()
        assert array.flags.aligned and not array.flags.writeable
        with pytest.raises(ValueError, match="WRITEABLE"):
            array.flags.writeable = True


def test_lease_lasts_as_long_as_any_view_of_it():
    table = serials.filled(4, 8, leases=1)
    follower = table.follower()
    view = follower.lease(1)["words"][0, :2]
    with pytest.raises(rr.Busy, match="lease"):
        follower.lease(1)
    del view
    assert serials.of(follower.lease(1)) == [1]


def test_latest_after_waits_for_a_newer_row():
    table = serials.filled(3, 8)
    newest = table.latest()
    assert serials.of(newest) == [2]
    assert table.latest(after=newest.ids[0]) is None
    later = threading.Timer(0.02, lambda: table.writer().add(serials.row(3)))
    later.start()
    assert serials.of(table.latest(after=newest.ids[0], timeout=serials.PATIENCE)) == [3]
    later.join()


def test_latest_is_whole_under_a_writer_that_never_pauses(start):
    table = rr.create({"words": ("int64", (100_000,))}, 2, leases=1)

    def write():
        writer = table.writer()
        for serial in range(2**62):
            writer.add({"words": np.full(100_000, serial)})

    start(write)
    seen, after = [], None
    for _ in range(30):
        batch = table.latest(after=after, timeout=serials.PATIENCE)
        seen, after = seen + serials.of(batch), batch.ids[0]
    assert seen == sorted(set(seen))


def test_two_rows_of_100_megabytes_are_leased_and_copied_while_the_writer_goes_on():
    weights = np.empty(25_000_000, np.float32)
    try:
        table = rr.create({"weights": ("float32", weights.shape)}, 2, leases=2, readers=4)
    except rr.NoSpace as error:
        pytest.skip(str(error))
    writer, follower = table.writer(), table.follower()

    def publish(version):
        weights.fill(version)
        return writer.add({"weights": weights})

    publish(1)
    leased = follower.lease(1)["weights"]
    for version in range(2, 7):
        row_id = publish(version)
    newest = table.latest()
    assert newest.ids.tolist() == [row_id] and (newest["weights"] == 6).all()
    assert leased.shape == (1, 25_000_000) and (leased == 1).all()
    assert (follower.lease(1)["weights"] == 5).all()


def test_first_marks_each_step_that_does_not_continue_the_last_one_read():
    rng = np.random.default_rng(36)
    table = rr.create(rr.episodes("int64", "int64"), 32, streams=2)
    follower = table.follower(fields=["obs", "next_obs", "first"])
    writer, fresh, started, last_read = table.writer(), 0, set(), {}
    for _ in range(1500):
        stream, event, fresh = int(rng.integers(2)), rng.random(), fresh + 1
        if event < 0.02:
            writer.close()
            writer, started = table.writer(), set()
        elif event < 0.12 or stream not in started:
            writer.reset(fresh, stream=stream)
            started.add(stream)
        elif event < 0.9:
            writer.step(0, 0, fresh, event > 0.85, False, stream=stream)
            if event > 0.85:
                started.remove(stream)
        else:
            batch = follower.read(int(rng.integers(1, 16)), timeout=0)
            steps = zip(batch.streams, batch["obs"], batch["next_obs"], batch["first"], strict=True)
            for origin, obs, next_obs, first in steps:
                assert first == (obs != last_read.get(origin))
                last_read[origin] = next_obs
    assert follower.lost > 0 and len(last_read) == 2
    assert "first" not in table.follower().fields
