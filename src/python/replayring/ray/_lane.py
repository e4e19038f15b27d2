"""The relay's end of one local table: when to pack, what has arrived, and when it is finished."""

import contextlib
import math
import time
from collections import deque

from .. import _catalog
from .._core import Writer
from .._errors import Busy, Closed, Error
from ._local import CONSUMER
from ._names import LaneName, RelayName

IN_FLIGHT = 4  # parcels
# Seconds between parcels: with a few rows, with none, and while there is no seat.
LINGER, HEARTBEAT, ASK_AGAIN = 0.02, 1, 0.2
# The most that a parcel can hold. The table is smaller, so each parcel takes all that is new.
UNLIMITED = 2**32 - 1


class Lane:
    def __init__(self, relay: RelayName, name: LaneName, lossy: bool) -> None:
        self.name = name
        self.table = _catalog.open(relay.lane_table(name))
        self.packer = self.table.packer(
            None if lossy else CONSUMER, host=relay.host(name), max_bytes=UNLIMITED, timeout=None
        )
        self.streams = self.table.stats()["streams"]
        self.seat: int | None = None
        self.refusal: Busy | None = None  # why it has no seat yet
        self.failure: Error | None = None  # why no more of its rows will arrive
        self.packed_at = -math.inf
        self._arrived_until = -math.inf
        # For each parcel on its way: all rows from before this time have arrived once it has.
        self.in_flight: deque[float] = deque()
        self._own_writer: Writer | None = None

    def restart(self) -> None:
        """For a new receiver, which knows nothing of this lane."""
        self.seat, self.packed_at = None, -math.inf
        self.in_flight.clear()

    def is_due(self, early: bool = False) -> bool:
        """With `early`, whether it has a use for a call that goes out anyway."""
        age = time.monotonic() - self.packed_at
        if self.failure or len(self.in_flight) >= (1 if self.seat is None else IN_FLIGHT):
            return False
        if self.seat is None:
            return age >= ASK_AGAIN
        if rows := self.packer.lag:
            is_idle = early and not self.in_flight
            return is_idle or age >= LINGER or rows >= self.table.capacity / IN_FLIGHT
        return age >= (HEARTBEAT / 2 if early else HEARTBEAT) and not self.in_flight

    def pack(self) -> memoryview | None:
        """A parcel, if one is due. Each must get a reply, or else a restart() must follow.

        Its bytes are the packer's, and must not be touched after the next pack() or remove().
        """
        if not self.is_due(early=True):
            return None
        now = self.packed_at = time.monotonic()
        try:
            parcel = self.packer._lend()
        except Busy:
            return None  # a lossy writer kept overtaking the copy
        except Closed as error:
            self.refusal = Busy(str(error))  # shut down, and with nothing to send
            return None
        took_all = len(parcel) < UNLIMITED // (4 * self.streams) or not self.packer.lag
        self.in_flight.append(now if took_all and self.seat is not None else -math.inf)
        return parcel

    def acknowledge(self, seat: int, receipt: bytes) -> None:
        self.packer.acknowledge(receipt)
        self.seat, self.refusal = seat, None
        self._arrived_until = max(self._arrived_until, self.in_flight.popleft())

    def refuse(self, error: Error) -> None:
        self.in_flight.popleft()
        if isinstance(error, Busy) and self.seat is None:
            self.refusal = error
        elif not self.failure:
            self.failure = error
            self.table.shutdown()

    def has_arrived(self, until: float = math.inf) -> bool:
        """Whether all the rows have that were added before a time of time.monotonic()."""
        return self._arrived_until >= until or not self.packer.unacknowledged

    def is_finished(self) -> bool:
        """Whether its writer has gone, and nothing more can arrive.

        It takes the table's seat to be sure, since a new writer may otherwise go on in the table.
        """
        if self.in_flight or not (self.failure or self.has_arrived()):
            return False
        if not self._own_writer and not self.table.live_writers:
            with contextlib.suppress(Busy):
                self._own_writer = self.table.writer(timeout=0)
        return bool(self._own_writer and (self.failure or self.has_arrived()))

    def remove(self) -> None:
        _catalog.remove(self.table.name, missing_ok=True)
        for handle in (self._own_writer, self.packer, self.table):
            if handle:
                handle.close()
