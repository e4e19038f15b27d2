"""Store tables, checkpoints and pickles made by a released commit, for later ones to open."""

import argparse
import os
import shutil
import tempfile
from pathlib import Path

import host
from releases import RELEASES, Release
from stages import frameworks

TESTS = host.ROOT / "tests/release"


def arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("release", choices=RELEASES, help="as in tools/devlib/releases.py")


def record(release: Release, script: Path, archive: Path, env: dict[str, str]) -> None:
    host.say(f"recording {archive.name}")
    with tempfile.TemporaryDirectory(prefix="replayring-record-", dir="/dev/shm") as tables:
        env = {**release.build.environment(), "REPLAYRING_DIR": tables, **env}
        host.run(["python", script, archive], env)


def main(args: argparse.Namespace) -> int:
    release = RELEASES[args.release]
    stored = TESTS / "stored" / release.name
    if stored.exists():
        raise host.Failure(
            f"{stored.relative_to(host.ROOT)} exists, and what a release stored is never replaced"
        )
    host.install(host.BUILD_PACKAGES | host.PYTHON_PACKAGES | host.TEST_PACKAGES)
    host.enter_venv()
    host.fill_venv(frameworks.VENV, frameworks.TESTS / "requirements.txt")
    release.compile()

    with tempfile.TemporaryDirectory() as scratch:
        made, preloaded = Path(scratch, "made"), f"{scratch}/unreserved.so"
        made.mkdir()
        host.run(
            ["cc", "-D_GNU_SOURCE", "-shared", "-fPIC", TESTS / "unreserved.c", "-o", preloaded]
        )
        with_sb3 = {"PATH": f"{frameworks.VENV / 'bin'}{os.pathsep}{os.environ['PATH']}"}
        record(release, TESTS / "record_tables.py", made / "tables.tar.xz", {})
        record(
            release, TESTS / "record_headers.py", made / "headers.tar.xz", {"LD_PRELOAD": preloaded}
        )
        record(release, frameworks.TESTS / "record_sb3.py", made / "sb3.pickle.xz", with_sb3)
        shutil.copytree(made, stored)
    return 0
