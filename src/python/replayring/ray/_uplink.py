"""Carries all of a node's lanes to its receiver. One call takes a parcel from each that has one."""

import logging
import threading
import time
from collections import deque
from typing import Any

import numpy as np
import ray
from ray.exceptions import RayError

from .._errors import Busy, Corrupt, Error
from . import _cluster
from ._hub import Home
from ._lane import Lane
from ._names import LaneName, RelayName
from ._receiver import Parcel, Receipt, Receiver, Reply

CALLS_IN_FLIGHT = 4
CALL_BYTES = 8 << 20  # a call takes no more parcels once it has this much
NAP = 0.005

log = logging.getLogger("replayring.ray")


class Uplink:
    def __init__(self, home: Home, hub: _cluster.Actor, relay: RelayName) -> None:
        self.home, self.hub, self.relay = home, hub, relay
        self.lock = threading.Lock()  # for the lanes, which the relay's callers ask about
        self.lanes: dict[str, Lane] = {}
        self.heard_at = time.monotonic()
        self.loss: Error | None = None  # why a lane that has gone lost rows, until a flush hears
        # The lanes whose seats are yet to be released, and whether the receiver has been asked.
        self._leaving: dict[str, bool] = {}
        self._receiver: _cluster.Actor | None = None
        self._calls: deque[Any] = deque()
        self._stopping = threading.Event()
        self._thread = _cluster.run_thread(self._run)

    def adopt(self, name: LaneName) -> Lane:
        with self.lock:
            if name.id not in self.lanes:
                self.lanes[name.id] = Lane(self.relay, name, self.home.shape.lossy)
            return self.lanes[name.id]

    def release_all_but_adopted(self, lane_ids: set[str]) -> None:
        with self.lock:
            for lane_id in lane_ids - self.lanes.keys():
                self._leaving.setdefault(lane_id, False)

    def stop(self) -> None:
        self._stopping.set()
        self._thread.join()
        if self._receiver:
            ray.wait([self._receiver.close.remote()], timeout=5)
            ray.kill(self._receiver)

    def _run(self) -> None:
        while not self._stopping.is_set():
            with self.lock:
                self._retire()
                parcels = self._pack() if len(self._calls) < CALLS_IN_FLIGHT else []
            try:
                self._send(parcels)
                self._collect(0 if parcels else NAP)
            except (RayError, Corrupt) as error:
                log.warning("starting a new receiver after: %s", error)
                self._restart()

    def _retire(self) -> None:
        """A table goes before its seat. After a kill between the two, the hub tells of the seat."""
        for lane in [lane for lane in self.lanes.values() if lane.is_finished()]:
            if not lane.has_arrived():
                self.loss = lane.failure
            lane.remove()
            del self.lanes[lane.name.id]
            self._leaving[lane.name.id] = False

    def _pack(self) -> list[tuple[LaneName, Parcel]]:
        """Once one lane is due the others come along, since a call costs more than a parcel."""
        if not any(lane.is_due() for lane in self.lanes.values()):
            return []
        parcels, room = [], CALL_BYTES
        for lane in sorted(self.lanes.values(), key=lambda lane: lane.packed_at):
            if room > 0 and (parcel := lane.pack()):
                parcels.append((lane.name, np.frombuffer(parcel, np.uint8)))
                room -= len(parcel)
        return parcels

    def _send(self, parcels: list[tuple[LaneName, Parcel]]) -> None:
        with self.lock:
            leaving = [lane_id for lane_id, was_asked in self._leaving.items() if not was_asked]
            self._leaving = dict.fromkeys(self._leaving, True)
            awaits_replies = self._leaving or any(lane.in_flight for lane in self.lanes.values())
        if parcels or leaving or (awaits_replies and not self._calls):
            self._receiver = self._receiver or _cluster.start(
                Receiver, self.home.node, self.home, self.hub, self.relay
            )
            # Ray has copied the parcels by the time this returns.
            self._calls.append(self._receiver.exchange.remote(parcels, leaving))

    def _collect(self, timeout: float) -> None:
        if not self._calls:
            time.sleep(timeout)
        elif ray.wait([self._calls[0]], timeout=timeout)[0]:
            replies: list[Reply] = ray.get(self._calls.popleft())
            with self.lock:
                for reply in replies:
                    self._take(*reply)

    def _take(self, lane_id: str, answer: Receipt | Error | None) -> None:
        self.heard_at = time.monotonic()
        if isinstance(answer, Corrupt):
            raise answer
        if lane_id in self._leaving and isinstance(answer, Busy):
            self._leaving[lane_id] = False  # an earlier receiver has yet to let go
        elif lane_id in self._leaving:
            del self._leaving[lane_id]
        elif isinstance(answer, Receipt):
            self.lanes[lane_id].acknowledge(*answer)
        elif answer:
            self.lanes[lane_id].refuse(answer)

    def _restart(self) -> None:
        """After any failed call, nobody knows which parcels came. A new receiver's receipts do."""
        if self._receiver:
            ray.kill(self._receiver)
        self._receiver = None
        self._calls.clear()
        with self.lock:
            self._leaving = dict.fromkeys(self._leaving, False)
            for lane in self.lanes.values():
                lane.restart()
        self._stopping.wait(0.2)
