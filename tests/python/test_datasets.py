"""What of replayring.datasets needs only NumPy: flat arrays, and the loader. See tests/datasets."""

import os
import signal
import subprocess
import sys
import tracemalloc
import zipfile

import numpy as np
import pytest

import replayring as rr
from replayring import datasets


def marks(rows, *at):
    return np.isin(np.arange(rows), at)


@pytest.fixture
def npz(tmp_path):
    """Writes 10 steps, which terminate at 3 and time out at 6. None leaves an array out."""

    def write(rows=10, **changes):
        arrays = {
            "observations": np.arange(rows, dtype="f4"),
            "actions": np.arange(rows) + 100,
            "rewards": np.arange(rows) / 2,
            "terminals": marks(rows, 3),
            "timeouts": marks(rows, 6),
        }
        kept = {name: values for name, values in (arrays | changes).items() if values is not None}
        np.savez_compressed(tmp_path / "flat.npz", **kept)
        return tmp_path / "flat.npz"

    return write


def load(path, format="d4rl", **options):
    return datasets.load(path, format, **{"progress": False, **options})


def everything(table):
    return table.sampler().get(table.ids())


def episodes(table):
    """Each one's observations, and whether it terminated."""
    batches = map(table.episode, table.list_episodes()["id"])
    return [([*b["obs"], b["next_obs"][-1]], b["terminated"][-1]) for b in batches]


def command(*arguments):
    line = [sys.executable, "-m", "replayring.datasets", *map(str, arguments)]
    return subprocess.run(line, capture_output=True, text=True)


def test_d4rl_drops_a_step_with_no_last_observation_unless_it_terminated(npz, capsys):
    table = load(npz(), progress=None)
    assert episodes(table) == [([0, 1, 2, 3, 3], True), ([4, 5, 6], False), ([7, 8, 9], False)]
    batch = everything(table)
    assert (batch["action"] == batch["obs"] + 100).all()
    assert (batch["reward"] == batch["obs"] / 2).all() and batch["reward"].dtype == "f8"
    summary = capsys.readouterr().err
    assert "3 episodes (1 terminated), 8 steps" in summary
    assert "2 dropped, 1 with the one before repeated" in summary


def test_repeat_keeps_every_step(npz):
    assert episodes(load(npz(), last="repeat"))[1:] == [([4, 5, 6, 6], 0), ([7, 8, 9, 9], 0)]


@pytest.mark.parametrize("seed", range(10))
def test_the_transitions_are_those_that_d4rl_defines(npz, seed):
    random = np.random.default_rng(seed)
    rows, width = random.integers(5, 200), random.choice([1, 3, 3000])  # the last spans blocks
    obs = random.integers(0, 9, (rows, width)).astype("f4")
    terminals, timeouts = random.random((2, rows)) < 0.15
    table = load(npz(rows, observations=obs, terminals=terminals * 1.0, timeouts=timeouts))
    kept = np.flatnonzero(terminals | ~(timeouts | marks(rows, rows - 1)))
    batch = everything(table)
    assert np.array_equal(batch["action"], kept + 100)
    assert np.array_equal(batch["terminated"], terminals[kept])
    assert np.array_equal(batch["obs"], obs[kept])
    assert np.array_equal(batch["next_obs"], obs[kept + ~terminals[kept]])


@pytest.mark.parametrize("seed", range(6))
def test_next_observations_are_kept_and_show_unmarked_ends(npz, seed):
    random = np.random.default_rng(seed)
    rows, width = random.integers(8, 200), random.choice([2, 3000])
    obs = random.integers(0, 9, (rows, width)).astype("f4")
    obs[:, 0] = np.nan
    jumps = random.random(rows) < 0.1
    nexts = np.roll(obs, -1, 0) + jumps[:, None]
    table = load(npz(rows, observations=obs, next_observations=nexts, timeouts=None))
    batch = everything(table)
    assert batch["obs"].tobytes() == obs.tobytes()
    assert batch["next_obs"].tobytes() == nexts.tobytes()
    assert np.array_equal(batch["truncated"], (jumps | marks(rows, rows - 1)) & ~marks(rows, 3))


def test_antmazes_terminals_are_pointed_out_and_can_be_kept_inside_a_trajectory(npz, capsys):
    path = npz(terminals=marks(10, 2, 3, 4))
    assert everything(load(path, progress=None))["terminated"].sum() == 3
    assert 'one step: 2; ends={"terminals": "ignored"}' in capsys.readouterr().err
    table = load(path, ends={"terminals": "ignored"})
    assert episodes(table) == [([0, 1, 2, 3, 4, 5, 6], False), ([7, 8, 9], False)]
    assert np.flatnonzero(everything(table)["terminals"]).tolist() == [2, 3, 4]


