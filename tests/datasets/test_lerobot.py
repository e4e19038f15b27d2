import json
import shutil
import subprocess
import sys

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq
import pytest
from comparing import RESAVED, assert_refused, assert_same, cut_short, each, edit_json, load
from lerobot_files import (
    CAMERA,
    LENGTHS,
    PATHS,
    TASKS,
    edit_episodes,
    embedded,
    frames_of,
    write,
    write_video,
)

import replayring as rr

STEPS = sum(LENGTHS)
IS_LAST = np.isin(np.arange(STEPS), np.cumsum(LENGTHS) - 1)
ONES = np.ones((STEPS, 2), "f4")
both_versions = pytest.mark.parametrize("version", PATHS)


def everything(folder, **options):
    table = load(folder, **options)
    return table.sampler().get(table.ids())


def last_file(folder, pattern):
    return sorted(folder.glob(pattern))[-1]


@both_versions
def test_every_value_and_every_frame_is_the_sources(tmp_path, version):
    wrist = frames_of(STEPS)[::-1]
    more = {
        "observation.images.wrist": embedded(wrist),
        "observation.grid": np.arange(STEPS * 6.0).reshape(-1, 2, 3),
        "observation.lists": pa.array([[step, 1] for step in range(STEPS)]),
        "next.reward": np.arange(STEPS, dtype="f4"),
        "next.done": IS_LAST,
        "note": [f"é{step}" for step in range(STEPS)],
    }
    values = write(tmp_path, version, more, {"observation.images.wrist": "image"})
    obs = {
        "state": values["observation.state"],
        "grid": values["observation.grid"],
        "lists": np.array(more["observation.lists"].to_pylist()),
        "images": {"top": values[CAMERA], "wrist": wrist},
    }
    batch = everything(tmp_path)
    assert_same(batch["obs"], obs)
    assert_same(batch["next_obs"], each(lambda v: v[np.arange(STEPS) + ~IS_LAST], obs))
    for name in ("action", "timestamp", "frame_index", "episode_index", "task_index", "note"):
        assert_same(batch[name], values[name])
    assert_same(batch["reward"], values["next.reward"])
    assert_same(batch["next"], {"done": IS_LAST})
    assert batch["task"] == [TASKS[index] for index in values["task_index"]]
    assert_same(batch["truncated"], IS_LAST)


def test_only_an_end_that_is_known_to_terminate_does(tmp_path):
    is_terminal = np.arange(STEPS) == LENGTHS[0] - 1
    write(tmp_path, "v3.0", {"next.done": IS_LAST, "is_terminal": is_terminal}, camera=None)
    assert_same(everything(tmp_path)["terminated"], is_terminal)
    assert_same(everything(tmp_path, ends={"next.done": "terminated"})["terminated"], IS_LAST)
    assert load(tmp_path, last="drop").list_episodes()["steps"].tolist() == [5, 8, 2]


def test_a_name_that_is_anothers_prefix_keeps_its_dots_and_a_reserved_one_is_prefixed(tmp_path):
    names = ["action.original", "observation.state.joint", "observation.arm.x", "a", "a.b", "c.d"]
    more = dict.fromkeys(names, ONES) | {"reward": ONES[:, :1], "discount": ONES[:, 0]}
    write(tmp_path, "v2.1", more, camera=None)
    fields = each(lambda field: field.shape, dict(load(tmp_path).fields))
    assert fields["obs"] == {"state": (3,), "state.joint": (2,), "arm": {"x": (2,)}}
    assert fields["action"] == fields["action.original"] == fields["a.b"] == fields["c"]["d"]
    assert fields["reward"] == fields["source_discount"] == ()
    assert "action.original" not in load(tmp_path, fields=["action"]).fields


def test_openpis_names_make_an_observation_and_an_action(tmp_path):
    names = {"observation.state": None, "action": None, "state": ONES, "actions": ONES * 2}
    values = write(tmp_path, "v3.0", names, camera="image")
    batch = everything(tmp_path)
    assert_same(batch["obs"], {"state": ONES, "image": values["image"]})
    assert_same(batch["action"], ONES * 2)
    assert not batch["reward"].any()


def test_language_columns_become_json(tmp_path):
    events = [[{"role": "user", "content": "é"}] * (step % 2) for step in range(STEPS)]
    write(tmp_path, "v3.0", {"language_events": events}, {"language_events": "language"}, None)
    assert list(map(json.loads, everything(tmp_path)["language_events"])) == events


