"""Which values a field takes, and what it stores for them."""

import math
import re
import subprocess
import sys
from collections import UserDict
from fractions import Fraction

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from hypothesis.extra import numpy as hnp

import replayring as rr

INTEGERS = [f"{sign}int{bits}" for sign in ("", "u") for bits in (8, 16, 32, 64)]
DTYPES = ["bool", *INTEGERS, "float16", "float32", "float64"]


def stored(spec, value):
    with rr.create({"x": spec}, 1, readers=1) as table:
        row_id = table.writer().add({"x": value})
        return table.sampler().get([row_id])["x"][0]


def bfloat16_bits(values):
    array = stored(("bfloat16", (len(values),)), values)
    return array.view(np.uint16).tolist()


@pytest.mark.parametrize(
    ("dtype", "value"),
    [
        ("uint8", 255),
        ("int64", 2**53 + 1),
        ("uint64", 2**64 - 1),
        ("int64", -(2**63)),
        ("float16", 0.5),
        ("bool", True),
        ("bool", 1.0),
        ("uint8", 3.0),
        ("float32", 2**70),
        ("float32", -math.inf),
        ("int8", np.float16(-4)),
        ("float64", np.longdouble(0.25)),
    ],
)
def test_values_come_back_exactly(dtype, value):
    for result in (stored(dtype, value), stored((dtype, (2,)), [value, 0])[0]):
        assert result.dtype == dtype
        assert result.item() == value


@pytest.mark.parametrize(
    ("dtype", "value"),
    [
        ("uint8", 0.5),
        ("uint8", 300),
        ("uint8", -1),
        ("int64", 2**63),
        ("int32", math.nan),
        ("float32", 1e300),
        ("float16", 65520),
        ("float64", 10**400),
        ("bool", 2),
        ("float32", "1.5"),
        ("float32", None),
        ("float32", 1j),
        ("int64", np.datetime64(5, "s")),
        ("int64", np.timedelta64(5, "s")),
        ("float32", {"a": 1}),
    ],
)
def test_values_that_would_change_meaning_are_refused(dtype, value):
    for spec, wrapped in ((dtype, value), ((dtype, (2,)), [value, value])):
        with pytest.raises(rr.SchemaError, match=f'field "x": expected {dtype}.*, got '):
            stored(spec, wrapped)


def test_any_memory_order_stores_the_values_that_it_shows():
    base = np.arange(48, dtype=np.float32).reshape(6, 8)
    unaligned = np.frombuffer(b"\0" + base[:3, :4].tobytes(), np.float32, offset=1).reshape(3, 4)
    views = base[:4, :3].T, base[::2, ::-2], base[:3, :4].astype(">f4"), unaligned
    for view in (*views, np.broadcast_to(base[0, :4], (3, 4)), memoryview(base[:3, :4].copy())):
        for dtype in ("float32", "int16"):
            assert stored((dtype, (3, 4)), view).tolist() == view.tolist()


@pytest.mark.parametrize(
    ("value", "shown"),
    [(np.zeros((3, 3)), "float64[3, 3]"), ([1], "int64[1]"), (1.0, "a scalar float64")],
)
def test_wrong_shape_names_the_field_and_both_shapes(value, shown):
    table = rr.create({"first": "int8", "obs": ("float32", (3,))}, 8)
    message = f'field "obs": expected float32[3], got {shown}'
    with pytest.raises(rr.SchemaError, match=re.escape(message)):
        table.writer().add({"first": 1, "obs": value})
    assert len(table) == 0


def test_extend_takes_a_leading_axis_that_all_fields_share():
    table = rr.create({"obs": ("float32", (3,)), "n": "int8"}, 8)
    writer = table.writer()
    assert len(writer.extend({"obs": np.zeros((3, 3)), "n": [1, 2, 3]})) == 3
    assert len(writer.extend({"obs": np.zeros((0, 3)), "n": []})) == 0
    with pytest.raises(rr.SchemaError, match=re.escape("expected int8[3], got int64[2]")):
        writer.extend({"obs": np.zeros((3, 3)), "n": [1, 2]})
    with pytest.raises(rr.SchemaError, match="300 at position 2"):
        writer.extend({"obs": np.zeros((3, 3)), "n": [1, 2, 300]})
    assert len(table) == 3


@pytest.mark.parametrize(
    ("row", "message"),
    [
        ({"a": 1}, 'field "b" is missing'),
        ({"a": 1, "b": {"c": (1, 2)}, "z": 0}, "'z' is unknown"),
        ({"a": 1, "b": {"d": (1, 2)}}, "field \"b\": 'd' is unknown"),
        ({"a": 1, "b": 2}, 'field "b": expected a dict'),
        ({"a": 1, "b": {"c": (1,)}}, 'field "b/c": expected a tuple of 2'),
        ({"a": 1, "b": {"c": (1, 0.5)}}, 'field "b/c/1": expected int8'),
        ({"a": [[1], [2, 3]], "b": {"c": (1, 2)}}, 'field "a": expected int8'),
        ([1, 2], "expected a dict"),
    ],
)
def test_wrong_structure_is_named(row, message):
    table = rr.create({"a": "int8", "b": {"c": ("int8", "int8")}}, 4)
    writer = table.writer()
    with pytest.raises(rr.SchemaError, match=message):
        writer.add(row)
    assert len(table) == 0
    writer.add(UserDict(b={"c": [2, 3]}, a=1))
    assert table.latest()["b"]["c"][1].tolist() == [3]


