"""`replayring health`, and what the monitors say of a follower that loses rows."""

import signal
import subprocess

import pytest
from driving import run, until

import replayring as rr


def health(*arguments):
    done = subprocess.run(
        ["replayring", "health", *arguments], capture_output=True, text=True, check=False
    )
    return done.returncode, done.stdout + done.stderr


@pytest.fixture
def table():
    with rr.create({"x": "int64"}, 20, name="t", writers=2) as table:
        yield table


def test_free_seats_are_healthy_unless_writers_are_asked_for(table):
    assert health("t")[0] == 0
    assert health("t", "--min-writers", "0")[0] == 0
    with table.writer():
        assert health("t", "--min-writers", "1") == (0, "t: healthy\n")
        status, output = health("t", "--min-writers", "2")
        assert status == 1 and "running writers: 1, and --min-writers is 2" in output


@pytest.mark.parametrize("writers", [None, [0]])
def test_a_follower_that_hangs_shows_its_lag_and_then_its_loss(table, writers):
    with table.follower(writers=writers) as follower, table.writer(0) as writer:
        assert health("t", "--max-lag", "0")[0] == 0
        writer.extend({"x": range(10)})
        assert health("t", "--max-lag", "10")[0] == 0
        status, output = health("t", "--max-lag", "9")
        assert status == 1 and "has a lag of 10, and --max-lag is 9" in output

        writer.extend({"x": range(40)})
        for taken in (0, 10):
            status, output = health("t")
            assert status == 1 and f"has lost 40 rows and read {taken}." in output
            assert "lost rows" in run("ls")
            follower.read(99, timeout=0)
        process = table.stats()["readers"][0]["process"]
        assert f'slot="0",kind="follower",process="{process}"}} ' in run("stats", "--prometheus")
    assert health("t")[0] == 0


@pytest.mark.parametrize("role", ["writer", "sampler", "follower"])
def test_a_stopped_or_dead_process_is_unhealthy(table, actor, role):
    process = actor(table, f"held = table.{role}()")
    assert health("t")[0] == 0
    process.send_signal(signal.SIGSTOP)
    until(lambda: health("t")[0] == 1)
    process.kill()
    process.wait()
    status, output = health("t")
    assert status == 1 and f"(pid {process.pid}, " in output and "is dead" in output


def test_a_consumer_has_a_lag_also_while_it_is_away():
    with rr.create({"x": "int64"}, 20, name="t", consumers=["\\log"]) as table:
        table.writer().extend({"x": range(5)})
        status, output = health("t", "--max-lag", "4")
        assert status == 1 and 'log" has a lag of 5' in output
        table.drop_consumer("\\log")
        assert health("t", "--max-lag", "4")[0] == 0


def test_each_table_is_judged_and_a_missing_one_fails(table):
    status, output = health("nowhere", table.name)
    assert status == 1 and "t: healthy" in output and "nowhere" in output