@pytest.mark.parametrize(
    ("values", "cause"),
    [([[1] * step for step in range(STEPS)], "different lengths"), ([None, *range(16)], "null")],
)
def test_a_column_that_is_no_array_can_be_left_out(tmp_path, values, cause):
    write(tmp_path, "v2.1", {"odd": values}, camera=None)
    assert_refused(tmp_path, rr.SchemaError, "episode_000000.parquet", f"'odd' has .*{cause}")
    assert len(load(tmp_path, fields=["observation"])) == STEPS


@both_versions
def test_a_missing_video_is_named_before_any_work_and_can_be_left_out(tmp_path, version):
    write(tmp_path, version)
    (video := last_file(tmp_path, "videos/*/*/*")).unlink()
    assert_refused(tmp_path, rr.NotFound, video.name, "missing", progress=pytest.fail)
    assert list(load(tmp_path, fields=["observation.state"]).fields["obs"]) == ["state"]


@both_versions
def test_a_video_that_is_shorter_than_its_episode_is_refused(tmp_path, version):
    write(tmp_path, version)
    write_video(video := last_file(tmp_path, "videos/*/*/*"), frames_of(LENGTHS[-1] - 1))
    assert_refused(tmp_path, rr.Corrupt, video.name, "at 0.067 s.*shorter than its episode")


def test_a_clip_may_stop_at_its_last_frame_but_never_gets_the_next_ones_first(tmp_path):
    values = write(tmp_path, "v3.0")
    edit_episodes(tmp_path, f"videos/{CAMERA}/to_timestamp", [4 / 30, 13 / 30, 2 / 30])
    assert_same(everything(tmp_path)["obs"]["images"]["top"], values[CAMERA])
    edit_episodes(tmp_path, f"videos/{CAMERA}/from_timestamp", [0, 4 / 30, 0])
    assert_refused(tmp_path, rr.Corrupt, "file-000.mp4", "episode 0.*shorter than its episode")


@pytest.mark.parametrize("rate", [20, 45])
def test_a_frame_for_each_step_goes_in_order_however_the_timestamps_drift(tmp_path, rate):
    values = write(tmp_path, "v2.1", {"timestamp": np.arange(9) / rate}, lengths=[9])
    assert_same(everything(tmp_path)["obs"]["images"]["top"], values[CAMERA])


def test_version_2_may_call_its_chunks_as_version_3_does(tmp_path):
    values = write(tmp_path, "v2.1")
    paths = (path.replace("episode_chunk", "chunk_index") for path in PATHS["v2.1"])
    edit_json(tmp_path / "meta/info.json", data_path=next(paths), video_path=next(paths))
    assert_same(everything(tmp_path)["action"], values["action"])


def test_frames_go_by_the_steps_timestamps(tmp_path):
    write(tmp_path, "v2.1", {"timestamp": np.arange(3) / 15 + 0.002}, lengths=[3])
    write_video(last_file(tmp_path, "videos/*/*/*"), frames := frames_of(6))
    assert_same(everything(tmp_path)["obs"]["images"]["top"], frames[::2])


@both_versions
@pytest.mark.parametrize("pattern", ["videos/*/*/*", "data/*/*", "meta/tasks.*", "meta/info.json"])
def test_a_file_that_is_cut_short_is_named(tmp_path, version, pattern):
    write(tmp_path, version)
    cut_short(file := last_file(tmp_path, pattern))
    assert_refused(tmp_path, rr.Corrupt, file.name, "cut short")


@both_versions
def test_rows_that_are_missing_are_refused(tmp_path, version):
    write(tmp_path, version, camera=None)
    file = last_file(tmp_path, "data/*/*")
    pq.write_table(pq.read_table(file).slice(1), file)
    assert_refused(tmp_path, rr.Corrupt, file.name, "it has 2 rows, but its episodes have 3 steps")


def test_lengths_that_would_move_a_boundary_are_refused(tmp_path):
    write(tmp_path, "v3.0", camera=None)
    edit_episodes(tmp_path, "length", [6, 8, 3])
    assert_refused(tmp_path, rr.Corrupt, "file-000.parquet", "include episode 1's")


def test_a_wrong_file_index_does_not_matter_as_in_lerobot(tmp_path):
    values = write(tmp_path, "v3.0", camera=None)
    edit_episodes(tmp_path, "data/file_index", [0, 0, 0])
    assert_same(everything(tmp_path)["action"], values["action"])


