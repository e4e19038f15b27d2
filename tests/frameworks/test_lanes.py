"""The parts of replayring.ray that need no cluster: names, local tables, lanes and seats."""

import time

import numpy as np
import pytest
import ray

import replayring as rr
import replayring.ray
from replayring.ray import _cluster, _lane, _names, _relay
from replayring.ray._local import Shape
from replayring.ray._names import LaneName, RelayName, ShareName
from replayring.ray._seats import Seats

ROWS = {"serial": "int64"}


def shape_of(table, lossy=False, backlog=None):
    return Shape.of(table, table.stats(), lossy, backlog)


def relay_of(table, node="0" * 12):
    return RelayName(ShareName(table._id, "abcdef"), node)


def test_sharing_starts_no_cluster():
    with pytest.raises(rr.Closed, match=r"call ray\.init\(\) first"):
        replayring.ray.share(rr.create(ROWS, 8))
    assert not ray.is_initialized()


@pytest.mark.parametrize("host", ["lab", "ü" * 60, "x (ray 000000-000000000000-00000000)\n"])
def test_names_say_whose_a_table_and_a_seat_are(host, monkeypatch):
    monkeypatch.setattr("socket.gethostname", lambda: host)
    relay = RelayName(ShareName.new(5), "0123456789ab")
    for lane in (LaneName.new(None, True), LaneName.new(7, False)):
        assert _names.parse_table(relay.lane_table(lane)) == _names.LocalName(relay, lane, None)
        assert _names.parse_host(5, relay.host(lane)) == (relay, lane.id)
        assert len(relay.host(lane).encode()) <= 64
    assert _names.parse_table(relay.mirror_table(3)).mirrored == 3
    assert _names.parse_table("ray-steps") is _names.parse_host(5, "robot") is None


@pytest.mark.parametrize(
    ("fields", "options", "rows"),
    [
        (ROWS, {}, 2**18),
        (ROWS, {"samples_per_insert": 1, "error_buffer": 8}, 1024),
        ({"image": ("uint8", (2**20,))}, {}, 63),
        ({"image": ("uint8", (2**24,))}, {"streams": 2}, 8),
    ],
)
def test_a_lanes_table_is_small(fields, options, rows):
    with rr.create(fields, 2, **options) as table, shape_of(table).create_lane(None) as lane:
        assert lane.capacity == rows


@pytest.mark.parametrize("stacked", [None, 4, 16])
@pytest.mark.parametrize("extra", ["int32", "str"])
def test_the_least_backlog_holds_any_fields(stacked, extra):
    obs = {"image": rr.Field(("uint8", (16, 30)), stacked=stacked, compress=True), "more": extra}
    with (
        rr.create(rr.episodes(obs, "int64"), 1000, streams=3, memory=64 << 20) as table,
        shape_of(table, backlog=1).create_lane(None) as lane,
    ):
        assert lane.stats()["memory"]["block_bytes"] == table.stats()["memory"]["block_bytes"]
        obs = {"image": np.zeros((16, 30), np.uint8), "more": 1 if extra == "int32" else "one"}
        lane.writer().transition(obs, 0, 0, obs, False, False, timeout=0)


class Source:
    """A lane and its writer, with the test in the place of the relay and the receiver."""

    def __init__(self, seats, relay, index=None):
        self.seats, self.relay, self.name = seats, relay, LaneName.new(index, True)
        with seats.shape.create_lane(relay.lane_table(self.name)) as table:
            self.writer = table.writer()
        self.lane = _lane.Lane(relay, self.name, False)
        self.hello = self.pack()

    def pack(self):
        parcel = self.lane.pack()
        return parcel and bytes(parcel)

    def claim(self):
        return self.seats.claim(self.relay, self.name, self.hello)

    def connect(self):
        self.unpacker = self.seats.table.unpacker(self.hello, self.claim())
        self.lane.acknowledge(self.unpacker.index, self.unpacker.receipt())
        return self

    def deliver(self, parcel):
        self.lane.acknowledge(self.unpacker.index, self.unpacker.unpack(parcel))


@pytest.fixture
def dead():
    return set()


@pytest.fixture
def seats(dead, monkeypatch):
    monkeypatch.setattr(_lane, "LINGER", 0)
    with rr.create(ROWS, 300, writers=3, remote=True) as table:
        yield Seats(table, shape_of(table, backlog=100), lambda relays: dead & set(relays))


def gaps(table):
    return [writer["source"] and writer["source"]["gaps"] for writer in table.stats()["writers"]]


def test_a_claim_and_a_release_can_be_made_twice(seats):
    first, second = (Source(seats, relay_of(seats.table), 1) for _ in range(2))
    assert first.claim() == first.claim() == 1
    with pytest.raises(rr.Busy):
        second.claim()
    seats.release(first.relay, first.name.id)
    assert second.claim() == 1
    seats.release(first.relay, first.name.id)
    assert [seat.lane for seat in seats.taken()] == [second.name.id]
    assert gaps(seats.table) == [None, 0, None]


def test_only_a_seat_whose_relay_has_ended_is_taken_over(seats, dead):
    lost, other = relay_of(seats.table, "1" * 12), relay_of(seats.table)
    seats.table.unpacker(rr.create(ROWS, 8).packer(host="robot").pack(0), 0).close()
    assert Source(seats, lost, 2).claim() == 2
    dead.add(lost)
    assert [Source(seats, other).claim() for _ in range(2)] == [2, 1]
    with pytest.raises(rr.Busy):
        Source(seats, other).claim()
    assert gaps(seats.table) == [0, 0, 1]


def test_a_lane_knows_what_has_arrived_while_its_writer_goes_on(seats):
    source = Source(seats, relay_of(seats.table)).connect()
    source.writer.add({"serial": 0})
    early = source.pack()
    source.writer.add({"serial": 1})
    moment = time.monotonic()
    late = source.pack()
    source.writer.add({"serial": 2})
    source.deliver(early)
    assert not source.lane.has_arrived(moment)
    source.deliver(late)
    assert source.lane.has_arrived(moment) and not source.lane.has_arrived()


def test_a_lane_has_few_parcels_in_flight_and_finishes_after_its_writer(seats):
    source = Source(seats, relay_of(seats.table)).connect()
    parcels = []
    for serial in range(10):
        source.writer.add({"serial": serial})
        parcels += filter(None, [source.pack()])
    assert len(parcels) == _lane.IN_FLIGHT
    for parcel in parcels:
        source.deliver(parcel)
    source.deliver(source.pack())
    assert not source.lane.is_finished()
    source.writer.add({"serial": 10})
    source.writer.close()
    assert not source.lane.is_finished()
    source.deliver(source.pack())
    assert source.lane.is_finished() and len(seats.table) == 11


def test_a_sweep_removes_only_unused_tables_of_relays_that_have_ended(seats, monkeypatch):
    lost, living = relay_of(seats.table, "1" * 12), relay_of(seats.table)
    monkeypatch.setattr(_cluster, "ended", lambda relays: {lost} & set(relays))
    names = [relay.lane_table(LaneName.new(None, True)) for relay in (lost, lost, living)]
    for name in [*names, "ray-steps"]:
        seats.shape.create_lane(name).close()
    with rr.open(names[1]).writer():
        _relay.sweep()
    assert set(rr.tables()) == {*names[1:], "ray-steps", seats.table.name}
