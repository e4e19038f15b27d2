"""Findings as data, and the stalls in which every process is alive."""

import contextlib
import json
import mmap
import os
import re
import struct

import pytest
from driving import ROOT, filled, run, stats, until

import replayring as rr


def findings(table):
    return {each["kind"]: each["severity"] for each in table.stats()["findings"]}


def message(table, kind):
    return next(each["message"] for each in table.stats()["findings"] if each["kind"] == kind)


def poll(call, *arguments, timeout=0):
    with contextlib.suppress(rr.Timeout):
        call(*arguments, timeout=timeout)


def age_waits(directory, table, seconds):
    """Makes this process's timed-out calls look as if they had been failing for longer."""
    holder = struct.Struct("=IIq")
    path = directory / f"replayring.{table.name}"
    with open(path, "r+b") as file, mmap.mmap(file.fileno(), 0) as words:
        for at in range(0, len(words), 64):
            pid, reason, since = holder.unpack_from(words, at)
            if pid == os.getpid() and reason & 0x80:
                holder.pack_into(words, at, pid, reason + (seconds << 8), since - seconds * 10**9)


def test_every_output_has_the_same_findings():
    with filled("t", 3, min_size=10) as table:
        assert findings(table) == {"no_live_writer": "warning", "too_few_rows": "warning"}
        assert stats("t")["findings"] == table.stats()["findings"]
        assert f"! too few rows: {message(table, 'too_few_rows')}\n" in run("stats", "t")
        sample = 'replayring_finding{table="t",kind="too_few_rows",severity="warning"} 1\n'
        assert sample in run("stats", "--prometheus")


def test_a_file_that_cannot_be_read_has_a_finding_too(directory):
    (directory / "replayring.junk").write_text("junk")
    (junk,) = json.loads(run("ls", "--json"))
    assert junk["findings"] == [
        {"kind": "unreadable", "severity": "error", "message": junk["error"]}
    ]


def test_the_manual_lists_every_kind():
    source = (ROOT / "src/inspect/findings.c").read_text()
    kinds = set(re.findall(r'"([a-z]+(?:_[a-z]+)+)"', source))
    assert {"idle_seats", "dead_consumer"} <= kinds
    assert kinds <= set(re.findall(r"`(\w+)`", (ROOT / "docs/troubleshooting.md").read_text()))


def test_a_consumer_that_leaves_no_room_is_named_before_any_writer_waits():
    with (
        filled("t", 100, consumers=["quick", "hung"]) as table,
        table.writer(),
        table.follower("quick") as quick,
        table.follower("hung") as hung,
    ):
        quick.read(1)
        quick.ack()
        assert findings(table) == {"slow_consumer": "warning"}
        assert message(table, "slow_consumer").startswith(f'"hung" (pid {os.getpid()}')
        hung.read(1)
        hung.ack()
        assert findings(table) == {}


@pytest.mark.parametrize("timeout", [0, 0.002])
def test_a_wait_lasts_over_calls_that_time_out_until_one_gets_through(directory, timeout):
    with (
        filled("t", 100, consumers=["server"]) as table,
        table.writer() as writer,
        table.follower("server") as follower,
    ):

        def poll_for_a_minute():
            poll(writer.add, {"x": 0}, timeout=timeout)
            age_waits(directory, table, 60)
            poll(writer.add, {"x": 0}, timeout=timeout)
            return table.stats()

        found = until(poll_for_a_minute, lambda found: found["writers"][0]["polling_for"])
        seat = found["writers"][0]
        assert (seat["state"], seat["waiting_for"], seat["polling_for"]) == (
            "alive",
            None,
            "consumer",
        )
        assert seat["waiting_seconds"] >= 60
        assert [(f["kind"], f["severity"]) for f in found["findings"]] == [
            ("slow_consumer", "error")
        ]
        follower.read(10)
        follower.ack()
        writer.add({"x": 0}, timeout=0)
        assert table.stats()["writers"][0]["waiting_seconds"] == 0 and findings(table) == {}


