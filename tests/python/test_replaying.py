"""Followers that seek, resume, poll and only read, and what they are told of their table."""

import asyncio
import math
import os
import pickle
import select
import signal
import warnings

import numpy as np
import pytest
import serials
from serials import FIELDS, PATIENCE, until_waiting

import replayring as rr


def timed(values, dtype):
    table = rr.create({"stamp": {"t": dtype}, "n": "int64"}, 16)
    table.writer().extend({"stamp": {"t": values}, "n": range(len(values))})
    return table.follower(fields=["n"])


def rest(follower):
    return follower.read(99, timeout=0)["n"].tolist()


def test_a_seek_replays_and_runs_on_into_live_rows():
    table = serials.filled(12, 8)
    follower = table.follower(start="newest")
    follower.seek(newest=3)
    batch = follower.read(2)
    assert serials.of(batch) == [9, 10]
    follower.seek(batch.ids[0])
    table.writer().add(serials.row(12))
    assert serials.of(follower.read(9)) == [9, 10, 11, 12]
    follower.seek(id=1)
    assert follower.lost == 4
    assert serials.of(follower.read(1)) == [5]


@pytest.mark.parametrize(
    ("dtype", "values", "at_least", "first"),
    [
        ("int64", [2**62, 2**62 + 1, 2**62 + 2], 2**62 + 1, 1),
        ("int64", [-2, -1, 0], -1.5, 1),
        ("int64", [1, 2, 3], np.array([2.5]), 2),
        ("uint8", [0, 1, 255], -math.inf, 0),
        ("uint64", [0, 1, 2**64 - 1], np.uint64(2**64 - 1), 2),
        ("float32", [0.6, 0.7, 0.8], 0.7, 1),
        ("float16", [1, 2, 3], 1e9, 3),
        ("bool", [False, False, True], True, 2),
    ],
)
def test_a_seek_by_value_takes_any_number(dtype, values, at_least, first):
    follower = timed(values, dtype)
    follower.seek(field=("stamp", "t"), at_least=at_least)
    assert rest(follower) == [0, 1, 2][first:]


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        ({}, "one of these"),
        ({"id": 0, "newest": 1}, "one of these"),
        ({"field": "n"}, "one of these"),
        ({"newest": 1, "at_least": 1}, "one of these"),
        ({"newest": -1}, "newest"),
        ({"id": -1}, "no row"),
        ({"id": [0, 1]}, "ids"),
        ({"field": "time", "at_least": 1}, 'no field "time"'),
        ({"field": "n", "at_least": "1"}, "expected a number"),
        ({"field": "n", "at_least": math.nan}, "never reach"),
        ({"field": "n", "at_least": 2**63}, "never reach"),
        ({"field": ("stamp", "t"), "at_least": 1}, "decreases"),
    ],
)
def test_a_seek_that_is_refused_leaves_the_follower_where_it_was(arguments, cause):
    follower = timed([3, 2, 1], "int8")
    follower.read(1)
    with pytest.raises(rr.SchemaError, match=cause):
        follower.seek(**arguments)
    assert rest(follower) == [1, 2]


def resume(table, state):
    follower = table.follower()
    follower.state = bytearray(state)
    assert serials.of(follower.read(9)) == [2, 3, 4]


def test_a_later_process_resumes_from_a_state(start):
    table = serials.filled(5, 8)
    follower = table.follower()
    follower.read(2)
    serials.succeeds(start(resume, table, follower.state))
    with pytest.raises(rr.SchemaError, match="another table"):
        serials.filled(5, 8).follower().state = follower.state
    with pytest.raises(rr.SchemaError, match="expected the bytes"):
        follower.state = follower.state.hex()


def test_a_signal_handler_gets_the_state_of_a_follower_that_waits(on_signal):
    follower = serials.filled(3, 8).follower()
    follower.read(9)
    before = follower.state

    def keep_state():
        raise SystemExit(follower.state)

    with pytest.raises(SystemExit) as ending:
        on_signal(keep_state)
        follower.read(1, timeout=PATIENCE)
    assert ending.value.code == before


def test_select_wakes_for_another_process_s_rows(start):
    table = rr.create(FIELDS, 16)
    follower, got = table.follower(), []
    assert not follower.wait(0)
    start(serials.add_ten, table)
    while len(got) < 10:
        assert select.select([follower], [], [], PATIENCE)[0]
        while new := serials.of(follower.read(3, timeout=0)):
            got += new
    assert got == list(range(10))
    descriptor = follower.fileno()
    follower.close()
    with pytest.raises(OSError, match="Bad file"):
        os.fstat(descriptor)


