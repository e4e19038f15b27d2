"""share(), and the handle that it gives."""

import atexit
import contextlib
import enum
import math
import os
import pickle
import time
from collections.abc import Callable, Iterable, Iterator, Mapping
from typing import Any, TypeVar

import numpy as np
import ray

from .. import _catalog, _core, _values
from .._errors import Busy, Closed, NotFound, SchemaError, Timeout
from .._table import Autoreset, Table
from . import _cluster, _local
from ._hub import Home, Hub
from ._names import NAMESPACE, LaneName, RelayName, ShareName, short
from ._relay import Relay

AnyWriter = TypeVar("AnyWriter", _core.Writer, _core.VectorWriter)

# The seconds that Ray gets to start our actors, which are no part of a caller's timeout.
STARTING = 120
# And to end them. It covers a relay's last sending, and Ray's noticing that a node is lost.
ENDING = 60


def share(table: Table, *, lossy: bool = False, backlog: int | None = None) -> "Shared":
    """Lets any node of the Ray cluster write to a table of this node, and read its newest rows.

    The share lasts until it is closed, or this process ends.

    lossy: remote writers never wait. Rows that could not be sent in time are counted as lost, and
        the episode is cut there.
    backlog: how many rows a remote writer may have that have not arrived. The default is 64 MiB
        of them, and at most 262,144; or at most 1,024 if pacing holds the writer back.
    """
    if not isinstance(table, Table):
        raise SchemaError(f"table: expected a replayring.Table, got {type(table).__name__}")
    if backlog is not None:
        backlog = _whole_number(backlog, "backlog", range(1, 2**40))
    stats = table.stats()
    shape = _local.Shape.of(table, stats, _values.as_flag(lossy, "lossy"), backlog)
    name, node = ShareName.new(table._id), _cluster.this_node()
    home = Home(name, node, _cluster.directory(), pickle.dumps(table), shape)
    options = {"name": str(name), "namespace": NAMESPACE, **_cluster.RESTARTED}
    hub = _cluster.start(Hub, node, home, **options)
    # From now on the hub holds the table, which keeps an unnamed one alive.
    ray.get(hub.is_shut_down.remote())
    shared = Shared(home, hub, table.name, len(stats["writers"]), stats["remote"])
    shared._sharer = os.getpid()
    atexit.register(shared.close)
    return shared


