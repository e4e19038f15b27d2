"""What threads and signal handlers may do while a call waits."""

import os
import signal
import subprocess
import sys
import threading
import time

import numpy as np
import pytest
import serials
from serials import FIELDS, PATIENCE, until_waiting
from waits import waiting_follower, waiting_latest, waiting_sampler, waiting_writer

import replayring as rr


@pytest.mark.parametrize(
    "wait", [waiting_sampler, waiting_follower, waiting_writer, waiting_latest]
)
def test_the_clean_up_after_ctrl_c_can_save(wait, soon, interrupt, tmp_path):
    table, _, call = wait()
    with pytest.raises(KeyboardInterrupt):
        try:
            soon(interrupt)
            call()
        finally:
            table.save(tmp_path)
    assert rr.load(tmp_path).ids().tolist() == table.ids().tolist()


def test_close_returns_with_the_seat_free(pool):
    table, writer, call = waiting_writer()
    waiter = pool.submit(call)
    until_waiting(table)
    writer.close()
    assert table.writer(timeout=0).index == 0
    assert isinstance(waiter.exception(), rr.Closed)


def test_a_call_times_out_behind_a_waiting_thread_which_a_row_then_wakes(pool):
    table, sampler, call = waiting_sampler()
    waiter = pool.submit(call)
    until_waiting(table)
    with pytest.raises(rr.Timeout, match="behind another thread"):
        sampler.sample(1, timeout=0)
    table.writer().add(serials.row(5))
    assert serials.of(waiter.result()) == [5]


@pytest.mark.filterwarnings("ignore:.*use of fork:DeprecationWarning")
def test_fork_while_another_thread_waits(pool, start):
    table, sampler, call = waiting_sampler()
    waiter = pool.submit(call)
    until_waiting(table)

    def child():
        with pytest.raises(rr.Closed, match="fork"):
            call()
        sampler.close()
        table.writer().add(serials.row(5))

    assert serials.succeeds(start(child))
    assert serials.of(waiter.result()) == [5]


def test_signal_handler_may_write_while_the_thread_waits(on_signal):
    table, _, call = waiting_sampler()
    on_signal(lambda: table.writer().add(serials.row(5)))
    assert serials.of(call()) == [5]


@pytest.mark.parametrize("queued", [False, True])
def test_a_signal_handler_may_ask_the_sampler_that_waits(queued, pool, on_signal):
    table = serials.filled(3, 8, min_size=4)
    sampler, twin = table.sampler(seed=1), table.sampler(seed=1)
    if queued:
        ahead = pool.submit(sampler.sample, 1, timeout=PATIENCE)
        until_waiting(table)
    seen = []

    def handler():
        seen.extend([sampler.state, sampler.available])
        with pytest.raises(rr.Busy, match="let that call end first"):
            sampler.sample(1)
        table.writer().add(serials.row(3))

    on_signal(handler)
    batch = sampler.sample(16, timeout=PATIENCE)
    assert seen == [twin.state, 3]
    if queued:
        assert serials.of(ahead.result()) == serials.of(twin.sample(1))
    assert serials.of(batch) == serials.of(twin.sample(16))
    assert sampler.state == twin.state


def test_other_threads_may_ask_a_follower_that_waits_and_acknowledge_none_of_its_rows(pool):
    table = rr.create(FIELDS, 8, consumers=["log"])
    with table.follower("log") as consumer:
        waiter = pool.submit(consumer.read, 1, timeout=PATIENCE)
        until_waiting(table)
        assert consumer.lag == 0
        consumer.ack()
        table.writer().add(serials.row(5))
        assert serials.of(waiter.result()) == [5]
    assert serials.of(table.follower("log").read(1, timeout=0)) == [5]


@pytest.mark.filterwarnings("ignore:.*use of fork:DeprecationWarning")
def test_a_child_of_a_signal_handler_does_not_finish_its_parents_add(on_signal):
    table, _, call = waiting_writer()
    parent, statuses = os.getpid(), []

    def handler():
        table.drop_consumer("absent")  # so either process could go on
        if child := os.fork():
            statuses.append(os.waitpid(child, 0)[1])
            statuses.append(table.ids()[-1])

    on_signal(handler)
    try:
        assert call() == 8
    finally:
        if os.getpid() != parent:
            os._exit(0 if sys.exc_info()[0] is rr.Closed else 1)
    assert statuses == [0, 7]
    assert serials.of(table.follower().read(8)) == list(range(1, 9))


@pytest.mark.slow
@pytest.mark.parametrize("ending", ["timeout", "shutdown", "close"])
def test_a_wait_ends_behind_a_thread_that_is_held_up_in_its_own_code(ending, pool):
    table = rr.create(FIELDS, 8)
    writer, entered, released = table.writer(), threading.Event(), threading.Event()

    class Slow:
        def __array__(self, dtype=None, copy=None):
            entered.set()
            released.wait(2 * PATIENCE)
            return serials.row(1)["words"]

    ahead = pool.submit(writer.add, {"words": Slow()})
    try:
        entered.wait()
        if ending == "timeout":
            with pytest.raises(rr.Timeout, match="behind another thread that is slow"):
                writer.add(serials.row(2), timeout=0.01)
        else:
            behind = pool.submit(writer.add, serials.row(2))
            table.shutdown() if ending == "shutdown" else writer.close()
            assert isinstance(behind.exception(PATIENCE), rr.Closed)
    finally:
        released.set()
    assert ahead.result() == 0 and len(table) == 1


