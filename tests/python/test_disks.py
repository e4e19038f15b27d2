"""Tables on a disk. The tests in a virtual machine have real reboots, power cuts and cgroups."""

import os
import pickle
import re
import resource
import signal
import struct
import subprocess
import time
import warnings

import numpy as np
import pytest

import replayring as rr

FIELDS = {"x": "int64", "pad": ("uint8", (5000,))}
MARKS = 256 + 17 * 16  # where the header says that they lie


@pytest.fixture
def path(tmp_path):
    try:
        rr.plan(FIELDS, 1, file=tmp_path / "table")
    except rr.SchemaError as error:
        pytest.skip(str(error))
    return tmp_path / "table"


def rows(first, count):
    x = np.arange(first, first + count)
    return {"x": x, "pad": np.repeat(x % 251, 5000).reshape(count, -1)}


def fill(table, writes):
    random = np.random.default_rng(0)
    with table.writer() as writer:
        for steps in random.integers(1, 12, writes):
            obs = {"frame": random.integers(2, size=(steps + 1, 3000)), "state": range(steps + 1)}
            extras = {"words": ["é" * n for n in range(steps)], "latent": np.ones((steps, 3000))}
            writer.add_episode(obs, range(steps), range(steps), extras=extras, priority=1.0 * steps)


@pytest.mark.parametrize(
    "options",
    [
        {},
        {"alpha": 0.5},
        {"stack": 3, "n_step": 2, "gamma": 0.5},
        {"length": 4, "partial": True},
        {"offsets": {"obs": [-2, 0, 1], "latent": range(-1, 3)}, "pad": "edge"},
    ],
    ids=str,
)
def test_every_view_is_as_in_shared_memory(path, options):
    obs = {"frame": rr.Field(("uint8", (3000,)), compress=True), "state": "int64"}
    extras = {"words": "str", "latent": rr.Field(("float32", (3000,)), mutable=True)}
    fields, made = (
        rr.episodes(obs, "int64", extras=extras),
        {"prioritized": True, "memory": 1 << 21},
    )
    tables = rr.create(fields, 90, file=path, **made), rr.create(fields, 90, **made)
    for table in tables:
        fill(table, 50)
        table.updater().update(
            table.ids()[::2], {"latent": np.zeros((len(table.ids()[::2]), 3000))}
        )
    tables[0].save(path.with_name("saved"))
    loaded = rr.load(path.with_name("saved"), file=path.with_name("loaded"))
    for read in (
        lambda table: table.sampler(seed=1, **options).sample(300),
        lambda table: table.sampler(**options).get(table.ids(), missing="mask"),
        lambda table: table.follower().read(99),
        lambda table: table.latest(),
    ):
        for table in tables[0], loaded, rr.load(path.with_name("saved")):
            np.testing.assert_equal(read(table).data, read(tables[1]).data)


def test_it_is_an_ordinary_file_that_outlives_its_users(path, monkeypatch):
    monkeypatch.chdir(path.parent)
    with rr.create(FIELDS, 10, file="table") as table, table.writer() as writer:
        writer.extend(rows(0, 25))
        assert table.file == str(path) and table.stats()["disk"] == {
            "file": str(path),
            "unsynced": 1,
        }
        assert path.stat().st_blocks * 512 >= path.stat().st_size == table.stats()["bytes"]
        monkeypatch.chdir("/")
        assert len(pickle.loads(pickle.dumps(table))) == 10
    assert rr.tables() == []
    path.with_name("link").symlink_to(path)
    table = rr.open(file=path.with_name("link"), monitor=True)
    np.testing.assert_equal(table.follower().read(99).data, rows(15, 10))
    assert table.stats()["disk"]["unsynced"] == 0
    with pytest.raises(rr.Timeout, match="empty"):
        rr.create(FIELDS, 10, file=path, if_exists="replace").sampler().sample(1, timeout=0)
    assert table.removed and sorted(os.listdir(path.parent)) == ["link", "table"]
    rr.remove(file=path)
    with pytest.raises(rr.NotFound, match="no table at"):
        rr.open(file=path)


