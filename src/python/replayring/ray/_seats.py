"""Gives a shared table's seats to lanes, and frees them. A source's `host` says whose it is."""

from collections.abc import Callable, Iterable
from dataclasses import dataclass

from .._table import Table
from ._local import Shape
from ._names import LaneName, RelayName, parse_host

# How long a dead receiver may keep its lock, while the kernel unmaps its memory.
LOCK_SECONDS = 1


@dataclass(frozen=True)
class Seat:
    index: int
    host: str
    relay: RelayName
    lane: str
    is_held: bool


@dataclass(frozen=True)
class Seats:
    """Each call can be made again after a kill. Only one may be under way for a share."""

    table: Table
    shape: Shape
    ended: Callable[[Iterable[RelayName]], set[RelayName]]

    def taken(self) -> list[Seat]:
        """The seats that lanes have, of this share or another."""
        seats = []
        for writer in self.table.stats()["writers"]:
            source = writer["source"]
            if source and source["present"] and (by := parse_host(self.table._id, source["host"])):
                is_held = writer["state"] not in ("free", "dead")
                seats.append(Seat(writer["index"], source["host"], *by, is_held))
        return seats

    def abandoned(self, taken: list[Seat], index: int | None = None) -> list[Seat]:
        idle = [seat for seat in taken if not seat.is_held and index in (None, seat.index)]
        ended = self.ended(seat.relay for seat in idle)
        return [seat for seat in idle if seat.relay in ended]

    def claim(self, relay: RelayName, lane: LaneName, parcel: bytes | memoryview) -> int:
        """Reserves a seat for a lane, or raises `Busy`.

        An abandoned seat comes first, since its rows would otherwise never be evicted.
        """
        taken = self.taken()
        for seat in taken:
            if (seat.relay, seat.lane) == (relay, lane.id):
                return seat.index
        for seat in self.abandoned(taken, lane.index):
            return self._replace(seat, parcel)
        with self.table.unpacker(parcel, lane.index, timeout=0) as unpacker:
            return unpacker.index

    def release(self, relay: RelayName, lane: str) -> None:
        for seat in self.taken():
            if (seat.relay, seat.lane) == (relay, lane):
                self.table.drop_source(seat.index)

    def vacate(self, seat: Seat) -> None:
        """Frees a seat that has lost rows. An empty source takes it first, which counts a gap."""
        with self.shape.create_lane(None) as empty, empty.packer(host=seat.host) as packer:
            self._replace(seat, packer.pack(0))
        self.table.drop_source(seat.index)

    def _replace(self, seat: Seat, parcel: bytes | memoryview) -> int:
        self.table.unpacker(parcel, seat.index, replace=True, timeout=LOCK_SECONDS).close()
        return seat.index
