"""The manual's code runs, and the interfaces and formats of earlier releases still hold."""

import suites
from builds import PLAIN

ORDER = 25


def run(slow: bool) -> suites.Tally:
    PLAIN.compile()
    return suites.pytest(PLAIN, slow, "tests/release")
