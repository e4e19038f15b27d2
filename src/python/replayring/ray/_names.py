"""The names of a share's actors, tables and sources. They tell a restarted actor its work."""

import re
import secrets
import socket
from dataclasses import dataclass

NAMESPACE = "replayring"

_RELAY = r"(?P<token>[0-9a-f]{6})-(?P<node>[0-9a-f]{12})"
_TABLE = re.compile(rf"ray-(?P<table_id>[0-9a-f]{{16}})-{_RELAY}-(?P<rest>.+)")
_HOST = re.compile(rf".* \(ray {_RELAY}-(?P<lane>[0-9a-f]{{8}})\)", re.S)
_LANE = re.compile(r"(?P<id>[0-9a-f]{8})-(?P<index>any|\d+)-(?P<pacing>paced|unpaced)")
_MIRROR = re.compile(r"latest-(\d+)")
_HOST_BYTES = 64  # in a parcel


def short(node_id: str) -> str:
    return node_id[:12]


@dataclass(frozen=True)
class ShareName:
    """A table may be shared more than once, and a token tells those shares apart."""

    table_id: int
    token: str

    @classmethod
    def new(cls, table_id: int) -> "ShareName":
        return cls(table_id, secrets.token_hex(3))

    def __str__(self) -> str:
        """The name of its hub."""
        return f"{self.table_id:016x}-{self.token}"


@dataclass(frozen=True)
class LaneName:
    """A lane is the way from one local table to one seat. Its writer chose `index` and `paced`."""

    id: str
    index: int | None
    paced: bool

    @classmethod
    def new(cls, index: int | None, paced: bool) -> "LaneName":
        return cls(secrets.token_hex(4), index, paced)

    def __str__(self) -> str:
        index = "any" if self.index is None else self.index
        return f"{self.id}-{index}-{'paced' if self.paced else 'unpaced'}"


@dataclass(frozen=True)
class RelayName:
    share: ShareName
    node: str  # short()

    def __str__(self) -> str:
        return f"{self.share}-{self.node}"

    def lane_table(self, lane: LaneName) -> str:
        return f"ray-{self}-{lane}"

    def mirror_table(self, writer: int) -> str:
        return f"ray-{self}-latest-{writer}"

    def host(self, lane: LaneName) -> str:
        """What the shared table's stats, and its checkpoints, call a lane's source."""
        tag = f" (ray {self.share.token}-{self.node}-{lane.id})"
        return socket.gethostname().encode()[: _HOST_BYTES - len(tag)].decode(errors="ignore") + tag


@dataclass(frozen=True)
class LocalName:
    """What a local table's name says: it is a lane's, or the mirror of a seat."""

    relay: RelayName
    lane: LaneName | None
    mirrored: int | None


def parse_table(name: str) -> LocalName | None:
    if not (parts := _TABLE.fullmatch(name)):
        return None
    relay = RelayName(ShareName(int(parts["table_id"], 16), parts["token"]), parts["node"])
    if lane := _LANE.fullmatch(parts["rest"]):
        index = None if lane["index"] == "any" else int(lane["index"])
        return LocalName(relay, LaneName(lane["id"], index, lane["pacing"] == "paced"), None)
    mirror = _MIRROR.fullmatch(parts["rest"])
    return LocalName(relay, None, int(mirror[1])) if mirror else None


def parse_host(table_id: int, host: str) -> tuple[RelayName, str] | None:
    """The relay and the lane's id. None for a source that came by another channel."""
    parts = _HOST.fullmatch(host)
    if not parts:
        return None
    return RelayName(ShareName(table_id, parts["token"]), parts["node"]), parts["lane"]
