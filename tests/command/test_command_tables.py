"""ls, stats, rm, gc and drop."""

import json
import os
import re
import sys

import pytest
from driving import filled, run, stats

import replayring as rr


def test_ls_shows_each_table_in_order():
    assert json.loads(run("ls", "--json")) == []
    with filled("b", 1500, 2000) as table, table.writer(), filled("a", 3):
        lines = [" ".join(line.split()) for line in run("ls").splitlines()]
        assert lines[0] == "NAME SIZE CAPACITY MEMORY WRITERS READERS STATE"
        assert re.fullmatch(r"a 3 100 \S+ .iB 0 0 no live writer", lines[1])
        assert re.fullmatch(r"b 1,500 2,000 \S+ .iB 1 0 ok", lines[2])
        assert run("ls", "--names") == "a\nb\n"
        assert json.loads(run("ls", "--json")) == [stats("a"), stats("b")]


def test_file_that_is_no_table_is_listed_with_its_fault_and_can_be_removed(directory):
    (directory / "replayring.junk").write_bytes(b"junk" * 2000)
    (directory / "other").write_text("not ours")
    with filled("sound", 1):
        assert re.search(r"^junk +unreadable: .+\nsound ", run("ls"), re.MULTILINE)
        assert ["error" in each for each in json.loads(run("ls", "--json"))] == [True, False]
    assert "junk" in run("stats", "junk", status=1)
    run("rm", "junk", "sound")
    assert os.listdir(directory) == ["other"]


def test_missing_directory_is_named(monkeypatch, directory):
    monkeypatch.setenv("REPLAYRING_DIR", str(directory / "absent"))
    assert "absent: No such file" in run("ls", status=1)


def test_stats_json_is_what_the_library_reports():
    with filled("t", 130, prioritized=True, consumers=[]) as table, table.sampler() as sampler:
        sampler.sample(7)
        assert stats("t") == table.stats()
        counts = [stats("t")[key] for key in ("size", "inserted", "evicted", "sampled")]
        assert counts == [100, 130, 30, 7]


def test_stats_text_shows_counters_holders_and_fields():
    fields = {"obs": {"pixels": ("uint8", (4, 2))}, "reward": rr.Field("float32", finite=True)}
    with rr.create(fields, 2000, name="t", writers=2) as table, table.writer() as writer:
        for _ in range(1200):
            writer.add({"obs": {"pixels": [[0, 0]] * 4}, "reward": 1})
        text = run("stats", "t")
    for pattern in (
        r"^size .* 50%, 1,000 of 2,000 rows in 2 rings$",
        r"^inserted +1,200$",
        r"^evicted +200$",
        rf"^writer 0 +{os.getpid()} \S+ +alive +1.2k",
        r"^free: 1 of 2 seats",
        r"^obs/pixels: uint8\[4, 2\]$",
        r"^reward: float32, finite$",
    ):
        assert re.search(pattern, text, re.MULTILINE), text


def test_looking_changes_no_byte_of_a_table(directory):
    with filled("t", 50) as table, table.sampler():
        before = (directory / "replayring.t").read_bytes()
        for arguments in (["ls"], ["stats", "t"], ["stats", "--prometheus"]):
            run(*arguments)
        assert (directory / "replayring.t").read_bytes() == before


@pytest.mark.parametrize("locale", ["C", "C.UTF-8"])
def test_users_text_reaches_no_terminal_as_a_control(monkeypatch, directory, locale):
    monkeypatch.setenv("LC_ALL", locale)
    name, field = '-表 "%s%n\\', "a\x1b[2J\n\x9bb"
    (directory / os.fsdecode(b"replayring.\x1b[2J\xff")).write_text("junk")
    with rr.create({field: "int8"}, 1, name=name):
        assert stats(name)["fields"][0]["name"] == field
        text = run("stats", "--", name) + run("ls") + run("ls", "--json") + run("ls", "--names")
    assert name in text
    assert r"a\x1b[2J\x0a\xc2\x9bb: int8" in text
    assert not re.search("[\x1b\x9b]", text + run("stats", "\x1b[2J", status=1))


def test_rm_goes_on_after_a_missing_name_and_spares_open_handles():
    with filled("a", 5) as table, filled("b", 1):
        assert '"nothing"' in run("rm", "a", "nothing", "b", status=1)
        assert run("ls", "--names") == ""
        assert len(table.sampler().sample(3).ids) == 3
    run("rm", "--missing-ok", "a")
    assert "control character" in run("rm", "--missing-ok", "x\ny", status=1)


def test_gc_removes_an_orphan_and_keeps_the_rest(start):
    with rr.create({"x": "int8"}, 1) as unnamed, filled("named", 1):
        code = "import replayring as rr; t = rr.create({'x': 'int8'}, 1); print(t.name); input()"
        owner = start(sys.executable, "-u", "-c", code)
        orphan = owner.stdout.readline().strip()
        assert run("gc") == "removed 0 tables\n"
        owner.kill()
        owner.wait()
        assert orphan in run("ls")
        assert run("gc") == "removed 1 table\n"
        assert run("ls", "--names").split() == ["named", unnamed.name]


def test_drop_frees_writers_from_a_consumer():
    with filled("t", 100, consumers=["server"]) as table, table.writer() as writer:
        with pytest.raises(rr.Timeout):
            writer.add({"x": 0}, timeout=0)
        with table.follower("server"):
            assert str(os.getpid()) in run("drop", "t", "server", status=1)
        assert "client" in run("drop", "t", "client", status=1)
        assert "absent" in run("drop", "absent", "server", status=1)
        run("drop", "t", "server")
        writer.add({"x": 0}, timeout=0)
        assert re.search(r'"server" +- +dropped', run("stats", "t"))
