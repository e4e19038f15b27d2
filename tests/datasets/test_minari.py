"""Minari's own library writes what is imported, and reads what is exported."""

import os
import signal
import subprocess
import sys

import h5py
import minari
import ml_dtypes
import numpy as np
import pytest
from comparing import (
    RESAVED,
    assert_refused,
    assert_same,
    cut_short,
    each,
    edit_json,
    episodes_of,
    load,
)
from gymnasium import spaces
from gymnasium.vector.utils import batch_space
from minari.data_collector import EpisodeBuffer

import replayring as rr
from replayring import datasets

pytestmark = pytest.mark.filterwarnings("ignore::UserWarning")

STORAGES = ["hdf5", "arrow", "parquet"]
VECTOR = spaces.Box(-1, 1, (3,))
IMAGE = spaces.Box(0, 255, (32, 40, 3), np.uint8)
NESTED = spaces.Dict(
    z=spaces.Box(-1, 1, (2, 3), np.float64),
    mission=spaces.Text(9, charset="abé"),
    many=spaces.Tuple([spaces.Discrete(5 + i) for i in range(12)]),
    inner=spaces.Dict(bits=spaces.MultiBinary([2, 2]), dice=spaces.MultiDiscrete([6, 6])),
)


def draw(space, count):
    if isinstance(space, spaces.Dict):
        return {key: draw(member, count) for key, member in space.items()}
    if isinstance(space, spaces.Tuple):
        return tuple(draw(member, count) for member in space)
    space.seed(count)
    if isinstance(space, spaces.Text):
        return [space.sample() for _ in range(count)]
    return batch_space(space, count).sample().astype(space.dtype)


def buffer(steps, obs=VECTOR, action=VECTOR, **changes):
    """An episode of an odd length terminates."""
    last = np.arange(steps) == steps - 1
    parts = {
        "observations": draw(obs, steps + 1),
        "actions": draw(action, steps),
        "rewards": np.arange(steps) / 3,
        "terminations": last & (steps % 2 == 1),
        "truncations": last & (steps % 2 == 0),
    }
    return EpisodeBuffer(**parts | changes)


def write(buffers, storage="hdf5", obs=VECTOR, action=VECTOR, **options):
    written = minari.create_dataset_from_buffers(
        "ours/made-v0",
        buffers,
        observation_space=obs,
        action_space=action,
        data_format=storage,
        **options,
    )
    return written, written.storage.data_path


def assert_holds(table, episodes):
    for got, expected in zip(episodes_of(table), episodes, strict=True):
        assert_same(got["obs"], each(lambda values: values[:-1], expected.observations))
        assert_same(got["next_obs"], each(lambda values: values[1:], expected.observations))
        assert_same(got["action"], expected.actions)
        assert_same(got["reward"], expected.rewards)
        assert_same(got["terminated"], expected.terminations)
        assert_same(got["truncated"], expected.truncations)


@pytest.mark.parametrize("storage", STORAGES)
def test_nested_spaces_arrive_with_their_values_and_their_order(storage):
    action = spaces.Tuple([spaces.Discrete(3), spaces.Box(-1, 1, (1,))])
    buffers = [buffer(steps, NESTED, action) for steps in range(1, 13)]
    _, folder = write(buffers, storage, NESTED, action)
    table = load(folder.parent)
    assert_holds(table, buffers)
    assert list(table.fields["obs"]) == list(NESTED)


@pytest.mark.parametrize("storage", ["hdf5", "arrow"])
@pytest.mark.parametrize("jpeg", [True, False])
@pytest.mark.parametrize("one_size", [True, False])
def test_images_are_as_minari_decodes_them_whether_or_not_it_says_jpeg(storage, jpeg, one_size):
    buffers = [buffer(steps, IMAGE) for steps in (3, 4)]
    for frames in (episode.observations for episode in buffers):
        frames[:, 0, 0] = 0xFF, 0xD8, 0xFF  # as a JPEG starts
        frames[1:] = frames[0] if one_size else frames[1:]
    written, folder = write(buffers, storage, IMAGE, jpeg_encoding=jpeg)
    expected = list(written)
    edit_json(folder / "metadata.json", jpeg_encoding=None)
    assert_holds(load(folder), expected)


