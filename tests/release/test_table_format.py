"""The manual's page on the format is enough to read a table's file, old or new."""

import mmap
import re
import struct

import numpy as np
import pytest
import table_reader
from content import EPISODE_STEPS, leaves, observation_number, priority, value
from stored import narrowed, of_all_releases, table_path
from table_reader import Reader, Ring, is_locked

import replayring as rr

pytestmark = pytest.mark.skipif(mmap.PAGESIZE != 4096, reason="the tables have pages of 4 KiB")

STORED = of_all_releases("tables.tar.xz")
each_stored_table = pytest.mark.parametrize("stored", STORED, ids=lambda stored: stored.name)


def rings_of(reader):
    return [Ring(reader, index) for index in range(reader.rings)]


def path_of(name):
    parts = re.findall(rb"([\xfe\xff]?)([^\xfe\xff]+)", name)
    return tuple(int(part) if mark == b"\xfe" else part.decode() for mark, part in parts)


def held_numbers(ring):
    """Of its rows or, for episodes, of the steps whose two rows it holds."""
    if ring.table.episodes:
        return [number for number in ring.live[1:] if ring.row_header(number).step]
    return ring.live


def check_row(ring, number, serial, fields):
    reader = ring.table
    for field in reader.fields:
        path = path_of(field.name)
        is_observation = reader.episodes and field.is_observation()
        wanted = value(
            path, fields[path], observation_number(serial) + 1 if is_observation else serial
        )
        if field.stacked:
            wanted = np.split(wanted, field.stacked)[-1]
        found = ring.value(number, field)
        assert (found.shape, found.tobytes()) == (wanted.shape, wanted.tobytes()), path
    if reader.prioritized:
        assert ring.priority(number) == priority(serial)
    if reader.episodes:
        episode, step = divmod(serial, EPISODE_STEPS)
        ending = (4 if episode % 2 else 2) if step == EPISODE_STEPS - 1 else 0
        assert ring.row_header(number).flags == ending


@each_stored_table
def test_a_reader_finds_the_rows_that_were_written(stored, tables):
    stored.place_table("t")
    with rr.open("t") as table:
        fields = dict(leaves(table.fields))
    reader, serials = Reader(stored.files["table"]), dict(stored.facts["serials"])
    assert reader.file_bytes == len(reader.data)
    held = [(ring, number) for ring in rings_of(reader) for number in held_numbers(ring)]
    assert [ring.id(number) for ring, number in held] == stored.facts["table"]["ids"]
    for ring, number in held:
        check_row(ring, number, serials[ring.id(number)], fields)


@each_stored_table
def test_a_reader_finds_the_words_behind_the_stats(stored):
    reader, stats = Reader(stored.files["table"]), stored.facts["table"]["stats"]
    header, control, rings = reader.header, reader.control(), rings_of(reader)
    slots = [reader.slot(index) for index in range(control.slots_used)]
    found = {
        "id": f"{header.id:016x}",
        "created": header.created / 1e9,
        "min_size": header.min_size,
        "stall_timeout": None if header.stall_timeout == 2**63 - 1 else header.stall_timeout / 1e9,
        "epoch": control.epoch,
        "inserted": sum(ring.words.steps if reader.episodes else ring.words.head for ring in rings),
        "sampled": sum(slot.sampled for slot in slots),
    }
    assert narrowed(found, stats) == {key: stats[key] for key in found}
    saved = stats["checkpoint"]
    assert (control.saves, control.saved_rows) == (saved["saves"], saved["rows"])
    assert [(s.kind, s.taken) for s in slots if s.pid] == [
        (["table", "sampler", "follower"].index(s["kind"]), s["taken"]) for s in stats["readers"]
    ]
    for index, writer in enumerate(stats["writers"]):
        assert bool(reader.seat(index).pid) == (writer["state"] == "dead")
        for ring in rings[index * header.streams :][: header.streams]:
            assert ring.words.cut == ring.words.head or writer["state"] == "dead"
    for index, consumer in enumerate(stats["consumers"]):
        cursors = [max(reader.cursor(index, ring.index), ring.live.start) for ring in rings]
        assert reader.consumer_names[index].decode() == consumer["name"]
        assert reader.consumer(index).dropped == consumer["dropped"]
        assert sum(ring.words.head for ring in rings) - sum(cursors) == consumer["lag"]
    assert [(slot, *divmod(ring, header.streams)) for slot, ring, _ in reader.leases()] == [
        (lease["slot"], lease["writer"], lease["stream"]) for lease in stats["leases"]["held"]
    ]
    if pacing := stats["pacing"]:
        assert (header.samples_per_insert, header.error_buffer, control.paced_samples) == (
            pacing["samples_per_insert"],
            pacing["error_buffer"],
            pacing["samples"],
        )
    if priorities := stats["priorities"]:
        assert max(control.largest_priority, 1) == priorities["max"]
        assert sum(slot.updated for slot in slots) == priorities["updated"]
    if memory := stats["memory"]:
        assert sum(ring.heap.head for ring in rings) == memory["stored"]
        assert sum(ring.heap.raw for ring in rings) == memory["raw"]


