"""Wheels for each Python, built for glibc 2.28 and tested on it."""

import host
import manylinux
from suites import Tally

ORDER = 86
SLOW = True


def run(slow: bool) -> Tally:
    if obstacle := manylinux.obstacle():
        host.say(f"skipped: {obstacle}")
        return Tally(skipped=1)
    return manylinux.run()
