"""A table that uses no later feature is stored as the earlier release would have stored it."""

import subprocess
import sys

import pytest
from sides import HERE, NEW, OLD, environment

LARGEST = str(256 << 20)


@pytest.mark.parametrize(
    "script, arguments, least",
    [("record_tables.py", [], 30), ("record_headers.py", [LARGEST], 250)],
)
def test_the_old_build_opens_what_today_s_stores(script, arguments, least, start, tmp_path):
    archive = tmp_path / "archive.tar.xz"
    command = [sys.executable, HERE.parent / "release" / script, archive, *arguments]
    subprocess.run(command, env=environment(NEW), check=True)
    assert start(OLD).check_archive(archive) >= least