def test_the_stored_tables_have_the_hard_cases():
    readers = [Reader(stored.files["table"]) for stored in STORED]
    rings = [ring for reader in readers for ring in rings_of(reader)]
    assert any(ring.words.tail > ring.words.head - ring.geometry.capacity > 0 for ring in rings)
    assert any(reader.leases() for reader in readers)
    assert any(
        ring.chunk(number) != number // ring.geometry.chunk_rows % ring.geometry.chunks
        for ring in rings
        for number in ring.live
    )
    encodings = set()
    for ring in rings:
        for field in (field for field in ring.table.fields if field.compress):
            for _, length, key_distance in (ring.span(number, field) for number in ring.live):
                keyless = {0: "zeros", field.size: "raw"}.get(length, "lz4")
                encodings.add("patch" if key_distance else keyless)
    assert encodings == {"patch", "zeros", "raw", "lz4"}


def test_the_formulas_give_the_sections_of_every_stored_header():
    for stored in of_all_releases("headers.tar.xz"):
        reader, stats = Reader(stored.files["table"]), stored.facts["stats"]
        found = reader.file_bytes, reader.row_bytes + reader.box_bytes, reader.total_capacity
        assert found == (stats["bytes"], stats["row_bytes"], stats["capacity"]), stored.name


@pytest.mark.parametrize("capacity", [100, 5000, 10**6])
def test_a_new_table_is_as_the_page_says(capacity, tables):
    options = {"writers": 2, "readers": 3, "consumers": ["a", "b"], "leases": 1}
    table = rr.create({"x": "int16"}, capacity, name="t", prioritized=True, **options)
    writer, consumer = table.writer(1), table.follower("b")
    ids = writer.extend({"x": range(30)}, priority=2)
    leased = consumer.lease(1)
    table.update_priorities(ids[[7, 3]], [5, 6])

    with table_path("t").open("rb") as file:
        reader = Reader(file.read())
        locks = {
            (kind, index)
            for kind, count in enumerate([1, 2, 3, 2])
            for index in range(count)
            if is_locked(file, kind * 2**32 + index)
        }
    assert locks == {(0, 0), (1, 1), (2, 0), (2, 1), (3, 1)}
    ring = Ring(reader, 1)
    assert [ring.id(number) for number in ring.live] == ids.tolist()
    assert [ring.value(number, reader.fields[0]) for number in ring.live] == list(range(30))
    assert [ring.priority(number) for number in (3, 4, 7)] == [6, 2, 5]
    assert reader.logged_leaves(1) == [ring.leaf(7), ring.leaf(3)]
    assert (reader.leases(), leased["x"][0]) == ([(0, 1, ring.chunk(0))], 0)
    assert (reader.consumer(1).slot, reader.slot(0).consumer) == (1, 2)


@pytest.mark.parametrize("layout, features", [(2, 2**63), (3, 0)])
def test_an_unknown_feature_or_layout_is_refused(layout, features, tables):
    data = bytearray(STORED[0].files["table"])
    size = Reader(bytes(data)).header.bytes
    struct.pack_into("<I", data, 16, layout)
    struct.pack_into("<Q", data, 128, features)
    struct.pack_into("<Q", data, 24, table_reader.checksum(data[32:size]))
    table_path("t").write_bytes(data)
    with pytest.raises(rr.Corrupt, match="release"):
        rr.open("t")


def test_a_table_on_a_disk_has_its_own_alignment_and_marks(tables):
    path = tables / "on a disk"
    with rr.create({"x": "int64"}, 20, file=path, writers=2) as table, table.writer(1) as writer:
        writer.extend({"x": range(25)})
        reader = Reader(path.read_bytes())
    assert [mark >> 24 for mark in reader.marks()] == [0, table_reader.origin_of(path), 0]
    assert Reader(path.read_bytes()).marks() == [0, 0, 0]
    ring = Ring(reader, 1)
    assert [ring.value(number, reader.fields[0]) for number in ring.live] == list(range(15, 25))
    assert reader.file_bytes == path.stat().st_size
