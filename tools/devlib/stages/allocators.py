"""The tests again, with tcmalloc and with jemalloc in place of the C library's allocator."""

import host
import suites
from builds import PLAIN

ORDER = 55
SLOW = True
LIBRARIES = {
    "libtcmalloc-minimal4": "libtcmalloc_minimal.so.4",
    "libjemalloc2": "libjemalloc.so.2",
}


def is_loaded(library: str) -> str:
    """The loader only warns of a library that it cannot find."""
    return f"LD_PRELOAD={library} grep -q {library} /proc/self/maps"


PACKAGES = {package: is_loaded(library) for package, library in LIBRARIES.items()}


def run(slow: bool) -> suites.Tally:
    PLAIN.compile()
    tally = suites.Tally()
    for library in LIBRARIES.values():
        host.run(["sh", "-c", is_loaded(library)])
        host.say(f"with {library}")
        env = {"LD_PRELOAD": library}
        tally += suites.meson_tests(PLAIN, False, "unit", "process", "torture", env=env)
        tally += suites.pytest(PLAIN, False, "tests/python", env=env | {"PYTHONMALLOC": "malloc"})
    return tally
