"""Each way to install the last commit, tried from outside the checkout."""

import suites
from builds import PLAIN

ORDER = 85
SLOW = True
PACKAGES = {"cmake": "command -v cmake"}


def run(slow: bool) -> suites.Tally:
    PLAIN.configure()  # for the report's directory
    return suites.pytest(PLAIN, True, "tests/install")