def test_threads_take_turns_on_shared_handles(pool):
    count, rounds = 4096, 8  # large enough that each call lets go of the GIL
    table = rr.create(FIELDS, 4 * rounds * count)
    writer, sampler, follower = table.writer(), table.sampler(), table.follower()

    def work(thread):
        read = []
        for turn in range(rounds):
            ids = writer.extend(serials.rows((thread * rounds + turn) * count, count))
            assert serials.of(sampler.get(ids))[0] == (thread * rounds + turn) * count
            assert len(serials.of(sampler.sample(count, timeout=0))) == count
            read += serials.of(follower.read(count))
        return read

    read = [serial for part in pool.map(work, range(4)) for serial in part]
    assert sorted(read) == list(range(table.capacity))


EXITING = """if True:
    import os, sys, threading, time
    import replayring as rr

    table = rr.create({"x": "int8"}, 8, consumers=["log"])
    sampler, follower = table.sampler(), table.follower("log")
    sampler.state = 7

    class Owner:
        def __del__(self, s=sampler, f=follower, sleep=time.sleep, write=os.write, error=rr.Closed):
            sleep(0.1)  # Python ends each daemon thread as that wakes
            f.ack()
            try:
                s.sample(1)
            except error:
                write(1, b"%d %d %d" % (s.state, s.available, f.lag))
            s.close()
            f.close()

    sys.owner = Owner()
    sys.setswitchinterval(60)  # so each thread runs until it waits
    for call in [sampler.sample, follower.read] * THREADS:
        threading.Thread(target=call, args=(1,), daemon=True).start()
"""


@pytest.mark.parametrize("threads", [pytest.param(1, marks=pytest.mark.slow), 16])
def test_a_finalizer_may_use_the_handles_that_daemon_threads_waited_on(threads):
    command = [sys.executable, "-c", EXITING.replace("THREADS", str(threads))]
    done = subprocess.run(command, capture_output=True, timeout=PATIENCE)
    assert (done.returncode, done.stdout, done.stderr) == (0, b"7 0 0", b"")


@pytest.mark.slow
def test_wait_with_no_timeout_warns_once_after_ten_seconds(pool, recwarn):
    table = rr.create(FIELDS, 8, min_size=2)
    sampler = table.sampler()
    endless = [pool.submit(sampler.sample, 1) for _ in range(2)]
    try:
        with pytest.raises(rr.Timeout):
            table.sampler().sample(1, timeout=10.5)
        serials.until(lambda: len(recwarn) >= 2)
    finally:
        table.shutdown()
    assert all(isinstance(call.exception(), rr.Closed) for call in endless)
    assert all(warning.category is RuntimeWarning for warning in recwarn)
    queued, ahead = sorted(str(warning.message) for warning in recwarn)
    assert "waited 10 s" in ahead and "min_size" in ahead
    assert "waited 10 s" in queued and "another thread" in queued


def test_a_signal_handler_may_wait_to_drop_a_consumer(on_signal):
    table = serials.filled(8, 8, consumers=["slow"])
    consumer, writer = table.follower("slow"), table.writer()

    def handler():
        with pytest.raises(rr.Busy):
            table.drop_consumer("slow")
        consumer.close()
        table.drop_consumer("slow")

    on_signal(handler)
    assert writer.add(serials.row(8), timeout=PATIENCE) == 8


def stop_while_pinned(table, process):
    while True:
        process.send_signal(signal.SIGSTOP)
        os.waitpid(process.pid, os.WUNTRACED)
        if any(reader["pinned"] for reader in table.stats()["readers"]):
            return
        process.send_signal(signal.SIGCONT)
        time.sleep(0.01)


@pytest.mark.parametrize("resets", [0, 1])
def test_ctrl_c_ends_a_wait_between_a_reset_and_its_step(resets, pool, interrupt):
    obs = np.zeros(1 << 19, np.uint8)  # so large that a call does not poll first
    fields = rr.episodes(("uint8", obs.shape), "int64")
    table = rr.create(fields, 4, chunk_rows=1, stall_timeout=None)
    writer = table.writer()
    writer.transition(obs, 0, 0, obs, True, False)
    code = f"import replayring\ns = replayring.open({table.name!r}).sampler()\nwhile s.sample(4): 0"
    with subprocess.Popen([sys.executable, "-c", code]) as reader:
        try:
            stop_while_pinned(table, reader)
            for _ in range(resets):
                writer.reset(obs + 1)
            with pytest.raises(KeyboardInterrupt):
                pool.submit(lambda: (until_waiting(table), interrupt()))
                for _ in range(100):
                    writer.transition(obs, 0, 0, obs, True, False, timeout=PATIENCE)
        finally:
            reader.kill()


def test_every_handle_of_a_table_tells_of_its_shutdown():
    table = rr.create({"x": "int32"}, 4)
    with rr.open(table.name) as other:
        assert other.is_shut_down is False
        table.shutdown()
        assert other.is_shut_down is table.is_shut_down is True
    with pytest.raises(rr.Closed):
        _ = other.is_shut_down
