"""Signals, closed streams and lost tables: the command loses no rows to any of them."""

import contextlib
import fcntl
import os
import signal
import subprocess
from pathlib import Path
from signal import SIGHUP, SIGINT, SIGPIPE, SIGTERM

import numpy as np
import pytest
from driving import COMMAND, PATIENCE, filled, run, until

import replayring as rr


def saved(path):
    with rr.load(path) as table:
        return table.sampler().get(table.ids())["x"].tolist()


def add(table, *values):
    with table.writer() as writer:
        writer.extend({"x": np.array(values)})


@contextlib.contextmanager
def locked(path):
    """Holds saves off, so that a signal is sure to land in the middle of one."""
    held = os.open(path, os.O_RDONLY)
    try:
        fcntl.flock(held, fcntl.LOCK_EX)
        yield
    finally:
        os.close(held)


def has_open(process, path):
    with contextlib.suppress(FileNotFoundError):
        return path in map(Path.readlink, Path(f"/proc/{process.pid}/fd").iterdir())


def deliver(process, number):
    """Returns once the process has taken the signal, so that two do not merge into one."""
    process.send_signal(number)
    status = Path(f"/proc/{process.pid}/status")
    until(lambda: process.poll() is not None or f"ShdPnd:\t{0:016}" in status.read_text())


@pytest.fixture
def saver(start, tmp_path):
    """`save --every`, which has saved table t's first 10 rows and lacks the 11th."""
    table = filled("t", 10)
    process = start(COMMAND, "save", "--every", "1h", "t", tmp_path, stderr=subprocess.PIPE)
    assert "saved 10 rows" in process.stdout.readline()
    add(table, 10)
    return process


@pytest.mark.parametrize("first", [SIGHUP, SIGINT, SIGTERM])
def test_the_last_save_outlasts_hang_ups_and_broken_pipes(saver, tmp_path, first):
    saver.stdout.close()
    saver.stderr.close()
    with locked(tmp_path):
        deliver(saver, first)
        until(lambda: has_open(saver, tmp_path))
        for number in (SIGHUP, SIGPIPE, SIGHUP) + ((SIGTERM,) if first == SIGHUP else ()):
            deliver(saver, number)
    assert saver.wait(PATIENCE) == 0
    assert saved(tmp_path) == list(range(11))


def test_two_signals_at_once_are_one_request(saver, tmp_path):
    with locked(tmp_path):
        for number in (signal.SIGSTOP, SIGINT, SIGTERM, signal.SIGCONT):
            saver.send_signal(number)
        until(lambda: has_open(saver, tmp_path))
    assert saver.wait(PATIENCE) == 0
    assert saved(tmp_path) == list(range(11))


def test_a_first_signal_does_not_end_the_save_of_a_removed_table(saver, tmp_path):
    with locked(tmp_path):
        rr.remove("t")
        until(lambda: has_open(saver, tmp_path))
        deliver(saver, SIGTERM)
    assert saver.wait(PATIENCE) == 0
    assert saved(tmp_path) == list(range(11))


def test_insisting_ends_the_last_save(saver, tmp_path):
    with locked(tmp_path):
        until(lambda: saver.send_signal(SIGINT) or saver.poll() is not None)
    assert saver.returncode == 1 and "interrupted" in saver.stderr.read()
    assert saved(tmp_path) == list(range(10))


@pytest.mark.parametrize("reader", ["gone", "stuck"])
def test_saves_go_on_when_nobody_reads_the_output(start, tmp_path, reader):
    table = filled("t", 10)
    ours, theirs = os.pipe()
    with open(ours, "rb") as output:
        os.write(theirs, bytes(fcntl.fcntl(theirs, fcntl.F_GETPIPE_SZ)))
        if reader == "gone":
            output.close()
        start(COMMAND, "save", "--every", "5ms", "t", tmp_path, stdout=theirs, stderr=theirs)
        os.close(theirs)
        until(lambda: (table.stats()["checkpoint"] or {}).get("saves", 0) >= 3)


@pytest.mark.parametrize("number", [SIGHUP, SIGINT, SIGTERM])
def test_a_signal_ends_a_single_command_and_changes_nothing(start, tmp_path, number):
    table = filled("t", 10)
    table.save(tmp_path)
    add(table, 10)
    commands = [("save", "t", tmp_path), ("load", "--replace", tmp_path, "t"), ("check", tmp_path)]
    with locked(tmp_path):
        processes = [start(COMMAND, *each, stderr=subprocess.PIPE) for each in commands]
        for process in processes:
            until(lambda process=process: has_open(process, tmp_path))
            process.send_signal(number)
        for process in processes:
            assert process.wait(PATIENCE) == 1 and "interrupted" in process.stderr.read()
    assert saved(tmp_path) == list(range(10)) and len(rr.open("t")) == 11


@pytest.mark.parametrize("closed", [">&-", "<&- >&- 2>&-"])
def test_closed_streams_harm_no_table_and_no_checkpoint(tmp_path, closed):
    def status(*arguments):
        return subprocess.call(["sh", "-c", f'exec "$@" {closed}', "sh", COMMAND, *arguments])

    filled("t", 10, consumers=["log"])
    assert status("save", "t", tmp_path) == status("load", tmp_path, "u") == 0
    assert status("drop", "t", "nobody") == status("save", "t", tmp_path / "manifest") == 1
    for arguments in (("stats", "t"), ("ls",), ("check", "t"), ("check", tmp_path), ("gc",)):
        assert status(*arguments) == 1
    assert "is sound" in run("check", "t") and "is sound" in run("check", "u")
    assert saved(tmp_path) == list(range(10))


def test_a_demo_whose_reader_has_gone_removes_its_table(start):
    demo = start(COMMAND, "demo", "--seconds", "1h", stderr=subprocess.DEVNULL)
    demo.stdout.close()
    assert demo.wait(PATIENCE) == 1 and rr.tables() == []


def test_a_replaced_table_s_saver_leaves_the_successor_s_checkpoint(saver, tmp_path):
    saver.send_signal(signal.SIGSTOP)
    os.waitid(os.P_PID, saver.pid, os.WSTOPPED)
    filled("t", 900, 1000, if_exists="replace").save(tmp_path)
    saver.send_signal(signal.SIGCONT)
    assert saver.wait(PATIENCE) == 1 and 'table "t" was replaced' in saver.stderr.read()
    assert saved(tmp_path) == list(range(900))


@pytest.mark.parametrize("harm", ["zeroed", "emptied"])
def test_a_ruined_table_leaves_its_checkpoint(saver, directory, tmp_path, harm):
    with open(directory / "replayring.t", "r+b") as file:
        size = os.fstat(file.fileno()).st_size
        file.write(bytes(size)) if harm == "zeroed" else file.truncate(0)
    saver.send_signal(SIGTERM)
    assert saver.wait(PATIENCE) == 1 and 'table "t" is damaged' in saver.stderr.read()
    assert saved(tmp_path) == list(range(10))
