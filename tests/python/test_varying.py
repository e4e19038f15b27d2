"""Compressed and variable-length fields."""

import gc
import pickle
import re
import sys
import warnings

import gymnasium as gym
import numpy as np
import payloads
import pytest
import serials
from hypothesis import given
from hypothesis import strategies as st
from hypothesis.extra import numpy as arrays

import replayring as rr

MEMORY = 1 << 22
TOKENS = ("int32", (None,))
dtypes = st.sampled_from(["bool", "uint8", "int16", "uint64", "float16", "float32", "float64"])
item_shapes = arrays.array_shapes(min_dims=0, max_dims=2, max_side=9)


def tokens_table(capacity=100, **options):
    return rr.create({"x": TOKENS}, capacity, **{"memory": MEMORY, **options})


def lists(values):
    return [lists(value) for value in values] if isinstance(values, list) else values.tolist()


def assert_round_trip(field, values):
    """Bit for bit, through each way in and out."""
    table = rr.create({"x": field}, 2 * len(values), memory=MEMORY)
    writer = table.writer()
    ids = [writer.add({"x": value}) for value in values] + writer.extend({"x": values}).tolist()
    expected = dict(zip(ids, values + values, strict=True))
    sampler = table.sampler()
    batches = [sampler.get(ids), sampler.sample(20), table.follower().read(999), table.latest()]
    assert [len(batch.ids) for batch in batches] == [len(ids), 20, len(ids), 1]
    for batch in batches:
        for row_id, value in zip(batch.ids, batch["x"], strict=True):
            want = expected[row_id]
            assert (value.dtype, value.shape) == (want.dtype, want.shape)
            assert value.tobytes() == want.tobytes()


@given(dtypes, item_shapes, st.data())
def test_variable_length_values_come_back_as_they_were(dtype, item, data):
    value = arrays.arrays(dtype, st.integers(0, 40).map(lambda length: (length, *item)))
    assert_round_trip((dtype, (None, *item)), data.draw(st.lists(value, min_size=1, max_size=6)))


@given(dtypes, arrays.array_shapes(min_dims=0, max_dims=2, max_side=70), st.data())
def test_compressed_values_come_back_as_they_were(dtype, shape, data):
    values = [data.draw(arrays.arrays(dtype, shape))]
    rng = np.random.default_rng(data.draw(st.integers(0, 2**32)))
    for share in data.draw(st.lists(st.sampled_from([0, 0.002, 0.05, 0.5, 1]), max_size=12)):
        raw = np.frombuffer(values[-1].tobytes(), np.uint8).copy()
        changed = rng.random(raw.size) < share
        raw[changed] = rng.integers(0, 2 if dtype == "bool" else 256, changed.sum())
        values.append(raw.view(dtype).reshape(shape))
    assert_round_trip(rr.Field((dtype, shape), compress=True), values)


def test_fields_are_described_and_compressed_ones_take_less():
    fields = {"frame": rr.Field(("uint8", (84, 84)), compress=True), "x": rr.Field(TOKENS)}
    table = rr.create(fields, 100, memory=MEMORY, block_bytes=1 << 16)
    assert table.fields == fields and table.fields["frame"].compress
    assert table.sampler(length=2).fields["x"].shape == (2, None)
    frames = np.stack([np.eye(84, k=k, dtype=np.uint8) for k in range(50)])
    table.writer().extend({"frame": frames, "x": [[]] * 50})
    memory = table.stats()["memory"]
    assert memory["block_bytes"] == 1 << 16 and memory["ratio"] > 5


