"""The machine: running programs, and installing what is missing."""

import functools
import hashlib
import importlib
import os
import shlex
import shutil
import subprocess
import sys
import sysconfig
from collections.abc import Mapping, Sequence
from pathlib import Path
from types import ModuleType

HERE = Path(__file__).resolve().parent
ROOT = HERE.parent.parent
BUILD = ROOT / "build"
VENV = BUILD / "venv"
CORES = len(os.sched_getaffinity(0))

Command = Sequence[str | Path]

# Each Debian package maps to a shell test that passes where the host has it, from any source.
BUILD_PACKAGES = {
    "gcc": "command -v cc",
    "libc6-dev": "echo '#include <stdio.h>' | cc -E -",
    "pkg-config": "command -v pkg-config",
    "meson": "command -v meson",
    "ninja-build": "command -v ninja",
    "liburing-dev": "pkg-config liburing",
    "libnuma-dev": "pkg-config numa",
    "libxxhash-dev": "pkg-config libxxhash",
    "liblz4-dev": "pkg-config liblz4",
    "libjansson-dev": "pkg-config jansson",
    "libncurses-dev": "pkg-config ncursesw",
}
PYTHON_PACKAGES = {
    "python3-venv": shlex.join([sys.executable, "-c", "import ensurepip"]),
    "python3-dev": shlex.join(["test", "-e", f"{sysconfig.get_path('include')}/Python.h"]),
}
TEST_PACKAGES = {
    "libcriterion-dev": "pkg-config criterion",
    "g++": "command -v c++",
    "git": "command -v git",
    "groff-base": "command -v groff",
    "patch": "command -v patch",
    "spin": "command -v spin",
    "tmux": "command -v tmux",
}


class Failure(Exception):
    """A step failed. The message is for the user."""


def say(message: str) -> None:
    print(f"dev: {message}", flush=True)


def modules(package: str) -> dict[str, ModuleType]:
    """Imports every file of one of our directories, so that adding a file is all it takes."""
    names = sorted(path.stem for path in (HERE / package).glob("[!_]*.py"))
    return {name: importlib.import_module(f"{package}.{name}") for name in names}


def call(command: Command, env: Mapping[str, str] | None = None) -> int:
    """Runs a program in view, and returns its exit status."""
    sys.stdout.flush()
    return subprocess.run(command, env={**os.environ, **(env or {})}, check=False).returncode


def capture(
    command: Command, env: Mapping[str, str] | None = None, cwd: Path = ROOT
) -> subprocess.CompletedProcess[str]:
    """Runs a program out of view. All that it printed is in `stdout`."""
    return subprocess.run(
        command,
        env={**os.environ, **(env or {})},
        cwd=cwd,
        stdin=subprocess.DEVNULL,
        stdout=subprocess.PIPE,
        stderr=subprocess.STDOUT,
        errors="replace",
        check=False,
    )


def run(command: Command, env: Mapping[str, str] | None = None, cwd: Path = ROOT) -> str:
    """Returns what a program printed, and shows that only if the program fails."""
    result = capture(command, env, cwd)
    if result.returncode != 0:
        print(result.stdout, end="", flush=True)
        raise Failure(f"`{shlex.join(map(str, command))}` failed with status {result.returncode}")
    return result.stdout


def as_root(command: Command) -> Command:
    if os.geteuid() == 0:
        return command
    if not shutil.which("sudo"):
        raise Failure(f"there is no sudo; run as root: {shlex.join(map(str, command))}")
    return ["sudo", *command]


@functools.cache
def update_apt() -> None:
    # One broken source fails the update, though the others may have all that we need.
    if call(as_root(["apt-get", "update", "-qq"])) != 0:
        say("apt-get update failed; trying the lists that are here")


def apt_has(package: str) -> bool:
    if not shutil.which("apt-get"):
        return False
    update_apt()
    return capture(["apt-get", "install", "--simulate", package]).returncode == 0


def install(packages: Mapping[str, str]) -> None:
    """Installs each Debian package whose test fails."""
    missing = [name for name, test in packages.items() if capture(["sh", "-c", test]).returncode]
    if not missing:
        return
    if not shutil.which("apt-get"):
        raise Failure(f"install what Debian calls {', '.join(missing)}, then run this again")
    say(f"installing {', '.join(missing)}")
    update_apt()
    apt = ["apt-get", "install", "-qq", "--no-install-recommends", *missing]
    run(as_root(["env", "DEBIAN_FRONTEND=noninteractive", *apt]))


def prepend_path(directory: Path) -> None:
    os.environ["PATH"] = f"{directory}{os.pathsep}{os.environ['PATH']}"


def pip_install(*arguments: str | Path, venv: Path = VENV) -> None:
    run([venv / "bin/python", "-m", "pip", "install", "--disable-pip-version-check", *arguments])


def fill_venv(venv: Path, requirements: Path, *pip_options: str) -> None:
    """Creates an environment, or brings it up to date with its requirements."""
    stamp = venv / f"has-{hashlib.sha256(requirements.read_bytes()).hexdigest()[:16]}"
    if stamp.exists():
        return
    say(f"installing {requirements.relative_to(ROOT)} in {venv.relative_to(ROOT)}")
    if not (venv / "bin/pip").exists():
        run([sys.executable, "-m", "venv", venv])
    pip_install(*pip_options, "-r", requirements, venv=venv)
    stamp.touch()


@functools.cache
def enter_venv() -> None:
    """Brings build/venv up to date with requirements.txt, and puts it first on PATH."""
    install(BUILD_PACKAGES | PYTHON_PACKAGES)
    fill_venv(VENV, HERE / "requirements.txt", "--no-compile")
    prepend_path(VENV / "bin")
