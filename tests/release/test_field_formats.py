"""The manual's pages are enough to read text, aligned fields and discounts in every format."""

import format_reader
import numpy as np
import pytest
from parcel_reader import Parcel, hash_of_fields
from stored import table_path
from table_reader import Reader, Ring

import replayring as rr

WORDS = ["", "naïve", "日本語"]


def read_everywhere(table, folder, feature):
    """Each field's values in the table's file, once a checkpoint and a parcel have agreed."""
    table.save(folder)
    reader, saved = Reader(table_path("t").read_bytes()), format_reader.Reader(folder)
    assert (reader.features, saved.features, saved.row_bytes) == (
        feature,
        feature,
        reader.row_bytes,
    )
    assert [entry[4] for entry in saved.arrays["fields"]] == [f.offset for f in reader.fields]
    assert [entry[-1] for entry in saved.arrays["fields"]] == [f.align for f in reader.fields]

    parcel = Parcel(table.packer().pack(0), reader)
    hashed = [(f.name, f.kind[1], f.stacked, f.compress, f.text, f.shape) for f in reader.fields]
    assert parcel.header.fields == hash_of_fields(reader.episodes, hashed)
    ring, (run,), found = Ring(reader, 0), parcel.runs, {}
    steps = slice(reader.episodes, None)  # a reset's row has only an observation
    for index, field in enumerate(reader.fields):
        found[field.name.decode()] = values = [ring.value(n, field) for n in ring.live[steps]]
        np.testing.assert_equal(list(saved.values(0, field.name))[steps], values)
        np.testing.assert_equal([row.values[index] for row in run.rows[steps]], values)
    return reader, found


def test_text(tables, tmp_path):
    with rr.create({"n": "int8", "word": str}, 8, name="t", memory=1 << 20) as table:
        table.writer().extend({"n": [0, 1, 2], "word": WORDS})
        _, found = read_everywhere(table, tmp_path, format_reader.TEXT_FEATURE)
    assert [value.tobytes().decode() for value in found["word"]] == WORDS


@pytest.mark.parametrize(
    "align, offsets, row_bytes", [(2, [8, 4, 1], 16), (16, [8, 16, 1], 32), (64, [8, 64, 1], 128)]
)
def test_alignment(align, offsets, row_bytes, tables, tmp_path):
    fields = {"x": "int64", "packed": rr.Field(("uint8", (3,)), align=align), "y": ("int8", (2,))}
    rows = {"x": [5, 6], "packed": [[1, 2, 3], [4, 5, 6]], "y": [[7, 8], [9, 10]]}
    with rr.create(fields, 8, name="t") as table:
        table.writer().extend(rows)
        reader, found = read_everywhere(table, tmp_path, format_reader.ALIGN_FEATURE)
    assert ([field.offset for field in reader.fields], reader.row_bytes) == (offsets, row_bytes)
    np.testing.assert_equal(found, rows)


def test_discounts(tables, tmp_path):
    with rr.create(rr.episodes("int16", "int8", discount=True), 8, name="t") as table:
        table.writer().add_episode([0, 1, 2], [3, 4], [1, 1], True, discount=[0.5, 0.25])
        _, found = read_everywhere(table, tmp_path, format_reader.DISCOUNT_FEATURE)
    np.testing.assert_equal(found["discount"], [0.5, 0])


def test_a_plain_field_named_discount_is_no_feature(tables, tmp_path):
    with rr.create({"discount": "float32"}, 8, name="t") as table:
        table.writer().add({"discount": 3})
        _, found = read_everywhere(table, tmp_path, 0)
    assert found["discount"] == [3]
