"""The manual's pages are enough to read a parcel, and what a table keeps of its source."""

import format_reader
import numpy as np
import pytest
from parcel_reader import CUT, SKIPS, Parcel, hash_of_fields, read_receipt
from stored import table_path
from table_reader import Reader, Ring, is_locked

import replayring as rr

FIELDS = rr.episodes(
    rr.Field(("uint8", (2, 300)), stacked=2, compress=True), rr.Field(("int16", (None,)))
)
OPTIONS = {"streams": 2, "prioritized": True, "memory": 1 << 20}


def read_table(name):
    return Reader(table_path(name).read_bytes())


@pytest.fixture
def near(tables):
    """Stream 1 of its second seat has had a reset's 2 rows and 30 steps, and holds the last 25."""
    frames = np.tile(np.random.default_rng(0).integers(256, size=300, dtype="uint8"), (32, 1))
    frames[range(32), range(32)] = 0
    table = rr.create(FIELDS, 100, name="near", writers=2, **OPTIONS)
    with table.writer(1) as writer:
        writer.reset(frames[:2], stream=1)
        for t in range(1, 31):
            writer.step(range(t % 4), t, frames[t : t + 2], False, False, stream=1, priority=t)
    return table


def test_a_reader_finds_the_sources_rows_in_a_parcel(near):
    table = read_table("near")
    parcel = Parcel(near.packer(writer=1, host="robot").pack(0), table)
    fields = [(b"obs", 6, 2, 1, 0, [2, 300]), (b"action", 3, 0, 0, 0, [-1])]
    assert parcel.header.fields == hash_of_fields(True, [*fields, (b"reward", 12, 0, 0, 0, [])])
    assert parcel.header.source == (table.header.id + 2**32) % 2**64
    assert parcel.header.host.rstrip(b"\0") == b"robot"
    (run,), ring = parcel.runs, Ring(table, 3)
    assert (run.first, run.count, run.stream, run.flags) == (7, 25, 1, SKIPS | CUT)
    for number, row in enumerate(run.rows, run.first):
        assert (row.flags, row.priority) == (ring.row_header(number).flags, number - 1)
        np.testing.assert_equal(row.values, [ring.value(number, field) for field in table.fields])


def test_a_reader_finds_only_the_observation_in_a_resets_row(near):
    near.writer(0).reset(np.full((2, 300), 7))
    (run,) = Parcel(near.packer().pack(0), read_table("near")).runs
    assert [(row.flags, row.priority, len(row.values)) for row in run.rows] == [(1, None, 1)] * 2
    assert run.rows[1].values[0].tolist() == [[7] * 300]


def test_a_receipt_a_table_and_its_checkpoint_agree_on_what_has_arrived(near, tmp_path):
    far = rr.create(FIELDS, 100, name="far", remote=True, **OPTIONS)
    far.unpacker(near.packer().pack(0)).close()
    parcel = near.packer(writer=1, host="robot").pack(0)
    unpacker = far.unpacker(parcel, 0, replace=True)
    receipt = read_receipt(unpacker.unpack(parcel))
    assert (receipt.expected, receipt.cut) == ([0, 32], [True, True])
    assert (receipt.attempt, receipt.start_again, receipt.largest_priority) == (1, 0, 30)

    table = read_table("far")
    source, link = table.source(0), tuple(vars(table.link(1)).values())
    assert (source.changes, source.number, source.replaced) == (2, receipt.source, 1)
    assert (source.host.rstrip(b"\0"), source.parcels, source.bytes) == (b"robot", 1, len(parcel))
    # Seven rows were evicted, and two steps became a reset.
    assert link == (2, 0, 7, 1, 9, 9)
    with table_path("far").open("rb") as file:
        assert is_locked(file, 2**62 + source.number // 8)

    far.save(tmp_path)
    saved = format_reader.Reader(tmp_path).arrays
    assert saved["links"][1] == link
    ((changes, *words, host),) = saved["sources"]
    assert (changes, words[0], words[2 + 2], host) == (2, 1, source.number, source.host)