def test_an_old_file_needs_its_time_limit(npz):
    path = npz(timeouts=None, terminals=marks(10, 1))
    with pytest.raises(rr.SchemaError, match=r"flat\.npz: .*neither 'timeouts'.*ends=1000"):
        load(path)
    assert load(path, ends=3, last="repeat").list_episodes()["steps"].tolist() == [2, 3, 3, 2]
    assert load(path, ends="terminals", last="repeat").list_episodes()["steps"].tolist() == [2, 8]


@pytest.mark.parametrize("name", ["dones_float", "truncations", "infos/TimeLimit.truncated", "x"])
def test_an_unknown_array_that_may_mark_ends_is_refused_by_name(npz, name):
    path = npz(**{name: marks(10, 1) * 1.0})
    with pytest.raises(rr.SchemaError, match=f"'{name}' may mark the ends"):
        load(path)
    assert episodes(load(path, ends=[name]))[0] == ([0, 1], False)
    assert episodes(load(path, ends={name: "terminated"}))[0] == ([0, 1, 1], True)
    assert episodes(load(path, fields=["observations", "terminals"]))[0][0] == [0, 1, 2, 3, 3]


def test_other_arrays_become_extras_and_metadata_does_not(npz):
    more = {"infos/won": marks(10, 2), "steps": np.arange(10), "source_steps": np.ones(10) * 7}
    more |= {"metadata/weights": np.ones(3), "seed": np.int64(4), "note": np.array(["é"] * 10)}
    batch = everything(load(npz(**more), last="repeat"))
    assert batch["infos"]["won"].tolist() == marks(10, 2).tolist()
    assert batch["source_source_steps"].tolist() == list(range(10))
    assert batch["source_steps"][0] == 7 and batch["note"] == ["é"] * 10
    assert not {"metadata", "seed", "terminals", "timeouts"} & set(batch)


def test_fields_narrows_and_keeps_what_a_step_needs(npz):
    nested = {"observations": None, "observations/a": np.ones(10), "observations/b": np.ones(10)}
    path = npz(**nested, qpos=np.ones((10, 2)))
    assert list(load(path, fields=[]).fields) == ["obs", "action", "reward"]
    fields = load(path, fields=["observations/b", "qpos"]).fields
    assert list(fields["obs"]) == ["b"] and "qpos" in fields
    with pytest.raises(rr.SchemaError, match=r"no 'obs', only .*'observations/a'"):
        load(path, fields=["obs"])


def test_ogbenchs_marked_row_is_the_last_observation(npz):
    path = npz(rewards=None, timeouts=None, terminals=marks(10, 4, 9), qpos=np.arange(10.0))
    table = load(path, "ogbench")
    assert episodes(table) == [([0, 1, 2, 3, 4], False), ([5, 6, 7, 8, 9], False)]
    batch = everything(table)
    assert (batch["action"] == batch["obs"] + 100).all() and (batch["qpos"] == batch["obs"]).all()
    assert not batch["reward"].any()


def test_any_byte_order_and_memory_order_gives_the_same_values(npz):
    obs = np.asfortranarray(np.arange(30).reshape(10, 3).astype(">f4"))
    path = npz(observations=obs, rewards=np.ones((10, 1), int), terminals=marks(10, 3)[:, None])
    batch = everything(load(path, last="repeat"))
    assert np.array_equal(batch["obs"], obs) and batch["reward"].tolist() == [1.0] * 10


@pytest.mark.parametrize(
    ("changes", "options", "kind", "message"),
    [
        ({}, {"format": None}, rr.SchemaError, 'give format="d4rl"'),
        ({}, {"format": "lerobot"}, rr.SchemaError, "is a folder"),
        ({}, {"format": "ogbench"}, rr.SchemaError, "'timeouts' may mark"),
        ({}, {"ends": "dones"}, rr.SchemaError, "it has no 'dones'"),
        ({}, {"capacity": 12}, rr.SchemaError, "need 13 rows, but the capacity is 12"),
        ({}, {"writers": 2}, rr.SchemaError, r"as in capacity=\[13, ...\]"),
        (
            {},
            {"capacity": 10**8, "chunk_rows": 1 << 26, "leases": 999},
            rr.NoSpace,
            "10 steps need",
        ),
        (
            {"actions": np.ones(9)},
            {},
            rr.Corrupt,
            "'actions' has 9 rows, but 'observations' has 10",
        ),
        ({"actions": None}, {}, rr.SchemaError, "it has no actions"),
        ({"terminals": None}, {}, rr.SchemaError, "it has no 'terminals'"),
        ({"terminals": np.arange(10)}, {}, rr.Corrupt, "one 0 or 1 for each step"),
        ({"infos": np.array([{}] * 10)}, {}, rr.SchemaError, "'infos' holds pickled objects"),
        ({"z": np.ones((10, 2), complex)}, {}, rr.SchemaError, "'z' holds neither"),
        ({"\x1b[2J": np.ones(3) * 2}, {}, rr.Corrupt, r"'\\x1b\[2J' has 3 rows"),
        ({"timeouts": np.ones(10), "terminals": np.zeros(10)}, {}, rr.SchemaError, '"repeat"'),
    ],
)
def test_a_refusal_names_the_file_and_the_cause(npz, changes, options, kind, message):
    with pytest.raises(kind, match=rf"flat\.npz: .*{message}"):
        load(npz(**changes), name="t", **options)
    assert rr.tables() == []


