"""Holds the TorchRL buffer to TorchRL's own, in one process."""

import copy
import gc
import pickle

import numpy as np
import pytest
import torch
from tensordict import TensorDict
from torchrl import data as theirs
from torchrl.envs import transforms

import replayring as rr
from replayring.torchrl import ReplayBuffer


def steps(start, stop, length=7):
    """Steps that say which they are, in trajectories of this length."""
    n = torch.arange(start, stop)
    ends = (n % length == length - 1)[:, None]
    following = {"obs": n[:, None] + torch.ones(3), "done": ends, "terminated": ends}
    rows = {"n": n, "obs": n[:, None] + torch.zeros(3), "next": following}
    return TensorDict(rows, [len(n)])


def pair(capacity, ndim=1, sampler=lambda: None, **options):
    return [
        kind(storage=theirs.LazyTensorStorage(capacity, ndim=ndim), sampler=sampler(), **options)
        for kind in (ReplayBuffer, theirs.TensorDictReplayBuffer)
    ]


def assert_same(ours, own):
    assert ours.batch_size == own.batch_size
    torch.testing.assert_close(ours.to_dict(), own.to_dict(), rtol=0, atol=0)


def assert_true_steps(batch):
    assert torch.equal(batch["next", "obs"], batch["n"][..., None] + torch.ones(3))


def shares(buffer, size):
    return torch.bincount(buffer.sample(20_000)["n"], minlength=size) / 20_000


@pytest.fixture(autouse=True)
def seeded():
    torch.manual_seed(0)


def test_rows_lie_at_torchrls_indices_before_and_after_a_wrap():
    ours, own = pair(20)
    for start, stop in (0, 5), (5, 18), (18, 31), (31, 51):
        assert torch.equal(ours.extend(steps(start, stop)), own.extend(steps(start, stop)))
        assert (len(ours), ours.write_count) == (len(own), own.write_count)
        for index in slice(None), slice(1, 4), 3, -1, torch.tensor([4, 0, 4]), [2, 1]:
            assert_same(ours[index], own[index])
        batch = ours.sample(50)
        assert_same(batch, own[batch["index"]])
    assert ours.add(steps(51, 52)[0]) == own.add(steps(51, 52)[0])
    assert torch.equal(ours["next", "obs"], own["next", "obs"])


def test_the_first_write_makes_the_table_and_it_goes_with_the_buffer():
    buffer = ReplayBuffer(10)
    assert len(buffer) == 0 and not buffer.can_sample(1)
    with pytest.raises(rr.NotFound, match="first write"):
        _ = buffer.table
    with pytest.raises(RuntimeError, match="empty storage"):
        buffer.sample(1)
    buffer.extend(steps(0, 4))
    with rr.open(buffer.table.name) as table:
        assert table.sampler().get(table.ids())["n"].tolist() == [0, 1, 2, 3]
    gc.disable()
    try:
        del buffer
        assert rr.tables() == []
    finally:
        gc.enable()


def test_a_named_table_stays_and_another_buffer_opens_it_with_its_priorities():
    first = ReplayBuffer(4, name="kept", alpha=1, beta=1)
    first.update_priority(first.extend(steps(0, 4)), [0, 0, 1, 0])
    del first
    with pytest.raises(rr.Exists):
        ReplayBuffer(4, name="kept")
    second = ReplayBuffer(4, name="kept", if_exists="open", alpha=1, beta=1)
    assert set(second.sample(100)["n"].tolist()) == {2}


def test_dtypes_and_batch_axes_of_rows_and_of_agents_come_back():
    agents = TensorDict({"seen": torch.randn(6, 4, 2, 5).bfloat16()}, [6, 4, 2])
    data = TensorDict({"agents": agents, "x": torch.randn(6, 4, requires_grad=True)}, [6, 4])
    data.names = [None, "time"]
    ours, own = pair(10)
    ours.extend(data.clone())
    own.extend(data.detach().clone())
    batch = ours.sample(3)
    assert_same(batch, own[batch["index"][:, 0]])
    assert batch["agents"].batch_size == (3, 4, 2) and batch.names == [None, "time"]


def test_with_two_axes_an_index_is_of_environments():
    ours, own = pair(30, ndim=2)
    for at in 0, 7:
        for buffer in ours, own:
            buffer.extend(torch.stack([steps(env + at, env + at + 7) for env in (0, 100, 200)]))
        for index in slice(None), slice(1, 2), [2, 0], (slice(None), slice(2, 4)):
            assert_same(ours[index].exclude("index"), own[index].exclude("index"))
    batch = ours.sample(9)
    assert_same(ours.storage[batch["index"]], batch)