def test_only_a_table_is_replaced_or_removed(path):
    path.write_text("my thesis")
    for other in path, path.parent:
        for if_exists in "error", "replace":
            with pytest.raises(rr.Exists, match="is no table"):
                rr.create(FIELDS, 10, file=other, if_exists=if_exists)
        with pytest.raises(rr.Exists, match="is no table"):
            rr.remove(file=other)
        with pytest.raises(rr.Corrupt, match="not a table"):
            rr.create(FIELDS, 10, file=other, if_exists="open")
    assert path.read_text() == "my thesis"


def test_what_a_disk_cannot_do_is_refused_with_the_cause(path):
    for options in {"name": "x"}, {"huge_pages": True}, {"numa": "interleave"}:
        with pytest.raises(
            rr.SchemaError, match=f"`{next(iter(options))}` is for a table in shared"
        ):
            rr.create(FIELDS, 10, file=path, **options)
    with pytest.raises(rr.NotFound, match="no directory"):
        rr.create(FIELDS, 10, file=path / "deeper")
    with pytest.raises(rr.SchemaError, match="filesystem of type 0x9fa0"):
        rr.create(FIELDS, 10, file="/proc/table")
    with pytest.raises(rr.NoSpace, match=r"its filesystem has .* free; a capacity of [\d,]+ would"):
        rr.create(FIELDS, 10**12, file=path)
    with pytest.raises(rr.NoSpace, match="on a disk with `file`"):
        rr.create(FIELDS, 10**12)
    with pytest.raises(rr.SchemaError, match="prefault"):
        rr.create(FIELDS, 10, file=path).writer(prefault=True)
    named = rr.create(FIELDS, 10, name="named")
    with pytest.raises(rr.SchemaError, match="table of shared memory"):
        rr.open(file=f"{os.environ['REPLAYRING_DIR']}/replayring.{named.name}")


def leave_a_dead_writers_mark(path):
    table = rr.create(FIELDS, 10, file=path)
    if (child := os.fork()) == 0:
        writer = table.writer()
        writer.extend(rows(0, 5))
        os.kill(os.getpid(), signal.SIGKILL)
    os.waitpid(child, 0)
    assert table.stats()["disk"]["unsynced"] == 1


def test_the_next_opener_makes_a_dead_writers_rows_last(path):
    leave_a_dead_writers_mark(path)
    assert rr.open(file=path, monitor=True).stats()["disk"]["unsynced"] == 1
    assert rr.open(file=path).stats()["disk"]["unsynced"] == 0


def test_a_mark_of_another_boot_is_corrupt_until_it_is_recovered(path):
    leave_a_dead_writers_mark(path)
    with path.open("r+b") as file:
        (offset,) = struct.unpack("<Q", os.pread(file.fileno(), 8, MARKS))
        (mark,) = struct.unpack("<Q", os.pread(file.fileno(), 8, offset))
        os.pwrite(file.fileno(), struct.pack("<Q", mark ^ 1 << 40), offset)
    for monitor in True, False:
        with pytest.raises(rr.Corrupt, match=re.escape(str(path)) + " was being written"):
            rr.open(file=path, monitor=monitor)
        with pytest.warns(RuntimeWarning, match="some rows may be wrong"):
            assert len(rr.open(file=path, monitor=monitor, recover=True)) == 5
    with warnings.catch_warnings():
        warnings.simplefilter("error")
        rr.open(file=path, recover=True).writer().extend(rows(5, 1))


def blocks_moved():
    usage = resource.getrusage(resource.RUSAGE_THREAD)
    return np.array([usage.ru_inblock, usage.ru_oublock])


@pytest.fixture
def real_path(path):
    kind = subprocess.run(["stat", "-fc%T", path.parent], capture_output=True, text=True).stdout
    if "tmpfs" in kind:
        pytest.skip("the temporary directory is in memory")
    return path