@pytest.mark.parametrize(
    "options",
    [
        *({"format": "rlds"}, {"last": "keep"}, {"fields": [1]}, {"progress": "yes"}),
        *({"ends": 0}, {"ends": True}, {"ends": [5, 6]}, {"ends": {"terminals": "yes"}}),
        *({"capacity": "many"}, {"name": "../t"}, {"if_exists": "keep"}),
    ],
    ids=str,
)
def test_a_wrong_option_is_named(npz, options):
    with pytest.raises(rr.SchemaError, match=next(iter(options))):
        load(npz(), **options)


def test_no_damage_gives_other_values(npz):
    path = npz()
    whole, expected = path.read_bytes(), episodes(load(path))
    random, refused = np.random.default_rng(0), 0
    for at in random.integers(len(whole), size=60):
        for data in (whole[:at], whole[:at] + bytes([whole[at] ^ 4]) + whole[at + 1 :]):
            path.write_bytes(data)
            try:
                with load(path) as table:
                    assert episodes(table) == expected
            except rr.Error as error:
                assert "flat.npz" in str(error)
                refused += 1
    assert refused > 60 and rr.tables() == []


def test_an_array_shorter_than_its_header_says_is_refused(npz, tmp_path):
    with zipfile.ZipFile(npz()) as whole, zipfile.ZipFile(tmp_path / "cut.npz", "w") as cut:
        for name in whole.namelist():
            cut.writestr(name, whole.read(name)[: -8 if name == "actions.npy" else None])
    with pytest.raises(rr.Corrupt, match="'actions' is cut short"):
        load(tmp_path / "cut.npz")


def test_capacity_adds_room_and_other_writers_get_their_own(npz):
    table = load(npz(), capacity=[13, 100], writers=2, samples_per_insert=1, error_buffer=4)
    table.writer(paced=False).add_episode(np.zeros(51), np.zeros(50, int), np.zeros(50))
    assert table.list_episodes()["steps"].tolist() == [4, 2, 2, 50]


@pytest.mark.parametrize("lengths", [[0, 1], [3000], [1] * 400 + [20_000]], ids=max)
def test_text_of_any_length_gets_its_room(npz, lengths):
    texts = ["é" * n for n in np.resize(lengths, 401)]
    assert everything(load(npz(401, note=np.array(texts)), last="repeat"))["note"] == texts


def test_too_little_memory_for_the_text_is_refused(npz):
    path = npz(2000, note=np.array(["x" * 200] * 2000))
    with pytest.raises(rr.NoSpace, match="`memory` has room for"), pytest.warns(RuntimeWarning):
        load(path, memory=100_000, ends=10)


def test_private_memory_stays_near_one_episodes(npz):
    ends = np.arange(4000) % 50 == 49
    path = npz(4000, observations=np.zeros((4000, 2000), "f4"), timeouts=ends)
    tracemalloc.start()
    try:
        assert len(load(path)) == 3920
        assert tracemalloc.get_traced_memory()[1] < 3e6  # an episode is 0.4 MB, of 32 MB
    finally:
        tracemalloc.stop()


def test_the_name_appears_only_once_the_table_is_whole(npz):
    seen = []
    table = load(npz(), name="t", progress=lambda *done: seen.append((*done, "t" in rr.tables())))
    assert seen == [(4, 10, False), (7, 10, False), (10, 10, False)]
    assert table.name == "t" and not table.removed and rr.tables() == ["t"]
    table.close()
    assert len(rr.open("t")) == 8


