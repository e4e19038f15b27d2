"""What is particular to a manylinux wheel. `tools/dev wheels` runs this in its sandbox."""

import ctypes
import os
import pty
import select
import subprocess
import sys
import sysconfig
from importlib import metadata
from pathlib import Path

import pytest

import replayring as rr

PACKAGE = Path(rr.__path__[0])
COMMANDS = [[Path(sys.executable).with_name("replayring")], [sys.executable, "-m", "replayring"]]


def test_this_is_the_wheel_on_the_oldest_glibc():
    assert os.confstr("CS_GNU_LIBC_VERSION") == "glibc 2.28"
    assert "manylinux_2_28" in metadata.distribution("replayring").read_text("WHEEL")
    assert PACKAGE.parent.name == "site-packages"


@pytest.mark.parametrize("command", COMMANDS, ids=["script", "module"])
def test_top_finds_the_host_s_terminals(command):
    ours, theirs = pty.openpty()
    with rr.create({"x": "int8"}, 8) as table:
        top = subprocess.Popen(
            [*command, "top"], stdin=theirs, stdout=theirs, stderr=theirs, env={"TERM": "xterm"}
        )
        try:
            screen = b""
            while table.name[:12].encode() not in screen:
                assert select.select([ours], [], [], 20)[0], screen
                screen += os.read(ours, 4096)
            os.write(ours, b"q")
            assert top.wait(20) == 0
        finally:
            top.kill()
            os.close(ours)
            os.close(theirs)


def test_the_demo_runs():
    assert b"rows" in subprocess.check_output([*COMMANDS[0], "demo", "--seconds", "0.2"])


def test_the_c_library_loads():
    version = ctypes.CDLL(PACKAGE / "lib/libreplayring.so.0").rr_version
    version.restype = ctypes.c_char_p
    assert version().decode() == rr.__version__


def test_each_bundled_library_has_its_licence():
    packages = {"liblz4": "lz4-c", "libncursesw": "ncurses", "libtinfow": "ncurses"}
    packages["libjansson"] = "jansson"
    bundled = [path.name.split("-")[0] for path in PACKAGE.with_suffix(".libs").iterdir()]
    assert len(bundled) >= 5
    for name in ["xxhash", *bundled]:
        assert any((PACKAGE / "licenses" / packages.get(name, name)).iterdir())


@pytest.mark.skipif(not sysconfig.get_config_var("Py_GIL_DISABLED"), reason="this has a GIL")
def test_free_threaded_python_gets_its_gil_back_or_is_refused():
    program = "import sys, replayring; assert sys._is_gil_enabled()"
    subprocess.run([sys.executable, "-c", program], env={}, check=True)
    refused = subprocess.run(
        [sys.executable, "-c", program], env={"PYTHON_GIL": "0"}, capture_output=True
    )
    assert b"ImportError: replayring needs the GIL" in refused.stderr
