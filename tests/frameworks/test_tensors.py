"""Batches in PyTorch, TensorDict and JAX."""

import contextlib
import subprocess
import sys

import numpy as np
import pytest
import torch
from tensordict import TensorDict
from torch.utils.data import DataLoader

import replayring as rr
import replayring.torch as rrt
from replayring._dtypes import NAMES

ROWS = 1000


@pytest.fixture
def table():
    fields = {"x": "int32", "obs": {"half": ("float32", (2,))}}
    table = rr.create(fields, ROWS, prioritized=True)
    x = np.arange(ROWS)
    table.writer().extend({"x": x, "obs": {"half": np.stack([x, -x], 1) / 2}}, priority=x + 1)
    return table


def assert_whole(batch):
    assert (2 * batch["obs"]["half"][:, 0] == batch["x"]).all()


@pytest.fixture
def pinned(monkeypatch):
    """The addresses of what was allocated as pinned. Without a GPU it is ordinary memory."""
    addresses, empty = set(), torch.empty

    def recording(*arguments, pin_memory=False, **options):
        tensor = empty(*arguments, pin_memory=pin_memory and torch.cuda.is_available(), **options)
        if pin_memory:
            addresses.add(tensor.data_ptr())
        return tensor

    monkeypatch.setattr(torch, "empty", recording)
    return addresses


@pytest.mark.parametrize("dtype", NAMES)
def test_each_dtype_comes_back_without_a_copy(dtype, pinned):
    value = torch.tensor([0, 1, 100.5]).to(getattr(torch, dtype))
    table = rr.create({"x": (value.dtype, (3,))}, 4)
    table.writer().add({"x": value})
    batch = table.sampler().sample(2)
    tensor = rrt.tensors(batch)["x"]
    assert tensor.data_ptr() == batch["x"].ctypes.data
    direct = rrt.Sampler(table, pin_memory=True).sample(2)["x"]
    assert pinned == {direct.data_ptr()}
    del batch
    for result in tensor, direct:
        assert result.dtype == value.dtype and result.tolist() == [value.tolist()] * 2


def test_bfloat16_needs_no_ml_dtypes():
    script = """
import sys; sys.modules["ml_dtypes"] = None
import replayring as rr, replayring.torch as rrt
table = rr.create({"x": "bfloat16"}, 4)
table.writer().add({"x": 1.5})
print(rrt.tensors(table.sampler().sample(1))["x"])
"""
    output = subprocess.check_output([sys.executable, "-c", script], text=True)
    assert output == "tensor([1.5000], dtype=torch.bfloat16)\n"


def test_memory_is_pinned_while_the_sampler_s_gpu_is_current(table, pinned, monkeypatch):
    """With stand-ins for all that needs a GPU."""
    pinned_under = []

    @contextlib.contextmanager
    def make_current(device):
        before = len(pinned)
        yield
        pinned_under.append((device.index, len(pinned) - before))

    monkeypatch.setattr(torch.cuda, "device", make_current)
    monkeypatch.setattr(torch.Tensor, "pin_memory", lambda x: pinned.add(object()) or x)
    monkeypatch.setattr(rrt.Tensors, "to", lambda batch, *_, **__: batch)
    sampler = rrt.Sampler(table, device="cuda:3", pin_memory=True)
    sampler.get(sampler.sample(2).ids)
    assert pinned_under == [(3, len(pinned) / 2)] * 2 and pinned


def test_pinned_views_equal_plain_ones(pinned):
    obs = {"pixels": ("uint8", (2, 2)), "pair": ("float32", "int64")}
    table = rr.create(rr.episodes(obs, "int64"), 100, prioritized=True)
    writer = table.writer()
    frames = [{"pixels": np.full((2, 2), t), "pair": (t, t)} for t in range(20)]
    writer.reset(frames[0])
    for t, frame in enumerate(frames[1:]):
        writer.step(t, t, frame, False, False, priority=t + 1)
    options = {"seed": 1, "stack": 3, "length": 4, "partial": True, "alpha": 0.5}
    plain, direct = (rrt.Sampler(table, pin_memory=p, **options).sample(8) for p in (False, True))
    torch.testing.assert_close((direct, vars(direct)), (plain, vars(plain)), rtol=0, atol=0)
    assert direct["next_obs"]["pair"][1].data_ptr() in pinned


