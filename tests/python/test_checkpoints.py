import contextlib
import os
import shutil
import signal
import subprocess
import sys
import threading
import time
from pathlib import Path

import numpy as np
import pytest
import serials
from serials import filled

import replayring as rr


def held(table):
    return serials.of(table.sampler().get(table.ids()))


@pytest.mark.parametrize("io", ["auto", "plain"])
@pytest.mark.parametrize("direct", [True, False])
def test_a_round_trip_says_how_it_went(tmp_path, io, direct):
    table = filled(30_000, 20_000)
    assert table.stats()["checkpoint"] is None and table.loaded is None
    began = time.time()
    saved = table.save(tmp_path / "a/b", io=io, direct=direct)
    assert (saved.rows, saved.missed, saved.format) == (20_000, 0, 1)
    assert saved.bytes == saved.transferred == sum(f.stat().st_size for f in tmp_path.glob("*/*/*"))
    assert saved.io == ("io_uring" if io == "auto" and not saved.uring_errno else "plain")
    assert direct or not saved.direct
    assert began - 0.001 <= saved.time <= time.time()
    assert table.stats()["checkpoint"]["rows"] == 20_000

    copy = rr.load(os.fsencode(tmp_path / "a/b"), io=io, direct=direct)
    assert held(copy) == list(range(10_000, 30_000))
    assert copy.loaded == saved == rr.check_checkpoint(str(tmp_path / "a/b"), io=io, direct=direct)
    assert table.save(tmp_path / "a/b").transferred < 4096
    assert table.save(tmp_path / "a/b", full=True).transferred == saved.bytes


def test_a_load_takes_other_options(tmp_path):
    filled(10, [10, 30], writers=2, leases=1, min_size=3, stall_timeout=None).save(tmp_path)
    stats = rr.load(tmp_path).stats()
    assert not stats["named"] and stats["stall_timeout"] is None
    assert [writer["capacity"] for writer in stats["writers"]] == [10, 30]
    assert (stats["leases"]["cap"], stats["min_size"]) == (1, 3)

    options = {"readers": 5, "leases": 0, "min_size": 1, "stall_timeout": 0.5, "mode": 0o640}
    copy = rr.load(tmp_path, name="t", capacity=[4, 1], chunk_rows=2, numa=None, **options)
    assert held(copy) == [6, 7, 8, 9] and copy.loaded.missed == 6
    stats = rr.open("t").stats()
    assert (stats["reader_slots"], stats["leases"]["cap"], stats["min_size"]) == (5, 0, 1)
    assert (stats["stall_timeout"], stats["mode"]) == (0.5, "0640")
    assert stats["writers"][0]["chunk_rows"] == 2
    with pytest.raises(rr.Exists):
        rr.load(tmp_path, name="t")
    assert len(rr.load(tmp_path, name="t", if_exists="replace", capacity=100)) == 10
    with pytest.raises(rr.Error, match="node 1000"):
        rr.load(tmp_path, numa=1000)


def test_nested_fields_and_stacked_episodes_come_back(tmp_path):
    obs = {
        "pixels/é": rr.Field(("uint8", (2, 3)), stacked=2),
        "x": rr.Field("float16", finite=True),
    }
    table = rr.create(rr.episodes(obs, "int64", extras={"logp": "float32"}), 50)
    with table.writer() as writer:
        writer.reset({"pixels/é": [[0] * 3, [1] * 3], "x": 0})
        for t in range(1, 70):
            next_obs = {"pixels/é": [[t] * 3, [t + 1] * 3], "x": t}
            writer.step(t, 1, next_obs, False, False, extras={"logp": -t})
    table.save(tmp_path)
    copy = rr.load(tmp_path)
    assert copy.fields == table.fields and len(copy) == len(table)
    ours, theirs = (t.sampler(seed=1, n_step=3, gamma=0.9).sample(200) for t in (table, copy))
    np.testing.assert_equal(ours.data, theirs.data)


def test_compressed_and_variable_length_values_load_into_less_memory(tmp_path):
    fields = {"frame": rr.Field(("uint8", (500,)), compress=True), "text": ("uint8", (None,))}
    table = rr.create(fields, 1000, memory=2**20, block_bytes=2**14)
    with table.writer() as writer:
        for t in range(600):
            writer.add({"frame": np.arange(t, t + 500) % 256, "text": np.full(t, t % 256)})
    table.save(tmp_path)
    copy = rr.load(tmp_path, memory=2**17)
    assert 0 < len(copy) == 600 - copy.loaded.missed < 600 and copy.ids()[-1] == 599
    np.testing.assert_equal(*(t.sampler().get(copy.ids()).data for t in (table, copy)))


def test_two_resumed_runs_draw_the_same_batches(tmp_path):
    table = filled(300, 200, prioritized=True)
    sampler = table.sampler(alpha=0.6)
    table.update_priorities(sampler.sample(50).ids, np.arange(50.0))
    table.save(tmp_path)

    def go_on(table, state):
        sampler, writer, ids = table.sampler(alpha=0.6), table.writer(), []
        sampler.state = state
        for step in range(20):
            writer.add(serials.row(300 + step))
            ids.append(sampler.sample(16).ids.tolist())
            table.update_priorities(ids[-1], np.full(16, step))
        return ids

    runs = [go_on(each, sampler.state) for each in (rr.load(tmp_path), rr.load(tmp_path), table)]
    assert runs[0] == runs[1] == runs[2]


