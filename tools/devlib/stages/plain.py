"""Every test, on an ordinary build with warnings as errors."""

import suites
from builds import PLAIN

ORDER = 20


def run(slow: bool) -> suites.Tally:
    PLAIN.compile()
    return suites.meson_tests(PLAIN, slow) + suites.pytest(PLAIN, slow)
