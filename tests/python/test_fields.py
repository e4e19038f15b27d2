"""Schemas: dtypes, nesting, names and Gymnasium's spaces."""

import pickle

import numpy as np
import pytest
from gymnasium import spaces
from hypothesis import given
from hypothesis import strategies as st
from hypothesis.extra import numpy as hnp

import replayring as rr


def map_nested(function, value):
    if isinstance(value, dict):
        return {key: map_nested(function, part) for key, part in value.items()}
    if isinstance(value, tuple):
        return tuple(map_nested(function, part) for part in value)
    return function(value)


def exactly(value):
    return map_nested(lambda array: (array.dtype, array.shape, array.tobytes()), value)


names = st.text(st.characters(codec="utf-8", exclude_characters="\0"), min_size=1, max_size=5)
dtypes = st.sampled_from(["bool", "int8", "uint16", "int64", "float16", "float32", "float64"])
arrays = hnp.arrays(dtypes, hnp.array_shapes(min_dims=0, max_dims=3, max_side=3))


def dicts_of(parts):
    return st.dictionaries(names, parts, min_size=1, max_size=3)


def containers_of(parts):
    return dicts_of(parts) | st.lists(parts, min_size=1, max_size=3).map(tuple)


@given(dicts_of(st.recursive(arrays, containers_of, max_leaves=4)))
def test_any_nested_row_comes_back_as_it_went_in(row):
    fields = rr.like(row)
    with rr.create(fields, 2, readers=2) as table:
        assert table.fields == fields == pickle.loads(pickle.dumps(fields))
        assert eval(repr(fields), {"Field": rr.Field}) == fields
        assert len(table.stats()["fields"]) >= len(row)
        table.writer().add(row)
        batch = table.sampler().sample(1)
    assert exactly(map_nested(lambda rows: rows[0], batch.data)) == exactly(row)


def test_dots_and_slashes_in_names_do_not_nest():
    table = rr.create({"a/b": "int8", "a": {"b": "int8", "0": "int8"}, "a.b": "int8"}, 2)
    table.writer().add({"a/b": 1, "a": {"b": 2, "0": 3}, "a.b": 4})
    batch = table.sampler(fields=["a/b", ("a", "0")]).sample(1)
    assert map_nested(np.ndarray.tolist, batch.data) == {"a/b": [1], "a": {"0": [3]}}
    assert list(table.sampler(fields=["a"]).sample(1)["a"]) == ["b", "0"]


def test_every_fixed_size_space_round_trips():
    space = spaces.Dict(
        box=spaces.Box(0, 255, (2, 3), np.uint8),
        pair=spaces.Tuple([spaces.Discrete(5, start=-2), spaces.MultiBinary([2, 2])]),
        inner=spaces.Dict(many=spaces.MultiDiscrete([3, 4])),
    )
    table = rr.create(rr.episodes(space, spaces.Discrete(2)), 4)
    first, second = space.sample(), space.sample()
    table.writer().transition(first, 1, 0.5, second, False, False)
    drawn = map_nested(lambda rows: rows[0], table.sampler().sample(1).data)
    assert exactly(drawn["obs"]) == exactly(first)
    assert exactly(drawn["next_obs"]) == exactly(second)
    assert rr.create(table.fields, 4).stats()["episodes"]
    assert rr.create(space, 4).fields == table.fields["obs"]


def test_field_options_apply_to_all_that_is_nested():
    box = spaces.Box(-1, 1, (4, 2), np.float64)
    field = rr.Field(spaces.Dict(a=box, b=box), dtype=np.float32, stacked=4, finite=True)
    leaf = rr.create(rr.episodes(field, "int8"), 16).fields["obs"]["b"]
    assert (leaf.dtype, leaf.shape, leaf.stacked, leaf.finite) == (np.float32, (4, 2), 4, True)
    assert repr(leaf) == "Field(('float32', (4, 2)), stacked=4, finite=True)"


@pytest.mark.parametrize(
    ("spec", "dtype", "shape"),
    [
        (float, "float64", ()),
        (np.uint8, "uint8", ()),
        (np.dtype(">f4"), "float32", ()),
        (("i2", 3), "int16", (3,)),
        ((bool, [2, np.int64(3)]), "bool", (2, 3)),
        (("float32", ()), "float32", ()),
    ],
)
def test_spellings_of_a_field(spec, dtype, shape):
    field = rr.create({"x": spec}, 1).fields["x"]
    assert (field.dtype, field.shape) == (dtype, shape)


def cyclic():
    fields = {}
    fields["x"] = fields
    return fields


@pytest.mark.parametrize(
    ("fields", "message"),
    [
        ({}, "at least one field"),
        ({"x": {}}, '"x": expected at least one field'),
        ("float32", "expected a dict"),
        ({1: "float32"}, "strings as names"),
        ({"a\0b": "float32"}, "cannot be part of a field's name"),
        ({"\ud800": "float32"}, "not valid Unicode"),
        ({"x" * 2000: "float32"}, "1,?024"),
        ({"x": "complex64"}, '"x": .complex64. is not one of the dtypes'),
        ({"x": "flaot32"}, "is not one of the dtypes"),
        ({"x": None}, "is not one of the dtypes"),
        ({"x": ("float32", (-1,))}, "expected a shape"),
        ({"x": ("float32", (2.5,))}, "expected a shape"),
        ({"x": ("float32", (1,) * 40)}, '"x"'),
        ({"x": ("float64", (2**40, 2**40))}, '"x"'),
        ({"x": np.zeros(3)}, "like"),
        ({"x": spaces.Text(5)}, "needs `memory`"),
        ({"x": spaces.Sequence(spaces.Text(5))}, "holds one string; join several"),
        ({"x": spaces.Box(0, 1, (0,))}, '"x": the shape .0,. has nothing to store.* leave it out'),
        ({"x": {-1: "int8"}}, r"use str\(key\)"),
        ({"x": spaces.Space()}, "describe its values by a dtype and a shape"),
        (("int8", "int8"), "expected a dict"),
        ({"x": spaces.OneOf([spaces.Discrete(2)])}, "a OneOf space"),
        ({"x": rr.Field(("uint8", (4,)), stacked=4)}, "stack"),
        ({str(i): "bool" for i in range(1025)}, "1,?024"),
        (cyclic(), "nested more than 64 deep"),
    ],
)
def test_wrong_schema_is_refused(fields, message):
    with pytest.raises(rr.SchemaError, match=message):
        rr.create(fields, 8)
    assert rr.tables() == []


@pytest.mark.parametrize("name", ["reward", "next_obs", "terminated"])
def test_extras_may_not_take_a_name_of_the_step(name):
    with pytest.raises(rr.SchemaError, match=name):
        rr.create(rr.episodes("int8", "int8", extras={name: "int8"}), 8)


@pytest.mark.parametrize("nest", [lambda x: {"a": x, "b": x}, lambda x: (x, x), lambda x: [x, x]])
def test_a_schema_of_countless_leaves_is_refused_at_once(nest):
    spec = "int8"
    for _ in range(40):
        spec = nest(spec)
    calls = rr.Field, rr.like, lambda x: rr.episodes(x, "int8"), lambda x: rr.create({"x": x}, 8)
    for call in (*calls, lambda x: rr.plan(x, 8)):
        with pytest.raises(rr.SchemaError, match=r"1,024|dtypes|nested more|expected a dict"):
            call(spec)