def test_a_long_arrow_episode_is_whole():
    buffers = [buffer(70_000)]
    assert_holds(load(write(buffers, "arrow")[1]), buffers)


@pytest.mark.parametrize(("storage", "reset"), [("hdf5", 0), ("hdf5", 1), ("arrow", 1)])
def test_a_step_gets_the_infos_that_it_returned(storage, reset):
    infos = {"t": np.arange(1 - reset, 5), "deep": {"m": np.ones((4 + reset, 2, 3), "f4")}}
    got = episodes_of(load(write([buffer(4, infos=infos)], storage)[1]))[0]["infos"]
    assert_same(got, {"t": np.arange(1, 5), "deep": {"m": np.ones((4, 2, 3), "f4")}})


@pytest.mark.parametrize(
    ("first", "second", "cause"),
    [
        ({"a": np.ones(3)}, {}, "'infos/a' is not in episode 1"),
        ({}, {"a": np.ones(3)}, "'infos/a' is in episode 1, but not in the first"),
        ({"a": np.ones(3)}, {"a": np.ones(1)}, "'infos/a' has 1 entries in episode 1"),
    ],
)
def test_uneven_infos_are_refused_and_can_be_left_out(first, second, cause):
    buffers = [buffer(2, infos=first), buffer(2, infos=second)]
    _, folder = write(buffers)
    assert_refused(folder, rr.SchemaError, "main_data.hdf5", cause)
    assert_holds(load(folder, fields=["observations"]), buffers)


def test_a_dtype_widens_for_later_episodes_and_rounds_nothing():
    values = [np.array([0, 1], "i1"), np.array([0.5, 1], "f4"), np.array([0.1, 1])]
    table = load(write([buffer(2, rewards=v, infos={"v": v}) for v in values])[1], name="t")
    batch = table.sampler().get(table.ids())
    assert batch["reward"].tolist() == batch["infos"]["v"].tolist() == [0, 1, 0.5, 1, 0.1, 1]
    assert rr.tables() == ["t"]


def test_a_flag_inside_an_episode_splits_it_and_changes_no_transition(capsys):
    whole = buffer(6, terminations=np.arange(6) == 2)
    table = load(write([whole])[1], progress=None)
    assert table.list_episodes()["steps"].tolist() == [3, 3]
    batch = table.sampler().get(table.ids())
    assert_same(batch["next_obs"], whole.observations[1:])
    assert_same(batch["terminated"], whole.terminations)
    assert "split it: 1" in capsys.readouterr().err


def test_a_source_may_be_a_filtered_data_set_an_id_or_the_file():
    buffers = [buffer(steps) for steps in (2, 3, 4)]
    written, folder = write(buffers)
    assert_holds(load(written.filter_episodes(lambda e: len(e) != 3)), buffers[::2])
    assert_holds(load("ours/made-v0"), buffers)
    edit_json(folder / "metadata.json", observation_space=None, action_space=None)
    assert_holds(load(folder / "main_data.hdf5"), buffers)


@pytest.mark.parametrize("resave", RESAVED.values(), ids=RESAVED)
def test_metadata_that_was_saved_again_reads_the_same(resave):
    buffers = [buffer(3)]
    file = write(buffers)[1] / "metadata.json"
    file.write_bytes(resave(file.read_text()))
    assert_holds(load(file.parent), buffers)


