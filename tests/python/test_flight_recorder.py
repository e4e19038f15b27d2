"""The flight recorder in C replays on a trigger, and survives a kill of each of its processes."""

import contextlib
import re
import signal
import subprocess
from pathlib import Path

import pytest
from serials import PATIENCE

import replayring as rr

PROGRAM = Path(rr.__file__).parents[3] / "tools/examples/flight_recorder"
TABLES = {"sensor": "imu", "camera": "camera"}
SPAN = 100_000_000


@pytest.fixture
def start(tmp_path):
    with contextlib.ExitStack() as stack:

        def start(*arguments):
            command = [PROGRAM, *map(str, arguments)]
            process = subprocess.Popen(command, cwd=tmp_path, stdout=subprocess.PIPE, text=True)
            stack.enter_context(process)
            stack.callback(process.kill)
            return process

        yield start
    for name in rr.tables():
        rr.remove(name)


def expect(watcher, *patterns):
    """The match of each pattern, in whatever order the lines come."""
    found = {}
    while len(found) < len(patterns):
        line = watcher.stdout.readline()
        assert line, f"it ended with {watcher.wait()}"
        found |= {each: match for each in patterns if (match := re.match(each, line))}
    return [found[each] for each in patterns]


def check_replay(watcher):
    watcher.send_signal(signal.SIGUSR1)
    for_each = [rf"{name}: replaying from t=(\d+)" for name in TABLES.values()]
    for_each += [rf"{name}: replayed (\d+) rows, and is live" for name in TABLES.values()]
    numbers = [int(match[1]) for match in expect(watcher, *for_each)]
    for name, since, replayed in zip(TABLES.values(), numbers[:2], numbers[2:], strict=True):
        with rr.open(name, monitor=True) as table, table.follower(fields=["t"]) as follower:
            t = follower.read(10**5)["t"]
        assert replayed == ((since <= t) & (t < since + SPAN)).sum()


def test_it_replays_and_survives_a_kill_of_each_process(start):
    watcher = start("watch", SPAN / 1e9)
    producers = {role: start(role) for role in TABLES}
    expect(watcher, "imu: a writer is live", "camera: a writer is live")
    with rr.open("imu", timeout=PATIENCE) as table, table.follower() as follower:
        first = follower.read(1, timeout=PATIENCE)["t"][0]
        while follower.read(1000, timeout=PATIENCE)["t"][-1] < first + SPAN:
            pass
    check_replay(watcher)

    for role, name in TABLES.items():
        producers[role].kill()
        expect(watcher, f"{name}: no writer")
        start(role)
        expect(watcher, f"{name}: a writer is live")
    check_replay(watcher)

    watcher.kill()
    watcher.wait()
    watcher = start("watch", SPAN / 1e9)
    expect(watcher, "imu: resumed", "camera: resumed")
    check_replay(watcher)
    watcher.terminate()
    expect(watcher, "imu: lost 0 rows", "camera: lost 0 rows")
    assert watcher.wait() == 0


def test_with_a_directory_it_replays_what_has_been_recorded(start, table_directory):
    counts = {}
    for role, name in TABLES.items():
        producer = start("-d", table_directory, role)
        with rr.open(file=table_directory / name, timeout=PATIENCE) as table:
            table.follower().read(2, min_rows=2, timeout=PATIENCE)
            producer.terminate()
            assert producer.wait() == 0 and table.stats()["disk"]["unsynced"] == 0
            counts[name] = len(table)
    replay = start("-d", table_directory, "replay", 30)
    expect(replay, *(f"{name}: replayed {count} rows" for name, count in counts.items()))
    assert replay.wait() == 0
