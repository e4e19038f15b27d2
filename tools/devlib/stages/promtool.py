"""The command's metrics, checked by Prometheus's own tool."""

import shutil

import debs
import host
import suites
from builds import PLAIN

ORDER = 15  # Later stages then find promtool too, and do not skip its test.
SLOW = True


def run(slow: bool) -> suites.Tally:
    if not shutil.which("promtool"):
        host.prepend_path(debs.promtool().parent)
    PLAIN.compile()
    return suites.pytest(PLAIN, True, "tests/command", "-k", "promtool")
