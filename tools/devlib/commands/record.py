"""Store tables, checkpoints, parcels and pickles made by this version, for later ones to open."""

import argparse
import os
import shutil
import tempfile
from pathlib import Path

import host
from builds import PLAIN
from stages import frameworks

TESTS = host.ROOT / "tests/release"


def arguments(parser: argparse.ArgumentParser) -> None:
    """It takes none."""


def record(script: Path, archive: Path, env: dict[str, str]) -> None:
    host.say(f"recording {archive.name}")
    with tempfile.TemporaryDirectory(prefix="replayring-record-", dir="/dev/shm") as tables:
        env = {**PLAIN.environment(), "REPLAYRING_DIR": tables, **env}
        host.run(["python", script, archive], env)


def main(args: argparse.Namespace) -> int:
    host.install(host.BUILD_PACKAGES | host.PYTHON_PACKAGES | host.TEST_PACKAGES)
    host.enter_venv()
    PLAIN.compile()
    ask = ["python", "-c", "import replayring; print(replayring.__version__)"]
    stored = TESTS / "stored" / host.run(ask, PLAIN.environment()).strip()
    if stored.exists():
        raise host.Failure(
            f"{stored.relative_to(host.ROOT)} exists, and what a release stored is never replaced"
        )
    host.fill_venv(frameworks.VENV, frameworks.TESTS / "requirements.txt")

    with tempfile.TemporaryDirectory() as scratch:
        made, preloaded = Path(scratch, "made"), f"{scratch}/unreserved.so"
        made.mkdir()
        host.run(
            ["cc", "-D_GNU_SOURCE", "-shared", "-fPIC", TESTS / "unreserved.c", "-o", preloaded]
        )
        with_torch = {"PATH": f"{frameworks.VENV / 'bin'}{os.pathsep}{os.environ['PATH']}"}
        record(TESTS / "record_tables.py", made / "tables.tar.xz", {})
        record(TESTS / "record_headers.py", made / "headers.tar.xz", {"LD_PRELOAD": preloaded})
        record(TESTS / "record_features.py", made / "features.tar.xz", {})
        record(frameworks.TESTS / "record_sb3.py", made / "sb3.pickle.xz", with_torch)
        record(frameworks.TESTS / "record_adapters.py", made / "adapters.pickle.xz", with_torch)
        shutil.copytree(made, stored)
    return 0
