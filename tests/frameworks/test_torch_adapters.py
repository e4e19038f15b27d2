"""The PyTorch sampler and dataset do what the sampler that they wrap does."""

import itertools
import pickle
import resource
from multiprocessing.reduction import ForkingPickler

import numpy as np
import pytest
import torch
from torch.utils.data import DataLoader

import replayring as rr
import replayring.torch as rrt


@pytest.fixture
def table():
    table = rr.create({"x": "int32"}, 1000, prioritized=True)
    table.writer().extend({"x": np.arange(1000)}, priority=np.arange(1000) + 1)
    return table


def test_a_sampler_has_all_that_the_plain_one_has(table):
    with rrt.Sampler(table, pin_memory=False) as sampler:
        assert {name for name in dir(sampler.sampler) if name[0] != "_"} <= set(dir(sampler))
        assert (sampler.available, sampler.fields, sampler.closed) == (1000, table.fields, False)
        saved, first = sampler.state, sampler.sample(8)
        sampler.state = saved
        assert torch.equal(sampler.sample(8)["x"], first["x"])
        assert torch.equal(sampler.get(first.ids)["x"], first["x"])
        sampler.device = "meta"
        assert sampler.sample(1)["x"].is_meta and sampler.get(first.ids)["x"].is_meta
    assert sampler.closed


@pytest.mark.parametrize("name", ["alpha", "seed", "beta", "n_step", "fields", "available"])
def test_a_sampler_refuses_an_assignment_that_it_would_ignore(table, name):
    with pytest.raises(AttributeError):
        setattr(rrt.Sampler(table), name, 1)


def test_device_0_is_not_the_cpu(table):
    try:
        device = rrt.Sampler(table, device=0).device
    except RuntimeError as error:
        assert "accelerator" in str(error)
    else:
        assert device.index == 0


def test_text_stays_text():
    ids, places = np.zeros(2, np.int64), np.zeros(2, np.int32)
    batch = rrt.tensors(rr.Batch({"mission": ["go", ""], "x": ids}, ids, places, places))
    assert pickle.loads(ForkingPickler.dumps(batch)).to("meta")["mission"] == ["go", ""]


def test_a_datasets_attributes_take_effect_or_are_refused(table):
    dataset = rrt.Dataset(table, 8, batches=1, alpha=1)
    dataset.seed, dataset.beta, dataset.normalize, dataset.batch_size = 3, 1, "table", 16
    (changed,) = dataset
    (made,) = rrt.Dataset(table, 16, batches=1, alpha=1, seed=3, beta=1, normalize="table")
    torch.testing.assert_close(vars(changed), vars(made), rtol=0, atol=0)
    with pytest.raises(AttributeError, match="cannot set alpha"):
        dataset.alpha = 0.5


def first_rows(dataset, **options):
    return next(iter(DataLoader(dataset, batch_size=None, **options)))["x"].tolist()


def run_rank(rank, dataset, store, results):
    torch.distributed.init_process_group("gloo", f"file://{store}", rank=rank, world_size=2)
    try:
        # A spawned worker gets the dataset in this way, and belongs to no group.
        sent = pickle.dumps(dataset)
        drawn = [first_rows(dataset), first_rows(dataset, num_workers=1)]
    finally:
        torch.distributed.destroy_process_group()
    results.put([*drawn, first_rows(pickle.loads(sent))])


def test_ranks_draw_apart_from_a_dataset_that_is_older_than_their_group(
    table, tmp_path, monkeypatch
):
    monkeypatch.setenv("GLOO_SOCKET_IFNAME", "lo")
    results = torch.multiprocessing.get_context("spawn").SimpleQueue()
    dataset = rrt.Dataset(table, 16, seed=1, batches=1)
    torch.multiprocessing.spawn(run_rank, (dataset, tmp_path / "store", results), nprocs=2)
    one, other = results.get(), results.get()
    assert one == [one[0]] * 3 and other == [other[0]] * 3 and one != other


def test_torchruns_rank_counts_before_there_is_a_group(table, monkeypatch):
    monkeypatch.delenv("RANK", raising=False)
    dataset = rrt.Dataset(table, 16, seed=1)
    alone = first_rows(dataset)
    monkeypatch.setenv("RANK", "1")
    assert first_rows(dataset) != alone


@pytest.fixture
def ragged():
    """Episodes whose observations count up to their length, under a low limit of open files."""
    table = rr.create(rr.episodes(("int32", (None,)), "int64"), 100, memory=2**20)
    writer = table.writer()
    writer.reset(np.arange(0))
    for t in range(30):
        writer.step(t, 0, np.arange(t + 1), False, False)
    limits = resource.getrlimit(resource.RLIMIT_NOFILE)
    resource.setrlimit(resource.RLIMIT_NOFILE, (256, limits[1]))
    yield table
    resource.setrlimit(resource.RLIMIT_NOFILE, limits)


@pytest.mark.parametrize("collate", [None, dict])
def test_workers_send_variable_lengths_in_one_storage_a_field(ragged, collate):
    dataset = rrt.Dataset(ragged, 300, batches=4)
    options = {"num_workers": 2, "collate_fn": collate, "timeout": 120}
    batches = list(DataLoader(dataset, batch_size=None, **options))
    assert len(batches) == 4
    for batch in batches:
        assert len({row.untyped_storage().data_ptr() for row in batch["obs"]}) == 1
        assert [row.tolist() for row in batch["obs"]] == [list(range(t)) for t in batch["action"]]


def test_any_process_sends_sequences_of_variable_lengths_in_one_storage(ragged):
    batch = rrt.Sampler(ragged, pin_memory=False, length=3).sample(100)
    batch["notes"] = [1, torch.ones(2)]
    arrived = pickle.loads(ForkingPickler.dumps(batch))
    assert type(arrived) is rrt.Tensors
    torch.testing.assert_close((arrived, vars(arrived)), (batch, vars(batch)), rtol=0, atol=0)


def test_a_loader_that_stacks_batches_keeps_all_their_ids_and_weights(table):
    dataset = rrt.Dataset(table, 8, batches=3, seed=1, alpha=1)
    (stacked,) = DataLoader(dataset, batch_size=3)
    assert stacked["x"].shape == (3, 8)
    assert torch.equal(rrt.Sampler(table).get(stacked.ids)["x"], stacked["x"].flatten())
    assert torch.equal(stacked.weights, torch.cat([batch.weights for batch in dataset]))


@pytest.mark.parametrize("workers", [0, 2])
def test_an_endless_dataset_that_never_waits_ends_with_a_shutdown(table, workers):
    batches = iter(DataLoader(rrt.Dataset(table, 4), batch_size=None, num_workers=workers))
    next(batches)
    table.shutdown()
    # Each worker may have drawn two batches ahead.
    assert len(list(itertools.islice(batches, 100))) <= 2 * workers


def test_a_dataset_of_a_given_length_drains_a_table_that_was_shut_down(table):
    table.shutdown()
    assert len(list(rrt.Dataset(table, 4, batches=5))) == 5


def test_a_pass_outlives_its_tables_handle(table):
    batches = iter(rrt.Dataset(table, 4))
    next(batches)
    table.close()
    assert len(next(batches)["x"]) == 4
