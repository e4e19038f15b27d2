"""The actor that stands for a share. While it lives the share does, and it deals the seats."""

import contextlib
import pickle
from dataclasses import dataclass

from .._errors import Busy
from .._table import Table
from . import _cluster
from ._local import Shape
from ._names import LaneName, RelayName, ShareName
from ._seats import Seats


@dataclass(frozen=True)
class Home:
    """Where a shared table is. Unlike the table, this can be unpickled on any node."""

    share: ShareName
    node: str
    directory: str | None
    pickled_table: bytes
    shape: Shape

    def open(self) -> Table:
        table: Table = pickle.loads(self.pickled_table)
        return table


class Hub:
    def __init__(self, home: Home) -> None:
        _cluster.use_directory(home.directory)
        self.home = home
        self.seats = Seats(home.open(), home.shape, _cluster.ended)

    def describe(self) -> Home:
        return self.home

    def is_shut_down(self) -> bool:
        """Raises `Closed` once the share is."""
        return self.seats.table.is_shut_down

    def claim(self, relay: RelayName, lane: LaneName, parcel: bytes) -> int:
        return self.seats.claim(relay, lane, parcel)

    def release(self, relay: RelayName, lane: str) -> None:
        self.seats.release(relay, lane)

    def lanes_of(self, relay: RelayName) -> set[str]:
        return {seat.lane for seat in self.seats.taken() if seat.relay == relay}

    def vacate(self, index: int | None) -> int | None:
        """Frees an abandoned seat for a writer on this node. Returns the index to ask for."""
        for seat in self.seats.abandoned(self.seats.taken(), index):
            self.seats.vacate(seat)
            return seat.index
        return index

    def close(self, cut_short: set[str]) -> None:
        """Frees the share's seats. `cut_short` has the lanes whose rows have not all arrived."""
        with self.seats.table as table:
            own = [seat for seat in self.seats.taken() if seat.relay.share == self.home.share]
            abandoned = self.seats.abandoned(own)
            for seat in own:
                # A receiver that is stopped keeps its seat. A later share finds that abandoned.
                with contextlib.suppress(Busy):
                    if seat in abandoned or seat.lane in cut_short:
                        self.seats.vacate(seat)
                    else:
                        table.drop_source(seat.index)