@pytest.mark.parametrize(
    ("changes", "file", "cause"),
    [
        ({"minari_version": "0.40.0"}, "metadata.json", "Minari '0.40.0'"),
        ({"data_format": "zarr"}, "metadata.json", "'zarr', which is unknown"),
        ({"total_steps": None}, "metadata.json", "lacks 'total_steps'"),
        ({"total_episodes": "2"}, "metadata.json", "total_episodes must be a whole number"),
        ({"total_episodes": 1}, "metadata.json", "counts 7 steps, but the episodes have 3"),
        ({"total_episodes": 3}, "main_data.hdf5", "lacks 'episode_2'"),
    ],
)
def test_wrong_metadata_is_refused(changes, file, cause):
    _, folder = write([buffer(3), buffer(4)])
    edit_json(folder / "metadata.json", **changes)
    assert_refused(folder, rr.Corrupt, file, cause)


@pytest.mark.parametrize(
    ("storage", "file"),
    [("hdf5", "main_data.hdf5"), ("hdf5", "metadata.json"), ("arrow", "1/part-0.arrow")],
)
def test_a_file_that_is_cut_short_or_missing_is_named(storage, file):
    _, folder = write([buffer(3), buffer(4)], storage)
    cut_short(folder / file)
    assert_refused(folder, rr.Corrupt, file, "cut short")
    (folder / file).write_text("version https://git-lfs.github.com/spec/v1\n")
    assert_refused(folder, rr.Corrupt, file, "git lfs pull")
    (folder / file).unlink()
    assert_refused(folder, rr.NotFound, file, "missing")


@pytest.mark.parametrize(
    ("values", "cause"),
    [
        (np.ones((4, 3), "f4"), "has 4 entries in episode 1, and not 5"),
        (np.ones((5, 4), "f4"), r"is float32\[4\] in episode 1, but float32\[3\]"),
    ],
)
def test_observations_that_do_not_fit_are_refused(values, cause):
    _, folder = write([buffer(3), buffer(4, observations=values)])
    assert_refused(folder, rr.Corrupt, "main_data.hdf5", f"'observations' {cause}")


@pytest.mark.parametrize("way", ["episode", "link", "external", "virtual"])
def test_hdf5_cannot_point_at_another_file(way, tmp_path):
    _, folder = write([buffer(3), buffer(4)])
    other = str(tmp_path / "other.hdf5")
    with h5py.File(other, "w") as file:
        file["x"] = np.ones(4)
    with h5py.File(folder / "main_data.hdf5", "a") as file:
        name = "episode_1" if way == "episode" else "episode_1/rewards"
        del file[name]
        if way == "external":
            file.create_dataset(name, (4,), "f8", external=[(other, 0, 32)])
        elif way == "virtual":
            layout = h5py.VirtualLayout((4,), "f8")
            layout[:] = h5py.VirtualSource(other, "x", (4,))
            file.create_virtual_dataset(name, layout)
        else:
            file[name] = h5py.ExternalLink(other, "x")
    assert_refused(folder, rr.Corrupt, "main_data.hdf5", f"'{name}' (is a link|keeps its values)")


def test_minari_reads_an_export_with_the_same_values(tmp_path):
    obs = spaces.Dict(pixels=IMAGE, rest=NESTED)
    infos = {"won": np.arange(5) > 2}
    buffers = [buffer(5, obs, spaces.Discrete(3), infos=infos) for _ in range(11)]
    table = load(write(buffers, obs=obs, action=spaces.Discrete(3), jpeg_encoding=False)[0])
    datasets.save(table, tmp_path / "minari/ours/again-v1")
    again = minari.load_dataset("ours/again-v1")
    assert_holds(table, again)
    assert_holds(load(again), buffers)
    assert_same(again[0].infos, infos)
    assert again.total_steps == 55 and again.spec.version == 1
    assert again.observation_space.contains(each(lambda v: v[0], again[0].observations))
    assert "ours/again-v1" in minari.list_local_datasets()