@pytest.mark.parametrize(
    ("field", "options", "message"),
    [
        (TOKENS, {}, '"x" is variable-length, so the table needs `memory`'),
        (TOKENS, {"memory": 100}, "too small"),
        (TOKENS, {"memory": -1}, "memory"),
        (TOKENS, {"memory": MEMORY, "block_bytes": 5000}, "power of two"),
        ("int32", {"memory": MEMORY}, "there is none"),
        (("int32", (3, None)), {"memory": MEMORY}, "only the first extent"),
        (rr.Field(TOKENS, compress=True), {"memory": MEMORY}, "variable-length, so it cannot"),
        (gym.spaces.Sequence(gym.spaces.Dict(a=gym.spaces.Discrete(2))), {}, "stack=True"),
        (gym.spaces.Sequence(gym.spaces.Sequence(gym.spaces.Discrete(2))), {}, "first extent"),
    ],
)
def test_wrong_tables_are_refused(field, options, message):
    with pytest.raises(rr.SchemaError, match=message):
        rr.create({"x": field}, 100, **options)


def test_values_are_converted_like_others():
    table = rr.create({"x": ("uint8", (None,)), "p": ("float32", (None, 2))}, 10, memory=MEMORY)
    writer = table.writer()
    writer.add({"x": b"\0ab", "p": []})
    writer.add({"x": bytearray(b"c"), "p": np.arange(4).reshape(2, 2).T})
    writer.extend({"x": np.array([[1.0], [2.0]]), "p": np.array([[(1, 2)], []], object)})
    batch = table.follower().read(10)
    assert lists(batch["x"]) == [[0, 97, 98], [99], [1], [2]]
    assert lists(batch["p"]) == [[], [[0, 2], [1, 3]], [[1, 2]], []]
    assert lists(pickle.loads(pickle.dumps(batch))["x"]) == lists(batch["x"])
    assert "list of 4" in repr(batch)
    writer.extend(batch)
    assert lists(table.sampler().get(table.ids())["p"]) == 2 * lists(batch["p"])


