"""What a row looks like as JSON, and that `tail` into `put` keeps every bit."""

import json
import unicodedata

import numpy as np
import pytest
from driving import run

import replayring as rr

SEED = 16
INTEGERS = [f"{sign}int{bits}" for sign in ("", "u") for bits in (8, 16, 32, 64)]


def strictly(line):
    return json.loads(line, parse_constant=lambda word: pytest.fail(f"{word} is not JSON"))


def there_and_back(values):
    """The JSON of an array, and the array that `put` makes of that."""
    fields = {"x": (values.dtype, values.shape)}
    with rr.create(fields, 1, name="from") as source, rr.create(fields, 1, name="to") as target:
        with source.writer() as writer:
            writer.add({"x": values})
        line = run("tail", "from")
        run("put", "to", input=line)
        return line, target.latest()["x"].reshape(values.shape)


def float_bits(dtype):
    """Every float of 16 bits. Of others, each power of two with its neighbours, and some more."""
    unsigned = np.dtype(f"u{dtype.itemsize}")
    if dtype.itemsize == 2:
        return np.arange(1 << 16, dtype=unsigned)
    random = np.random.default_rng(SEED)
    info = np.finfo(dtype)
    powers = np.arange(2 << info.nexp, dtype=unsigned) << unsigned.type(info.nmant)
    # Read as a double and then rounded, the shortest digits of 7.038531e-26 give another float32.
    typed = [*(random.integers(1, 10**6, 3000) / 1000), 7.038531e-26, 1e23, 2**53, 1e15, 1e16]
    typed = np.array(typed, dtype).view(unsigned)
    anything = random.integers(0, 256, 10_000 * dtype.itemsize, np.uint8).view(unsigned)
    return np.concatenate([powers, powers + 1, powers - 1, typed, typed - 1, typed + 1, anything])


@pytest.mark.parametrize("name", ["float16", "bfloat16", "float32", "float64"])
def test_floats_come_back_bit_for_bit(name):
    dtype = rr.Field(name).dtype
    bits = float_bits(dtype)
    line, back = there_and_back(bits.view(dtype))
    exact = (bits.astype("u4") << 16).view("f4") if name == "bfloat16" else bits.view(dtype)
    texts = strictly(line)["x"]
    assert [text == "NaN" for text in texts] == np.isnan(exact).tolist()
    assert (back.view(bits.dtype) == bits)[~np.isnan(exact)].all()
    assert run("tail", "to") == line
    if name == "bfloat16":
        return
    # NumPy reads the same values, and of fractions it writes the same number of digits.
    assert np.array_equal(np.array(list(map(float, texts))).astype(dtype), exact, equal_nan=True)
    with np.errstate(invalid="ignore"):
        fractions = np.flatnonzero(np.isfinite(exact) & (exact != np.floor(exact)))[::5]
    digits = np.array([[count_digits(x) for x in (texts[i], exact[i])] for i in fractions])
    assert (digits[:, 0] == digits[:, 1]).mean() > 0.999


def count_digits(number):
    return len(str(number).split("e")[0].replace(".", "").strip("-0"))


@pytest.mark.parametrize("name", INTEGERS)
def test_integers_come_back_and_those_past_int64_are_strings(name):
    info = np.iinfo(name)
    numbers = [info.min, info.min + 1, 0, 1, info.max // 2, info.max // 2 + 1, info.max]
    line, back = there_and_back(np.array(numbers, name))
    assert strictly(line)["x"] == [str(n) if n >= 2**63 else n for n in numbers]
    assert back.tolist() == numbers


@pytest.mark.parametrize(
    ("dtype", "given", "shown"),
    [
        ("float32", "0.1,3,-0.0,-0", "0.1,3.0,-0.0,-0.0"),
        ("float32", "1e-7,0.0001,1E10,1e30", "1e-7,0.0001,10000000000.0,1e+30"),
        ("float64", "NaN,-nan,Infinity,-inf", '"NaN","NaN","Infinity","-Infinity"'),
        ("float64", '"1.5",1e-999', "1.5,0.0"),
        ("float64", "100000000000000000000,1.5e+300,true", "1e+20,1.5e+300,1.0"),
        ("float16", "65519,2049,2051,2.99e-8,2.98e-8", "65504.0,2048.0,2052.0,6e-8,0.0"),
        ("bfloat16", "257,259,0.1", "256.0,260.0,0.1"),
        ("int64", '3.0,1e3,-0,"-9223372036854775808"," 7"', "3,1000,0,-9223372036854775808,7"),
        ("uint64", f"{2**64 - 1},{2**63},{2**63 - 1}", f'"{2**64 - 1}","{2**63}",{2**63 - 1}'),
        ("bool", 'true,0,1.0,"False"', "true,false,true,false"),
    ],
)
def test_numbers_are_read_as_other_programs_write_them(dtype, given, shown):
    run("create", "t", f"x:{dtype}[any]", "--capacity=1", "--memory=1M")
    run("put", "t", input=f'{{"x":[{given}]}}')
    assert run("tail", "t") == f'{{"x":[{shown}]}}\n'


def test_nested_and_variable_length_fields_keep_their_form():
    fields = {
        "a": {"grid": ("int8", (2, 1, 2)), "pair": ("bool", {"deep": "float32"})},
        "points": ("int16", (None, 2)),
        "packed": rr.Field(("uint8", (3,)), compress=True),
    }
    rows = [
        {
            "a": {"grid": [[[1, 2]], [[3, -4]]], "pair": [True, {"deep": 0.5}]},
            "points": [[i, -i] for i in range(length)],
            "packed": [7, 8, 9],
        }
        for length in (0, 1, 30_000, 2)
    ]
    with rr.create(fields, 10, name="t", memory=8 << 20, block_bytes=1 << 18) as table:
        run("put", "t", input="\n".join(map(json.dumps, rows)))
        assert table.latest()["a"]["pair"][1]["deep"] == 0.5
    assert list(map(strictly, run("tail", "t").splitlines())) == rows


def test_names_and_text_stay_text_and_hold_no_control_character():
    name = 'a"\x1b[2J\x9b\n'
    texts = [
        "",
        "NaN",
        '" -0 1e999,]',
        '"\\',
        "é€😀",
        "\u2028\u202e",
        "".join(map(chr, range(256))),
    ]
    run("create", "t", f"{name}:text", "--capacity=100", "--memory=1M")
    for escaped in (True, False):
        lines = [json.dumps({name: text}, ensure_ascii=escaped) for text in texts]
        run("put", "t", input="\n".join(lines))
    lines = run("tail", "t", "-n", "all").splitlines()
    assert list(map(strictly, lines)) == [{name: text} for text in texts] * 2
    assert "é€😀" in lines[4]
    complaints = [run("put", "t", input=bad, status=1) for bad in ("{}", "\x1b[2J", '{"\x9b":1}')]
    shown = "".join(lines + [complaint.removesuffix("\n") for complaint in complaints])
    assert [c for c in shown if unicodedata.category(c) == "Cc" or c == "\u202e"] == []