def test_an_export_has_extras_odd_dtypes_and_episodes_that_are_open_or_partly_evicted(tmp_path):
    obs = {"on": "bool", "half": ("bfloat16", (2,))}
    table = rr.create(rr.episodes(obs, "uint64", extras={"p": "float16"}, discount=True), 6)
    writer = table.writer()
    half = np.full((6, 2), 1.5, ml_dtypes.bfloat16)
    steps = np.arange(5)
    writer.add_episode({"on": [1] * 6, "half": half}, steps, steps, True, extras={"p": steps})
    writer.reset({"on": 0, "half": half[0]})
    writer.step(7, 1, {"on": 1, "half": half[0]}, False, False, extras={"p": 1}, discount=0.5)
    datasets.save(table, tmp_path / "my run")
    first, second = again = minari.MinariDataset(tmp_path / "my run/data")
    assert again.id == "my_run-v0"
    assert first.actions.tolist() == first.infos["p"].tolist() == [2, 3, 4]
    assert first.terminations[-1] and not first.truncations.any()
    assert_same(second.observations, {"on": np.array([False, True]), "half": half[:2].astype("f4")})
    assert second.truncations.tolist() == [True] and second.infos["discount"].tolist() == [0.5]


@pytest.mark.parametrize(
    ("fields", "message"),
    [
        ({"x": "int8"}, "expected a table of episodes"),
        (rr.episodes("int8", "int8"), "holds no episode"),
        (rr.episodes({"a/b": "int8"}, "int8"), "cannot store the name 'a/b'"),
        (rr.episodes(("int8", (None,)), "int8"), "no variable-length"),
    ],
)
def test_what_minari_cannot_hold_is_refused(fields, message, tmp_path):
    table = rr.create(fields, 10, memory=10**6 if "variable" in message else None)
    with pytest.raises(rr.SchemaError, match=message):
        datasets.save(table, tmp_path / "out")
    assert os.listdir(tmp_path) == []


def test_an_export_neither_waits_for_pacing_nor_counts_as_samples(tmp_path):
    fields = rr.episodes(rr.Field(("uint8", (2, 3)), stacked=2), "int8")
    table = rr.create(fields, 100, min_size=50, samples_per_insert=1, error_buffer=10)
    frames = np.arange(12, dtype="u1").reshape(4, 3)
    stacks = np.stack([frames[[0, 0, 1, 2]], frames], 1)
    table.writer().add_episode(stacks, [1, 2, 3], [0, 0, 1])
    before = table.stats()["sampled"]
    datasets.save(table, tmp_path / "out")
    assert_same(minari.MinariDataset(tmp_path / "out/data")[0].observations, stacks)
    assert table.stats()["sampled"] == before


def test_an_export_never_overwrites(tmp_path):
    table, out = load(write([buffer(3)])[0]), tmp_path / "out"

    def rival(done, total):
        (out / "theirs").mkdir(parents=True)

    for progress in (rival, False):
        with pytest.raises(rr.Exists, match="never overwrites"):
            datasets.save(table, out, progress=progress)
    assert os.listdir(out) == ["theirs"] and sorted(os.listdir(tmp_path)) == ["minari", "out"]


def test_a_killed_export_leaves_no_data_set_and_the_next_sweeps_up(tmp_path):
    buffers, out = [buffer(3), buffer(4)], tmp_path / "exports/out"
    load(write(buffers)[0], name="t").close()
    script = (
        "import os, sys, replayring.datasets; replayring.datasets.save("
        "replayring.open('t'), sys.argv[1], progress=lambda *_: os.kill(os.getpid(), 9))"
    )
    assert subprocess.run([sys.executable, "-c", script, out]).returncode == -signal.SIGKILL
    assert not out.exists() and not list(out.parent.rglob("metadata.json"))
    command = [sys.executable, "-m", "replayring.datasets", "export", "t", out]
    assert b"exported 2 episodes (1 terminated), 7 steps" in subprocess.check_output(command)
    assert os.listdir(out.parent) == ["out"]
    assert_holds(load(out), buffers)


def test_the_bar_counts_steps(capsys):
    load(write([buffer(3), buffer(4)])[0], progress=True)
    assert "100%" in capsys.readouterr().err
