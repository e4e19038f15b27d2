"""`replayring create`, and the names of fields as the shell spells them."""

import json

import pytest
from driving import run

import replayring as rr


def test_each_kind_of_field_is_what_python_would_make():
    words = ["t:int64", "gps/at:Float64[2, 3]", "pair/0:bool", "pair/1:uint8[any,2]"]
    words += [
        "speed: float16 , finite",
        "image:uint8[8],compress",
        r"loss\/a\:b:int8",
        r"k/\0:int8",
    ]
    assert run("create", "t", *words, "--capacity", "1k", "--memory", "1M") == ""
    fields = {
        "t": "int64",
        "gps": {"at": ("float64", (2, 3))},
        "pair": ("bool", ("uint8", (None, 2))),
        "speed": rr.Field("float16", finite=True),
        "image": rr.Field(("uint8", (8,)), compress=True),
        "loss/a:b": "int8",
        "k": {"0": "int8"},
    }
    with rr.open("t") as made, rr.create(fields, 1000, memory=1 << 20) as expected:
        assert made.fields == expected.fields
        assert made.capacity == 1000


def test_options_reach_the_table(directory):
    same = {"writers": 2, "streams": 3, "readers": 5, "leases": 2}
    options = [f"--{name}={count}" for name, count in same.items()]
    options += ["--prioritized", "--mode=640", "--consumers", "disk, net"]
    run("create", "t", "x:int8", "--capacity=600", *options)
    same |= {"prioritized": True, "consumers": ["disk", "net"], "mode": 0o640}
    rr.create({"x": "int8"}, 600, name="t", if_exists="open", **same).close()
    assert (directory / "replayring.t").stat().st_mode & 0o777 == 0o640


def test_a_table_that_exists_is_kept_unless_it_is_to_be_replaced():
    create = ("create", "t", "x:int8", "--capacity", "10")
    run(*create)
    run("put", "t", input='{"x": 1}')
    assert "give --replace or --exist-ok" in run(*create, status=1)
    run(*create, "--exist-ok")
    assert '"y"' in run(*create, "y:int8", "--exist-ok", status=1)
    assert run("tail", "t") == '{"x":1}\n'
    run(*create, "--replace")
    assert run("tail", "t") == ""


@pytest.mark.parametrize(
    ("words", "message"),
    [
        ((), "create needs NAME FIELD..."),
        (("x",), "write a field as NAME:TYPE"),
        (("x:float",), '"float" is no type; there are bool, int8'),
        (("x:int8[3",), "write a shape as [3]"),
        (("x:int8[3][4]",), '"[4]" follows the shape'),
        (("x:int8[1,000]",), "write 1000 and not 1,000"),
        (("x:int8[3,any]",), "only the first extent"),
        ((f"x:int8[{'1,' * 12}1]",), "at most 10 extents"),
        (("x:text[3]",), "text has no shape"),
        (("x:int8,y:int8",), "another field needs an argument of its own"),
        (("x:int8,align=256",), "align=BYTES (up to 64)"),
        (("x:text",), "such as --memory 64M"),
        (("x:int8", "--replace", "--exist-ok"), "choose one"),
    ],
)
def test_wrong_usage_names_the_cause(words, message):
    assert message in run("create", "t", "--capacity", "10", *words, status=2)
    assert run("ls", "--names") == ""


def test_what_the_library_refuses_is_passed_on():
    assert "such as --capacity 1M" in run("create", "t", "x:int8", status=2)
    assert "two fields" in run("create", "t", "x:int8", "x:bool", "--capacity=1", status=1)
    assert "power of two" in run("create", "t", "x:int8,align=3", "--capacity=1", status=1)


def test_a_name_is_found_with_or_without_its_backslashes():
    words = [r"loss\/train:int8", r"a\,b:int8", r"k/\0:int8", "k/z:int8", "p/0:int8", "p/1:int8"]
    run("create", "t", *words, "--capacity=10")
    run("put", "t", input='{"loss/train": 1, "a,b": 2, "k": {"0": 3, "z": 4}, "p": [5, 6]}')
    for names in (r"loss\/train,a\,b,k/\0,p/1", r"loss/train, a\,b, k/0, p/1"):
        chosen = json.loads(run("tail", "t", "--fields", names))
        assert chosen == {"loss/train": 1, "a,b": 2, "k": {"0": 3}, "p": {"1": 6}}
    assert run("tail", "t", "--fields", "p", "--since", "loss/train=1") == '{"p":[5,6]}\n'
    assert 'there is no field "loss"' in run("tail", "t", "--fields", "loss", status=1)
