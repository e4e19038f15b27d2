"""robomimic and D4RL, written as their scripts write them."""

import h5py
import numpy as np
import pytest
from comparing import assert_refused, assert_same, cut_short, episodes_of, load

import replayring as rr


def demo(number, next_obs=True):
    """Its last two steps succeed, unless its number is odd."""
    steps, random = number + 3, np.random.default_rng(number)
    obs = {"pos": random.random((steps + 1, 3)), "image": random.bytes((steps + 1) * 48)}
    obs["image"] = np.frombuffer(obs["image"], "u1").reshape(-1, 4, 4, 3)
    dones = (np.arange(steps) >= steps - 2) * (1 - number % 2)
    arrays = {"actions": random.random((steps, 7)), "rewards": dones * 1.0, "dones": dones}
    arrays["states"] = random.random((steps, 5))
    arrays |= {f"obs/{key}": values[:-1] for key, values in obs.items()}
    return arrays | {f"next_obs/{key}": values[1:] for key, values in obs.items() if next_obs}


def write(tmp_path, demos):
    with h5py.File(tmp_path / "demos.hdf5", "w") as file:
        file["mask/train"] = np.array(["demo_0"], "S")
        for number, arrays in enumerate(demos):
            for name, values in arrays.items():
                file[f"data/demo_{number}/{name}"] = values
    return tmp_path / "demos.hdf5"


def test_each_demo_is_one_episode_in_numerical_order(tmp_path):
    demos = [demo(number) for number in range(12)]
    for number, got in enumerate(episodes_of(load(write(tmp_path, demos)))):
        expected = demos[number]
        for top in ("obs", "next_obs"):
            assert_same(got[top], {key: expected[f"{top}/{key}"] for key in ("pos", "image")})
        for ours, theirs in [("action", "actions"), ("reward", "rewards"), ("dones", "dones")]:
            assert_same(got[ours], expected[theirs])
        assert got["terminated"].sum() == 1 - number % 2
    assert number == 11


def test_without_next_obs_the_last_observation_is_repeated(tmp_path, capsys):
    isaac = {"states": np.empty(0), "initial_state/pose": np.ones((1, 7))}
    path = write(tmp_path, [demo(number, next_obs=False) | isaac for number in (0, 1)])
    table = load(path, fields=["obs/pos"], progress=None)
    assert_same(episodes_of(table)[1]["next_obs"], {"pos": demo(1)["obs/pos"][[1, 2, 3, 3]]})
    assert "0 dropped, 2 with the one before repeated" in capsys.readouterr().err
    assert load(path, last="drop").list_episodes()["steps"].tolist() == [3, 3]
    assert not load(path, ends={"dones": "ignored"}).list_episodes()["terminated"].any()


@pytest.mark.parametrize(
    ("changes", "kind", "cause"),
    [
        ({"obs/pos": np.ones((3, 3))}, rr.Corrupt, "demo_1 has 3 entries of 'obs/pos', but 4"),
        ({"rewards": np.float64(1)}, rr.Corrupt, "demo_1 lacks 'rewards'"),
        ({"obs/new": np.ones(4)}, rr.SchemaError, "'obs/new' is in demo_1, but not in the first"),
        ({"next_obs/pos": np.ones((4, 3))}, rr.SchemaError, "'obs/pos' does not go on from"),
    ],
)
def test_a_demo_that_does_not_add_up_is_refused(tmp_path, changes, kind, cause):
    assert_refused(write(tmp_path, [demo(0), demo(1) | changes]), kind, "demos.hdf5", cause)


def test_a_file_that_is_cut_short_is_named(tmp_path):
    cut_short(path := write(tmp_path, [demo(0)]))
    assert_refused(path, rr.Corrupt, "demos.hdf5", "cut short")


def test_d4rls_compressed_arrays_are_read_across_their_chunks(tmp_path):
    rows, random = 30_000, np.random.default_rng(0)
    obs = random.random((rows + 1, 11), "f4")
    arrays = {"observations": obs[:-1], "next_observations": obs[1:], "actions": obs[1:, :3] * 2}
    arrays |= {"rewards": obs[1:, 0], "infos/qpos": random.random((rows, 6))}
    arrays |= {"terminals": np.arange(rows) % 700 == 1, "timeouts": np.arange(rows) % 700 == 400}
    with h5py.File(path := tmp_path / "hopper.hdf5", "w") as file:
        for name, values in arrays.items():
            file.create_dataset(name, data=values, compression="gzip")
        file["infos/mission"] = ["é"] * rows
        file["metadata/algorithm"], file["metadata/policy/bias"] = np.bytes_("SAC"), np.ones(256)
    assert_refused(path, rr.SchemaError, "hopper.hdf5", 'give format="d4rl"')
    table = load(path, format="d4rl")
    batch = table.sampler().get(table.ids())
    ours = [batch[name] for name in ("obs", "next_obs", "action", "reward")]
    assert_same((*ours, batch["infos"]["qpos"], batch["terminated"]), (*arrays.values(),)[:6])
    assert_same(batch["truncated"][:-1], arrays["timeouts"][:-1])
    assert batch["infos"]["mission"] == ["é"] * rows