def test_fields_and_weights_move_to_the_device_but_ids_stay(table):
    with rrt.Sampler(table, device="meta", pin_memory=False, alpha=1) as sampler:
        batch = sampler.sample(8, beta=1)
        assert "to meta" in repr(sampler)
    assert batch["obs"]["half"].is_meta and batch.weights.is_meta
    assert table.update_priorities(batch.ids, torch.ones(8, requires_grad=True)) == 8


def test_a_tensor_of_a_lease_cannot_write_to_the_table():
    table = rr.create({"x": "int64"}, 10, leases=1)
    table.writer().add({"x": 7})
    rrt.tensors(table.follower().lease(1))["x"].zero_()
    assert table.latest()["x"][0] == 7


def test_variable_lengths_come_back_as_lists_of_tensors(monkeypatch):
    table = rr.create({"tokens": ("int32", (None,))}, 10, memory=2**20)
    table.writer().add({"tokens": [1, 2, 3]})
    assert rrt.Sampler(table, pin_memory=False).sample(2)["tokens"][1].tolist() == [1, 2, 3]
    monkeypatch.setattr(torch.Tensor, "pin_memory", lambda x: -x)  # a mark that needs no GPU
    assert rrt.Sampler(table, pin_memory=True).sample(2)["tokens"][1].tolist() == [-1, -2, -3]


def one_pass(loader):
    batches = list(loader)
    for batch in batches:
        assert_whole(batch)
        assert batch.ids.shape == batch.weights.shape == (16,)
    return [tuple(batch["x"].tolist()) for batch in batches]


@pytest.mark.parametrize(
    "options",
    [
        {},
        {"num_workers": 2, "multiprocessing_context": "fork"},
        {"num_workers": 2, "multiprocessing_context": "spawn", "persistent_workers": True},
    ],
)
def test_no_worker_and_no_pass_repeats_a_batch(table, options):
    loader = DataLoader(rrt.Dataset(table, 16, batches=7, alpha=0.5), batch_size=None, **options)
    assert len(set(one_pass(loader) + one_pass(loader))) == 2 * len(loader) == 14


@pytest.mark.parametrize("seed", [None, 5])
def test_a_seed_or_pytorchs_own_repeats_a_pass(table, seed):
    dataset = rrt.Dataset(table, 16, batches=4, seed=seed, alpha=0.5)
    passes = []
    for turn in range(2):
        torch.manual_seed(turn if seed else 0)
        passes.append(one_pass(DataLoader(dataset, batch_size=None, num_workers=2)))
    assert passes[0] == passes[1] and len(set(passes[0])) == 4


def test_an_endless_dataset_ends_with_a_shutdown():
    table = rr.create({"x": "int32"}, 10, samples_per_insert=1, error_buffer=8)
    table.writer().add({"x": 1})
    batches = iter(DataLoader(rrt.Dataset(table, 4), batch_size=None, num_workers=1))
    assert next(batches)["x"].tolist() == [1] * 4
    table.shutdown()
    assert len(list(batches)) <= 2


def test_a_dataset_refuses_bad_options_before_any_worker_starts(table):
    with pytest.raises(rr.SchemaError, match="nothing"):
        rrt.Dataset(table, 4, fields=["nothing"])


@pytest.mark.parametrize("convert", [lambda batch: batch, rrt.tensors])
def test_tensordict_takes_a_batch_without_a_copy(table, convert):
    batch = table.sampler().sample(8)
    wrapped = TensorDict(convert(batch), batch_size=[8])
    assert wrapped["obs", "half"].data_ptr() == batch["obs"]["half"].ctypes.data
    assert_whole(wrapped[2:5])


def test_jax_takes_a_batch_as_it_takes_a_dict(table):
    import jax  # here, since its threads do not go well with the forks above

    batch = table.sampler().sample(8)
    difference = jax.jit(jax.vmap(lambda row: row["x"] - 2 * row["obs"]["half"][0]))
    assert difference(batch).tolist() == [0] * 8
    assert jax.tree.structure(jax.device_put(batch)) == jax.tree.structure(batch.data)
    assert jax.device_put(batch)["x"].unsafe_buffer_pointer() == batch["x"].ctypes.data

    halves = rr.create({"x": "bfloat16"}, 4)
    halves.writer().add({"x": 1.5})
    doubled = jax.jit(lambda batch: 2 * batch["x"])(halves.latest())
    assert doubled.dtype == jax.numpy.bfloat16 and doubled.tolist() == [3]
