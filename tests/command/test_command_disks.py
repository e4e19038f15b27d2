"""Tables on a disk, which the command knows by the slash in their path."""

import json
import re
import shutil

import pytest
from driving import COMMAND, PATIENCE, run, stats

import replayring as rr

LINES = '{"x":1}\n{"x":2}\n'


@pytest.fixture(autouse=True)
def here(directory, monkeypatch):
    """A tmpfs takes such files too, and /tmp may be on a filesystem that does not."""
    (directory / "my runs").mkdir()
    monkeypatch.chdir(directory / "my runs")
    run("create", "./t", "x:int64", "--capacity", "10", "--consumers", "log")
    run("put", "./t", input=LINES)
    return directory / "my runs"


def test_each_subcommand_takes_a_file(here):
    assert run("tail", "./t") == LINES
    assert stats("./t")["disk"] == {"file": str(here / "t"), "unsynced": 0}
    assert re.search(r"^disk +\d.*\nreboot +would leave it whole$", run("stats", "./t"), re.M)
    assert f'replayring_size{{table="{here}/t"}} 2\n' in run("stats", "--prometheus", "./t")
    assert run("check", "./t") == 'table "./t" is sound\n'
    run("drop", "./t", "log")
    assert run("health", "./t").endswith("./t: healthy\n")
    run("save", "./t", "./saved")
    assert run("check", "./saved").startswith("checkpoint")
    assert 'into table "./u"' in run("load", "./saved", "./u")
    assert run("tail", str(here / "u")) == LINES
    assert json.loads(run("ls", "--json")) == []
    run("rm", "./t", "./u")
    assert [path.name for path in here.iterdir()] == ["saved"]
    assert "no table at" in run("tail", "./t", status=1)


def test_top_shows_what_a_reboot_would_do(terminal, here):
    with rr.open(file="t").writer():
        terminal("top", str(here / "t")).shows("reboot would leave it corrupt: 1 seat not closed")


def test_another_file_is_left_as_it_is(here):
    (here / "notes").write_text("mine")
    run("save", "./t", "saved")
    for command in ["create", "./notes", "x:int8", "--capacity", "1"], ["load", "saved", "./notes"]:
        assert "if it is a table, give --replace" in run(*command, status=1)
        assert "is no table, so it stays" in run(*command, "--replace", status=1)
    assert "is no table, so it stays" in run("rm", "./notes", status=1)
    assert "replayring rm" not in run("check", "./notes", status=1)
    assert "nor even a regular file" in run("stats", "./saved", status=1)
    assert (here / "notes").read_text() == "mine"


def test_check_recovers_a_table_that_was_being_written():
    with rr.open(file="t").writer():
        shutil.copy("t", "copy")
    for subcommand in "check", "tail", "stats":
        assert "check --recover" in run(subcommand, "./copy", status=1)
    assert "some rows may be wrong" in " ".join(run("check", "--recover", "./copy").split())
    assert run("tail", "./copy") == LINES
    assert "is for a table on a disk" in run("check", "--recover", "name", status=1)


def test_tail_and_save_notice_that_the_file_was_replaced(start):
    tail = start(COMMAND, "tail", "-f", "./t")
    save = start(COMMAND, "save", "--every", "1h", "./t", "saved")
    assert tail.stdout.readline() and save.stdout.readline()
    run("create", "./t", "y:int8", "--capacity", "1", "--replace")
    assert (tail.wait(PATIENCE), save.wait(PATIENCE)) == (1, 0)
