"""Reads a checkpoint as docs/checkpoint-format.md says, without the library."""

import ctypes
import itertools
import struct

import numpy as np

# bfloat16 comes as its bits.
DTYPES = [None, "?", "i1", "i2", "i4", "i8", "u1", "u2", "u4", "u8", "f2", "u2", "f4", "f8"]
ARRAYS = {
    "fields": "<4IQ12qB7x",
    "capacities": "<Q",
    "rings": "<6Q",
    "dropped": "<Q",
    "cursors": "<Q",
    "segments": "<3Q",
    "checksums": "<Q",
    "pieces": "<3Q3I4x",
    "names": "c",
    "sources": "<19Q64s",
    "links": "<6Q",
}
PRIORITIES, ROWS, HEAP, BOXES = range(4)
TEXT_FEATURE, ALIGN_FEATURE, DISCOUNT_FEATURE, REMOTE_FEATURE, MUTABLE_FEATURE = 1, 2, 4, 8, 16
COMPRESS, TEXT, MUTABLE = 2, 4, 8
EPISODES = 1


def features_of_fields(episodes, fields):
    """Each field is its name, dtype, number of dimensions, text, align and mutable."""
    features = 0
    for name, dtype, ndim, text, align, mutable in fields:
        is_discount = episodes and (name, DTYPES[dtype], ndim) == (b"discount", "f4", 0)
        features |= TEXT_FEATURE * bool(text) | ALIGN_FEATURE * bool(align)
        features |= DISCOUNT_FEATURE * bool(is_discount) | MUTABLE_FEATURE * bool(mutable)
    return features


def checksum(data):
    function = ctypes.CDLL("libxxhash.so.0").XXH3_64bits
    function.restype = ctypes.c_uint64
    return function(data, ctypes.c_size_t(len(data)))


def patched(key, patch):
    value, at, data, entries = bytearray(key), 0, 0, len(patch)
    while data < entries:
        entries -= 2
        skip, mask = patch[entries : entries + 2]
        at += skip if mask else 64 * skip
        for bit in range(8):
            if mask >> bit & 1:
                value[at + bit] ^= patch[data]
                data += 1
        at += 8
    return value


def decompressed(heap, at, length, key_distance, size):
    data = heap[at : at + length]
    if key_distance:
        return patched(heap[at - key_distance :][:size], data)
    if length in (0, size):
        return data or bytes(size)
    value = ctypes.create_string_buffer(size)
    assert ctypes.CDLL("liblz4.so.1").LZ4_decompress_safe(data, value, length, size) == size
    return value.raw


class Reader:
    def __init__(self, directory):
        manifest = (directory / "manifest").read_bytes()
        header = struct.unpack_from("<16sIIQQqQI", manifest)
        magic, version, self.flags, size, table_id, _, self.row_bytes, stripe = header
        features, self.box_bytes = struct.unpack_from("<Q16xQ", manifest, 216)
        assert bool(features & MUTABLE_FEATURE) == bool(self.box_bytes)
        assert (magic, version, size) == (b"replayring index", 2 if features else 1, len(manifest))
        assert checksum(manifest[:-8]) == int.from_bytes(manifest[-8:], "little")
        self.arrays, at = {}, 256
        for name, count in zip(ARRAYS, struct.unpack_from("<9Q24x2Q", manifest, 128), strict=True):
            end = at + count * struct.calcsize(ARRAYS[name])
            self.arrays[name], at = list(struct.iter_unpack(ARRAYS[name], manifest[at:end])), end
        self.names = b"".join(itertools.chain(*self.arrays["names"])).split(b"\0")[:-1]

        kinds = [
            (name, dtype, ndim, flags & TEXT, align, flags & MUTABLE)
            for name, (dtype, ndim, _, flags, *_, align) in zip(
                self.names, self.arrays["fields"], strict=False
            )
        ]
        assert features & ~REMOTE_FEATURE == features_of_fields(self.flags & EPISODES, kinds)
        self.features = features

        self.segments = []
        for tag, size, first in self.arrays["segments"]:
            data = (directory / f"{table_id:016x}-{tag:016x}.segment").read_bytes()
            assert len(data) == size
            assert struct.unpack_from("<16sQQ", data) == (b"replayring bytes", table_id, tag)
            for index, start in enumerate(range(0, size, stripe), first):
                assert (checksum(data[start : start + stripe]),) == self.arrays["checksums"][index]
            self.segments.append(data)

    def lane(self, ring, lane):
        return b"".join(
            self.segments[segment][offset : offset + size]
            for _, size, offset, segment, *owner in sorted(self.arrays["pieces"])
            if owner == [ring, lane]
        )

    def ids(self, ring):
        bits = (len(self.arrays["rings"]) - 1).bit_length()
        return [number << bits | ring for number in range(*self.arrays["rings"][ring][:2])]

    def priorities(self, ring):
        return np.frombuffer(self.lane(ring, PRIORITIES), "<f4")

    def values(self, ring, name):
        """One array for each row."""
        dtype, ndim, stacked, flags, offset, *shape = self.arrays["fields"][self.names.index(name)]
        dtype, shape = np.dtype("<" + DTYPES[dtype]), shape[:ndim]
        if stacked:
            shape[0] //= stacked
        size = dtype.itemsize * int(np.prod(shape))
        lane, stride = (BOXES, self.box_bytes) if flags & MUTABLE else (ROWS, self.row_bytes)
        rows, heap = self.lane(ring, lane), self.lane(ring, HEAP)
        for at in range(offset, len(rows), stride):
            data = rows[at : at + size]
            if flags & COMPRESS or size < 0:
                position, length, key_distance = struct.unpack_from("<QII", rows, at)
                start = position - self.arrays["rings"][ring][3]
                data = heap[start : start + length]
                if flags & COMPRESS:
                    data = decompressed(heap, start, length, key_distance, size)
            yield np.frombuffer(data, dtype).reshape(shape)
