"""Tables shared by processes, which are forked, spawned, stopped and killed."""

import os
import pickle
import random
import signal

import numpy as np
import pytest
import serials
from serials import FIELDS, succeeds, until

import replayring as rr


@pytest.mark.parametrize("method", ["fork", "spawn", "forkserver"])
def test_child_adds_rows_that_the_parent_sees(start, method):
    table = rr.create(FIELDS, 16)
    assert succeeds(start(serials.add_ten, table, method=method))
    assert serials.of(table.sampler().get(table.ids())) == list(range(10))


@pytest.mark.parametrize("size", [1 << 24, pytest.param(1 << 30, marks=pytest.mark.slow)])
def test_large_table_pickles_small(size):
    fields = {"x": ("uint8", (1024,))}
    if not rr.plan(fields, size >> 10).fits:
        pytest.skip("too little shared memory")
    assert len(pickle.dumps(rr.create(fields, size >> 10))) < 1024


def test_inherited_handles_are_closed_and_leave_the_parent_alone(start):
    table = serials.filled(1, 8)
    writer, sampler, follower = table.writer(), table.sampler(), table.follower()

    def child():
        uses = {
            writer: lambda: writer.add(serials.row(9)),
            sampler: lambda: sampler.sample(1),
            follower: lambda: follower.read(1),
        }
        for handle, use in uses.items():
            with pytest.raises(rr.Closed, match="fork"):
                use()
            handle.close()
        assert serials.of(table.sampler().sample(1)) == [0]
        table.close()

    assert succeeds(start(child))
    with pytest.raises(rr.Busy):
        table.writer(timeout=0)
    writer.add(serials.row(1))
    assert serials.of(follower.read(8)) == [0, 1]
    assert rr.tables() == [table.name]


def read_until_shutdown(table):
    sampler = table.sampler(alpha=1 if table.stats()["prioritized"] else None)
    while not table.stats()["shutdown"]:
        for _ in range(20):
            batch = sampler.sample(64)
            serials.of(batch)
            if batch.weights is not None:
                table.update_priorities(batch.ids, np.random.random(64))


def test_no_row_is_torn_in_a_small_ring(start):
    table = serials.filled(1, 16)
    readers = [start(read_until_shutdown, table) for _ in range(4)]
    until(lambda: len(table.stats()["readers"]) >= 4 and table.stats()["sampled"])
    writer = table.writer()
    for first in range(1, 1_000_000, 1000):
        writer.extend(serials.rows(first, 1000))
    table.shutdown()
    assert all(map(succeeds, readers))


@pytest.mark.parametrize("kills", [12, pytest.param(200, marks=pytest.mark.slow)])
def test_others_carry_on_when_any_process_is_killed(start, kills):
    table = rr.create(FIELDS, 256, writers=2, prioritized=True)
    jobs = [serials.write_for_ever] * 2 + [read_until_shutdown] * 2
    processes = [start(job, table) for job in jobs]

    def all_progress():
        def counters():
            stats = table.stats()
            return np.array([stats["sampled"], *(seat["inserted"] for seat in stats["writers"])])

        before = counters()
        until(lambda: (counters() > before).all())

    for _ in range(kills):
        all_progress()
        victim = random.randrange(len(jobs))
        processes[victim].kill()
        processes[victim].join()
        assert processes[victim].exitcode == -signal.SIGKILL
        processes[victim] = start(jobs[victim], table)
    all_progress()
    table.shutdown()
    assert all(map(succeeds, processes[2:]))


def pause(process):
    os.kill(process.pid, signal.SIGSTOP)
    os.waitid(os.P_PID, process.pid, os.WSTOPPED)


def test_stopped_reader_does_not_block_the_writer(start):
    table = serials.filled(64, 64)
    reader, writer = start(read_until_shutdown, table), table.writer()
    for _ in range(10):
        sampled = table.stats()["sampled"]
        until(lambda sampled=sampled: table.stats()["sampled"] > sampled)
        pause(reader)
        writer.extend(serials.rows(0, 10 * table.capacity), timeout=0)
        os.kill(reader.pid, signal.SIGCONT)
    table.shutdown()
    assert succeeds(reader)


def test_stopped_writer_keeps_its_seat_and_a_dead_one_its_rows(start):
    table = rr.create(FIELDS, 64)
    child = start(serials.write_for_ever, table)
    until(lambda: len(table) == 64)
    pause(child)
    assert table.stats()["writers"][0]["state"] == "stopped"
    with pytest.raises(rr.Busy, match=str(child.pid)):
        table.writer(timeout=0)
    ids = table.ids()
    child.kill()
    with table.writer(timeout=serials.PATIENCE):
        held = serials.of(table.sampler().get(ids))
    assert held == list(range(held[0], held[0] + 64))


def test_gc_removes_an_orphan_and_keeps_a_live_table(start):
    live = rr.create(FIELDS, 8)

    def orphan_a_table():
        with rr.create(FIELDS, 8):
            os.kill(os.getpid(), signal.SIGKILL)

    start(orphan_a_table).join()
    assert len(rr.tables()) == 2
    assert rr.gc() == 1
    assert rr.tables() == [live.name]


def test_killed_writers_episode_is_cut_and_not_joined(start):
    table = rr.create(rr.episodes("int8", "int8"), 16)

    def step_and_die():
        with table.writer() as writer:
            writer.transition(1, 0, 0, 2, False, False)
            os.kill(os.getpid(), signal.SIGKILL)

    start(step_and_die).join()
    writer = table.writer()
    writer.transition(2, 0, 0, 3, False, False)
    assert table.sampler().get(table.ids())["truncated"].tolist() == [True, False]


def test_a_process_with_no_standard_streams_cannot_print_into_a_table(start, tmp_path):
    def expect_streams_closed(*_):
        for descriptor in range(3):
            with pytest.raises(OSError, match="Bad file descriptor"):
                os.fstat(descriptor)

    def child():
        os.closerange(0, 3)
        table = serials.filled(4, 8, name="t", consumers=["log"], leases=1)
        handles = [rr.open("t"), table.writer(), table.sampler(), table.follower("log")]
        table.save(tmp_path, progress=expect_streams_closed)
        handles += [rr.load(tmp_path, name="copy", progress=expect_streams_closed), table.latest()]
        expect_streams_closed()

    assert serials.succeeds(start(child))
    assert serials.of(rr.open("t").follower().read(8)) == [0, 1, 2, 3]


def test_a_second_writer_in_one_process_is_told_of_the_first():
    table = rr.create(FIELDS, 8)
    with table.writer(), pytest.raises(rr.Busy, match="this process has a writer open"):
        table.writer(timeout=0)