def test_an_existing_table_is_kept_opened_or_replaced(npz):
    old = load(npz(), name="t")
    with pytest.raises(rr.Exists, match='"t" exists'):
        load(npz(), name="t")
    assert len(load(npz(), name="t", if_exists="open", last="repeat")) == 8
    with pytest.raises(rr.Exists, match="other fields"):
        load(npz(qpos=np.ones((10, 2))), name="t", if_exists="open")
    with pytest.raises(ZeroDivisionError):
        load(npz(), name="t", if_exists="replace", progress=lambda done, total: 1 / 0)
    assert not old.removed and rr.tables() == ["t"]
    assert len(load(npz(), name="t", if_exists="replace", last="repeat")) == 10
    assert old.removed and len(old) == 8 and rr.tables() == ["t"]


def test_a_table_that_appears_during_an_import_is_not_replaced(npz):
    def rival(done, total):
        rr.create({"x": "int8"}, 5, name="t", if_exists="open").close()

    with pytest.raises(rr.Exists):
        load(npz(), name="t", progress=rival)
    assert rr.tables() == ["t"] and list(rr.open("t").fields) == ["x"]


@pytest.mark.slow
def test_a_killed_import_leaves_the_old_table(npz):
    load(npz(), name="t").close()
    script = (
        "import os, sys; from replayring import datasets; datasets.load(sys.argv[1], 'd4rl', "
        "name='t', if_exists='replace', progress=lambda *_: os.kill(os.getpid(), 9))"
    )
    assert subprocess.run([sys.executable, "-c", script, npz(20)]).returncode == -signal.SIGKILL
    assert rr.tables() == ["t"] and len(rr.open("t")) == 8


def test_a_table_on_a_disk_appears_whole_and_replaces_only_a_table(npz, tmp_path):
    (folder := tmp_path / "tables").mkdir()
    file, seen = folder / "t", []
    old = load(npz(), file=file, progress=lambda *_: seen.append(file.exists()))
    assert seen == [False] * 3 and not old.removed and rr.tables() == []
    with pytest.raises(ZeroDivisionError):
        load(npz(), file=file, if_exists="replace", progress=lambda done, total: 1 / 0)
    assert len(rr.open(file=file)) == 8 and os.listdir(folder) == ["t"]
    assert len(load(npz(), file=file, if_exists="replace", last="repeat")) == 10 and old.removed
    with pytest.raises(rr.Exists, match="is no table"):
        load(source := npz(), file=source, if_exists="replace")
    assert len(load(source)) == 8


@pytest.mark.slow
def test_a_killed_import_leaves_nothing_on_a_disk(npz, tmp_path):
    script = (
        "import os, sys; from replayring import datasets; datasets.load(sys.argv[1], 'd4rl', "
        "file=sys.argv[2], progress=lambda *_: os.kill(os.getpid(), 9))"
    )
    killed = subprocess.run([sys.executable, "-c", script, npz(), file := tmp_path / "t"])
    assert killed.returncode == -signal.SIGKILL and os.listdir(tmp_path) == ["flat.npz"]
    assert command("import", npz(), file, "--format=d4rl").returncode == 0
    assert sorted(os.listdir(tmp_path)) == ["flat.npz", "t"] and len(rr.open(file=file)) == 8


def test_the_command_imports_and_says_what_it_did(npz):
    path = npz(dones=marks(10, 1))
    done = command("import", path, "t", "--format", "D4RL")
    assert done.returncode == 1 and "as in --ends dones=truncated" in done.stderr
    assert "Traceback" not in done.stderr and rr.tables() == []
    options = ["--ends", "dones=terminated, 2", "--last", "repeat", "--capacity", "1k"]
    done = command("import", path, "t", "--format", "d4rl", *options)
    assert "imported 6 episodes (2 terminated), 10 steps" in done.stdout
    assert rr.open("t").capacity == 1000


def test_a_missing_package_is_named_with_its_command(tmp_path):
    (tmp_path / "h5py.py").write_text("raise ModuleNotFoundError(name='h5py')")
    (tmp_path / "demos.hdf5").write_bytes(b"\x89HDF")
    script = "from replayring import datasets; datasets.load('demos.hdf5')"
    done = subprocess.run([sys.executable, "-c", script], cwd=tmp_path, capture_output=True)
    assert b"needs the module h5py" in done.stderr and b'install ".[datasets]"' in done.stderr


def test_a_source_that_is_no_data_set_says_so(tmp_path):
    os.mkfifo(tmp_path / "pipe")
    for name in ("absent", "pipe"):
        with pytest.raises(rr.NotFound, match=f"{name}: there is no such file"):
            load(tmp_path / name)
    with pytest.raises(rr.SchemaError, match="neither LeRobot's"):
        load(tmp_path, None)
    with pytest.raises(rr.SchemaError, match="expected a path or a Minari data set"):
        load({"observations": []})
