"""NUMA placement, in virtual machines with several nodes."""

import guest
from suites import Tally

ORDER = 70
SLOW = True


def run(slow: bool) -> Tally:
    return guest.run()
