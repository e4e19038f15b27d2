"""Each earlier release's programs and tests on today's code, and its processes beside today's."""

import os

import host
import suites
from builds import PLAIN
from releases import RELEASES

ORDER = 82
SLOW = True

TESTS = host.ROOT / "tests/released"
OLD_TESTS = ("tests/python", "tests/command", "tests/release/test_manual.py")


def run(slow: bool) -> suites.Tally:
    for release in RELEASES.values():
        release.compile()
    PLAIN.compile()
    tally = suites.Tally()
    for release in RELEASES.values():
        env = {"RELEASE": release.name, "RELEASE_BUILD": str(release.build.directory)}
        tally += suites.pytest(PLAIN, True, str(TESTS), env=env)

        # skips.py joins the old tests as a plugin.
        env["PYTHONPATH"] = f"{PLAIN.environment()['PYTHONPATH']}{os.pathsep}{TESTS}"
        old_tests = [str(release.source / path) for path in OLD_TESTS]
        tally += suites.pytest(PLAIN, slow, "-p", "skips", *old_tests, env=env)
    return tally
