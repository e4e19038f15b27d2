"""The actor that serves one share on one node. Its calls return at once, and callers ask again."""

import contextlib
import threading
import time

import ray

from .. import _catalog
from .._errors import Busy, Closed, Error, NotFound
from . import _cluster, _local
from ._hub import Home
from ._mirror import Mirror
from ._names import LaneName, RelayName
from ._uplink import Uplink

WATCH_EVERY = 0.5
# At the end it goes on sending for so many seconds. If the table may hold rows back, it gives up
# once it has heard nothing for the second.
DRAIN, STALLED = 30, 1


class Relay:
    def __init__(self, name: RelayName, directory: str | None) -> None:
        """Its arguments are small and plain, or a restart would need its creator to be alive."""
        _cluster.use_directory(directory)
        self.name = name
        self.hub: _cluster.Actor = _cluster.find(name.share)
        try:
            if not self.hub:
                raise Closed("the table is no longer shared")
            self.home: Home = _cluster.result(self.hub.describe.remote())
        except Closed:
            self._discard_tables()
            raise
        self.uplink = Uplink(self.home, self.hub, name)
        self.mirrors: dict[int, Mirror] = {}
        self.closed = False
        self.lock = threading.Lock()  # for those two
        sweep()
        for _, table in _local.listed(name):
            with contextlib.suppress(NotFound):  # its writer found no seat, and has removed it
                if table.lane:
                    self.uplink.adopt(table.lane)
                elif table.mirrored is not None:
                    self.is_mirrored(table.mirrored)
        self.actor = ray.get_runtime_context().current_actor
        _cluster.run_thread(self._watch)

    def seat_of(self, name: LaneName) -> int | Busy | None:
        """A lane's seat, or why it has none. None if the hub has not answered yet."""
        with self.lock:
            self._check_open()
            lane = self.uplink.adopt(name)
        if lane.failure:
            raise lane.failure
        return lane.refusal if lane.seat is None else lane.seat

    def unarrived(self, until: float) -> int:
        """Roughly how many rows from before a time have yet to arrive. 0 only if none has."""
        with self.uplink.lock:
            self._check_open()
            if loss := self.uplink.loss:
                self.uplink.loss = None
                raise loss
            behind = [lane for lane in self.uplink.lanes.values() if not lane.has_arrived(until)]
            for lane in behind:
                if lane.failure:
                    raise lane.failure
            return sum(lane.packer.unacknowledged for lane in behind)

    def is_mirrored(self, writer: int) -> bool:
        with self.lock:
            self._check_open()
            if writer not in self.mirrors:
                self.mirrors[writer] = Mirror(self.home, self.name, writer)
            if failure := self.mirrors[writer].failure:
                del self.mirrors[writer]
                raise failure
            return self.mirrors[writer].is_filled

    def drain(self) -> None:
        began = time.monotonic()
        while (now := time.monotonic()) < began + DRAIN:
            with self.uplink.lock:
                if all(
                    lane.failure or lane.has_arrived(began) for lane in self.uplink.lanes.values()
                ):
                    return
            if self.home.shape.may_wait and now > max(began, self.uplink.heard_at) + STALLED:
                return
            time.sleep(0.01)

    def close(self) -> set[str]:
        """Returns the lanes whose rows have not all arrived."""
        with self.lock:
            if not self.closed:
                self.closed = True
                self.uplink.stop()
                for mirror in self.mirrors.values():
                    mirror.stop()
                self._discard_tables()
            return {lane.name.id for lane in self.uplink.lanes.values() if not lane.has_arrived()}

    def _discard_tables(self) -> None:
        for name, _ in _local.listed(self.name):
            _local.discard(name)

    def _check_open(self) -> None:
        if self.closed:
            raise Closed("the table is no longer shared")

    def _watch(self) -> None:
        """Passes a shutdown on to the local tables, and ends the relay when the share has ended."""
        with contextlib.suppress(Closed):
            lane_ids = _cluster.result(self.hub.lanes_of.remote(self.name))
            self.uplink.release_all_but_adopted(lane_ids)
            while True:
                if _cluster.result(self.hub.is_shut_down.remote()):
                    self._shut_down()
                time.sleep(WATCH_EVERY)
        self.close()
        ray.kill(self.actor)

    def _shut_down(self) -> None:
        with self.lock, self.uplink.lock:
            for lane in self.uplink.lanes.values():
                lane.table.shutdown()
            for mirror in self.mirrors.values():
                mirror.table.shutdown()


def sweep() -> None:
    """Removes the local tables that were left on this host when a node, or a whole cluster, died.

    Another cluster's may be here too, and its relays are unknown to ours. But those are in use.
    """
    tables = dict(_local.listed())
    ended = _cluster.ended(table.relay for table in tables.values())
    for name in [name for name, table in tables.items() if table.relay in ended]:
        with contextlib.suppress(Error), _catalog.open(name) as table:
            stats = table.stats()
            if all(
                user["state"] in ("free", "dead") for user in stats["writers"] + stats["readers"]
            ):
                _local.discard(name)