@pytest.mark.parametrize(
    ("changes", "file", "cause"),
    [
        ({"codebase_version": "v4.0"}, "info.json", "'v4.0'; known are"),
        ({"storage_format": "lance"}, "info.json", "'lance'"),
        ({"fps": None}, "info.json", "lacks 'fps'"),
        ({"total_episodes": 4}, "episodes.jsonl", "3 episodes, but meta/info.json counts 4"),
        ({"data_path": "../other.parquet"}, "other.parquet", "outside the data set's folder"),
        ({"data_path": "data/{shard}.parquet"}, "meta/info.json", "data_path has the slot 'shard'"),
        ({"video_path": "/elsewhere/{episode_index}"}, "/elsewhere/0", "outside"),
    ],
)
def test_wrong_metadata_is_refused(tmp_path, changes, file, cause):
    write(tmp_path, "v2.1")
    edit_json(tmp_path / "meta/info.json", **changes)
    assert_refused(tmp_path, rr.Corrupt, file, cause)


def test_a_parquet_footer_with_a_wrong_bit_never_ends_the_process(tmp_path):
    write(tmp_path, "v2.1", camera=None, lengths=[3])
    file, refused = last_file(tmp_path, "data/*/*"), 0
    whole = file.read_bytes()
    footer = len(whole) - 8 - int.from_bytes(whole[-8:-4], "little")
    for at in range(footer, footer + 400):
        file.write_bytes(whole[:at] + bytes([whole[at] ^ 16]) + whole[at + 1 :])
        try:
            load(tmp_path).close()
        except rr.Error as error:
            refused += file.name in str(error)
    assert refused > 100


@pytest.mark.parametrize("is_flagged", [True, False])
def test_a_depth_video_is_refused(tmp_path, is_flagged):
    write(tmp_path, "v2.1")
    if is_flagged:
        features = {CAMERA: {"dtype": "video", "info": {"video.is_depth_map": True}}}
        edit_json(tmp_path / "meta/info.json", features=features)
    else:
        write_video(last_file(tmp_path, "videos/*/*/*"), frames_of(3), "gray12le")
    assert_refused(tmp_path, rr.SchemaError, "info.json" if is_flagged else ".mp4", "depth video")


def test_neither_a_link_nor_a_playlist_nor_an_images_path_leads_outside(tmp_path):
    write(folder := tmp_path / "set", "v2.1")
    video = last_file(folder, "videos/*/*/*")
    video.rename(tmp_path / "other.mp4")
    video.symlink_to(tmp_path / "other.mp4")
    assert_refused(folder, rr.Corrupt, video.name, "outside the data set's folder")
    video.rename(video.with_name("link.mp4"))
    video.write_text("ffconcat version 1.0\nfile link.mp4\n")
    assert_refused(folder, rr.Corrupt, video.name, "damaged")

    images = {"observation.i": [{"bytes": None, "path": "../other.png"}] * STEPS}
    write(folder := tmp_path / "images", "v2.1", images, {"observation.i": "image"}, None)
    assert_refused(folder, rr.Corrupt, "other.png", "outside the data set's folder")


def test_a_snapshot_in_hugging_faces_cache_is_read_through_its_links(tmp_path):
    values = write(folder := tmp_path / "snapshots/0123", "v3.0")
    (tmp_path / "blobs").mkdir()
    for index, file in enumerate([file for file in folder.rglob("*") if file.is_file()]):
        file.symlink_to(shutil.move(file, tmp_path / f"blobs/{index}"))
    assert_same(everything(folder)["obs"]["images"]["top"], values[CAMERA])


@pytest.mark.parametrize("resave", RESAVED.values(), ids=RESAVED)
def test_text_files_that_were_saved_again_read_the_same(tmp_path, resave):
    write(tmp_path, "v2.1", camera=None)
    expected = dict(everything(tmp_path))
    for file in tmp_path.glob("meta/*"):
        file.write_bytes(resave(file.read_text()))
    assert_same(dict(everything(tmp_path)), expected)


PEAK = """
import re, sys
from replayring import datasets
import pyarrow.parquet

def private():
    return 1024 * int(re.search(r"RssAnon:\\s*(\\d+)", open("/proc/self/status").read())[1])

seen = [private()]
datasets.load(sys.argv[1], progress=lambda *_: seen.append(private()))
print(max(seen) - seen[0])
"""


def test_a_large_file_is_streamed(tmp_path):
    lengths = [100] * 60
    write(tmp_path, "v3.0", camera=None, lengths=lengths)
    files = sorted(tmp_path.glob("data/*/*"))
    table = pa.concat_tables(map(pq.read_table, files))
    noise = np.random.default_rng(0).random(6000 * 2500)  # 120 MB, and 2 MB an episode
    table = table.append_column("wide", [pa.FixedSizeListArray.from_arrays(noise, 2500)])
    for file in files:
        file.unlink()
    pq.write_table(table, files[0], use_dictionary=False, compression="none")
    edit_episodes(tmp_path, "data/file_index", [0] * 60)
    assert int(subprocess.check_output([sys.executable, "-c", PEAK, tmp_path])) < 60e6
    files[0].unlink()