@pytest.mark.filterwarnings("ignore:.*short of its capacity")
@pytest.mark.parametrize(
    "pad, options",
    [
        (FIELDS["pad"], {}),
        (rr.Field(FIELDS["pad"], mutable=True), {}),
        (("uint8", (None,)), {"memory": 20 << 20, "block_bytes": 4 << 20}),
    ],
    ids=["rows", "boxes", "heap"],
)
def test_a_cold_second_lap_reads_next_to_nothing(real_path, pad, options):
    options = {**options, "file": real_path, "if_exists": "open", "chunk_rows": 128}
    block = rows(0, 500)

    def lap():
        with rr.create({**FIELDS, "pad": pad}, 4000, **options) as table:
            before = blocks_moved()
            with table.writer() as writer:
                for _ in range(10):
                    writer.extend(block)
            read, _ = 512 * (blocks_moved() - before)
            np.testing.assert_equal(list(table.follower().read(9999)["pad"][-500:]), block["pad"])
            return read

    lap()
    with real_path.open("rb") as file:
        os.posix_fadvise(file.fileno(), 1 << 20, 0, os.POSIX_FADV_DONTNEED)
    assert lap() < 0.05 * 10 * block["pad"].size


def test_a_value_does_not_dirty_the_whole_of_a_large_block(real_path):
    table = rr.create({"words": "str"}, 10, file=real_path, memory=80 << 20, block_bytes=16 << 20)
    before = blocks_moved()
    table.writer().add({"words": "few"})
    assert 512 * (blocks_moved() - before)[1] < 8 << 20


def test_other_threads_run_while_a_read_may_wait_for_the_disk(path, soon):
    table = rr.create({"x": "int64"}, 10, file=path)
    table.writer().add({"x": 1})
    sampler, ran = table.sampler(), []
    soon(lambda: ran.append(True))
    deadline = time.monotonic() + 30
    while not ran and time.monotonic() < deadline:
        sampler.sample(1)
    assert ran


def test_a_path_may_hold_any_bytes(path):
    file = os.fsencode(path) + b" \xe9\n\xc3\xa9" + b"x" * 220
    table = rr.create(FIELDS, 10, file=file)
    assert os.fsencode(table.file) == file and "\ufffd\né" in table.stats()["name"]
    assert "\n" not in repr(table.writer()) + repr(pickle.loads(pickle.dumps(table)))
    with pytest.raises(rr.SchemaError, match=r"cannot hold a slash; .* `file`"):
        rr.open(str(path))


def test_rows_on_a_disk_travel_in_parcels(path):
    fields = {"x": "int64", "words": "str"}
    made = {"memory": 1 << 20, "remote": True}
    source = rr.create(fields, 100, file=path, memory=1 << 20)
    target = rr.create(fields, 100, file=path.with_name("target"), **made)
    source.writer().extend({"x": range(250), "words": ["é" * n for n in range(250)]})
    parcel = source.packer().pack()
    with target.unpacker(parcel) as unpacker:
        unpacker.unpack(parcel)
    assert target.stats()["disk"]["unsynced"] == 0
    np.testing.assert_equal(target.follower().read(999).data, source.follower().read(999).data)


def test_rows_too_far_away_to_be_asked_for_ahead_are_still_read(path):
    table = rr.create({"x": "int64"}, 300_000, file=path)
    table.writer().extend({"x": np.arange(300_000)})
    sampler = table.sampler(offsets={"x": [-100_000, 0, 100_000]})
    assert sampler.get([150_000])["x"].tolist() == [[50_000, 150_000, 250_000]]


def test_a_view_that_is_far_too_long_is_refused_without_taking_memory(path):
    table = rr.create({"x": "int64"}, 100, file=path)
    before = resource.getrusage(resource.RUSAGE_SELF).ru_minflt
    with pytest.raises(rr.SchemaError, match="can never be drawn"):
        table.sampler(length=10**8)
    assert resource.getrusage(resource.RUSAGE_SELF).ru_minflt - before < 5000
