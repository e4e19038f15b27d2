"""Reads a table's file as docs/table-format.md says, without the library."""

import ctypes
import fcntl
import math
import mmap
import struct
from dataclasses import dataclass
from pathlib import Path
from types import SimpleNamespace

import numpy as np
from format_reader import DTYPES, REMOTE_FEATURE, decompressed, features_of_fields

(HEADER, CONTROL, SEATS, HEADS, SLOTS, LEASES, CONSUMERS, CURSORS) = range(8)
(DIRECTORIES, LOGS, PRIORITIES, ROWS, SOURCES, LINKS) = range(8, 14)
(UPDATER, BOX_WORDS, BOXES, MARKS) = range(14, 18)
EPISODES, PRIORITIZED, REMOTE, ON_DISK = 1, 2, 4, 8
DISK_FEATURE, DISK_PAGE = 32, 65536


def align(a, b):
    return -(-a // b) * b


def pow2(a):
    return 1 << (a - 1).bit_length()


def checksum(data, seed=0):
    function = ctypes.CDLL("libxxhash.so.0").XXH64
    function.restype = ctypes.c_uint64
    return function(bytes(data), ctypes.c_size_t(len(data)), ctypes.c_uint64(seed))


def origin_of(path):
    first, *_, last = Path("/proc/sys/kernel/random/boot_id").read_text().split("-")
    file, k = path.stat(), 0x9E3779B97F4A7C15
    bits = int(first, 16) << 32 ^ int(last, 16) ^ (file.st_dev * k + file.st_ino) * k
    return max(1, bits % 2**64 >> 24)


def page_of(header):
    return DISK_PAGE if header.flags & ON_DISK else mmap.PAGESIZE


def unpack(data, offset, layout, names):
    values = struct.unpack_from("<" + layout, data, offset)
    return SimpleNamespace(**dict(zip(names.split(), values, strict=True)))


def is_locked(file, byte):
    question = struct.pack("hhqqi4x", fcntl.F_WRLCK, 0, byte, 1, 0)
    return (
        struct.unpack_from("h", fcntl.fcntl(file, fcntl.F_OFD_GETLK, question))[0] != fcntl.F_UNLCK
    )


class Field:
    def __init__(self, name, entry):
        dtype, ndim, self.stacked, self.finite, self.compress, *shape = entry[:-3]
        self.text, self.align, self.mutable = entry[-3:]
        self.kind = name, dtype, ndim, self.text, self.align, self.mutable
        self.name, self.dtype, self.shape = name, np.dtype("<" + DTYPES[dtype]), shape[:ndim]
        if self.stacked:
            self.shape[0] //= self.stacked
        self.size = self.dtype.itemsize * math.prod(self.shape)
        self.in_heap = self.compress or self.size < 0
        self.in_row = 16 if self.in_heap else self.size
        own = max(self.dtype.itemsize, self.align)
        self.alignment = 8 if self.in_heap else 64 if self.size >= 65536 else own

    def is_observation(self):
        return self.name[:4] in (b"obs", b"obs\xff", b"obs\xfe")


def place_fields(fields, start, episodes=False):
    """Gives each field its offset, and returns the size of the row or the box that has them."""
    end = start
    for field in sorted(fields, key=lambda f: (episodes and f.is_observation(), f.alignment)):
        field.offset = align(end, field.alignment)
        end = field.offset + field.in_row
    return align(end, max([4 if episodes else 1, *(field.alignment for field in fields)]))


@dataclass
class Geometry:
    """Of each ring of one seat."""

    capacity: int
    chunk_shift: int
    chunks: int

    def work_out_sizes(self, header, total_capacity, row_bytes):
        self.chunk_rows = 2**self.chunk_shift
        assert (
            self.chunks > align(self.capacity, self.chunk_rows) // self.chunk_rows + header.leases
        )
        self.places = self.chunks * self.chunk_rows
        self.ring_bytes = align(self.places * row_bytes, 64)
        self.directory_bytes = align(4 * pow2(self.chunks), 64)
        self.leaves = self.capacity + self.chunk_rows
        self.blocks = self.heap_directory_bytes = 0
        if header.memory:
            self.blocks = header.memory * self.capacity // total_capacity // header.block_bytes
            self.heap_directory_bytes = align(4 * pow2(self.blocks), 64)
        self.heap_bytes = self.blocks * header.block_bytes
        self.seat_bytes = align(
            header.streams * (self.ring_bytes + self.heap_bytes), page_of(header)
        )


class Reader:
    """`data` is the file, or as much of its start as the caller will ask about."""

    def __init__(self, data):
        self.data = data
        self.header = header = unpack(
            data,
            0,
            "16sIIQQqQqddQQ8I",
            "magic layout bytes checksum id created min_size stall_timeout samples_per_insert "
            "error_buffer memory block_bytes flags fields writers streams readers leases consumers "
            "chunk_rows",
        )
        self.remote = bool(header.flags & REMOTE)
        self.on_disk = bool(header.flags & ON_DISK)
        assert header.checksum == checksum(data[32 : header.bytes])
        self.episodes = bool(header.flags & EPISODES)
        self.prioritized = bool(header.flags & PRIORITIZED)
        self.rings = header.writers * header.streams

        fields_at = 768 + 16 * header.writers
        names_at = fields_at + 128 * header.fields
        self.seats = [Geometry(*entry) for entry in struct.iter_unpack("<QII", data[768:fields_at])]
        *names, after_names = data[names_at : header.bytes].split(b"\0")
        assert (len(names), after_names) == (header.fields + header.consumers, b"")
        entries = struct.iter_unpack("<IIIHH12q3B13x", data[fields_at:names_at])
        self.fields, self.consumer_names = list(map(Field, names, entries)), names[header.fields :]
        fixed = [field for field in self.fields if not field.mutable]
        self.row_bytes = place_fields(fixed, 12 if self.episodes else 1, self.episodes)
        self.box_bytes = place_fields([field for field in self.fields if field.mutable], 0)

        self.mutable = self.box_bytes > 0
        features = self.remote * REMOTE_FEATURE | self.on_disk * DISK_FEATURE
        features |= features_of_fields(self.episodes, [field.kind for field in self.fields])
        self.features = features
        assert (header.magic, header.layout) == (b"replayring table", 2 if features else 1)
        assert int.from_bytes(data[128:256], "little") == features

        self.total_capacity = total = header.streams * sum(seat.capacity for seat in self.seats)
        self.heads_per_seat = 2 * header.streams if header.memory else align(header.streams, 2)
        self.log_entries = pow2(max(64, min(total // 32, 8192), min(total // 128, 65536)))
        for seat in self.seats:
            seat.work_out_sizes(header, total, self.row_bytes)
        self.places = header.streams * sum(seat.places for seat in self.seats)
        self.place_sections()

    def section_sizes(self):
        header, seats = self.header, self.seats
        return [
            header.bytes,
            1024,
            64 * header.writers,
            32 * self.heads_per_seat * header.writers,
            256 * header.readers,
            64 * header.leases,
            64 * header.consumers,
            8 * align(self.rings, 8) * header.consumers,
            header.streams
            * sum(seat.directory_bytes + seat.heap_directory_bytes for seat in seats),
            self.prioritized * 4 * self.log_entries * header.readers,
            self.prioritized * 8 * header.streams * sum(seat.leaves for seat in seats),
            sum(seat.seat_bytes for seat in seats),
            self.remote * 256 * header.writers,
            self.remote * 128 * self.rings,
            self.mutable * 64,
            self.mutable * 8 * self.places,
            self.box_bytes * (self.places + 1),
            self.on_disk * 8 * (header.writers + 1),
        ]

    def place_sections(self):
        sizes, sections, end = self.section_sizes(), [(0, 0)] * 32, 0
        later = [number for number in range(ROWS + 1, len(sizes)) if sizes[number]]
        for number in [*range(ROWS), *later, ROWS]:
            offset = align(end, page_of(self.header) if number == ROWS or self.on_disk else 64)
            sections[number] = (offset, sizes[number])
            end = offset + sizes[number]
        assert list(struct.iter_unpack("<QQ", self.data[256:768])) == sections
        self.starts, self.file_bytes = [offset for offset, _ in sections], end

    def words(self, section, offset, layout, names):
        return unpack(self.data, self.starts[section] + offset, layout, names)

    def word(self, section, offset, layout):
        return self.words(section, offset, layout, "value").value

    def control(self):
        names = "epoch shutdown slots_used largest_priority paced_samples saves saved_at saved_rows"
        return self.words(CONTROL, 0, "Q56xIIf180xQ120xQqQ", names)

    def seat(self, index):
        return self.words(SEATS, 64 * index, "I20x16sQQ", "pid process takeovers revocations")

    def source(self, seat):
        """The present one, with its seat's counts."""
        names = "changes host heard_at lag parcels bytes refused"
        source = self.words(SOURCES, 256 * seat, "Q144x64sq4Q", names)
        source.replaced = self.word(SOURCES, 256 * seat + 8 + source.changes % 2 * 8, "Q")
        source.number = self.word(SOURCES, 256 * seat + 24 + source.changes % 16 * 8, "Q")
        return source

    def link(self, ring):
        at = 128 * ring + 8 + self.word(LINKS, 128 * ring, "Q") % 2 * 48
        return self.words(LINKS, at, "6Q", "change since first gaps lost lost_to")

    def updater(self):
        return self.words(UPDATER, 0, "I36x3Q", "pid takeovers updated late")

    def box(self, place):
        return self.word(BOX_WORDS, 8 * place, "Q") % 2**32 ^ place

    def marks(self):
        return [self.word(MARKS, 8 * index, "Q") for index in range(self.header.writers + 1)]

    def slot(self, index):
        names = "pin log_begun log_done pid kind consumer taken lost sampled redrawn updated late"
        return self.words(SLOTS, 256 * index, "Q56xQQ48xI36xII16xQQ8xQQQQ", names)

    def logged_leaves(self, slot):
        """The newest entries of a slot's priority log."""
        done, entries = self.slot(slot).log_done, self.log_entries
        positions = range(max(done - entries, 0), done)
        return [self.word(LOGS, 4 * (slot * entries + at % entries), "I") for at in positions]

    def leases(self):
        """The slot, ring and chunk of each that is held."""
        words = (self.word(LEASES, 64 * index, "Q") for index in range(self.header.leases))
        return [
            ((word >> 48) - 1, word >> 32 & 0xFFFF, word & 0xFFFFFFFF) for word in words if word
        ]

    def consumer(self, index):
        return self.words(CONSUMERS, 64 * index, "III", "slot pid dropped")

    def cursor(self, consumer, ring):
        return self.word(CURSORS, 8 * (consumer * align(self.rings, 8) + ring), "Q")


class Ring:
    def __init__(self, table, index):
        self.table, self.index = table, index
        streams = table.header.streams
        seat, stream = divmod(index, streams)
        self.geometry = own = table.seats[seat]
        earlier = [table.seats[ring // streams] for ring in range(index)]
        self.directory_at = sum(g.directory_bytes + g.heap_directory_bytes for g in earlier)
        self.first_leaf = sum(g.leaves for g in earlier)
        self.first_place = sum(g.places for g in earlier)
        seat_at = table.starts[ROWS] + sum(g.seat_bytes for g in table.seats[:seat])
        self.rows_at = seat_at + stream * own.ring_bytes
        self.heap_at = seat_at + streams * own.ring_bytes + stream * own.heap_bytes

        entry = seat * table.heads_per_seat + stream
        self.words = table.words(HEADS, 32 * entry, "4Q", "head tail cut steps")
        if own.blocks:
            self.heap = table.words(HEADS, 32 * (entry + streams), "4Q", "head tail evicted raw")
        head, tail = self.words.head, self.words.tail
        self.live = range(max(0, head - own.capacity, min(tail, head)), head)

    def id(self, number):
        return number * pow2(self.table.rings) + self.index

    def chunk(self, number):
        entry = number // self.geometry.chunk_rows % pow2(self.geometry.chunks)
        return self.table.word(DIRECTORIES, self.directory_at + 4 * entry, "I")

    def place_in_ring(self, number):
        rows = self.geometry.chunk_rows
        return self.chunk(number) * rows + number % rows

    def row_at(self, number):
        return self.rows_at + self.place_in_ring(number) * self.table.row_bytes

    def box_at(self, number):
        box = self.table.box(self.first_place + self.place_in_ring(number))
        return self.table.starts[BOXES] + box * self.table.box_bytes

    def row_header(self, number):
        if self.table.episodes:
            return unpack(self.table.data, self.row_at(number), "B3xII", "flags step steps")
        return unpack(self.table.data, self.row_at(number), "B", "flags")

    def span(self, number, field):
        return struct.unpack_from("<QII", self.table.data, self.row_at(number) + field.offset)

    def block(self, position):
        size, own = self.table.header.block_bytes, self.geometry
        entry = own.directory_bytes + 4 * (position // size % pow2(own.blocks))
        at = self.heap_at + size * self.table.word(DIRECTORIES, self.directory_at + entry, "I")
        return self.table.data[at : at + size]

    def value(self, number, field):
        """For a stacked field, the newest frame."""
        if field.in_heap:
            position, length, key_distance = self.span(number, field)
            block, at = self.block(position), position % self.table.header.block_bytes
            data = block[at : at + length]
            if field.compress:
                data = decompressed(block, at, length, key_distance, field.size)
        else:
            at = (self.box_at if field.mutable else self.row_at)(number) + field.offset
            data = self.table.data[at : at + field.size]
        return np.frombuffer(data, field.dtype).reshape(field.shape)

    def leaf(self, number):
        return self.first_leaf + number % self.geometry.leaves

    def priority(self, number):
        """NaN for a row that a reset wrote."""
        word = self.table.words(PRIORITIES, 8 * self.leaf(number), "fI", "priority lap")
        assert word.lap == number // self.geometry.leaves + 1
        return word.priority
