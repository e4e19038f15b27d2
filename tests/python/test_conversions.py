"""A conversion keeps a value or refuses it, whatever the value comes in."""

import runpy
from collections import deque
from pathlib import Path

import numpy as np
import pytest

import replayring as rr


def test_random_values_are_stored_as_an_exact_model_says_or_refused():
    fuzzer = runpy.run_path(str(Path(__file__).parents[1] / "fuzz/binding.py"))
    stored, total = fuzzer["run"](range(80))
    assert total / 4 < stored < total


@pytest.fixture
def table():
    table = rr.create({"x": "int64"}, 8, prioritized=True)
    table.writer().extend({"x": [0, 1, 2]})
    return table


def priorities(table):
    batch = table.sampler(alpha=1, epsilon=0, seed=0).sample(200)
    odds = dict(zip(batch.ids.tolist(), batch.probabilities, strict=True))
    return [round(odds[row_id] / odds[0], 3) for row_id in sorted(odds)]


def test_nothing_that_is_masked_is_used(table):
    masked, writer = np.ma.masked_equal([0, 1, 2], 1), table.writer()
    for call in (
        lambda: writer.extend({"x": masked}),
        lambda: writer.extend({"x": list(masked)}),
        lambda: writer.extend({"x": [0, 1, 2]}, priority=masked),
        lambda: writer.add({"x": 0}, stream=np.ma.array(0, mask=True)),
        lambda: table.update_priorities(masked, [5, 5, 5]),
        lambda: table.update_priorities([0, 1, 2], masked),
        lambda: table.sampler().get(masked),
    ):
        with pytest.raises(rr.SchemaError, match="masked"):
            call()
    assert priorities(table) == [1, 1, 1]


class Column:
    """Like an array of Arrow, which gives NumPy floats if it has a null."""

    __arrow_c_array__ = None

    def __init__(self, values):
        self.to_pylist = lambda: values

    def __array__(self, dtype=None, copy=None):
        return np.array(self.to_pylist(), float)


def test_a_null_is_refused_and_a_nan_is_not():
    table = rr.create({"x": "float32"}, 4)
    with pytest.raises(rr.SchemaError, match="a null"):
        table.writer().extend({"x": Column([1.0, None])})
    table.writer().extend({"x": Column([1.0, np.nan])})
    assert len(table) == 2


@pytest.mark.parametrize(("dtype", "bits"), [("float16", 11), ("float32", 24), ("float64", 53)])
def test_ids_as_floats_are_refused_from_where_they_may_have_been_rounded(table, dtype, bits):
    sampler, vague = table.sampler(), np.array([2**bits], dtype)
    assert sampler.get(np.array([2], dtype))["x"] == [2]
    for ids in (vague, list(vague)):
        for call in (sampler.get, lambda ids: table.update_priorities(ids, [1])):
            with pytest.raises(rr.SchemaError, match=rf"rounded.* 2\*\*{bits} up"):
                call(ids)


def test_a_float_does_not_round_the_integer_beside_it(table):
    ids = table.writer().extend({"x": deque([2**53 + 1, 0.0])})
    assert table.sampler().get(ids)["x"].tolist() == [2**53 + 1, 0]


@pytest.mark.parametrize(
    ("ids", "values"),
    [
        ([0, 1, 2], np.array([[1], [2], [3]], np.float32)),
        (np.array([[0], [1], [2]]), [1, 2, 3]),
        ([0, -1, 1, 2], [1, 9, 2, 3]),
        (np.array([[1, 2]]), [[2, 3]]),
        ([[1, 2]], [[2, 3]]),
    ],
)
def test_ids_and_priorities_may_come_as_writes_and_networks_give_them(table, ids, values):
    table.update_priorities(ids, values)
    assert priorities(table) == [1, 2, 3]


class Resizer:
    def __init__(self, array, value):
        self.array, self.value = array, value

    def __array__(self, dtype=None, copy=None):
        self.array.resize(0, refcheck=False)
        return np.asarray(self.value)


@pytest.mark.parametrize("is_view", [False, True])
@pytest.mark.parametrize("shape", [(100_000,), (None,)])
def test_a_later_value_that_frees_an_earlier_one_is_refused(shape, is_view):
    table = rr.create({"a": ("int64", shape), "b": "int8"}, 2, memory=None if shape[0] else 2**25)
    owner = np.ones(100_000, np.int64)
    with pytest.raises(rr.SchemaError, match=r'"a": its array was resized'):
        table.writer().add({"a": owner[:] if is_view else owner, "b": Resizer(owner, 1)})
    assert len(table) == 0


def test_a_view_whose_memory_has_gone_is_not_converted():
    table = rr.create({"a": "int8", "b": ("float32", (100_000,))}, 2)
    owner = np.ones(100_000)
    with pytest.raises(rr.SchemaError, match=r'"b": its array was resized'):
        table.writer().add({"a": Resizer(owner, 1), "b": owner[::-1]})


def test_priorities_that_free_the_ids_are_refused(table):
    ids = np.zeros(100_000, np.int64)
    with pytest.raises(rr.SchemaError, match="resized"):
        table.update_priorities(ids, Resizer(ids, np.ones(100_000)))


@pytest.mark.parametrize(
    ("call", "message"),
    [
        ("rr.Field('int8', compress='no')", "compress: expected True or False"),
        ("rr.Field('float32', finite='no')", "finite: expected True or False"),
        ("rr.remove('t', missing_ok='no')", "missing_ok: expected True or False"),
        ("rr.create(table.fields, {1: 100, 2: 200}, writers=2)", "capacity: expected a list"),
        ("rr.create(table.fields, {200, 100}, writers=2)", "capacity: expected a list"),
        ("rr.create(table.fields, 8, numa={0: 1})", "numa: expected a list"),
        ("table.follower().read(1, True)", "None to wait for ever"),
        ("table.latest(timeout=np.timedelta64(5, 'ns'))", "timeout"),
        ("table.sampler(alpha=np.complex64(1j))", "alpha"),
    ],
)
def test_an_argument_that_python_would_misread_is_refused(table, call, message):
    with pytest.raises(rr.SchemaError, match=message):
        eval(call)


def test_an_option_that_hides_a_missing_one_warns(table):
    with pytest.warns(RuntimeWarning, match="`epsilon` has no effect without `alpha`"):
        table.sampler(epsilon=0.01)
    with pytest.warns(RuntimeWarning, match="`if_exists` has no effect without a `name`"):
        rr.create(table.fields, 8, if_exists="open")


def test_a_field_s_own_stack_counts_in_any_order():
    table = rr.create(rr.episodes({"a": {"x": "int8", "y": "int8"}}, "int8"), 16)
    outputs = table.sampler(stack={("a", "x"): 2, "a": 3}).fields["obs"]["a"]
    assert (outputs["x"].shape, outputs["y"].shape) == ((2,), (3,))
