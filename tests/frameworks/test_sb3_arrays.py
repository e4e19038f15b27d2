"""The buffer's arrays read as SB3's do, and refuse every write."""

import copy
import pickle
import tracemalloc

import numpy as np
import pytest
from gymnasium import spaces
from stable_baselines3.common import buffers
from test_sb3 import CHOICE, IMAGE, MIXED, VECTOR, feed

import replayring as rr
from replayring.sb3 import ReplayBuffer

ARRAYS = "observations", "next_observations", "actions", "rewards", "dones", "timeouts"


def pair(steps, observation=IMAGE, action=VECTOR, n_envs=3):
    own = buffers.DictReplayBuffer if observation is MIXED else buffers.ReplayBuffer
    both = [kind(7 * n_envs, observation, action, n_envs=n_envs) for kind in (ReplayBuffer, own)]
    feed(both, steps)
    return both


def assert_same_arrays(ours, theirs):
    for name in ARRAYS:
        got, wanted = getattr(ours, name), getattr(theirs, name)
        if not isinstance(wanted, dict):
            got, wanted = {name: got}, {name: wanted}
        assert list(got) == list(wanted)
        for key, array in wanted.items():
            assert (got[key].shape, got[key].dtype) == (array.shape, array.dtype)
            np.testing.assert_array_equal(np.array(got[key]), array, strict=True)


@pytest.mark.parametrize("n_envs", [1, 3])
@pytest.mark.parametrize(
    "observation, action",
    [(IMAGE, CHOICE), (CHOICE, spaces.Box(-1, 1, (2,), np.float64)), (MIXED, VECTOR)],
)
def test_shapes_dtypes_and_order_are_sb3s_also_after_a_wrap(observation, action, n_envs):
    ours, theirs = pair(0, observation, action, n_envs)
    for steps in 0, 4, 12:  # each feed starts elsewhere, which cuts the table's episodes
        feed([ours, theirs], steps, seed=steps)
        assert_same_arrays(ours, theirs)
    assert_same_arrays(pickle.loads(pickle.dumps(ours)), theirs)


def random_index(random, shape):
    def part(axis):
        size = shape[min(axis, len(shape) - 1)]
        return [
            lambda: int(random.integers(-size, size + 1)),
            lambda: np.int64(random.integers(size)),
            lambda: slice(None),
            lambda: slice(*random.integers(-size, size + 2, 2), random.choice([1, 2, -1])),
            lambda: random.integers(-size, size, 2),
            lambda: random.integers(size, size=(3, 1)).tolist(),
            lambda: random.random(size) < 0.5,
            lambda: random.random(shape[axis : axis + 2]) < 0.5,
            lambda: [None, ..., [], True, 0.5][random.integers(5)],
        ][random.integers(9)]()

    parts = tuple(part(axis) for axis in range(random.integers(len(shape) + 2)))
    return parts[0] if len(parts) == 1 else parts


@pytest.mark.parametrize("steps", [4, 12])
@pytest.mark.parametrize("name", ["observations", "actions", "rewards", "dones"])
def test_any_index_gives_what_numpy_gives_and_no_view_takes_a_write(name, steps):
    ours, theirs = (getattr(buffer, name) for buffer in pair(steps))
    random, compared = np.random.default_rng(steps), 0
    for _ in range(1500):
        index = random_index(random, theirs.shape)
        try:
            wanted = theirs[index]
        except IndexError:
            with pytest.raises(IndexError):
                ours[index]
            continue
        got = ours[index]
        assert isinstance(got, np.ndarray) == isinstance(wanted, np.ndarray), index
        assert (got.shape, got.dtype) == (wanted.shape, wanted.dtype), index
        assert np.array_equal(got, wanted), index
        if isinstance(wanted, np.ndarray) and wanted.size:
            assert got.flags.writeable != np.shares_memory(wanted, theirs), index
        compared += 1
    assert compared > 500


def test_they_compute_iterate_and_copy_as_arrays():
    ours, theirs = (buffer.rewards for buffer in pair(12))
    uses = [
        lambda a: 2 * a + a,
        lambda a: a[2:5] > 0,
        lambda a: a.mean(axis=0),
        lambda a: np.concatenate([a, a[:2]]),
        lambda a: a.reshape(-1),
        lambda a: list(a),
        lambda a: (len(a), a.ndim, a.size, a.nbytes),
    ]
    for use in uses:
        np.testing.assert_array_equal(use(ours), use(theirs))
    for make in np.array, copy.deepcopy, lambda a: a.copy(), lambda a: a[:].copy():
        own = make(ours)
        own[0] += 1
        assert np.array_equal(own[0], theirs[0] + 1) and np.array_equal(ours, theirs)


@pytest.mark.parametrize(
    "write",
    [
        "b.rewards[0] = 1",
        "b.rewards[0][1] = 1",
        "b.rewards[:3] *= 2",
        "b.rewards[[0, 1]] += 1",
        "b.rewards += 1",
        "b.dones.fill(1)",
        "b.timeouts.T[0] = 1",
        "np.clip(b.actions, 0, 1, out=b.actions)",
        "np.add.at(b.rewards, 0, 1)",
        "b.observations['speed'][0, 0][:] = 0",
        "b.observations['speed'] = 0",
        "for row in b.actions: row /= 2",
    ],
)
def test_a_write_is_refused_with_the_way_forward(write):
    ours, theirs = pair(12, MIXED)
    with pytest.raises(ValueError, match=r"reset\(\) it and add\(\)"):
        exec(write, {"b": ours, "np": np})
    assert_same_arrays(ours, theirs)


def test_only_the_steps_that_are_indexed_are_read():
    buffer = ReplayBuffer(500, spaces.Box(0, 255, (100, 100), np.uint8), CHOICE)
    feed([buffer], 500)
    tracemalloc.start()
    buffer.observations[7], buffer.observations[[1, 2], 0, 5, [3, 4]]
    _, peak = tracemalloc.get_traced_memory()
    tracemalloc.stop()
    assert peak < buffer.observations.nbytes / 20


def test_an_array_that_is_held_follows_adds_and_a_reset():
    ours, theirs = pair(3)
    held = ours.rewards
    feed([ours, theirs], 9, seed=1)
    assert np.array_equal(held, theirs.rewards)
    ours.reset()
    assert not held.any()


def test_a_step_that_the_table_has_lost_says_why():
    buffer = ReplayBuffer(600, VECTOR, CHOICE)
    feed([buffer], 600, ending=1)
    assert buffer.rewards[-1] != 0
    with pytest.raises(rr.Evicted, match="lower episode_length"):
        buffer.rewards[0]


def test_one_buffer_extends_another_with_its_arrays():
    full, theirs = pair(12)
    other, _ = pair(0)
    infos = [[{"TimeLimit.truncated": limit} for limit in row] for row in full.timeouts]
    other.extend(*(getattr(full, name) for name in ARRAYS[:-1]), infos)
    assert_same_arrays(other, theirs)
