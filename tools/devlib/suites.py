"""Runs a build's Meson tests and pytest, and counts the individual tests."""

import json
import re
from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path
from xml.etree import ElementTree

import host
from builds import Build

CRITERION_SUMMARY = re.compile(r"Tested: \d+ \| Passing: (\d+) \| Failing: (\d+)")
TAP_RESULT = re.compile(r"^(not )?ok\b(.*#\s*SKIP)?", re.MULTILINE | re.IGNORECASE)
COLOUR = re.compile(r"\x1b\[[0-9;]*m")


@dataclass(frozen=True)
class Tally:
    passed: int = 0
    failed: int = 0
    skipped: int = 0

    def __add__(self, other: "Tally") -> "Tally":
        return Tally(
            self.passed + other.passed, self.failed + other.failed, self.skipped + other.skipped
        )

    def __str__(self) -> str:
        skipped = f", {self.skipped} skipped" if self.skipped else ""
        return f"{self.passed} passed, {self.failed} failed{skipped}"

    def given(self, succeeded: bool) -> "Tally":
        """A runner that crashed has failed, even if each test that it got to passed."""
        return self if succeeded or self.failed else self + Tally(failed=1)


def count_program(result: str, output: str) -> Tally:
    """Counts the tests in one program, by its TAP lines or Criterion's summary, or else as one."""
    if lines := TAP_RESULT.findall(output):
        skipped = sum(1 for _, skip in lines if skip)
        failed = sum(1 for negated, skip in lines if negated and not skip)
        tally = Tally(len(lines) - failed - skipped, failed, skipped)
    elif summary := CRITERION_SUMMARY.search(COLOUR.sub("", output)):
        tally = Tally(int(summary[1]), int(summary[2]), output.count("SKIP"))
    else:
        tally = Tally(passed=int(result == "OK"), skipped=int(result == "SKIP"))
    return Tally(passed=1) if result == "EXPECTEDFAIL" else tally.given(result in ("OK", "SKIP"))


def meson_tests(
    build: Build, slow: bool, *arguments: str, env: Mapping[str, str] | None = None
) -> Tally:
    log = build.directory / "meson-logs/testlog.json"
    log.unlink(missing_ok=True)
    command = ["meson", "test", "-C", str(build.directory), "--no-rebuild", "--print-errorlogs"]
    command += ["--num-processes", str(host.CORES), *arguments]
    status = host.call(command if slow else [*command, "--no-suite", "slow"], env)
    tally = Tally()
    for line in log.read_text().splitlines() if log.exists() else []:
        test = json.loads(line)
        tally += count_program(test["result"], f"{test['stdout']}\n{test.get('stderr', '')}")
    return tally.given(status == 0)


def pytest(
    build: Build, slow: bool, *arguments: str, env: Mapping[str, str] | None = None
) -> Tally:
    report = build.directory / "pytest.xml"
    report.unlink(missing_ok=True)
    command = ["python", "-m", "pytest", "-q", "-rfEs", f"--junitxml={report}"]
    command += ["-m", "slow or not slow" if slow else "not slow"]
    in_parallel = ["-n", str(min(host.CORES, 4)), "--dist", "worksteal"]
    command += arguments or [*in_parallel, "tests/python", "tests/command"]
    status = host.call(command, {**build.environment(), **(env or {})})
    return count_report(report).given(status == 0)


def count_report(report: Path) -> Tally:
    """Counts the tests in pytest's JUnit file."""
    tally = Tally()
    for case in ElementTree.parse(report).iter("testcase") if report.exists() else []:
        outcomes = {child.tag for child in case}
        if outcomes & {"failure", "error"}:
            tally += Tally(failed=1)
        else:
            tally += Tally(skipped=1) if "skipped" in outcomes else Tally(passed=1)
    return tally