def test_polling_shows_for_each_thing_that_can_be_waited_for():
    pacing = {"samples_per_insert": 1, "error_buffer": 2}
    with contextlib.ExitStack() as stack:
        keep = stack.enter_context
        ahead, behind = keep(filled("a", 0, **pacing)), keep(filled("b", 1, **pacing))
        small, short = keep(filled("c", 1, min_size=5)), keep(filled("d", 1))
        writer, *_ = (keep(table.writer()) for table in (ahead, behind, small, short))
        samplers = [keep(behind.sampler()), keep(small.sampler()), keep(short.sampler(length=4))]

        def look():
            poll(writer.add, {"x": 0})
            for sampler in samplers:
                poll(sampler.sample, 1)
            return [findings(table).get("pacing") for table in (ahead, behind)] + [
                findings(table).get("too_few_rows") for table in (small, short)
            ]

        until(look, lambda severities: severities == ["error"] * 4)
        until(lambda: look() and run("stats", "a"), lambda text: "polling: pacing" in text)


def test_a_writer_that_hangs_is_seen_by_a_follower_that_waits(directory):
    with filled("t", 1) as table, table.writer() as writer, table.follower() as follower:
        follower.read(1)
        assert findings(table) == {}

        def poll_for_a_minute():
            follower.read(1, timeout=0)
            age_waits(directory, table, 60)
            return stats("t")["findings"]

        (finding,) = until(poll_for_a_minute)
        assert (finding["kind"], finding["severity"]) == ("idle_writer", "error")
        assert re.match(rf"writer 0 \(pid {os.getpid()}, .* has added nothing", finding["message"])
        writer.add({"x": 0})
        assert findings(table) == {}


@pytest.mark.slow
def test_a_writer_that_hangs_is_seen_by_a_sampler_that_never_waits():
    with filled("t", 10) as table, table.writer() as writer, table.sampler() as sampler:
        assert until(lambda: (sampler.sample(8), findings(table))[1]) == {"idle_writer": "warning"}
        writer.add({"x": 0})
        assert findings(table) == {}


@pytest.mark.slow
def test_a_caller_that_stops_polling_stops_waiting():
    with filled("t", 0) as table, table.follower() as follower:

        def reader():
            return table.stats()["readers"][0]

        until(lambda: (follower.read(1, timeout=0), reader()["polling_for"])[1])
        until(lambda: reader()["polling_for"] is None)
        follower.read(1, timeout=0)
        assert reader()["waiting_seconds"] == 0


@pytest.mark.slow
def test_top_sees_one_writer_hang_among_busy_ones(terminal, actor):
    with filled("run", 0, writers=2) as table, table.writer(1):
        busy = (
            "w = table.writer(0); ready(); import time\nwhile 1: w.add({'x': 0}); time.sleep(.01)"
        )
        actor(table, busy)
        terminal("top", "--interval", "100ms").shows(
            r"^> run .* idle writer$", rf"! idle writer: writer 1 \(pid {os.getpid()},"
        )


def test_idle_seats_that_keep_a_table_below_min_size_are_named():
    with filled("t", 0, 1000, writers=8, min_size=500) as table, contextlib.ExitStack() as stack:
        stack.enter_context(table.writer()).extend({"x": range(300)})
        assert findings(table) == {"idle_seats": "warning", "too_few_rows": "warning"}
        text = message(table, "idle_seats")
        assert (
            "7 of 8 seats are idle" in text and "stops at 125 rows, short of min_size 500" in text
        )
        assert run("ls").endswith("idle seats\n")
        for _ in range(3):
            stack.enter_context(table.writer())
        assert findings(table)["idle_seats"] == "note"


def test_idle_seats_that_only_waste_room_leave_a_table_ok():
    with filled("t", 10, writers=2) as table, table.writer(0) as writer:
        assert findings(table) == {}
        writer.extend({"x": range(50)})
        assert findings(table) == {"idle_seats": "note"}
        assert run("ls").endswith(" ok\n")


def test_a_table_that_once_reached_min_size_does_not_have_too_few_rows():
    table = rr.create(rr.episodes("int8", "int8"), 100, min_size=90)
    with table, table.writer() as writer, table.sampler() as sampler:
        writer.reset(0)
        for _ in range(95):
            writer.step(0, 0, 0, False, False)
        sampler.sample(1)
        for _ in range(50):
            writer.reset(0)
            writer.step(0, 0, 0, True, False)
        assert len(table) < 90 and "too_few_rows" not in findings(table)


def test_the_remedy_for_a_consumer_can_be_pasted_into_a_shell():
    with filled("-t", 1, consumers=["it's"]) as table:
        assert r"`replayring drop -- -t 'it'\''s'`" in message(table, "absent_consumer")
