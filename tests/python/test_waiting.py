"""Waits, and what ends them; and threads that share handles."""

import os
import signal
import subprocess
import sys
import threading
import time
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest
import serials
from serials import FIELDS, PATIENCE, until_waiting

import replayring as rr


def waiting_sampler():
    table = rr.create(FIELDS, 8)
    sampler = table.sampler()
    return table, sampler, lambda: sampler.sample(1, timeout=PATIENCE)


def waiting_follower():
    table = rr.create(FIELDS, 8)
    follower = table.follower()
    return table, follower, lambda: follower.read(1, timeout=PATIENCE)


def waiting_lease():
    table = rr.create(FIELDS, 8, leases=1)
    follower = table.follower()
    return table, follower, lambda: follower.lease(1, timeout=PATIENCE)


def waiting_writer():
    table = serials.filled(8, 8, consumers=["absent"])
    writer = table.writer()
    return table, writer, lambda: writer.add(serials.row(8), timeout=PATIENCE)


def waiting_latest():
    table = rr.create(FIELDS, 8)
    return table, table, lambda: table.latest(timeout=PATIENCE)


def waiting_for_a_seat():
    table = rr.create(FIELDS, 8)
    holder = table.writer()
    return table, table, lambda: table.writer(holder.index, timeout=PATIENCE)


def waiting_for_a_table():
    return None, None, lambda: rr.open("never", timeout=PATIENCE)


WAITS = [waiting_sampler, waiting_follower, waiting_lease, waiting_writer, waiting_latest]
WAITS += [waiting_for_a_seat]


@pytest.fixture
def pool():
    with ThreadPoolExecutor(4) as executor:
        yield executor


@pytest.fixture
def soon(pool):
    """Calls a function in another thread, once this one lets go of the GIL to wait."""
    interval = sys.getswitchinterval()
    go = threading.Event()

    def call_soon(function):
        pool.submit(lambda: go.wait() and function())
        sys.setswitchinterval(PATIENCE)
        go.set()

    yield call_soon
    sys.setswitchinterval(interval)


@pytest.fixture
def interrupt():
    """Sends Ctrl-C, which a shell's background job would otherwise ignore."""
    handler = signal.signal(signal.SIGINT, signal.default_int_handler)
    yield lambda: os.kill(os.getpid(), signal.SIGINT)
    signal.signal(signal.SIGINT, handler)


@pytest.mark.parametrize("wait", [*WAITS, waiting_for_a_table])
def test_ctrl_c_ends_a_wait(wait, soon, interrupt):
    table, handle, call = wait()
    began = time.monotonic()
    with pytest.raises(KeyboardInterrupt):
        soon(interrupt)
        call()
    assert time.monotonic() - began < PATIENCE  # so the wait did not just run out
    if table:
        assert not any(holder["waiting_for"] for holder in table.stats()["readers"])
        handle.close()


@pytest.mark.parametrize("wait", WAITS)
def test_the_clean_up_after_ctrl_c_can_save(wait, soon, interrupt, tmp_path):
    table, _, call = wait()
    with pytest.raises(KeyboardInterrupt):
        try:
            soon(interrupt)
            call()
        finally:
            table.save(tmp_path)
    assert rr.load(tmp_path).ids().tolist() == table.ids().tolist()


@pytest.mark.parametrize("wait", WAITS)
def test_close_from_another_thread_ends_a_wait(wait, soon):
    _, handle, call = wait()
    with pytest.raises(rr.Closed, match="closed during a wait"):
        soon(handle.close)
        call()


@pytest.mark.parametrize("wait", WAITS)
def test_shutdown_ends_a_wait_now_and_later(wait, soon):
    table, _, call = wait()
    soon(table.shutdown)
    for _ in range(2):
        with pytest.raises(rr.Closed, match="shut"):
            call()


def test_every_handle_of_a_table_tells_of_its_shutdown():
    table = rr.create({"x": "int32"}, 4)
    with rr.open(table.name) as other:
        assert other.is_shut_down is False
        table.shutdown()
        assert other.is_shut_down is table.is_shut_down is True
    with pytest.raises(rr.Closed):
        _ = other.is_shut_down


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


def test_signal_handler_may_write_while_the_thread_waits(soon):
    table, _, call = waiting_sampler()
    handler = signal.signal(signal.SIGUSR1, lambda *_: table.writer().add(serials.row(5)))
    try:
        soon(lambda: os.kill(os.getpid(), signal.SIGUSR1))
        assert serials.of(call()) == [5]
    finally:
        signal.signal(signal.SIGUSR1, handler)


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


def test_interpreter_exits_while_a_daemon_thread_waits():
    program = """if True:
        import threading, time
        import replayring as rr
        table = rr.create({"x": "int8"}, 8)
        sampler = table.sampler()
        class Owner:
            def __del__(self, sampler=sampler):
                sampler.close()
        owner = Owner()
        threading.Thread(target=sampler.sample, args=(1,), daemon=True).start()
        while not table.stats()["readers"][0]["waiting_for"]:
            time.sleep(0.001)
    """
    assert subprocess.run([sys.executable, "-c", program], timeout=PATIENCE).returncode == 0


@pytest.mark.slow
def test_wait_with_no_timeout_warns_once_after_ten_seconds(pool, recwarn):
    table = rr.create(FIELDS, 8, min_size=2)
    endless = pool.submit(table.sampler().sample, 1)
    try:
        with pytest.raises(rr.Timeout):
            table.sampler().sample(1, timeout=10.5)
        serials.until(lambda: len(recwarn))
    finally:
        table.shutdown()
    assert isinstance(endless.exception(), rr.Closed)
    (warning,) = recwarn
    assert warning.category is RuntimeWarning
    assert "waited 10 s" in str(warning.message) and "min_size" in str(warning.message)


def test_a_signal_handler_may_wait_to_drop_a_consumer(soon):
    table = serials.filled(8, 8, consumers=["slow"])
    consumer = table.follower("slow")

    def on_signal(*_):
        with pytest.raises(rr.Busy):
            table.drop_consumer("slow")
        consumer.close()
        table.drop_consumer("slow")

    handler = signal.signal(signal.SIGUSR1, on_signal)
    try:
        writer = table.writer()
        soon(lambda: os.kill(os.getpid(), signal.SIGUSR1))
        assert writer.add(serials.row(8), timeout=PATIENCE) == 8
    finally:
        signal.signal(signal.SIGUSR1, handler)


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
