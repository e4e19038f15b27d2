"""`replayring tail`: which rows it prints, and how following ends."""

import json
import os
import signal
import subprocess

import numpy as np
import pytest
from driving import COMMAND, PATIENCE, filled, run, stats

import replayring as rr


def rows(*arguments):
    return [json.loads(line) for line in run("tail", "t", *arguments).splitlines()]


@pytest.fixture
def tailing(start):
    return lambda *words: start(COMMAND, "tail", "t", *words, stderr=subprocess.PIPE)


def test_it_starts_from_the_end_or_at_a_value():
    filled("t", 130).close()
    for arguments, first in [
        ((), 120),
        (("-n", "3"), 127),
        (("-n3",), 127),
        (("-n", "0"), 130),
        (("--rows=1k",), 30),
        (("-n", "all"), 30),
        (("--since", "x=100"), 100),
        (("--since", "x = -5"), 30),
        (("--since", "x=1e3"), 130),
    ]:
        assert rows(*arguments) == [{"x": x} for x in range(first, 130)], arguments


@pytest.mark.parametrize(
    ("arguments", "status", "message"),
    [
        (("-n",), 2, "-n needs a value"),
        (("-n", "+1"), 2, 'or "all", not "+1"'),
        (("-n", "1", "--since", "x=1"), 2, "choose one"),
        (("--since", "5"), 2, "FIELD=VALUE"),
        (("--since", "x=1.5"), 2, '"1.5" is not a whole number'),
        (("--since", "y=1"), 1, 'there is no field "y"'),
        (("--fields", "y"), 1, 'there is no field "y"; there are "x"'),
        (("--writers", "0,"), 2, "seats such as 0,2"),
    ],
)
def test_a_wrong_choice_is_named(arguments, status, message):
    filled("t", 1).close()
    assert message in run("tail", "t", *arguments, status=status)


def test_each_ring_gives_its_newest_rows_in_order():
    with rr.create({"x": "int64"}, 400, name="t", writers=2, streams=2) as table:
        for seat in range(2):
            with table.writer(index=seat) as writer:
                for stream in range(2):
                    writer.extend({"x": np.arange(10) + 10 * stream + 100 * seat}, stream=stream)
        lines = rows("-n", "2", "--ids")
        by_ring = sorted(lines, key=lambda line: (line["writer"], line["stream"]))
        assert [line["row"]["x"] for line in by_ring] == [8, 9, 18, 19, 108, 109, 118, 119]
        with table.sampler() as sampler:
            stored = sampler.get([line["id"] for line in lines])["x"]
        assert stored.tolist() == [line["row"]["x"] for line in lines]
    assert sorted(row["x"] for row in rows("-n", "1", "--writers", "1")) == [109, 119]


def test_a_table_of_episodes_gives_transitions():
    with rr.create(rr.episodes("int8", "int8"), 100, name="t") as table, table.writer() as writer:
        writer.reset(0)
        writer.step(5, 0.5, 1, True, False)
        writer.reset(10)
        writer.step(6, 0, 11, False, False)
        first, second = rows("-n", "2")
        expected = {"obs": 0, "action": 5, "reward": 0.5, "next_obs": 1, "terminated": True}
        assert first.items() >= expected.items()
        assert (second["obs"], second["next_obs"]) == (10, 11)
        assert rows("-n", "1", "--fields", "next_obs,first") == [{"next_obs": 11, "first": True}]


@pytest.mark.parametrize(
    ("end", "status", "message"),
    [
        (lambda table: table.shutdown(), 0, "was shut down"),
        (lambda table: rr.remove("t"), 0, "was removed"),
        (lambda table: filled("t", 5, if_exists="replace").close(), 1, "was replaced"),
    ],
)
def test_rows_reach_a_pipe_as_they_come_until_the_table_ends(tailing, end, status, message):
    with filled("t", 3) as table, table.writer() as writer:
        tail = tailing("-fn", "1")
        for x in range(2, 5):
            assert tail.stdout.readline() == f'{{"x":{x}}}\n'
            writer.add({"x": x + 1})
        end(table)
        assert tail.stdout.read() == '{"x":5}\n'
        assert tail.wait(PATIENCE) == status
        assert message in tail.stderr.read()


def test_it_holds_nobody_up_and_counts_the_rows_that_it_lost(tailing):
    with filled("t", 1, readers=1) as table, table.writer() as writer, table.follower():
        tail = tailing("-f")
        assert tail.stdout.readline() == '{"x":0}\n'
        tail.send_signal(signal.SIGSTOP)
        os.waitpid(tail.pid, os.WUNTRACED)
        writer.extend({"x": np.arange(1, 1101)})
        assert stats("t")["revocations"] == 0
        table.shutdown()
        tail.send_signal(signal.SIGCONT)
        printed = [json.loads(line)["x"] for line in tail.stdout]
        assert printed == list(range(printed[0], 1101))
        assert f"lost {printed[0] - 1:,} rows" in tail.stderr.read()


@pytest.mark.parametrize("count", [1, 100_000], ids=["idle", "writing"])
def test_a_closed_pipe_ends_it_quietly(tailing, count):
    filled("t", count, capacity=count).close()
    tail = tailing("-f", "-n", "all")
    assert tail.stdout.readline() == '{"x":0}\n'
    tail.stdout.close()
    assert (tail.wait(PATIENCE), tail.stderr.read()) == (0, "")


def test_without_f_it_leaves_out_rows_that_come_while_it_prints(tailing):
    with filled("t", 30_000, capacity=100_000) as table, table.writer() as writer:
        tail = tailing("-n", "all")
        assert tail.stdout.readline() == '{"x":0}\n'
        writer.extend({"x": np.full(30_000, -1)})
        assert tail.stdout.read().splitlines() == [f'{{"x":{x}}}' for x in range(1, 30_000)]


def test_a_full_disk_is_a_failure(start):
    filled("t", 1).close()
    with open("/dev/full", "w") as full:
        tail = start(COMMAND, "tail", "t", stdout=full, stderr=subprocess.PIPE)
    assert "No space left" in tail.stderr.read()
    assert tail.wait(PATIENCE) == 1
