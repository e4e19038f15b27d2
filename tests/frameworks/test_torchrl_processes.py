"""The TorchRL buffer in several processes, of which some are killed."""

import contextlib
import multiprocessing
import os
import pickle
import signal
import time

import pytest
import torch
from test_torchrl import assert_true_steps, steps
from torchrl import data as theirs
from torchrl.collectors import MultiAsyncCollector, MultiSyncCollector
from torchrl.envs import GymEnv

import replayring as rr
from replayring.torchrl import ReplayBuffer

APART = 7_000_000  # between the steps of two writers: whole trajectories, and exact in float32


def wait_for(condition):
    deadline = time.monotonic() + 120
    while not condition():
        assert time.monotonic() < deadline
        time.sleep(0.01)


@contextlib.contextmanager
def running(target, *arguments, method="fork"):
    process = multiprocessing.get_context(method).Process(target=target, args=arguments)
    process.start()
    try:
        yield process
    finally:
        process.kill()
        process.join()


def run(target, *arguments, **options):
    with running(target, *arguments, **options) as process:
        process.join(120)
        assert process.exitcode == 0


def write_on(buffer, first):
    for at in range(first, first + APART, 5):
        buffer.extend(steps(at, at + 5))
        time.sleep(0.0005)


def pendulum():
    return GymEnv("Pendulum-v1")


@pytest.mark.parametrize("method", ["fork", "spawn"])
def test_a_child_makes_the_table_and_its_parent_draws_from_it(method):
    buffer = ReplayBuffer(20, alpha=1, beta=1, batch_size=50, shared=True)
    run(buffer.extend, steps(0, 4).set("td_error", torch.tensor([0, 1.0, 0, 1])), method=method)
    assert buffer.write_count == 4 and set(buffer.sample()["n"].tolist()) == {1, 3}
    with pytest.raises(RuntimeError, match="dumps"):
        pickle.dumps(buffer)


def test_writers_that_race_to_make_the_table_lose_no_row():
    buffer = ReplayBuffer(storage=theirs.LazyTensorStorage(40, ndim=2), writers=2)
    barrier, rounds = multiprocessing.get_context("fork").Barrier(3, timeout=120), 50

    def write(first):
        for _ in range(rounds):
            barrier.wait()
            buffer.extend(steps(first, first + 6).view(2, 3))
            barrier.wait()

    with running(write, 0), running(write, 6):
        for _ in range(rounds):
            barrier.wait()
            barrier.wait()
            assert sorted(buffer[:]["n"].flatten().tolist()) == list(range(12))
            buffer.empty()


def test_writers_go_on_after_the_buffer_is_emptied():
    buffer = ReplayBuffer(200, writers=2)
    with running(write_on, buffer, 0), running(write_on, buffer, APART):
        for _ in range(3):
            assert_true_steps(buffer.sample(5, wait=True, timeout=120))
            wait_for(lambda: len(buffer) == 200)
            is_second = (buffer[:]["n"] >= APART).view(2, 100)
            assert sorted(is_second.sum(1).tolist()) == [0, 100]
            buffer.empty()


@pytest.mark.parametrize("sampler", [None, lambda: theirs.SliceSampler(slice_len=4)])
def test_writers_that_are_killed_at_any_moment_leave_only_true_steps(sampler):
    buffer = ReplayBuffer(400, writers=2, sampler=sampler)
    with running(write_on, buffer, 0):
        for life in range(12):
            with running(write_on, buffer, APART + 7003 * life):
                count = max(buffer.write_count, 100)
                wait_for(lambda count=count: buffer.write_count > count + 100)
                batch = buffer.sample(200)
            assert_true_steps(batch)
            assert sampler is None or (batch["n"].view(50, 4).diff() == 1).all()
    assert buffer.table.stats()["takeovers"] > 0


def test_a_writer_with_no_seat_is_told_what_to_do():
    buffer = ReplayBuffer(20)
    with running(write_on, buffer, 0):
        wait_for(lambda: len(buffer))
        with pytest.raises(rr.Busy, match="writers= their number"):
            buffer.extend(steps(0, 1))
        with pytest.raises(rr.SchemaError, match="other processes write"):
            buffer.set_sampler(ReplayBuffer(1, alpha=1, beta=1).sampler)
        assert "priority_weight" not in buffer.sample(1)


def test_the_next_buffer_removes_the_table_of_a_program_that_was_killed():
    with running(lambda: write_on(ReplayBuffer(20), 0)):
        wait_for(lambda: len(rr.tables()) == 2)
    ReplayBuffer(20)
    assert rr.tables() == []


def test_a_collector_with_more_workers_than_seats_is_refused():
    with pytest.raises(rr.SchemaError, match="2 workers, but the buffer writers=1"):
        buffer = ReplayBuffer(20, writers=1)
        MultiSyncCollector([pendulum] * 2, frames_per_batch=10, replay_buffer=buffer)


class Fatal(ReplayBuffer):
    """Kills the process `victim` where TorchRL's own buffer would hold its lock."""

    def _write(self, *arguments):
        with self._write_lock, self._readiness_condition:
            if self.victim == os.getpid():
                os.kill(os.getpid(), signal.SIGKILL)
            return super()._write(*arguments)


def test_a_collectors_workers_get_seats_and_one_that_is_killed_hangs_nobody():
    buffer = Fatal(10_000, alpha=1, beta=1, batch_size=8)
    buffer.victim = torch.zeros((), dtype=torch.long).share_memory_()
    shown = pendulum().rollout(10).set(("collector", "traj_ids"), torch.full((10,), -1))
    buffer.update_priority(buffer.extend(shown), torch.arange(1.0, 11))
    collector = MultiAsyncCollector([pendulum] * 2, frames_per_batch=20, replay_buffer=buffer)
    try:
        table = buffer.table
        assert table.priorities(table.ids()).tolist() == list(range(1, 11))
        assert [seat["size"] for seat in table.stats()["writers"]] == [5, 5]
        collector.start()
        wait_for(lambda: table.live_writers == 2)
        buffer.victim.fill_(collector.procs[0].pid)
        wait_for(lambda: collector.procs[0].exitcode == -signal.SIGKILL)
        count = buffer.write_count
        wait_for(lambda: buffer.write_count >= count + 200)
        batch = buffer.sample(wait=True)
        buffer.update_tensordict_priority(batch.set("td_error", torch.ones(8)))
        assert table.live_writers == 1
    finally:
        collector.shutdown()
    assert not any(process.is_alive() for process in collector.procs)
