"""Mutable fields and their updater, as the command shows them."""

import re
import signal

import pytest
from driving import run, stats, until

import replayring as rr

UPDATE = "updater = table.updater(); updater.update([0, 1, 9, 10, 11], {'y': [7] * 5})"


@pytest.fixture
def table():
    """It holds rows 2 to 11."""
    run("create", "t", "x:int64", "y:float32,mutable,finite", "--capacity", "10")
    run("put", "t", input='{"x":1,"y":2}\n' * 12)
    with rr.open("t") as table:
        yield table


def has_line(text, pattern):
    return re.search("^" + pattern.replace(" ", " +"), text, re.MULTILINE)


def test_stats_and_tail_show_the_updates(table, actor):
    assert has_line(run("stats", "t"), "updater - free 0")
    learner = actor(table, UPDATE)
    text = run("stats", "t")
    assert has_line(text, "mutable 3 rows updated, 2 late")
    assert has_line(text, rf"updater {learner.pid} \S+ alive 3")
    assert has_line(text, "x: int64$") and has_line(text, "y: float32, mutable, finite$")
    assert run("tail", "t", "-n", "4") == '{"x":1,"y":2.0}\n' + '{"x":1,"y":7.0}\n' * 3


def test_metrics_count_the_updates_of_every_updater(table, actor):
    first = actor(table, UPDATE)
    first.kill()
    first.wait()
    assert 'replayring_updater{table="t",state="dead"} 1\n' in run("stats", "--prometheus")
    second = actor(table, UPDATE)
    process = stats("t")["updater"]["process"]
    assert {
        'replayring_updates_total{table="t"} 6',
        'replayring_late_updates_total{table="t"} 4',
        'replayring_updater_takeovers_total{table="t"} 1',
        'replayring_updater{table="t",state="dead"} 0',
        'replayring_updater{table="t",state="alive"} 1',
        f'replayring_updater_pid{{table="t",process="{process}"}} {second.pid}',
    } <= set(run("stats", "--prometheus").splitlines())
    assert has_line(run("stats", "t"), r"updater .* takeovers 1")


@pytest.mark.parametrize("number, state", [(signal.SIGKILL, "dead"), (signal.SIGSTOP, "stopped")])
def test_an_updater_that_is_lost_is_unhealthy(table, actor, number, state):
    assert run("health", "t").endswith("t: healthy\n")
    learner = actor(table, UPDATE)
    assert run("health", "t").endswith("t: healthy\n")
    learner.send_signal(number)
    until(lambda: stats("t")["updater"]["state"] == state)
    assert has_line(
        run("health", "t", status=1), rf"t: the updater \(pid {learner.pid}, \S+\) is {state}$"
    )


def test_top_shows_the_rate_of_updates(table, actor, terminal):
    code = """
        import time
        updater = table.updater()
        ready()
        while True:
            updater.update([11], {"y": [7]})
            time.sleep(0.001)
    """
    learner = actor(table, code)
    terminal("top", "t", "--interval", "0.1").shows(rf"^updater {learner.pid} \S+ alive [1-9]")


def test_a_table_of_fixed_fields_shows_no_updater():
    run("create", "t", "x:int64", "--capacity", "10")
    assert not re.search("mutable|update", run("stats", "t") + run("stats", "--prometheus"))


def test_a_field_that_cannot_be_mutable_is_refused():
    arguments = "create", "t", "note:text,mutable", "--capacity", "10", "--memory", "1M"
    assert 'field "note" is variable-length, so it cannot be mutable' in run(*arguments, status=1)
