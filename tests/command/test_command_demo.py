"""The demo."""

import os
import re
import signal

from driving import COMMAND, run, stats, until

VERDICT = r"[1-9][\d,]* rows added, [1-9][\d,]* sampled and verified, 0 wrong\n$"


def introduction(demo):
    """The demo's table, and the pid of its producer."""
    table = re.match(r"table (\S+):", demo.stdout.readline())[1]
    return table, int(re.match(r"producer (\d+)", demo.stdout.readline())[1])


def test_demo_verifies_rows_and_leaves_nothing(directory):
    text = run("demo", "--seconds", "200ms", "--producers", "2", "--consumers", "3")
    assert re.search(VERDICT, text)
    assert re.findall(r"^(producer|consumer) ", text, re.M) == ["producer"] * 2 + ["consumer"] * 3
    assert "\x1b" not in text
    assert os.listdir(directory) == []


def test_demo_replaces_a_killed_producer_and_ends_well_on_ctrl_c(start, directory):
    demo = start(COMMAND, "demo", "--seconds", "1h")
    table, producer = introduction(demo)
    until(lambda: stats(table)["sampled"] > 1000)
    os.kill(producer, signal.SIGKILL)
    until(lambda: stats(table)["takeovers"] == 1)
    demo.send_signal(signal.SIGINT)
    text = demo.stdout.read()
    assert demo.wait() == 0
    assert f"producer {producer} was killed" in text
    assert re.search(VERDICT, text)
    assert os.listdir(directory) == []


def test_demo_fails_if_rows_are_wrong(start):
    demo = start(COMMAND, "demo", "--seconds", "1h", "--producers", "1")
    table, producer = introduction(demo)
    until(lambda: stats(table)["size"] == stats(table)["capacity"])
    os.kill(producer, signal.SIGSTOP)
    size = stats(table)["bytes"]
    with open(f"{os.environ['REPLAYRING_DIR']}/replayring.{table}", "r+b") as file:
        file.seek(size // 2)
        file.write(bytes(size // 8))
    sampled = stats(table)["sampled"]
    until(lambda: stats(table)["sampled"] > sampled + 10_000)
    demo.terminate()
    assert re.search(r" [1-9][\d,]* wrong\n$", demo.stdout.read())
    assert demo.wait() == 1


def test_workers_die_with_a_killed_demo(start):
    demo = start(COMMAND, "demo", "--seconds", "1h")
    introduction(demo)
    demo.kill()
    until(lambda: run("gc") == "removed 1 table\n")
