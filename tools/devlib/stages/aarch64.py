"""The unit tests and the fuzzers' corpus, built for aarch64 and run by qemu-user."""

import platform
import shutil

import host
import suites
from builds import Build

ORDER = 60
SLOW = True
NATIVE = platform.machine() == "aarch64"
PACKAGES = (
    {}
    if NATIVE
    else {
        "gcc-aarch64-linux-gnu": "command -v aarch64-linux-gnu-gcc",
        "libc6-dev-arm64-cross": "echo '#include <stdio.h>' | aarch64-linux-gnu-gcc -E -",
        "qemu-user": "command -v qemu-aarch64",
    }
)

ROOT = host.BUILD / "aarch64-root"
LIBRARIES = ROOT / "usr/lib/aarch64-linux-gnu"
DEBS = [
    *("libjansson-dev", "libjansson4", "liblz4-dev", "liblz4-1", "libnuma-dev", "libnuma1"),
    *("liburing-dev", "liburing2", "libxxhash-dev", "libncurses-dev"),
    *("libncursesw6", "libtinfo6"),
]
CROSS_FILE = f"""
[binaries]
c = 'aarch64-linux-gnu-gcc'
ar = 'aarch64-linux-gnu-ar'
strip = 'aarch64-linux-gnu-strip'
pkg-config = 'pkg-config'
exe_wrapper = ['qemu-aarch64', '-L', '/usr/aarch64-linux-gnu']

[properties]
sys_root = '{ROOT}'
pkg_config_libdir = '{LIBRARIES}/pkgconfig'

[built-in options]
c_args = ['-isystem', '{ROOT}/usr/include']
c_link_args = ['-L{LIBRARIES}']

[host_machine]
system = 'linux'
cpu_family = 'aarch64'
cpu = 'aarch64'
endian = 'little'
"""
CROSS = Build("aarch64", (f"--cross-file={ROOT / 'cross.ini'}", "-Dwerror=true"))


def unpack_libraries() -> None:
    """With lists of its own, apt fetches for another architecture and leaves the host as it is."""
    state = ROOT / "apt"
    (state / "lists/partial").mkdir(parents=True)
    apt = ["apt-get", "-qq", f"-oDir::State={state}", f"-oDir::Cache={state}"]
    apt += ["-oAPT::Architecture=arm64", "-oAPT::Architectures=arm64"]
    host.say(f"unpacking libraries for aarch64 in {ROOT.relative_to(host.ROOT)}")
    # As in host.update_apt(), a source that fails may not be one that we need.
    host.capture([*apt, "update"])
    host.run([*apt, "download", *DEBS], cwd=state)
    for archive in state.glob("*.deb"):
        host.run(["dpkg-deb", "--extract", archive, ROOT])
    shutil.rmtree(state)
    # Some packages put their libraries in /lib, and link to them by absolute paths.
    for library in ROOT.glob("lib/aarch64-linux-gnu/*"):
        library.replace(LIBRARIES / library.name)
    for link in LIBRARIES.iterdir():
        if link.is_symlink() and (target := link.readlink()).is_absolute():
            link.unlink()
            link.symlink_to(target.name)


def run(slow: bool) -> suites.Tally:
    if NATIVE:
        host.say("skipped: this host is aarch64, so the other stages have done it")
        return suites.Tally(skipped=1)
    cross_file = ROOT / "cross.ini"
    if not cross_file.exists() or cross_file.read_text() != f"# {DEBS}{CROSS_FILE}":
        for stale in (ROOT, CROSS.directory):
            shutil.rmtree(stale, ignore_errors=True)
        unpack_libraries()
        cross_file.write_text(f"# {DEBS}{CROSS_FILE}")
    CROSS.compile("tests/unit/unit", "fuzzers")
    env = {"QEMU_SET_ENV": f"LD_LIBRARY_PATH={LIBRARIES}"}
    return suites.meson_tests(CROSS, False, "--suite=unit", "--suite=fuzz", env=env)