def test_failures_are_the_fitting_errors(tmp_path):
    table = filled(10, 10)
    with pytest.raises(rr.NotFound, match="no checkpoint"):
        rr.load(tmp_path)
    for wrong in ({"io": "aio"}, {"timeout": -1}, {"progress": 3}, {"full": "yes"}):
        with pytest.raises(rr.SchemaError, match=next(iter(wrong))):
            table.save(tmp_path, **wrong)
    for path in (None, 3, "a\0b", ""):
        with pytest.raises(rr.SchemaError, match="path"):
            table.save(path)
    table.save(tmp_path)
    for wrong in ({"capacity": 0}, {"readers": 0}, {"min_size": 2**63}, {"memory": 4096}):
        with pytest.raises(rr.SchemaError, match=next(iter(wrong))):
            rr.load(tmp_path, **wrong)
    with pytest.raises(OSError, match="Not a directory"):
        table.save(tmp_path / "manifest")
    (segment,) = tmp_path.glob("*.segment")
    segment.write_bytes(segment.read_bytes()[::-1])
    with pytest.raises(rr.Corrupt, match=f"{segment.name}.*checksum"):
        rr.load(tmp_path, name="t")
    assert rr.tables() == [table.name]
    table.close()
    with pytest.raises(rr.Closed):
        table.save(tmp_path)


def test_progress_reaches_its_total_and_its_exception_ends_the_save(tmp_path):
    table = filled(50_000, 50_000)
    seen = []
    table.save(tmp_path, progress=lambda done, total: seen.append((done, total)))
    assert seen == sorted(seen) and seen[-1][0] == seen[-1][1] > 50_000 * 8 * serials.WORDS
    before = sorted(tmp_path.iterdir())
    with pytest.raises(ZeroDivisionError):
        table.save(tmp_path, full=True, progress=lambda done, total: 1 / 0)
    assert sorted(tmp_path.iterdir()) == before


def test_a_save_that_misses_most_of_the_table_warns(tmp_path):
    table = filled(200_000, 200_000)
    bursts = [serials.rows(200_000, 150_000)]
    with table.writer() as writer, pytest.warns(RuntimeWarning, match="150,000 of 200,000"):
        table.save(tmp_path, progress=lambda *_: bursts and writer.extend(bursts.pop()))
    assert held(rr.load(tmp_path)) == list(range(150_000, 200_000))


def test_ctrl_c_ends_a_save_and_a_save_in_the_clean_up_succeeds(tmp_path):
    table = filled(50_000, 50_000)
    ready = threading.Event()

    def interrupt():
        ready.wait()
        os.kill(os.getpid(), signal.SIGINT)

    thread = threading.Thread(target=interrupt)
    thread.start()
    with pytest.raises(KeyboardInterrupt):
        try:
            table.save(tmp_path, progress=lambda *_: (ready.set(), thread.join(), time.sleep(60)))
        finally:
            assert not list(tmp_path.iterdir())
            table.save(tmp_path)
    assert len(rr.load(tmp_path)) == 50_000


@pytest.mark.parametrize("exits", [False, True])
def test_a_signal_handler_can_save_inside_a_save(tmp_path, exits):
    table = filled(100, 200)

    def on_signal(*_):
        with table.writer() as writer:
            writer.add(serials.row(100))
        assert table.save(tmp_path).rows == rr.check_checkpoint(tmp_path).rows == 101
        if exits:
            sys.exit()

    before = signal.signal(signal.SIGTERM, on_signal)
    try:
        with pytest.raises(SystemExit) if exits else contextlib.nullcontext():
            saved = table.save(tmp_path, progress=lambda *_: signal.raise_signal(signal.SIGTERM))
            assert saved.rows == 101
    finally:
        signal.signal(signal.SIGTERM, before)
    assert held(rr.load(tmp_path)) == list(range(101))
    assert table.stats()["checkpoint"]["saves"] == 1


def test_copies_of_a_table_s_file_do_not_mix_in_a_checkpoint(tmp_path):
    table = filled(2, 10, name="t")
    tables = Path(os.environ["REPLAYRING_DIR"])
    shutil.copy(tables / "replayring.t", tables / "replayring.copy")
    copy = rr.open("copy")
    table.writer().extend(serials.rows(100, 2))
    copy.writer().extend(serials.rows(200, 3))
    table.save(tmp_path)
    copy.save(tmp_path)
    assert held(rr.load(tmp_path)) == [0, 1, 200, 201, 202]


MEASURE_MEMORY = """
import re, sys, numpy as np, replayring as rr

def private():
    with open("/proc/self/status") as status:
        return int(re.search(r"RssAnon:\\s*(\\d+)", status.read())[1]) * 1024

rows = int(sys.argv[2]) // 1024
table = rr.create({"x": ("uint8", (1016,))}, rows, prioritized=True)
with table.writer() as writer:
    for first in range(0, rows, 1024):
        writer.extend({"x": np.full((1024, 1016), first // 1024 % 251, np.uint8)})
start, seen = private(), []
table.save(sys.argv[1], progress=lambda *_: seen.append(private()))
table.close()
table = rr.load(sys.argv[1], progress=lambda *_: seen.append(private()))
assert len(table) == rows and (table.latest()["x"] == (rows // 1024 - 1) % 251).all()
print(max(seen) - start)
"""


@pytest.mark.parametrize("size", [2**27, pytest.param(2**30, marks=pytest.mark.slow)])
def test_saving_and_loading_take_little_private_memory(tmp_path, size):
    command = [sys.executable, "-c", MEASURE_MEMORY, tmp_path, str(size)]
    try:
        assert int(subprocess.check_output(command)) < 64 * 2**20
    finally:
        for file in tmp_path.iterdir():
            file.unlink()