def test_cancelling_read_async_at_any_turn_of_the_loop_loses_nothing():
    table = rr.create(FIELDS, 64, consumers=["c"])
    follower, writer, got = table.follower("c"), table.writer(), []

    async def cancel_after(turns, row_at):
        task = asyncio.create_task(follower.read_async(1))
        for turn in range(6):
            if turn == row_at:
                writer.add(serials.row(table.stats()["inserted"]))
            if turn == turns:
                task.cancel()
            await asyncio.sleep(0)
        (outcome,) = await asyncio.gather(task, return_exceptions=True)
        if not isinstance(outcome, asyncio.CancelledError):
            got.extend(serials.of(outcome))
        got.extend(serials.of(follower.read(9, timeout=0)))

    for turns in range(6):
        for row_at in range(6):
            asyncio.run(cancel_after(turns, row_at))
    assert got == list(range(36))


@pytest.mark.parametrize("ending", ["close", "shutdown"])
def test_tasks_share_a_follower_until_it_ends(ending):
    table = rr.create(FIELDS, 8)
    follower = table.follower()

    async def main():
        tasks = [asyncio.create_task(follower.read_async(1)) for _ in range(3)]
        await asyncio.sleep(0.001)
        table.writer().extend(serials.rows(0, 2))
        finishing = asyncio.as_completed(tasks, timeout=PATIENCE)
        assert sorted([serials.of(await next(finishing)) for _ in range(2)]) == [[0], [1]]
        (follower.close if ending == "close" else table.shutdown)()
        with pytest.raises(rr.Closed):
            await next(finishing)

    asyncio.run(main())


def test_without_auto_ack_only_ack_acknowledges_also_beside_a_read_that_waits(pool):
    table = serials.filled(2, 8, consumers=["jobs"])
    jobs = table.follower("jobs", auto_ack=False)

    def lag():
        return table.stats()["consumers"][0]["lag"]

    assert serials.of(jobs.read(1)) + serials.of(pool.submit(jobs.read, 1).result()) == [0, 1]
    waiting = pool.submit(jobs.read, 1, PATIENCE)
    until_waiting(table)
    assert lag() == 2
    jobs.ack()
    assert lag() == 0
    table.writer().add(serials.row(2))
    assert serials.of(waiting.result()) == [2] and lag() == 1
    with pytest.raises(rr.SchemaError, match="auto_ack"):
        table.follower(auto_ack=False)


def test_a_read_warns_once_when_it_acknowledges_another_thread_s_rows(pool):
    jobs = serials.filled(4, 8, consumers=["jobs"]).follower("jobs")
    with pytest.warns(RuntimeWarning, match="auto_ack=False") as caught:
        for _ in range(2):
            pool.submit(jobs.read, 1).result()
            jobs.read(1)
    assert len(caught) == 1


def test_a_monitor_follows_unseen_also_after_pickling():
    table = serials.filled(3, 8, leases=1)
    monitor = pickle.loads(pickle.dumps(rr.open(table.name, monitor=True, prefault=True)))
    follower = monitor.follower()
    assert serials.of(follower.read(9)) == [0, 1, 2] and serials.of(monitor.latest()) == [2]
    assert table.stats()["readers"] == []
    for call in (monitor.writer, monitor.sampler, lambda: follower.lease(1)):
        with pytest.raises(rr.SchemaError, match="monitor"):
            call()


def test_a_follower_learns_that_its_producer_has_gone_and_its_table_was_replaced(start):
    table = rr.create(FIELDS, 64, name="imu")
    follower = table.follower()
    producer = start(serials.write_for_ever, table)
    assert follower.wait(PATIENCE) and table.live_writers == 1
    os.kill(producer.pid, signal.SIGKILL)
    producer.join()
    assert table.live_writers == 0 and not table.removed
    follower.seek(newest=0)

    rr.create(FIELDS, 8, name="imu", if_exists="replace")
    assert table.removed
    with pytest.warns(RuntimeWarning, match="another table's now") as caught:
        for timeout in (0, 0, 0.001):
            follower.read(1, timeout)
    assert len(caught) == 1
    rr.remove("imu")


def test_latest_warns_once_of_another_seat_unless_it_is_given_one():
    table = rr.create(FIELDS, 8, writers=2)
    for serial in (1, 2):
        with table.writer(prefault=True) as writer:
            writer.add(serials.row(serial))
    with warnings.catch_warnings():
        warnings.simplefilter("error")
        assert serials.of(table.latest(writer=0)) == [1]
    with pytest.warns(RuntimeWarning, match=r"seat 1 .* writer\(0\)") as caught:
        assert serials.of(table.latest()) == serials.of(table.latest()) == [1]
    assert len(caught) == 1


def test_an_aligned_field_is_leased_at_such_addresses():
    fields = {"tag": rr.Field("uint8"), "pose": rr.Field(("uint8", (40,)), align=32)}
    table = rr.create(fields, 8, leases=1)
    assert table.fields == fields and table.fields["pose"].align == 32
    table.writer().extend({"tag": [1, 2], "pose": np.zeros((2, 40), np.uint8)})
    poses = table.follower().lease(2)["pose"]
    assert poses.ctypes.data % 32 == poses.strides[0] % 32 == 0
    for wrong in (0, 24, 256):
        with pytest.raises(rr.SchemaError, match="align"):
            rr.create({"x": rr.Field("uint8", align=wrong)}, 8)