def test_draws_are_uniform_and_follow_pytorchs_generators():
    buffer = ReplayBuffer(10)
    buffer.extend(steps(0, 10))
    assert (shares(buffer, 10) - 0.1).abs().max() < 0.01
    for seed in torch.manual_seed, lambda n: buffer.set_rng(torch.Generator().manual_seed(n)):
        draws = [(seed(n), buffer.sample(30)["n"].tolist())[1] for n in (1, 1, 2)]
        assert draws[0] == draws[1] != draws[2]


def test_priorities_give_the_shares_and_weights_of_the_paper():
    buffer = ReplayBuffer(5, alpha=0.5, beta=0.7)
    buffer.extend(steps(0, 4).set("td_error", torch.tensor([1.0, 4, 9, 16])))
    buffer.extend(steps(4, 5).set("td_error", torch.ones(1)), update_priority=False)
    mass = torch.tensor([1.0, 2, 3, 4, 4])  # a new row has the largest so far
    assert (shares(buffer, 5) - mass / mass.sum()).abs().max() < 0.015
    for beta in 0.7, 0.2:
        buffer.sampler.beta = beta
        batch = buffer.sample(50)
        torch.testing.assert_close(batch["priority_weight"], mass[batch["n"]] ** -beta)


@pytest.mark.parametrize("reduction, wanted", [("max", 3), ("mean", 2), ("sum", 4)])
def test_a_row_of_several_steps_gets_one_priority(reduction, wanted):
    buffer = ReplayBuffer(5, alpha=1, beta=1, reduction=reduction)
    buffer.extend(steps(0, 4).view(2, 2))
    batch = buffer.sample(40)
    batch["td_error"] = torch.tensor([1.0, 3]) * (batch["n"][:, :1] + 1)
    buffer.update_tensordict_priority(batch)
    assert buffer.table.priorities(buffer.table.ids()).tolist() == [wanted, 3 * wanted]
    buffer.extend(batch[:1])  # what sample() and a loss add is not stored
    assert "td_error" not in buffer.table.fields


def test_with_two_axes_each_priority_reaches_its_own_step():
    buffer = ReplayBuffer(storage=theirs.LazyTensorStorage(12, ndim=2), alpha=1, beta=1)
    data = steps(0, 6).view(2, 3).set("td_error", torch.arange(6.0).view(2, 3))

    def assert_priorities_are_n_plus(offset):
        rows = buffer.table.sampler().get(buffer.table.ids())
        assert np.array_equal(buffer.table.priorities(rows.ids), rows["n"] + offset)

    indices = buffer.extend(data)
    assert_priorities_are_n_plus(0)
    buffer.update_priority(indices, data["td_error"] + 1)
    assert_priorities_are_n_plus(1)
    batch = buffer.sample(200)
    buffer.update_tensordict_priority(batch.set("td_error", batch["n"] + 2.0))
    assert_priorities_are_n_plus(2)


def test_a_late_priority_misses_the_row_that_another_writer_put_there():
    buffer = ReplayBuffer(4, alpha=1, beta=1, name="late")
    other = ReplayBuffer(4, alpha=1, beta=1, name="late", if_exists="open")
    other.extend(steps(0, 4))
    indices = buffer[:]["index"]
    other.extend(steps(4, 6))
    buffer.update_priority(indices, torch.full((4,), 9.0))
    assert buffer.table.priorities(buffer.table.ids()).tolist() == [9, 9, 1, 1]
    assert buffer[:]["n"].tolist() == [4, 5, 2, 3]


def test_torchrls_prioritized_sampler_and_a_schedule_are_followed():
    from torchrl.data.replay_buffers.scheduler import LinearScheduler

    try:
        sampler = theirs.PrioritizedSampler(4, alpha=1, beta=0.5)
    except RuntimeError as error:
        pytest.skip(f"TorchRL's extension does not load beside this PyTorch: {error}")
    buffer = ReplayBuffer(4)
    indices = buffer.extend(steps(0, 2))
    buffer.set_sampler(sampler)
    buffer.update_priority(indices, [1.0, 4.0])
    LinearScheduler(buffer, param_name="beta", final_value=1.0, num_steps=1).step()
    assert buffer.sample(50)["priority_weight"].min() == pytest.approx(0.25)