@pytest.mark.parametrize(
    ("call", "value", "message"),
    [
        ("add", 3, 'field "x": expected float32[n], got a scalar'),
        ("add", [[1]], "expected float32[n], got int64[1, 1]"),
        ("add", [1e300], "1e+300 at position 0"),
        ("add", b"ab", "expected float32[n]"),
        ("add", [np.nan], "must be finite"),
        ("add", np.zeros(MEMORY // 4), "the limit"),
        ("extend", 3, "expected a list of variable-length values, got 3"),
        ("extend", "ab", "expected a list of variable-length values"),
        ("extend", [[1]], "expected 2 entries on axis 0, got 1"),
        ("extend", [[1], None], "got None (entry 1)"),
        ("extend", [[1], np.zeros(MEMORY // 4)], "the limit"),
    ],
    ids=lambda value: str(value)[:20],
)
def test_wrong_values_are_refused_and_nothing_is_written(call, value, message):
    fields = {"n": "int8", "x": rr.Field(("float32", (None,)), finite=True)}
    table = rr.create(fields, 10, memory=MEMORY)
    with pytest.raises(rr.SchemaError, match=re.escape(message)):
        getattr(table.writer(), call)({"n": 0 if call == "add" else [0, 0], "x": value})
    assert len(table) == 0


def test_vector_writers_take_a_list_for_each_axis():
    table = tokens_table(streams=2)
    writer, sampler = table.vector_writer(), table.sampler()
    assert lists(sampler.get(writer.add({"x": [[1], [2, 3]]}))["x"]) == [[1], [2, 3]]
    ids = writer.extend({"x": [[[4], []], [[5, 6], [7]]]}, streams=[1, 0])
    assert lists(sampler.get(ids.ravel())["x"]) == [[4], [], [5, 6], [7]]
    assert writer.extend({"x": []}, streams=[]).size == 0
    with pytest.raises(rr.SchemaError, match="expected 1 entries on axis 1, got 2"):
        writer.extend({"x": [[[1]], [[1], [2]]]})
    with pytest.raises(rr.SchemaError, match=r"0\.5 .*\(entry 1, 0\)"):
        writer.extend({"x": [[[1]], [[0.5]]]})


@pytest.mark.parametrize(
    "final_obs",
    [[None, {"x": [5.0] * 99, "n": 5}], {"x": [[], [5] * 99], "n": [0, 5]}],
    ids=["entries", "batched"],
)
def test_vector_episodes_take_variable_observations_actions_and_extras(final_obs):
    fields = rr.episodes({"x": TOKENS, "n": "int8"}, TOKENS, extras={"e": TOKENS})
    table = rr.create(fields, 100, streams=2, memory=MEMORY)
    writer = table.vector_writer(autoreset="same_step")
    writer.reset({"x": [[1], [2, 2]], "n": [1, 2]})
    obs, no, extras = {"x": [[], [4]], "n": [3, 4]}, [False, False], {"e": [[9], []]}
    first = writer.step([[7], [8, 8]], [0, 0], obs, [False, True], no, final_obs, extras=extras)
    last = {"x": [[6], [7]], "n": [6, 7]}
    second = writer.transition(obs, [[], []], [0, 0], last, no, no, extras=extras)
    batch = table.sampler(stack=2, pad="zero").get([*first, *second])
    assert lists(batch["next_obs"]["x"]) == [[[1], []], [[2, 2], [5] * 99], [[], [6]], [[4], [7]]]
    assert lists(batch["action"]) == [[7], [8, 8], [], []]
    assert lists(batch["e"]) == [[9], [], [9], []]


@pytest.mark.parametrize("stack", [False, True])
def test_sequence_spaces_are_variable_length(stack):
    box = gym.spaces.Box(0, 1, (3,))
    space = gym.spaces.Sequence(gym.spaces.Dict(a=box) if stack else box, stack=stack, seed=0)
    table = rr.create({"x": space}, 10, memory=MEMORY)
    value = space.sample()
    table.writer().add({"x": value})
    got = table.latest()["x"]
    assert np.array_equal(*((got["a"][0], value["a"]) if stack else (got[0], value)))


def test_out_has_its_lists_refilled_and_earlier_arrays_stay():
    table = tokens_table()
    table.writer().extend({"x": [[i] * i for i in range(50)]})
    sampler = table.sampler()
    batch = sampler.sample(8)
    held, earlier, copies = batch["x"], list(batch["x"]), lists(batch["x"])
    for _ in range(5):
        assert sampler.sample(8, out=batch)["x"] is held
        assert lists(held) == lists(sampler.get(batch.ids)["x"])
    assert lists(earlier) == copies
    mine = []
    assert sampler.sample(3, out={"x": mine})["x"] is mine and len(mine) == 3
    with pytest.raises(rr.SchemaError, match="`out` takes a list"):
        sampler.sample(3, out={"x": np.zeros((3, 5), np.int32)})


def test_a_rare_long_value_changes_no_draw_and_shortens_no_read():
    lengths = [1] * 200 + [500_000] + [1] * 99
    table = rr.create({"x": TOKENS, "y": TOKENS, "n": "int64"}, 300, memory=64 << 20)
    values = [np.full(length, i) for i, length in enumerate(lengths)]
    table.writer().extend({"x": values, "y": values[::-1], "n": range(300)})
    full, plain = table.sampler(seed=1), table.sampler(seed=1, fields=["n"])
    for _ in range(100):
        batch = full.sample(16)
        assert batch["n"].tolist() == plain.sample(16)["n"].tolist()
        assert [len(value) for value in batch["x"]] == [lengths[n] for n in batch["n"]]
    assert table.stats()["sampled"] == 2 * 1600
    follower = table.follower()
    batches = [follower.read(100) for _ in range(3)]
    read = [value for batch in batches for value in batch["x"]]
    assert all(np.array_equal(*pair) for pair in zip(read, values, strict=True))
    assert all(value.ctypes.data % 64 == 0 and value.flags.writeable for value in read)
    assert follower.read(100, timeout=0)["x"] == full.sample(0)["x"] == []


def write_runs_for_ever(table):
    with table.writer() as writer:
        for first in range(0, 2**30, 8):
            writer.extend({"x": [np.full(n % 700, n) for n in range(first, first + 8)]})


@pytest.mark.filterwarnings("ignore:table .* evicts with")
def test_values_are_whole_under_a_writer_that_memory_keeps_evicting(start):
    table = tokens_table(10_000, memory=200_000)
    start(write_runs_for_ever, table)
    sampler, follower = table.sampler(), table.follower()
    serials.until(lambda: table.stats()["evicted"] > 0)
    for _ in range(100):
        for batch in sampler.sample(16), follower.read(16, timeout=serials.PATIENCE):
            for row_id, value in zip(batch.ids, batch["x"], strict=True):
                assert len(value) == row_id % 700 and (value == row_id).all()


def test_calls_keep_no_reference_and_no_memory():
    table = tokens_table()
    writer, sampler, follower = table.writer(), table.sampler(), table.follower()
    value = np.arange(5, dtype=np.int32)

    def blocks_after_calls():
        for _ in range(300):
            writer.extend({"x": [value, [1.0] * 9]})
            with pytest.raises(rr.SchemaError):
                writer.extend({"x": [value, [0.5]]})
            sampler.sample(4, out=sampler.sample(4)), follower.read(4), table.latest()
        gc.collect()
        sys._clear_type_cache()  # It keeps some thousands of the names that were last looked up.
        return sys.getallocatedblocks()

    references, blocks = sys.getrefcount(value), blocks_after_calls()
    assert blocks_after_calls() < blocks + 150
    assert sys.getrefcount(value) == references


@pytest.mark.filterwarnings("ignore:table .* evicts with")
@pytest.mark.parametrize("kind", payloads.KINDS[1:], ids=lambda kind: f"{kind.name}{kind.blocks}")
def test_a_checkpoint_gives_back_every_stack(kind, tmp_path):
    table = rr.create(rr.episodes(kind.field, "int8"), 100, **kind.options(1))
    with table.writer() as writer:
        for frame in range(1, 150):
            writer.transition(kind.encode(frame), 0, 0, kind.encode(frame + 1), False, False)
    table.save(tmp_path)
    loaded = rr.load(tmp_path)
    assert loaded.fields == table.fields and len(loaded) == len(table)
    stacks = kind.decode(loaded.sampler(stack=2).get(loaded.ids()[1:])["next_obs"])
    assert stacks == [[frame, frame + 1] for frame in range(151 - len(table), 150)]


def test_only_other_fields_can_be_leased():
    table = rr.create({"x": TOKENS, "n": "int8"}, 10, memory=MEMORY, leases=1)
    table.writer().add({"x": [1], "n": 2})
    with pytest.raises(rr.SchemaError, match="cannot be leased"):
        table.follower().lease(1)
    assert table.follower(fields=["n"]).lease(1)["n"].tolist() == [2]


def fill(field, memory):
    table = rr.create({"x": field}, 2000, memory=memory)
    for rows in np.random.default_rng(0).integers(0, 256, (2, 2000, 1000), np.uint8):
        with table.writer() as writer:
            for row in rows:
                writer.add({"x": row})
    return table


@pytest.mark.parametrize("field", [("uint8", (None,)), rr.Field(("uint8", 1000), compress=True)])
def test_short_memory_warns_once_with_an_amount_that_is_enough(field):
    with pytest.warns(RuntimeWarning, match="capacity of 2,000, because memory=500_000") as caught:
        assert len(fill(field, 500_000)) < 500
    assert [warning.filename for warning in caught] == [__file__]
    enough = int(re.search(r"memory=([\d_]+) would be enough", str(caught[0].message))[1])
    assert enough < 4_000_000
    with warnings.catch_warnings(record=True) as caught:
        warnings.simplefilter("always")
        assert len(fill(field, enough)) == 2000
    assert not caught


@pytest.mark.filterwarnings("error")
def test_the_warning_as_an_error_fails_no_write(monkeypatch):
    reports = []
    monkeypatch.setattr(sys, "unraisablehook", reports.append)
    ids = tokens_table(1000, memory=100_000).writer().extend({"x": np.zeros((1000, 100), int)})
    assert len(ids) == 1000 and [report.exc_type for report in reports] == [RuntimeWarning]
