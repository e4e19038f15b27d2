"""Stores a table of each feature that came with layout 2, and all that can be made from it.

    record_features.py ARCHIVE

Beside its file and its checkpoint, each table has a parcel of all its rows, the receipt for that
parcel, and the state of a follower that has read READ rows. The stored tables hold what value()
gives, so that must never change.
"""

import sys
import tempfile
from pathlib import Path

import numpy as np
from stored import Stored, checkpoint_files, lasting, table_path, write_archive

import replayring as rr

CAPACITY, WRITTEN, READ = 24, 60, 5
EPISODE_STEPS = 10
ROOM = {"memory": 1 << 18}

KINDS = {
    "serial": "int64",
    "word": str,
    "packed": rr.Field(("uint8", (3,)), align=32),
    "latent": rr.Field(("float32", (2,)), mutable=True),
    "late": rr.Field("int16", mutable=True),
    "picture": rr.Field(("uint8", (200,)), compress=True),
}

# Each has its fields, its options, and any of "episodes", "disk" and "remote".
TABLES = {
    "text": (["word"], ROOM, set()),
    "aligned": (["packed"], {}, set()),
    "discount": ([], {}, {"episodes"}),
    "mutable": (["latent", "late"], {}, set()),
    "remote": ([], {}, {"remote"}),
    "disk": ([], {}, {"disk"}),
    "all-in-rows": (list(KINDS), {**ROOM, "prioritized": True}, {"disk", "remote"}),
    "all-in-episodes": (list(KINDS), {**ROOM, "prioritized": True}, {"episodes", "disk", "remote"}),
}


def value(field, serial, updated=False):
    """Every third row gets new values for its mutable fields."""
    version = serial + 1000 * (updated and serial % 3 == 0)
    return {
        "serial": serial,
        "word": "é猫x"[: serial % 4],
        "packed": [serial, 1, 2],
        "latent": [version, -0.5],
        "late": version,
        "picture": (np.arange(200) == serial % 200) * 9,
        "obs": serial,
        "next_obs": serial + 1,
        "action": serial % 5,
        "reward": serial / 4,
        "discount": 0.5 + serial % 2 / 4,
    }[field]


class Subject:
    """One of TABLES."""

    def __init__(self, name):
        names, self.options, self.traits = TABLES[name]
        self.kinds = {field: KINDS[field] for field in ["serial", *names]}
        self.episodes = "episodes" in self.traits
        self.mutable = [field for field in ("latent", "late") if field in self.kinds]

    def create(self, **options):
        fields = self.kinds
        if self.episodes:
            fields = rr.episodes("int32", "int8", extras=fields, discount=True)
        return rr.create(fields, CAPACITY, numa=None, **self.options, **options)

    def write(self, table, serials):
        with table.writer() as writer:
            for serial in serials:
                row = {field: value(field, serial) for field in self.kinds}
                if self.episodes:
                    step = [value(part, serial) for part in ("obs", "action", "reward", "next_obs")]
                    ends = (serial + 1) % EPISODE_STEPS == 0
                    discount = value("discount", serial)
                    row_id = writer.transition(*step, False, ends, extras=row, discount=discount)
                else:
                    row_id = writer.add(row)
                if self.mutable:
                    with table.updater() as updater:
                        new = {field: [value(field, serial, True)] for field in self.mutable}
                        assert updater.update([row_id], new).all()

    def check(self, batch):
        """Checks every value of a batch, and gives its serials."""
        serials = batch["serial"].tolist()
        steps = ["obs", "action", "reward", "next_obs", "discount"] if self.episodes else []
        for field in [*self.kinds, *steps]:
            np.testing.assert_equal(list(batch[field]), [value(field, s, True) for s in serials])
        return serials

    def held(self, table):
        with table.follower() as follower:
            return self.check(follower.read(500, timeout=0))


def carry(near, far):
    with near.packer(host="stored") as packer, far.unpacker(packer.pack(0)) as unpacker:
        packer.acknowledge(unpacker.receipt())
        while packer.unacknowledged:
            packer.acknowledge(unpacker.unpack(packer.pack(0)))


def record(name, scratch):
    subject, path, files = Subject(name), table_path(name), {}
    where = {"file": path} if "disk" in subject.traits else {"name": name}
    with subject.create(remote="remote" in subject.traits, **where) as table:
        if "remote" in subject.traits:
            # The source evicts some rows before they are carried, which leaves a gap.
            with subject.create(name="source") as source:
                for serials in range(EPISODE_STEPS), range(EPISODE_STEPS, WRITTEN):
                    subject.write(source, serials)
                    carry(source, table)
            files["source"] = table_path("source").read_bytes()
            rr.remove("source")
        else:
            subject.write(table, range(WRITTEN))
        with table.follower() as follower:
            follower.read(READ)
            files["follower"] = follower.state
        with table.packer(host="stored") as packer, subject.create(remote=True) as far:
            files["parcel"] = packer.pack(0)
            with far.unpacker(files["parcel"]) as unpacker:
                files["receipt"] = unpacker.unpack(files["parcel"])
        table.save(scratch / name)
        serials, ids = subject.held(table), table.ids().tolist()
        assert len(serials) > CAPACITY // 2 and serials == list(range(serials[0], WRITTEN))
        stats = lasting(table.stats())
    files |= {"table": path.read_bytes(), **checkpoint_files(scratch / name)}
    path.unlink()
    facts = {"name": name, "serials": serials, "ids": ids, "stats": stats}
    return Stored(name, files, {**facts, "file_bytes": len(files["table"])})


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as directory:
        write_archive(sys.argv[1], [record(name, Path(directory)) for name in TABLES])
