"""save, load, and check of a directory."""

import fcntl
import os
import re
import signal
import subprocess

import numpy as np
import pytest
from driving import COMMAND, PATIENCE, filled, run, stats, until

import replayring as rr


def values(table):
    return table.sampler().get(table.ids())["x"].tolist()


@pytest.mark.parametrize("io", ["auto", "plain"])
def test_save_check_and_load(tmp_path, io):
    filled("t", 130)
    path = str(tmp_path / "c")
    saved = run("save", "--io", io, "t", path)
    method = "pread and pwrite" if io == "plain" else "(io_uring|pread and pwrite)"
    assert re.fullmatch(f"saved 100 rows to {path}: wrote .* by {method}.*\n", saved)
    assert stats("t")["checkpoint"]["saves"] == 1
    assert re.search(r"^saved +.* ago, 100 rows$", run("stats", "t"), re.MULTILINE)
    assert 'replayring_checkpoint_rows{table="t"} 100\n' in run("stats", "--prometheus")
    assert re.match(f"checkpoint {path} is sound: 100 rows", run("check", path))
    assert "checkpoint c is sound" in run("check", "c", cwd=tmp_path)

    assert "--replace" in run("load", path, "t", status=1)
    options = ("--replace", "--capacity", "0.01K", "--mode", "640", "--numa", "none", "--io", io)
    assert re.match(
        'loaded 10 rows into table "t".*90 older rows', run("load", *options, path, "t")
    )
    assert values(rr.open("t")) == list(range(120, 130)) and stats("t")["mode"] == "0640"


def test_failures_name_the_cause(tmp_path):
    filled("t", 10)
    assert "absent" in run("save", "absent", tmp_path, status=1)
    assert "no checkpoint" in run("load", tmp_path, "u", status=1)
    assert "no checkpoint" in run("check", tmp_path, status=1)
    assert "--io" in run("save", "--io", "fast", "t", tmp_path, status=2)
    run("save", "t", tmp_path)
    for flag in ("--capacity", "--memory", "--mode", "--numa"):
        for value in ("", "lots", "-1", "9x"):
            assert flag in run("load", flag, value, tmp_path, "u", status=2)
    (segment,) = tmp_path.glob("*.segment")
    os.truncate(segment, 100)
    for arguments in (("check", tmp_path), ("load", tmp_path, "u")):
        assert f"{segment} is truncated" in run(*arguments, status=1)
    assert rr.tables() == ["t"]


@pytest.mark.parametrize("ending", ["signal", "replacement"])
def test_every_saves_a_last_time_when_it_ends(start, tmp_path, ending):
    table = filled("t", 10)
    saver = start(COMMAND, "save", "--every", "1h", "t", tmp_path)
    assert "saved 10 rows" in saver.stdout.readline()
    table.writer().extend({"x": np.arange(10, 15)})
    if ending == "signal":
        saver.send_signal(signal.SIGTERM)
    else:
        rr.create({"x": "int64"}, 100, name="t", if_exists="replace")
    assert saver.wait(PATIENCE) == 0
    assert values(rr.load(tmp_path)) == list(range(15))


def test_every_outlasts_a_failure(start, tmp_path):
    table = filled("t", 10)
    (tmp_path / "manifest").write_text("mine")
    saver = start(COMMAND, "save", "--every", "20ms", "t", tmp_path, stderr=subprocess.PIPE)
    assert "will not overwrite" in saver.stderr.readline()
    (tmp_path / "manifest").unlink()
    until(lambda: (table.stats()["checkpoint"] or {}).get("saves", 0) >= 2)


def test_a_terminal_shows_the_wait_and_the_progress(terminal, tmp_path):
    filled("t", 1_000_000, 1_000_000)
    held = os.open(tmp_path, os.O_RDONLY)
    fcntl.flock(held, fcntl.LOCK_EX)
    screen = terminal("save", "t", str(tmp_path), columns=200)
    screen.shows("waiting for the directory")
    os.close(held)
    assert "waiting" not in screen.shows("^saved 1,000,000 rows", "status 0")

    ours, theirs = os.openpty()
    with open(ours, "rb", 0) as shown, open(theirs, "wb") as line:
        run_on_line = {"stderr": line, "env": {**os.environ, "TERM": "xterm"}, "check": True}
        subprocess.run([COMMAND, "load", tmp_path, "u"], stdout=subprocess.PIPE, **run_on_line)
        assert re.match(r"\r\x1b\[Kloading .* \d+%  .* of 15.3 MiB", shown.read(4096).decode())
    terminal("top", "t").shows("saved .* ago")
