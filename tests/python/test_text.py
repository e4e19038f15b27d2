"""Fields of "str"."""

import pickle

import numpy as np
import pytest
from gymnasium import spaces
from hypothesis import given, settings
from hypothesis import strategies as st

import replayring as rr


def table_of(fields=None, **options):
    return rr.create(fields or {"x": "str"}, 16, memory=100_000, readers=4, **options)


@settings(derandomize=True, max_examples=25)
@given(st.lists(st.text(), min_size=1, max_size=8))
def test_every_reader_gives_the_text_that_was_written(texts):
    with table_of() as table:
        table.writer().extend({"x": texts})
        assert table.sampler().get(table.ids())["x"] == texts
        assert table.follower().read(16)["x"] == texts
        assert table.latest()["x"] == texts[-1:]
        sampler = table.sampler()
        assert set(sampler.sample(4, out=sampler.sample(4))["x"]) <= set(texts)


@pytest.mark.parametrize("spec", ["str", str, np.str_, spaces.Text(3), rr.like("abc")])
def test_spellings_of_a_field_of_text(spec):
    table = table_of({"x": spec})
    assert table.fields == {"x": rr.Field("str")} == pickle.loads(pickle.dumps(table.fields))
    assert repr(table.fields["x"]) == "Field('str')"
    assert table.stats()["fields"][0]["text"]


def test_text_may_come_as_utf8_or_in_arrays():
    table = table_of()
    writer = table.writer()
    for value in ("é".encode(), bytearray("é".encode()), np.str_("é"), np.array("é")):
        writer.add({"x": value})
    for values in (("é",), np.array(["é"]), np.array(["é"], object)):
        writer.extend({"x": values})
    assert table.sampler().get(table.ids())["x"] == ["é"] * 7


@pytest.mark.parametrize(
    ("value", "message"),
    [
        *((wrong, "expected a str") for wrong in (None, 5, ["a"], np.zeros(2, np.uint8))),
        (np.ma.array("a", mask=True), "expected a str"),
        ("\ud800", "lone surrogate"),
        (b"a\xff", "byte 1 is not UTF-8"),
    ],
)
def test_what_is_no_text_is_refused(value, message):
    table = table_of()
    with pytest.raises(rr.SchemaError, match=message):
        table.writer().extend({"x": ["good", value]})
    assert len(table) == 0


def test_a_str_is_no_list_of_letters_and_no_array_of_bytes():
    with pytest.raises(rr.SchemaError, match="expected a list"):
        table_of().writer().extend({"x": "abc"})
    with pytest.raises(rr.SchemaError, match='needs a field of "str"'):
        table_of({"x": ("uint8", (None,))}).writer().add({"x": "abc"})


def test_stacks_and_sequences_are_lists_of_text_and_survive_a_checkpoint(tmp_path):
    table = table_of(rr.episodes("str", "str"))
    writer = table.writer()
    writer.reset("hall")
    first = writer.step("north", 0, "kitchen", False, False)
    writer.step("east", 0, "garden", True, False)
    table.save(tmp_path)
    for each in (table, rr.load(tmp_path)):
        assert each.sampler(stack=2, pad="zero").get([first])["obs"] == [["", "hall"]]
        assert each.sampler(length=2).get([first])["action"] == [["north", "east"]]


def test_text_and_bytes_are_different_fields():
    table = table_of(name="t")
    with pytest.raises(rr.Error, match='"x" str'):
        table_of({"x": ("uint8", (None,))}, name=table.name, if_exists="open")
    with pytest.raises(rr.SchemaError, match="cannot store str as float16"):
        rr.Field({"image": "float32", "mission": "str"}, dtype="float16")
