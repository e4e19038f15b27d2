"""NUMA placement, real cgroups and restarts, in virtual machines."""

import guest
from suites import Tally

ORDER = 70
SLOW = True


def run(slow: bool) -> Tally:
    return guest.run()