@pytest.mark.parametrize("dtype", ["float16", "bfloat16", "float32", "float64"])
@pytest.mark.parametrize("bad", [math.nan, math.inf])
def test_finite_refuses_nan_and_infinity(dtype, bad):
    assert stored(rr.Field((dtype, (2,))), [0, bad]).shape == (2,)
    with pytest.raises(rr.SchemaError, match='"x"'):
        stored(rr.Field((dtype, (2,)), finite=True), [0, bad])


def test_keys_may_be_computed_and_in_any_order():
    table = rr.create({"key0": "int8", "key1": "int8", "clé": "int8"}, 4)
    row = {f"key{i}": i for i in range(2)} | {"".join("clé"): 2}
    for keys in (list(row), list(row)[::-1], ["key1", "key0", "clé"]):
        table.writer().add({key: row[key] for key in keys})
        assert {key: rows[0] for key, rows in table.latest().items()} == row


def test_a_conversion_that_uses_the_writer_or_empties_the_row_is_an_error():
    table = rr.create({"a": "int8", "b": "int8"}, 4)
    writer = table.writer()

    class Meddler:
        def __init__(self, meddle):
            self.meddle = meddle

        def __array__(self, dtype=None, copy=None):
            self.meddle()
            return np.array(1)

    with pytest.raises(rr.SchemaError, match="already inside a call"):
        writer.add({"a": Meddler(lambda: writer.add({"a": 1, "b": 1})), "b": 1})
    row = {"b": 1}
    row["a"] = Meddler(row.clear)
    with pytest.raises(rr.SchemaError, match="missing"):
        writer.add(row)
    assert len(table) == 0


@given(st.data(), st.sampled_from(DTYPES), st.sampled_from(DTYPES))
def test_arrays_are_converted_as_numpy_does_or_refused(data, source, target):
    array = data.draw(hnp.arrays(source, hnp.array_shapes(min_dims=0, max_dims=2, max_side=3)))
    with np.errstate(all="ignore"):
        cast = array.astype(target)
    if cast.dtype.kind == "f":
        keeps_meaning = (np.isinf(cast) == np.isinf(array)).all()
    else:
        keeps_meaning = cast.tolist() == array.tolist()
    if keeps_meaning:
        np.testing.assert_array_equal(stored((target, array.shape), array), cast)
    else:
        with pytest.raises(rr.SchemaError):
            stored((target, array.shape), array)


def test_float16_rounds_as_numpy_does_at_every_tie():
    halves = np.arange(0x7C00, dtype=np.uint16).view(np.float16)
    exact = halves.astype(np.float64)
    ties = (exact[:-1] + exact[1:]) / 2
    values = np.concatenate([exact, ties, np.nextafter(ties, 0), -np.nextafter(ties, np.inf)])
    assert stored(("float16", values.shape), values).tobytes() == values.astype("f2").tobytes()
    assert stored(("float64", halves.shape), halves).tolist() == exact.tolist()


@given(st.floats(-3e38, 3e38))
def test_bfloat16_takes_the_nearest_value(value):
    (bits,) = bfloat16_bits([value])
    neighbours = np.array([bits, bits + 1, bits - 1 if bits & 0x7FFF else bits], np.uint32)
    floats = (neighbours << 16).view(np.float32).tolist()
    errors = [abs(Fraction(near) - Fraction(value)) for near in floats]
    assert errors[0] == min(errors)


def test_bfloat16_is_that_of_ml_dtypes():
    ml_dtypes = pytest.importorskip("ml_dtypes")
    array = np.array([1.5, -3e30], ml_dtypes.bfloat16)
    result = stored((ml_dtypes.bfloat16, (2,)), array)
    assert result.dtype == array.dtype
    assert result.tobytes() == array.tobytes()
    assert stored("bfloat16", array[0]) == stored("float32", array[0]) == 1.5


def test_bfloat16_without_ml_dtypes_comes_back_as_bits():
    program = """if True:
        import sys
        sys.modules["ml_dtypes"] = None
        import replayring as rr
        table = rr.create({"x": "bfloat16"}, 4)
        table.writer().add({"x": 1.5})
        table.writer().extend(table.latest())
        print(len(table), hex(table.latest()["x"]["bfloat16"][0]))
    """
    assert subprocess.check_output([sys.executable, "-c", program], text=True) == "2 0x3fc0\n"


def test_cpu_tensors_are_values():
    torch = pytest.importorskip("torch")
    tensor = torch.tensor([1.5, -2.0], requires_grad=True)
    assert stored((torch.float32, (2,)), tensor).tolist() == [1.5, -2.0]
    assert bfloat16_bits(tensor.bfloat16()) == [0x3FC0, 0xC000]
    assert rr.like(tensor.bfloat16()) == rr.Field(("bfloat16", (2,)))
