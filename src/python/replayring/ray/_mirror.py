"""Keeps a copy of a seat's newest rows on another node, for latest()."""

import contextlib
import logging
import threading

import numpy as np
import ray
from ray.exceptions import RayError

from .._core import Packer, Unpacker
from .._errors import Closed, Corrupt, Error
from . import _cluster, _local
from ._hub import Home
from ._lane import UNLIMITED
from ._names import RelayName
from ._receiver import Parcel

log = logging.getLogger("replayring.ray")


class Sender:
    """The actor beside the shared table. It has a packer for one mirror."""

    def __init__(self, home: Home, writer: int) -> None:
        _cluster.use_directory(home.directory)
        self.home, self.writer = home, writer
        self.packer: Packer | None = None

    def pack(self, receipt: bytes | None, timeout: float) -> Parcel | Error | None:
        """None if the table is shut down and has nothing new; an error if it cannot be read."""
        if not self.packer:
            try:
                with self.home.open() as table:
                    self.packer = table.packer(writer=self.writer, newest=True, max_bytes=UNLIMITED)
            except Error as error:
                return error
        if receipt:
            self.packer.acknowledge(receipt)
        with contextlib.suppress(Closed):
            return np.frombuffer(self.packer.pack(timeout), np.uint8)
        return None

    def close(self) -> None:
        if self.packer:
            self.packer.close()


class Mirror:
    """It asks for one parcel at a time, and so skips versions that come faster than they travel."""

    def __init__(self, home: Home, relay: RelayName, writer: int) -> None:
        self.home, self.writer = home, writer
        self.table = home.shape.create_mirror(relay.mirror_table(writer))
        self.is_filled = False  # it has had what the seat held when it was made, if anything
        self.failure: Error | None = None
        self._unpacker: Unpacker | None = None
        self._stopping = threading.Event()
        self._thread = _cluster.run_thread(self._run)

    def stop(self) -> None:
        self._stopping.set()
        self._thread.join()

    def _run(self) -> None:
        while not self._stopping.is_set():
            sender = _cluster.start(Sender, self.home.node, self.home, self.writer)
            try:
                self._follow(sender)
                ray.wait([sender.close.remote()], timeout=5)
            except (RayError, Corrupt) as error:
                log.warning("starting a new sender after: %s", error)
                self._stopping.wait(0.2)
            ray.kill(sender)

    def _follow(self, sender: _cluster.Actor) -> None:
        receipt = self._unpacker.receipt() if self._unpacker else None
        while not self._stopping.is_set():
            call = sender.pack.remote(receipt, 0.5 if self.is_filled else 0)
            while not ray.wait([call], timeout=0.5)[0]:
                if self._stopping.is_set():
                    return
            parcel = ray.get(call)
            if isinstance(parcel, Error):
                _local.discard(self.table.name)
                self.failure = parcel
                self._stopping.set()
                return
            if parcel is None:
                self.is_filled = True
                self._stopping.wait(0.5)
                continue
            self._unpacker = self._unpacker or self.table.unpacker(parcel.data, timeout=None)
            receipt = self._unpacker.unpack(parcel.data)
            self.is_filled = True
