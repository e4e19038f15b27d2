"""Data sets, with Minari, h5py, pyarrow and PyAV, in the frameworks' environment."""

import host
import suites
from stages import frameworks

ORDER = 81
SLOW = True


def run(slow: bool) -> suites.Tally:
    return frameworks.run_tests(host.ROOT / "tests/datasets")
