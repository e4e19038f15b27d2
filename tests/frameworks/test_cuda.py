"""The way to a GPU. These tests are skipped where there is none."""

import contextlib

import numpy as np
import pytest
import torch
from torch.utils.data import DataLoader

import replayring as rr
import replayring.torch as rrt

pytestmark = pytest.mark.skipif(not torch.cuda.is_available(), reason="there is no CUDA device")

ROWS = 1000


@pytest.fixture
def table():
    """Every value of a row follows from its number, which is also its id."""
    wide = rr.Field(("float32", (256,)), mutable=True)
    table = rr.create({"x": "int32", "wide": wide, "half": "bfloat16"}, ROWS, prioritized=True)
    x = np.arange(ROWS)
    rows = {"x": x, "wide": np.tile(x[:, None], 256), "half": x % 128}
    assert table.writer().extend(rows, priority=x + 1).tolist() == x.tolist()
    return table


def assert_rows(batch, ids):
    assert all(tensor.is_cuda for tensor in batch.values())
    ids = ids.cuda()
    assert batch["half"].dtype == torch.bfloat16
    assert (batch["x"] == ids).all() and (batch["half"] == ids % 128).all()
    assert (batch["wide"] == ids[:, None]).all()


@contextlib.contextmanager
def busy_gpu():
    """Nothing that is asked of the GPU in this block starts before its end."""
    torch.cuda._sleep(3_000_000_000)  # clock cycles
    awake = torch.cuda.Event()
    awake.record()
    yield
    assert not awake.query(), "something waited for the GPU"


@pytest.mark.parametrize("stream", ["default", "side"])
def test_batches_that_wait_for_a_busy_gpu_neither_block_nor_are_overwritten(table, stream):
    sampler = rrt.Sampler(table, device="cuda", alpha=0.6)
    ids = torch.arange(64)

    def draw():
        drawn = [sampler.sample(64, beta=1) for _ in range(40)]
        return drawn + [sampler.get(ids + start) for start in range(40)]

    with torch.cuda.stream(torch.cuda.Stream() if stream == "side" else None):
        with contextlib.suppress(AssertionError), busy_gpu():
            draw()  # PyTorch may wait while its pools grow
        torch.cuda.synchronize()
        with busy_gpu():
            batches = draw()
        for batch in batches:
            assert_rows(batch, batch.ids)
        for batch in batches[:40]:
            expected = ((batch.ids.min() + 1) / (batch.ids + 1)) ** 0.6
            torch.testing.assert_close(batch.weights, expected.cuda(), rtol=1e-3, atol=0)


def test_batches_for_the_cpu_are_pinned_unless_that_is_declined(table):
    assert rrt.Sampler(table).sample(4)["x"].is_pinned()
    assert rrt.Sampler(table).get([1, 2])["x"].is_pinned()
    assert not rrt.Sampler(table, pin_memory=False).sample(4)["x"].is_pinned()
    batch = rrt.Sampler(table, device="cuda", pin_memory=False).sample(4)
    assert_rows(batch, batch.ids)


def test_epoch_brings_every_row_to_the_gpu(table):
    batches = list(rrt.Sampler(table, device="cuda").epoch(100))
    for batch in batches:
        assert_rows(batch, batch.ids)
    assert sorted(torch.cat([batch["x"] for batch in batches]).tolist()) == list(range(ROWS))


def test_masks_reach_the_gpu():
    table = rr.create(rr.episodes("int64", "int64"), 10)
    ids = table.writer().add_episode(range(4), range(3), np.zeros(3))
    sampler = rrt.Sampler(table, device="cuda", offsets={"action": range(2)}, pad="zero")
    batch = sampler.get([*ids, -1], missing="mask")
    assert batch.found.is_cuda and batch.found.tolist() == [True, True, True, False]
    assert batch.masks["action"].is_cuda and batch.masks["action"].sum(1).tolist() == [2, 2, 1, 0]
    drawn = sampler.sample(32)
    assert (drawn.masks["action"][:, 1] == (drawn["action"][:, 0] < 2)).all()


