"""The actor that unpacks one relay's parcels, beside the shared table.

Pacing may hold a lane back for as long as it likes, so each lane has a thread, and no call waits
for one. A reply goes back with whichever call ends next.
"""

import concurrent.futures
import contextlib
from collections.abc import Callable
from concurrent.futures import Future, ThreadPoolExecutor
from dataclasses import dataclass, field
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from .._core import Unpacker
from .._errors import Error, Timeout
from . import _cluster
from ._hub import Home
from ._names import LaneName, RelayName

# How long a call waits for replies, if it has brought parcels and if it has not.
BRIEFLY, PATIENTLY = 0.01, 0.05

# Ray hands an array over with no copy, and bytes with one.
Parcel = NDArray[np.uint8]


class Receipt(NamedTuple):
    seat: int
    data: bytes


# A lane's id, and its answer to a parcel; or None, which says that its seat is released.
Reply = tuple[str, Receipt | Error | None]


@dataclass
class Lane:
    thread: ThreadPoolExecutor = field(default_factory=lambda: ThreadPoolExecutor(1))
    unpacker: Unpacker | None = None


class Receiver:
    def __init__(self, home: Home, hub: _cluster.Actor, relay: RelayName) -> None:
        _cluster.use_directory(home.directory)
        self.home, self.hub, self.relay = home, hub, relay
        self.lanes: dict[str, Lane] = {}
        self.jobs: list[Future[Reply]] = []

    def exchange(self, parcels: list[tuple[LaneName, Parcel]], leaving: list[str]) -> list[Reply]:
        """Each parcel gets one reply, and so does each lane that leaves. They keep their order."""
        new = [self._submit(name.id, self._take, name, parcel) for name, parcel in parcels]
        for lane_id in leaving:
            new.append(self._submit(lane_id, self._release, lane_id))
            self.lanes.pop(lane_id).thread.shutdown(wait=False)
        self.jobs += new
        if new:
            concurrent.futures.wait(new, BRIEFLY)
        else:
            concurrent.futures.wait(self.jobs, PATIENTLY, concurrent.futures.FIRST_COMPLETED)
        # Newest first: if a lane's later job is seen to be done, its earlier ones will be too.
        done = {job for job in reversed(self.jobs) if job.done()}
        replies = [job.result() for job in self.jobs if job in done]
        self.jobs = [job for job in self.jobs if job not in done]
        return replies

    def close(self) -> None:
        for lane in self.lanes.values():
            if lane.unpacker:
                lane.unpacker.close()

    def _submit(self, lane_id: str, work: Callable[..., Any], *arguments: Any) -> Future[Reply]:
        lane = self.lanes.setdefault(lane_id, Lane())

        def reply() -> Reply:
            try:
                return lane_id, work(lane, *arguments)
            except Error as error:
                return lane_id, error.with_traceback(None)

        return lane.thread.submit(reply)

    def _take(self, lane: Lane, name: LaneName, parcel: Parcel) -> Receipt:
        """A lane's first parcel only opens it, and the receipt says where to start."""
        if not lane.unpacker:
            seat = _cluster.result(self.hub.claim.remote(self.relay, name, parcel.tobytes()))
            with self.home.open() as table:
                lane.unpacker = table.unpacker(parcel.data, seat, paced=name.paced)
            return Receipt(seat, lane.unpacker.receipt())
        while True:
            # Each try counts as word from the source, so a paced one is not taken for silent.
            with contextlib.suppress(Timeout):
                return Receipt(lane.unpacker.index, lane.unpacker.unpack(parcel.data, 1))

    def _release(self, lane: Lane, lane_id: str) -> None:
        if lane.unpacker:
            lane.unpacker.close()
        _cluster.result(self.hub.release.remote(self.relay, lane_id))