class Shared:
    """A table that is shared with a Ray cluster. Pass it to actors and tasks on any node."""

    def __init__(self, home: Home, hub: Any, name: str, seats: int, remote: bool) -> None:
        self._home, self._hub = home, hub
        self._name, self._seats, self._remote = name, seats, remote
        self._sharer: int | None = None  # the process, if this is the handle that share() gave
        self._readable: dict[int, tuple[Table, int]] = {}  # by seat: a table, and its seat there

    def writer(
        self, index: int | None = None, *, timeout: float | None = 60, paced: bool = True
    ) -> _core.Writer:
        """Takes a seat, as `Table.writer()` does. Raises `Busy` if none is free in time.

        On another node than the table's, the writer's calls return None in place of ids.
        """
        return self._open(
            lambda table, seat: table.writer(seat, timeout=0, paced=paced), index, timeout, paced
        )

    def vector_writer(
        self,
        index: int | None = None,
        *,
        autoreset: Autoreset | enum.Enum | None = None,
        timeout: float | None = 60,
        paced: bool = True,
    ) -> _core.VectorWriter:
        """As `writer()`, for `Table.vector_writer()`."""

        def open_on(table: Table, seat: int | None) -> _core.VectorWriter:
            return table.vector_writer(seat, autoreset=autoreset, timeout=0, paced=paced)

        return self._open(open_on, index, timeout, paced)

    def flush(self, timeout: float | None = None) -> None:
        """Waits until the rows that this node's writers have added so far have arrived."""
        tries, began = _tries(timeout), time.monotonic()
        name = self._relay_name()
        if not (_cluster.find(name) or any(table.lane for _, table in _local.listed(name))):
            self._check_open()
            return
        relay = self._relay()
        for is_late in tries:
            if not (rows := _cluster.result(relay.unarrived.remote(began))):
                return
            if is_late:
                raise Timeout(
                    f"{rows:,} rows of this node have not arrived in table {self._name!r} after "
                    f"{timeout} s; they are still being sent, and `replayring top` on its node "
                    "shows what holds them back"
                )

    def latest(
        self,
        writer: int = 0,
        stream: int = 0,
        after: int | np.integer[Any] | None = None,
        timeout: float | None = 0,
        *,
        out: Mapping[str, Any] | None = None,
        fields: Iterable[str | tuple[str | int, ...]] | None = None,
    ) -> _core.Batch | None:
        """`Table.latest()`, for plain rows. On another node it reads that node's copy.

        The first call there waits for the copy. Its ids are the copy's own, so they serve only
        for `after`, and only on that node.
        """
        writer = _whole_number(writer, "writer", range(self._seats))
        if writer not in self._readable:
            self._readable[writer] = self._open_to_read(writer)
        table, seat = self._readable[writer]
        if table.is_shut_down and table.removed:
            raise Closed(f"table {self._name!r} is no longer shared")
        return table.latest(seat, stream, after, timeout, out=out, fields=fields)

    @property
    def is_shut_down(self) -> bool:
        """Whether the table was shut down, or the share has ended. It asks the table's node."""
        try:
            return self._check_open()
        except Closed:
            return True

    def close(self) -> None:
        """Ends the share, and removes its relays and local tables. A pickled copy does nothing.

        Rows that are on their way get up to 30 s to arrive, or 1 s while the table holds them
        back. A seat whose rows have not all arrived counts a gap.
        """
        for table, _ in self._readable.values():
            table.close()
        self._readable.clear()
        if self._sharer != os.getpid():
            return
        self._sharer = None
        atexit.unregister(self.close)
        if not _cluster.is_joined():
            return
        names = (RelayName(self._home.share, short(node["NodeID"])) for node in ray.nodes())
        relays = [relay for name in names if (relay := _cluster.find(name))]
        for relay in relays:
            relay.drain.remote()
        cut_short = {lane for lanes in _close_and_kill(relays) for lane in lanes}
        _close_and_kill([self._hub], cut_short)

    def __enter__(self) -> "Shared":
        return self

    def __exit__(self, *exception: object) -> None:
        self.close()

    def __reduce__(self) -> tuple[Any, ...]:
        return Shared, (self._home, self._hub, self._name, self._seats, self._remote)

    def __repr__(self) -> str:
        return f"<replayring.ray.Shared {self._name!r}, of node {short(self._home.node)}>"

    def _check_open(self) -> bool:
        """Returns whether the table is shut down."""
        _cluster.this_node()
        return bool(_cluster.result(self._hub.is_shut_down.remote()))

    def _is_home(self) -> bool:
        return _cluster.this_node() == self._home.node

    def _relay_name(self) -> RelayName:
        return RelayName(self._home.share, short(_cluster.this_node()))

    def _relay(self) -> _cluster.Actor:
        name = self._relay_name()
        if relay := _cluster.find(name):
            return relay
        self._check_open()
        options = {"name": str(name), "namespace": NAMESPACE, **_cluster.RESTARTED}
        options |= {"lifetime": "detached", "get_if_exists": True}
        return _cluster.start(Relay, _cluster.this_node(), name, _cluster.directory(), **options)

    def _open(
        self,
        open_on: Callable[[Table, int | None], AnyWriter],
        index: int | None,
        timeout: float | None,
        paced: bool,
    ) -> AnyWriter:
        if not self._remote:
            raise SchemaError(
                f"table {self._name!r} takes no remote writers; create it with remote=True"
            )
        index = None if index is None else _whole_number(index, "index", range(self._seats))
        wanted, tries = LaneName.new(index, _values.as_flag(paced, "paced")), _tries(timeout)
        if self._is_home():
            return self._open_at_home(open_on, index, tries)
        relay = self._relay()
        lane, writer = self._open_lane(open_on, wanted)
        try:
            writer._make_remote(self._await_seat(relay, lane, tries))
        except BaseException:
            if lane is wanted:  # first, so that no other writer goes on in it
                _local.discard(self._relay_name().lane_table(lane))
            writer.close()
            raise
        return writer

    def _open_at_home(
        self,
        open_on: Callable[[Table, int | None], AnyWriter],
        index: int | None,
        tries: Iterator[bool],
    ) -> AnyWriter:
        self._check_open()
        with self._home.open() as table:
            while True:
                is_late = next(tries)
                try:
                    return open_on(table, _cluster.result(self._hub.vacate.remote(index)))
                except Busy:
                    if is_late:
                        raise

    def _open_lane(
        self, open_on: Callable[[Table, int | None], AnyWriter], wanted: LaneName
    ) -> tuple[LaneName, AnyWriter]:
        """Goes on in the table of a writer that has gone, or else makes one."""
        relay, shape = self._relay_name(), self._home.shape
        for name, parsed in _local.listed(relay):
            if (lane := parsed.lane) and (lane.index, lane.paced) == (wanted.index, wanted.paced):
                with contextlib.suppress(Busy, NotFound), shape.open_lane(name) as table:
                    writer = open_on(table, None)
                    if not (table.removed or table.is_shut_down):
                        return lane, writer
                    writer.close()
        name = relay.lane_table(wanted)
        with shape.create_lane(name) as table:
            try:
                with contextlib.suppress(Busy):
                    writer = open_on(table, None)
                    if not table.removed:
                        return wanted, writer
                    writer.close()
            except BaseException:
                _local.discard(name)
                raise
        # Before we had its seat, another writer took it, or a relay that found it empty.
        return self._open_lane(open_on, LaneName.new(wanted.index, wanted.paced))

    def _await_seat(self, relay: _cluster.Actor, lane: LaneName, tries: Iterator[bool]) -> int:
        began = time.monotonic()
        while True:
            is_late = next(tries)
            answer = _cluster.result(relay.seat_of.remote(lane))
            if isinstance(answer, int):
                return answer
            if is_late and answer:
                raise answer
            if is_late:
                self._check_starting(began)

    def _open_to_read(self, writer: int) -> tuple[Table, int]:
        if self._home.shape.reset_rows:
            raise SchemaError(f"table {self._name!r} holds episodes; latest() shares plain rows")
        if self._is_home():
            self._check_open()
            return self._home.open(), writer
        relay, began = self._relay(), time.monotonic()
        for _ in _tries(None):
            if _cluster.result(relay.is_mirrored.remote(writer)):
                break
            self._check_starting(began)
        return _catalog.open(self._relay_name().mirror_table(writer)), 0

    def _check_starting(self, began: float) -> None:
        if time.monotonic() > began + STARTING:
            raise Timeout(
                f"the node of table {self._name!r} has not answered in {STARTING} s; Ray's log of "
                "this node's Relay says why"
            )


