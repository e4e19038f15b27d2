"""The manual's pages are enough to read mutable fields from a table, a checkpoint and a parcel."""

import os

import format_reader
import numpy as np
import pytest
from parcel_reader import Parcel, hash_of_fields
from table_reader import Reader, Ring, is_locked

import replayring as rr

KINDS = {"latent": ("float64", (3,)), "t": "int32", "flag": "int8", "small": ("int16", (2,))}
FIELDS = {name: rr.Field(kind, mutable=name != "t") for name, kind in KINDS.items()}
LIVE = np.arange(70, 100)  # the numbers of each ring's rows


def rows(serials):
    pairs, triples = (np.outer(serials, range(1, 1 + width)) for width in (2, 3))
    return {"latent": triples, "t": serials, "flag": serials % 100, "small": pairs}


def live_rows(ring):
    """Every third has been updated."""
    serials = 100 * ring + LIVE
    return rows(serials + 1001 * (LIVE % 3 == 0)) | {"t": serials}


@pytest.fixture(params=["memory", "disk"])
def made(request, tables):
    """A table of four rings that have wrapped, its file, and its updater."""
    on_disk = request.param == "disk"
    path = tables / ("file" if on_disk else "replayring.t")
    where = {"file": path} if on_disk else {"name": "t"}
    with rr.create(FIELDS, 120, writers=2, streams=2, **where) as table, table.updater() as updater:
        for ring in range(4):
            serials = 100 * ring + np.arange(100)
            with table.writer(ring // 2) as writer:
                for part in np.split(serials, 4):
                    ids = writer.extend(rows(part), stream=ring % 2)
                    changed = part % 100 % 3 == 0
                    values = rows(part[changed] + 1001)
                    del values["t"]
                    assert updater.update(ids[changed], values).all()
        assert not updater.update([0], {"flag": [1]}).any()
        yield table, path


def test_a_reader_finds_the_values_in_a_tables_boxes(made):
    table, path = made
    reader = Reader(path.read_bytes())
    assert reader.file_bytes == len(reader.data)
    assert (reader.row_bytes, reader.box_bytes, table.stats()["row_bytes"]) == (8, 32, 40)
    for ring in (Ring(reader, index) for index in range(4)):
        for field in reader.fields:
            found = [ring.value(number, field) for number in ring.live]
            np.testing.assert_equal(found, live_rows(ring.index)[field.name.decode()])
    boxes = {reader.box(place) for place in range(reader.places)}
    (spare,) = set(range(reader.places + 1)) - boxes
    assert spare != reader.places
    assert tuple(vars(reader.updater()).values()) == (os.getpid(), 0, 4 * 34, 1)
    with path.open("rb") as file:
        assert is_locked(file, 5 * 2**32)


def test_a_reader_finds_the_values_in_a_checkpoint(made, tmp_path):
    made[0].save(tmp_path)
    reader = format_reader.Reader(tmp_path)
    assert (reader.flags, reader.row_bytes, reader.box_bytes) == (0, 8, 32)
    for ring in range(4):
        for name, values in live_rows(ring).items():
            np.testing.assert_equal(list(reader.values(ring, name.encode())), values)


def test_a_parcel_has_the_values_as_it_would_have_those_of_fixed_fields(made):
    table, path = made
    data = table.packer(writer=1).pack(0)
    parcel = Parcel(data, Reader(path.read_bytes()))
    kinds = [(b"latent", 13, [3]), (b"t", 4, []), (b"flag", 2, []), (b"small", 3, [2])]
    hashed = [(name, dtype, 0, 0, 0, shape) for name, dtype, shape in kinds]
    assert parcel.header.fields == hash_of_fields(False, hashed)
    assert len(parcel.runs) == 2
    for run in parcel.runs:
        for index, values in enumerate(live_rows(2 + run.stream).values()):
            np.testing.assert_equal([row.values[index] for row in run.rows], values)

    with rr.create(KINDS, 60, streams=2, remote=True) as far, far.unpacker(data) as unpacker:
        unpacker.unpack(data)
        arrived = far.sampler().get(far.ids()[:30])
        np.testing.assert_equal(arrived["latent"], live_rows(2)["latent"])