def test_rows_of_varying_length_reach_the_gpu():
    table = rr.create({"length": "int32", "tokens": ("int32", (None,))}, 10, memory=1 << 20)
    with table.writer() as writer:
        for length in range(10):
            writer.add({"length": length, "tokens": np.arange(length)})
    batch = rrt.Sampler(table, device="cuda").sample(32)
    for length, tokens in zip(batch["length"].tolist(), batch["tokens"], strict=True):
        assert tokens.is_cuda and tokens.tolist() == list(range(length))


@pytest.mark.parametrize("workers", [0, 2])
@pytest.mark.parametrize("kind", ["dataset", "views"])
def test_data_loader_pins_batches_and_keeps_their_ids(table, kind, workers):
    options = {"pin_memory": True, "num_workers": workers}
    if kind == "dataset":
        loader = DataLoader(rrt.Dataset(table, 100, batches=10, alpha=1, beta=1), None, **options)
    else:
        loader = DataLoader(rrt.Views(table), 100, **options)
    batches = list(loader)
    assert len(batches) == 10
    for batch in batches:
        assert batch["wide"].is_pinned()
        assert_rows(batch.to("cuda", non_blocking=True), batch.ids)


def test_tensors_on_the_gpu_are_refused_with_the_remedy(table):
    ones = torch.ones(256, device="cuda")
    calls = [
        lambda: table.writer().add({"x": 1, "wide": ones, "half": 1}),
        lambda: table.writer().add({"x": 1, "wide": ones.cpu(), "half": ones[0].bfloat16()}),
        lambda: table.update_priorities([0], ones[:1]),
        lambda: table.update_priorities(ones[:1].long(), [1]),
        lambda: table.updater().update([0], {"wide": ones[None]}),
        lambda: table.sampler().get(ones[:1].long()),
    ]
    for call in calls:
        with pytest.raises(rr.SchemaError, match=r"cuda.*cpu\(\)"):
            call()
    with pytest.raises(rr.SchemaError, match="wide"):
        table.sampler(fields=["wide"]).sample(1, out={"wide": ones[None]})
    assert table.stats()["inserted"] == ROWS and table.stats()["updater"]["updated"] == 0


def test_sb3_trains_on_the_gpu_as_with_its_own_buffer():
    sb3 = pytest.importorskip("stable_baselines3")
    ours = pytest.importorskip("replayring.sb3")
    options = {"seed": 3, "buffer_size": 200, "learning_starts": 20, "device": "cuda"}
    models = [
        sb3.SAC("MlpPolicy", "Pendulum-v1", replay_buffer_class=kind, **options).learn(120)
        for kind in (ours.ReplayBuffer, None)
    ]
    assert models[0].replay_buffer.sample(4).observations.is_cuda
    torch.testing.assert_close(*(model.policy.state_dict() for model in models), rtol=0, atol=0)


@pytest.mark.parametrize("options", [{}, {"pin_memory": True}, {"prefetch": 2}])
def test_torchrl_takes_rows_and_priorities_from_the_gpu_and_gives_batches_there(options):
    data = pytest.importorskip("torchrl.data")
    tensordict = pytest.importorskip("tensordict")
    ours = pytest.importorskip("replayring.torchrl")
    storage = data.LazyTensorStorage(100, device="cuda")
    buffer = ours.ReplayBuffer(storage=storage, alpha=1, beta=1, batch_size=32, **options)
    rows = tensordict.TensorDict({"x": torch.arange(100)}, [100], device="cuda")
    index = buffer.extend(rows)
    buffer.update_priority(index.cuda(), (rows["x"] == 7) * 1e9)
    batch = buffer.sample()
    assert batch.device.type == "cuda" and (batch["x"] == 7).all()
    assert (batch["index"] == 7).all() and batch["index"].is_cuda
