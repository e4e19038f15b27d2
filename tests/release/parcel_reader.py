"""Reads parcels and receipts as docs/parcel-format.md says, without the library."""

import io
import struct

import numpy as np
import table_reader
from format_reader import checksum, decompressed
from table_reader import unpack

FIRST = 1
SKIPS, CUT = 1, 2
SAME_KEY, NEW_KEY = 1, 2


def hash_of_fields(episodes, fields):
    """Each field is its name, dtype, stacked, compress, text and shape."""
    result = int(episodes)
    for name, *kind, shape in fields:
        for part in (name, struct.pack("<4I", *kind), struct.pack(f"<{len(shape)}q", *shape)):
            result = table_reader.checksum(part, result)
    return result


def open_envelope(data, magic, layout, names):
    envelope = "magic version bytes checksum source streams attempt "
    header = unpack(data, 0, "8sIIQQII" + layout, envelope + names)
    assert (header.magic, header.version, header.bytes) == (magic, 1, len(data))
    assert header.checksum == checksum(data[24:])
    return header


def read_receipt(data):
    receipt = open_envelope(data, b"rrrecept", "fI", "largest_priority start_again")
    words = [word for (word,) in struct.iter_unpack("<Q", data[48:])]
    assert len(words) == receipt.streams
    receipt.expected = [word % 2**63 for word in words]
    receipt.cut = [word >= 2**63 for word in words]
    return receipt


class Parcel:
    """`table` is a table_reader.Reader of either end, for its fields."""

    def __init__(self, data, table):
        names = "fields lag runs has_priorities host"
        self.header = open_envelope(data, b"rrparcel", "QQII64s", names)
        self.table, self.rest = table, io.BytesIO(data[128:])
        self.runs = [self.read_run() for _ in range(self.header.runs)]
        assert not self.rest.read()

    def take(self, layout, names="value"):
        return unpack(self.rest.read(struct.calcsize("<" + layout)), 0, layout, names)

    def read_run(self):
        run, keys = self.take("QIHH", "first count stream flags"), {}
        run.rows = [self.read_row(keys) for _ in range(run.count)]
        return run

    def read_row(self, keys):
        row = self.take("B", "flags")
        is_reset = self.table.episodes and row.flags == FIRST
        has_priority = self.header.has_priorities and not is_reset
        row.priority = self.take("f").value if has_priority else None
        fields = [field for field in self.table.fields if field.is_observation() or not is_reset]
        row.values = [self.read_value(field, keys) for field in fields]
        return row

    def read_value(self, field, keys):
        length = self.take("I").value if field.in_heap else field.size
        use = self.take("B").value if field.compress else 0
        if use == NEW_KEY:
            keys[field.name] = self.rest.read(field.size)
        key = keys[field.name] if use in (SAME_KEY, NEW_KEY) else b""
        data = self.rest.read(length)
        if field.compress:
            data = decompressed(key + data, len(key), length, len(key), field.size)
        return np.frombuffer(data, field.dtype).reshape(field.shape)