def _close_and_kill(actors: list[_cluster.Actor], *arguments: Any) -> list[Any]:
    """Gives the answers of those that were still there to answer."""
    calls, answers = [actor.close.remote(*arguments) for actor in actors], []
    for call in ray.wait(calls, num_returns=len(calls), timeout=ENDING)[0] if calls else []:
        with contextlib.suppress(Closed):
            answers.append(_cluster.result(call))
    for actor in actors:
        ray.kill(actor)
    return answers


def _whole_number(value: Any, name: str, allowed: range) -> int:
    with contextlib.suppress(TypeError, ValueError, OverflowError):
        if not isinstance(value, bool) and int(value) == value and int(value) in allowed:
            return int(value)
    limits = f"from {allowed.start:,} to {allowed.stop - 1:,}"
    raise SchemaError(f"{name}: expected a whole number {limits}, got {_values.brief(value)}")


def _tries(timeout: float | None) -> Iterator[bool]:
    """For each try, whether the time is up. It sleeps between them, longer each time."""
    is_number = isinstance(timeout, int | float | np.integer | np.floating)
    if timeout is not None and not (is_number and timeout >= 0):
        raise SchemaError(f"timeout: expected seconds or None, got {_values.brief(timeout)}")
    deadline = time.monotonic() + (math.inf if timeout is None else timeout)

    def paced() -> Iterator[bool]:
        pause = 0.002
        while True:
            yield time.monotonic() >= deadline
            time.sleep(pause)
            pause = min(1.3 * pause, 0.1)

    return paced()
