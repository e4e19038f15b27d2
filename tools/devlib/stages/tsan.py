"""The unit tests and the threaded actors, under ThreadSanitizer."""

import contextlib
import ctypes
from collections.abc import Iterator

import host
import suites
from builds import CLANG, CLANG_PACKAGES, Build

ORDER = 50
SLOW = True
PACKAGES = CLANG_PACKAGES | {"llvm": "command -v llvm-symbolizer"}
TSAN = Build("tsan", (*CLANG, "-Db_sanitize=thread", "-Doptimization=1"))
ACTORS = "tests/threads/actors"
FLAWED_ACTORS = "tests/threads/flawed_actors"
OPTIONS = {"TSAN_OPTIONS": "halt_on_error=1:allocator_may_return_null=1"}

ADDR_NO_RANDOMIZE = 0x40000


@contextlib.contextmanager
def fixed_addresses() -> Iterator[None]:
    """For child processes. Older runtimes crash where the kernel randomises addresses widely."""
    personality = ctypes.CDLL(None).personality
    before = personality(0xFFFFFFFF)
    personality(before | ADDR_NO_RANDOMIZE)
    try:
        yield
    finally:
        personality(before)


def sees_a_flaw() -> suites.Tally:
    """A run with no report means something only if a run with a flaw has one."""
    result = host.capture([TSAN.directory / FLAWED_ACTORS, "--long"], OPTIONS)
    seen = "ThreadSanitizer: data race" in result.stdout
    host.say(f"a stale retirement stamp {'shows as a race' if seen else 'WENT UNNOTICED'}")
    if not seen:
        print(result.stdout, end="")
    return suites.Tally(passed=int(seen), failed=int(not seen))


def run(slow: bool) -> suites.Tally:
    TSAN.compile(ACTORS, FLAWED_ACTORS, "tests/unit/unit")
    with fixed_addresses():
        tally = suites.meson_tests(TSAN, False, "--suite=threads", "--suite=unit", env=OPTIONS)
        return tally + sees_a_flaw()
