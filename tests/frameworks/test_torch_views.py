"""Views as a data set with a length, and the members that batches of offsets and mixtures have."""

import pickle

import numpy as np
import pytest
import torch
from torch.utils.data import BatchSampler, DataLoader, DistributedSampler, Subset

import replayring as rr
import replayring.torch as rrt

OFFSETS = {"obs": 0, "action": range(3)}


@pytest.fixture
def table():
    """Ten episodes of ten steps, in which a step's observation and action are its number."""
    table = rr.create(rr.episodes("int64", "int64"), 110)
    with table.writer() as writer:
        for start in range(0, 100, 10):
            writer.add_episode(range(start, start + 11), range(start, start + 10), np.zeros(10))
    return table


def check_whole(batch):
    ahead = batch["obs"][:, None] + torch.arange(3)
    real = ahead // 10 == batch["obs"][:, None] // 10
    assert type(batch) is rrt.Tensors and batch.ids.shape == batch["obs"].shape
    assert torch.equal(batch.masks["action"], real) and torch.equal(batch["action"], ahead * real)
    return batch["obs"].tolist()


@pytest.mark.parametrize(
    "options",
    [{}, {"num_workers": 2}, {"num_workers": 1, "multiprocessing_context": "spawn"}],
)
def test_a_loader_gives_each_view_once(table, options):
    loader = DataLoader(rrt.Views(table, offsets=OFFSETS), 16, shuffle=True, **options)
    seen = [step for batch in loader for step in check_whole(batch)]
    assert sorted(seen) == list(range(100)) != seen


def test_ranks_share_an_epoch(table):
    views, seen = rrt.Views(table, offsets=OFFSETS), []
    for rank in range(4):
        copy = pickle.loads(pickle.dumps(views))
        for batch in DataLoader(copy, 8, sampler=DistributedSampler(copy, 4, rank)):
            seen += check_whole(batch)
    assert sorted(seen) == list(range(100))


def test_pytorchs_other_ways_to_fetch_agree(table):
    views = rrt.Views(table, offsets=OFFSETS)
    assert views[-1]["obs"] == 99 and views[9].masks["action"].tolist() == [True, False, False]
    assert check_whole(next(iter(DataLoader(Subset(views, [5, 19]), 2)))) == [5, 19]
    assert check_whole(next(iter(DataLoader(views + views, 2, sampler=[5, 119])))) == [5, 19]
    batches = BatchSampler([5, 19], 2, drop_last=False)
    assert next(iter(DataLoader(views, None, sampler=batches)))["obs"].tolist() == [5, 19]
    with pytest.raises(IndexError):
        views[100]


def test_a_view_that_was_evicted_is_an_error(table):
    views = rrt.Views(table)
    table.writer().clear()
    with pytest.raises(rr.Evicted):
        next(iter(DataLoader(views, 4)))


def test_masks_and_found_move_with_a_batch(table):
    sampler = rrt.Sampler(table, offsets=OFFSETS, pin_memory=False)
    assert sorted(step for batch in sampler.epoch(32) for step in check_whole(batch)) == [
        *range(100)
    ]
    batch = sampler.get([-1, sampler.ids()[0]], missing="mask")
    assert batch.found.tolist() == [False, True]
    moved = batch.to("meta")
    assert moved.found.is_meta and moved.masks["action"].is_meta and not moved.ids.is_meta
    mixed = rrt.tensors(rr.Mixture([table.sampler(), table.sampler()]).sample(4))
    assert mixed.sources.tolist() == [0, 0, 1, 1]


def test_the_newest_row_goes_straight_into_a_model():
    theirs, mine = (torch.nn.Linear(3, 2).state_dict() for _ in range(2))
    models = rr.create(rr.like(theirs), 2)
    models.writer().add(theirs)
    models.latest(out=mine)
    assert all(torch.equal(mine[name], theirs[name]) for name in theirs)


@pytest.mark.parametrize(
    "wrong",
    [torch.zeros(4, device="meta"), torch.zeros(4, dtype=torch.float8_e5m2), torch.zeros(8)[::2]],
)
def test_a_tensor_that_cannot_be_filled_in_place_is_refused(wrong):
    table = rr.create({"x": "float32"}, 2)
    table.writer().add({"x": 7})
    with pytest.raises(rr.SchemaError, match=r"on the CPU|contiguous"):
        table.sampler().sample(4, out={"x": wrong})
    right = torch.nn.Parameter(torch.zeros(4))
    table.sampler().sample(4, out={"x": right})
    assert right.tolist() == [7] * 4
