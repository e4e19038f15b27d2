"""The buffers for SB3 and TorchRL, with their tables in files."""

import gc
import os
import pickle
from pathlib import Path

import pytest
from record_sb3 import BUFFERS, feed
from stable_baselines3 import SAC
from test_sb3 import assert_same_draws
from test_torchrl import assert_true_steps, steps
from test_torchrl_processes import run
from torchrl.data import LazyMemmapStorage

import replayring as rr
from replayring import sb3, torchrl


@pytest.fixture
def disk(own_tables):
    """A tmpfs takes such files too, and /tmp may be on a filesystem that does not."""
    path = Path(os.environ["REPLAYRING_DIR"], "disk")
    path.mkdir()
    return path


def files(directory):
    gc.collect()
    return sorted(os.listdir(directory))


def sb3_buffer(**options):
    arguments, common, *_ = next(iter(BUFFERS.values()))
    buffer = sb3.ReplayBuffer(*arguments, "cpu", **common, **options)
    feed(buffer, range(30))
    return buffer


def test_sb3_draws_the_same_and_resets_its_file(disk):
    buffer = sb3_buffer(file=disk / "steps")
    assert buffer.table.file == str(disk / "steps") and rr.tables() == []
    assert_same_draws(buffer, sb3_buffer())
    with pytest.raises(rr.Exists):
        sb3_buffer(file=disk / "steps")
    buffer.reset()
    assert files(disk) == []
    feed(buffer, range(30))
    assert_same_draws(buffer, sb3_buffer())
    del buffer
    assert files(disk) == ["steps"]
    assert rr.open(file=disk / "steps", monitor=True).stats()["disk"]["unsynced"] == 0


def test_an_sb3_pickle_loads_beside_the_original_and_leaves_it_alone(disk):
    buffer = sb3_buffer(file=disk / "steps")
    saved = pickle.dumps(buffer)
    copy = pickle.loads(saved)
    assert Path(copy.table.file).parent == disk and len(files(disk)) == 2
    assert_same_draws(copy, buffer)
    copy.reset()
    feed(copy, range(3))
    assert not buffer.table.removed and len(files(disk)) == 2
    del copy
    assert files(disk) == ["steps"]
    buffer.reset()
    disk.rmdir()
    assert pickle.loads(saved).table.file is None


def test_a_model_trains_on_a_file_and_loads_where_there_is_none(disk, tmp_path):
    options = {"replay_buffer_class": sb3.ReplayBuffer, "buffer_size": 100, "learning_starts": 10}
    options |= {"replay_buffer_kwargs": {"file": disk / "steps"}, "batch_size": 4}
    model = SAC("MlpPolicy", "Pendulum-v1", policy_kwargs={"net_arch": [4]}, **options).learn(15)
    assert len(rr.open(file=disk / "steps")) == 15
    model.save(tmp_path / "model")
    model.replay_buffer.reset()
    disk.rmdir()
    assert SAC.load(tmp_path / "model").predict([0.0, 1.0, 0.0])[0].shape == (1,)


def test_torchrl_keeps_empties_and_loads_its_file(disk, tmp_path):
    buffer = torchrl.ReplayBuffer(100, file=disk / "rows")
    buffer.extend(steps(0, 60))
    buffer.dumps(tmp_path / "dump")
    copy = pickle.loads(pickle.dumps(buffer))
    assert Path(copy.table.file).parent == disk and len(copy) == 60 and rr.tables() == []
    copy.empty()
    assert len(buffer) == 60
    del copy
    buffer.empty()
    assert files(disk) == []
    buffer.loads(tmp_path / "dump")
    del buffer
    assert files(disk) == ["rows"]
    with pytest.raises(rr.Exists, match="if_exists"):
        torchrl.ReplayBuffer(100, file=disk / "rows")
    again = torchrl.ReplayBuffer(100, file=disk / "rows", if_exists="open")
    assert len(again) == 60
    assert_true_steps(again.sample(32))


def write_steps(buffer):
    buffer.extend(steps(0, 60))


@pytest.mark.parametrize("method", ["fork", "spawn"])
def test_a_scratch_dir_holds_the_table_until_its_last_buffer_goes(disk, method):
    buffer = torchrl.ReplayBuffer(storage=LazyMemmapStorage(100, scratch_dir=disk / "new"))
    run(write_steps, buffer.share(), method=method)
    assert Path(buffer.table.file).parent == disk / "new" and rr.tables() == []
    assert len(torchrl.ReplayBuffer(storage=LazyMemmapStorage(9, scratch_dir=disk / "new"))) == 0
    assert len(buffer) == 60
    assert_true_steps(buffer.sample(32))
    del buffer
    assert files(disk / "new") == []


def test_a_scratch_dir_that_cannot_hold_a_table_is_refused_with_the_way_forward():
    with pytest.raises(rr.SchemaError, match=r"scratch_dir: /proc is on .* or leave it out"):
        torchrl.ReplayBuffer(storage=LazyMemmapStorage(9, scratch_dir="/proc", existsok=True))
