"""Creating, finding, describing and closing tables."""

import doctest
import grp
import inspect
import os
import pickle
import re
import threading
import weakref
from functools import partial

import pytest
import serials
from serials import FIELDS

import replayring as rr


def test_named_table_lasts_until_it_is_removed():
    serials.filled(3, 8, name='naïve "table"').close()
    assert rr.tables() == ['naïve "table"']
    table = rr.open('naïve "table"')
    rr.remove(table.name)
    assert rr.tables() == []
    assert set(serials.of(table.sampler().sample(100))) == {0, 1, 2}
    for missing in (rr.open, rr.remove):
        with pytest.raises(rr.NotFound, match="naïve"):
            missing(table.name)
    rr.remove(table.name, missing_ok=True)


def test_unnamed_table_goes_with_its_last_handle_but_not_its_batches():
    table = serials.filled(3, 8)
    sampler = table.sampler()
    batch, reference = sampler.sample(1), weakref.ref(table)
    del table
    assert reference() is None
    assert len(rr.tables()) == 1
    del sampler
    assert rr.tables() == []
    assert batch.writers.tolist() == [0]


def test_if_exists():
    old = serials.filled(3, 8, name="t")
    with pytest.raises(rr.Exists):
        rr.create(FIELDS, 8, name="t")
    with pytest.raises(rr.Exists):
        rr.create(FIELDS, 16, name="t", if_exists="open")
    assert len(rr.create(FIELDS, 8, name="t", if_exists="open")) == 3
    assert len(rr.create(FIELDS, 8, name="t", if_exists="replace")) == 0
    assert len(old) == 3


def test_open_waits_for_the_table():
    creator = threading.Timer(0.05, lambda: serials.filled(2, 8, name="late"))
    creator.start()
    assert rr.open("late", timeout=serials.PATIENCE).capacity == 8
    creator.join()


def test_pickle_of_a_table_that_is_gone_or_replaced_is_not_found():
    table = rr.create(FIELDS, 8, name="t")
    reference = pickle.dumps(table)
    assert pickle.loads(reference).stats()["id"] == table.stats()["id"]
    rr.create(FIELDS, 8, name="t", if_exists="replace")
    with pytest.raises(rr.NotFound):
        pickle.loads(reference)
    with pytest.raises(TypeError, match="pass the table"):
        pickle.dumps(table.writer())


def test_plan_says_what_create_takes_or_refuses():
    plan = rr.plan(FIELDS, 1000, writers=2, prioritized=True)
    assert plan.fits and plan.bytes <= plan.available and plan.max_capacity >= 1000
    assert rr.tables() == []
    assert rr.create(FIELDS, 1000, writers=2, prioritized=True).stats()["bytes"] == plan.bytes
    frames = {"frame": ("float16", (84, 84))}
    assert not rr.plan(frames, 10**10).fits
    with pytest.raises(rr.NoSpace, match=r"needs .*iB.* capacity of"):
        rr.create(frames, 10**10)
    with pytest.raises(TypeError, match="writer"):
        rr.plan(FIELDS, 8, writer=2)


def test_file_that_is_no_table_is_corrupt(table_directory):
    rr.create(FIELDS, 8, name="t").close()
    (path,) = table_directory.iterdir()
    path.write_bytes(b"no table" * 1000)
    with pytest.raises(rr.Corrupt):
        rr.open("t")


def test_failed_system_call_has_its_errno(tmp_path, monkeypatch):
    (tmp_path / "file").touch()
    monkeypatch.setenv("REPLAYRING_DIR", str(tmp_path / "file"))
    with pytest.raises(rr.SystemFailure) as failure:
        rr.create(FIELDS, 8)
    assert os.strerror(failure.value.errno) == "Not a directory"


def test_seats_and_slots_run_out_and_come_back():
    table = rr.create(FIELDS, 8, writers=2, readers=1)
    writers, sampler = [table.writer(), table.writer()], table.sampler()
    assert sorted(writer.index for writer in writers) == [0, 1]
    for refused in (lambda: table.writer(timeout=0), table.sampler):
        with pytest.raises(rr.Busy):
            refused()
    writers[0].close()
    sampler.close()
    assert table.writer(timeout=0).index == writers[0].index
    assert table.sampler().available == 0


