"""The archives under stored/, which `tools/dev record` made with the build of each release.

An archive has a folder for each table, which holds:

    table        its file; in headers.tar.xz, only as far as the end of the control words
    checkpoint/  a checkpoint of it
    facts.json   what the release that made it found in those two
"""

import io
import json
import math
import os
import tarfile
from dataclasses import dataclass
from pathlib import Path

STORED = Path(__file__).parent / "stored"

# Stats that depend on the host, the time or the reader's release, and not on what was stored.
PASSING = {"named", "removed", "version", "mode", "placement", "node", "waiting_seconds"}
PASSING |= {"findings", "age_seconds", "silent_seconds", "pid", "process", "needed", "file"}


@dataclass
class Stored:
    name: str
    files: dict[str, bytes]
    facts: dict

    def place_table(self, name):
        """Makes it the table with this name. Any bytes that were left out become a hole."""
        with table_path(name).open("wb") as file:
            file.write(self.files["table"])
            file.truncate(self.facts["file_bytes"])

    def place_checkpoint(self, parent):
        directory = parent / f"checkpoint-{self.name}"
        directory.mkdir()
        # The manifest comes last, as in a save: a segment that is newer counts as changed.
        for name in sorted(self.files, key=lambda name: name.endswith("manifest")):
            if name.startswith("checkpoint/"):
                (directory / Path(name).name).write_bytes(self.files[name])
        return directory


def table_path(name):
    return Path(os.environ["REPLAYRING_DIR"], f"replayring.{name}")


def checkpoint_files(directory):
    return {f"checkpoint/{path.name}": path.read_bytes() for path in sorted(directory.iterdir())}


def lasting(stats):
    """Those of a table's stats that every later release must report alike."""
    kept = without_passing(stats)
    del kept["name"]
    return kept


def without_passing(value):
    if isinstance(value, dict):
        return {key: without_passing(part) for key, part in value.items() if key not in PASSING}
    return list(map(without_passing, value)) if isinstance(value, list) else value


def narrowed(found, recorded):
    """`found` without the members that were added to the stats after `recorded` was taken.

    How many digits a float is printed with is no part of the promise.
    """
    if isinstance(found, float) and isinstance(recorded, int | float):
        return recorded if math.isclose(found, recorded, rel_tol=1e-14) else found
    if isinstance(found, dict) and isinstance(recorded, dict):
        return {key: narrowed(found[key], recorded[key]) for key in found if key in recorded}
    if isinstance(found, list) and isinstance(recorded, list) and len(found) == len(recorded):
        return list(map(narrowed, found, recorded))
    return found


def write_archive(path, tables):
    with tarfile.open(path, "x:xz", format=tarfile.GNU_FORMAT, preset=9) as archive:
        for table in tables:
            facts = json.dumps(table.facts, separators=(",", ":")).encode()
            for name, data in {**table.files, "facts.json": facts}.items():
                member = tarfile.TarInfo(f"{table.name}/{name}")
                member.size = len(data)
                archive.addfile(member, io.BytesIO(data))


def read_archive(path):
    folders = {}
    with tarfile.open(path) as archive:
        for member in archive:
            folder, name = member.name.split("/", 1)
            folders.setdefault(folder, {})[name] = archive.extractfile(member).read()
    return [
        Stored(f"{path.parent.name}-{folder}", files, json.loads(files.pop("facts.json")))
        for folder, files in folders.items()
    ]


def of_all_releases(archive):
    tables = [table for path in sorted(STORED.glob(f"*/{archive}")) for table in read_archive(path)]
    assert tables, f"there is no {archive} under {STORED}"
    return tables