SLICERS = [
    lambda: theirs.SliceSampler(slice_len=4),
    lambda: theirs.SliceSampler(num_slices=4, cache_values=True),
    lambda: theirs.SliceSampler(slice_len=8, strict_length=False),
    lambda: theirs.SliceSamplerWithoutReplacement(slice_len=4),
    lambda: theirs.SamplerWithoutReplacement(),
]


@pytest.mark.parametrize("sampler", SLICERS)
def test_torchrls_own_samplers_draw_the_same_batches(sampler):
    both = pair(100, sampler=sampler)
    for start in 0, 35:
        draws = []
        for buffer in both:
            buffer.extend(steps(start, start + 35))
            torch.manual_seed(start)
            draws.append(buffer.sample(16))
        assert_same(draws[0].exclude("index"), draws[1].exclude("index"))


@pytest.mark.parametrize("key", ["done", "terminated", "episode"])
def test_no_slice_joins_two_environments_or_the_newest_step_and_the_oldest(key):
    option = {"traj_key": key} if key == "episode" else {"end_key": ("next", key)}
    sampler = theirs.SliceSampler(slice_len=3, **option)
    buffer = ReplayBuffer(storage=theirs.LazyTensorStorage(40, ndim=2), sampler=sampler)
    for at in range(0, 50, 5):
        data = torch.stack([steps(env + at, env + at + 5, 11) for env in (0, 1100)])
        buffer.extend(data.set("episode", data["n"] % 1100 // 11) if key == "episode" else data)
        batch = buffer.sample(300).view(100, 3)
        assert_true_steps(batch)
        assert (batch["n"].diff() == 1).all() and (batch["n"][:, :2] % 11 != 10).all()
        assert torch.equal(batch["next", "terminated"][..., 0], batch["n"] % 11 == 10)
    assert (batch["n"] % 1100).min() == 30 and batch["n"].max() == 1149


def test_an_epoch_draws_no_row_twice_while_rows_are_replaced():
    buffer = ReplayBuffer(40, sampler=theirs.SamplerWithoutReplacement(), batch_size=4)
    buffer.extend(steps(0, 40))
    seen = []
    for count, batch in enumerate(buffer):
        seen += batch["n"].tolist()
        buffer.extend(steps(40 + count, 41 + count))
    assert len(seen) == len(set(seen)) == 40


def test_a_query_gives_each_trajectory_in_order():
    buffer = ReplayBuffer(storage=theirs.LazyTensorStorage(20, ndim=2))
    buffer.extend(torch.stack([steps(0, 13), steps(70, 83)]))
    found = [trajectory["n"].tolist() for trajectory in buffer.query()]
    assert found == [list(range(*ends)) for ends in ((3, 7), (7, 13), (73, 77), (77, 83))]


def test_transforms_apply_on_the_way_in_and_out():
    both = pair(30)
    for buffer in both:
        buffer.append_transform(transforms.ObservationNorm(1.0, 2.0, in_keys=["obs"]))
        buffer.append_transform(lambda data: data.set("twice", 2 * data["n"]), invert=True)
        buffer.extend(steps(0, 9))
        buffer.add(steps(9, 10)[0])
    batch = both[0].sample(20)
    assert_same(batch, both[1][batch["index"]])
    assert "twice" in both[0].table.fields


def test_empty_forgets_the_rows_and_their_fields():
    buffer = ReplayBuffer(10, batch_size=3, prefetch=None)
    buffer.extend(steps(0, 6))
    buffer.empty(empty_write_count=False)
    assert (len(buffer), buffer.write_count) == (0, 6)
    assert buffer.extend(TensorDict({"other": torch.ones(2)}, [2])).tolist() == [0, 1]
    assert buffer.sample()["other"].tolist() == [1, 1, 1]
    buffer.empty()
    assert buffer.write_count == 0


def through_files(buffer, fresh, path):
    buffer.dumps(path)
    fresh.loads(path)
    return fresh


def through_state(buffer, fresh, path):
    torch.save(buffer.state_dict(), path / "state")
    fresh.load_state_dict(torch.load(path / "state"))
    return fresh


COPIES = {
    "dumps": through_files,
    "state_dict": through_state,
    "pickle": lambda buffer, *_: pickle.loads(pickle.dumps(buffer)),
    "deepcopy": lambda buffer, *_: copy.deepcopy(buffer),
}


@pytest.mark.parametrize("rows", [0, 6, 25])
@pytest.mark.parametrize("way", COPIES)
def test_a_copy_has_the_rows_and_priorities_and_goes_its_own_way(way, rows, tmp_path):
    buffer, fresh = (ReplayBuffer(10, alpha=1, beta=beta) for beta in (0.3, 1))
    fresh.extend(steps(100, 103))
    buffer.extend(steps(0, rows).set("td_error", torch.arange(1.0, rows + 1)))
    copied = COPIES[way](buffer, fresh, tmp_path)
    assert (len(copied), copied.write_count, copied.sampler.beta) == (min(rows, 10), rows, 0.3)
    draws = []
    for one in buffer, copied:
        one.extend(steps(rows, rows + 2).set("td_error", torch.ones(2)))
        torch.manual_seed(0)
        draws.append(one.sample(50))
    assert_same(*draws)
    assert copied.write_count == buffer.write_count == rows + 2


@pytest.mark.parametrize("capacity, kept", [(4, range(21, 25)), (50, range(15, 25))])
def test_a_dump_loads_into_a_buffer_of_another_size(capacity, kept, tmp_path):
    buffer = ReplayBuffer(10)
    buffer.extend(steps(0, 25))
    loaded = through_files(buffer, ReplayBuffer(capacity), tmp_path)
    assert sorted(loaded[torch.arange(len(loaded))]["n"].tolist()) == list(kept)


def test_what_torchrls_buffer_saved_is_refused_with_the_way_forward(tmp_path):
    ours, own = pair(10)
    ours.extend(steps(0, 3))
    own.extend(steps(0, 5))
    for way in through_files, through_state:
        with pytest.raises(rr.SchemaError, match=r"extend\(\) this one"):
            way(own, ours, tmp_path)
    assert len(ours) == 3


@pytest.mark.parametrize(
    "options, message",
    [
        ({"storage": theirs.ListStorage(5)}, "capacity or a storage"),
        ({"alpha": 0.5}, "alpha and beta"),
        ({"writers": 0}, "writers"),
        ({"consume_after_n_samples": 1}, "consume_after_n_samples"),
        ({"checkpointer": theirs.TensorStorageCheckpointer()}, "checkpointer"),
        ({"writer": theirs.TensorDictMaxValueWriter(rank_key="n")}, "MaxValueWriter"),
        ({"sampler": type("Mine", (theirs.RandomSampler,), {})()}, "Mine"),
    ],
)
def test_an_option_that_would_be_ignored_is_refused_by_name(options, message):
    with pytest.raises(rr.SchemaError, match=message):
        ReplayBuffer(**{"capacity": 10, **options})


@pytest.mark.parametrize(
    "act, error, message",
    [
        (lambda b: b.__setitem__(0, steps(0, 1)[0]), rr.SchemaError, "do not change"),
        (lambda b: b.set_("n", torch.zeros(3)), rr.SchemaError, "do not change"),
        (lambda b: b.register_save_hook(print), rr.SchemaError, "hooks"),
        (lambda b: b.extend([1, 2]), rr.SchemaError, "TensorDict, got a list"),
        (lambda b: b.extend(steps(0, 1)[0]), rr.SchemaError, "too few"),
        (lambda b: b.extend(steps(0, 2).exclude("obs")), rr.SchemaError, "obs"),
        (lambda b: b.extend(steps(0, 2).set("more", torch.ones(2))), rr.SchemaError, "more"),
        (lambda b: b.extend(steps(0, 2).set_non_tensor("say", "hi")), rr.SchemaError, "'say'"),
        (lambda b: b.update_tensordict_priority(b.sample(2)), rr.SchemaError, "td_error"),
        (lambda b: b.update_priority([0, 1], [1.0, 2, 3]), rr.SchemaError, "3 priorities for 2"),
        (lambda b: b[5], IndexError, "no row at index 5"),
        (lambda b: b[[0.5]], IndexError, "integers"),
    ],
)
def test_a_refused_call_says_why_and_changes_nothing(act, error, message):
    buffer = ReplayBuffer(10, alpha=1, beta=1)
    buffer.extend(steps(0, 3))
    with pytest.raises(error, match=message):
        act(buffer)
    assert_same(buffer[:].exclude("index"), steps(0, 3))