def test_closed_handles_say_so():
    table = serials.filled(1, 8)
    with table, table.writer() as writer, table.sampler() as sampler, table.follower() as follower:
        assert not any(handle.closed for handle in (table, writer, sampler, follower))
    calls = {
        "table": [table.stats, table.ids, table.latest, table.writer, table.shutdown],
        "writer": [lambda: writer.add(serials.row(0)), lambda: writer.fields],
        "sampler": [lambda: sampler.sample(1), lambda: sampler.available, lambda: sampler.state],
        "follower": [lambda: follower.read(1), follower.ack, follower.__enter__],
    }
    calls["table"] += [table.__len__, lambda: pickle.dumps(table), lambda: table.fields]
    for noun, refused in calls.items():
        for call in refused:
            with pytest.raises(rr.Closed, match=f"the {noun} is closed"):
                call()
    writer.close()
    assert repr(writer) == "<replayring.Writer, closed>"
    assert repr(table) == f"<replayring.Table {table.name!r}, closed>"


def test_reprs_and_stats_describe_the_table():
    table = serials.filled(1200, 1000, name="t")
    table.sampler().sample(5)
    assert repr(table) == "<replayring.Table 't': 1,000 of 1,000 rows>"
    assert repr(table.vector_writer()) == "<replayring.VectorWriter of 't': seat 0, 1 stream>"
    assert repr(table.sampler()) == "<replayring.Sampler of 't': uniform draws of ['words']>"
    assert repr(table.follower()) == "<replayring.Follower of 't': reads ['words'], 0 lost>"
    expected = {"name": "t", "size": 1000, "inserted": 1200, "evicted": 200, "sampled": 5}
    assert {name: table.stats()[name] for name in expected} == expected


@pytest.mark.parametrize(
    ("error", "built_in"),
    [
        (rr.SchemaError, ValueError),
        (rr.NotFound, FileNotFoundError),
        (rr.Exists, FileExistsError),
        (rr.NoSpace, MemoryError),
        (rr.Timeout, TimeoutError),
        (rr.Evicted, KeyError),
        (rr.Denied, PermissionError),
        (rr.Busy, Exception),
    ],
)
def test_errors_derive_from_a_built_in_and_pickle(error, built_in):
    copy = pickle.loads(pickle.dumps(error("why")))
    assert isinstance(copy, rr.Error) and isinstance(copy, built_in)
    assert str(copy) == "why"


def test_all_that_is_public_has_a_docstring():
    assert re.fullmatch(r"\d+\.\d+\.\d+", rr.__version__)
    assert doctest.testmod(rr) == (0, 4)
    for name in rr.__all__:
        assert inspect.getdoc(getattr(rr, name)), name
    for handle in (rr.Table, rr.Writer, rr.VectorWriter, rr.Sampler, rr.Follower, rr.Batch):
        for name, member in inspect.getmembers(handle):
            assert name.startswith("_") or member.__doc__, (handle, name)


def test_a_table_is_given_to_a_group_by_name_or_number(tmp_path):
    allowed = grp.getgrall() if os.geteuid() == 0 else map(grp.getgrgid, os.getgroups())
    others = [group for group in allowed if group.gr_gid not in (0, os.getegid())]
    if not others:
        pytest.skip("this user is in one group only")
    name, _, number, _ = others[0]
    rr.create({"x": "int8"}, 8).save(tmp_path / "saved")
    for group in name, number, str(number):
        options = {"name": "t", "if_exists": "replace", "group": group, "mode": 0o660}
        for make in partial(rr.create, {"x": "int8"}, 8), partial(rr.load, tmp_path / "saved"):
            make(**options)
            file = os.stat(os.environ["REPLAYRING_DIR"] + "/replayring.t")
            assert (file.st_gid, file.st_mode & 0o777) == (number, 0o660)


def test_a_group_that_is_unknown_or_gets_no_rights_is_refused():
    with pytest.raises(rr.SchemaError, match="no group 'no such'"):
        rr.create({"x": "int8"}, 8, group="no such", mode=0o660)
    with pytest.raises(rr.SchemaError, match="no rights"):
        rr.create({"x": "int8"}, 8, group=500)
