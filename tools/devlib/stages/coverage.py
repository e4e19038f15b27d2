"""Which of the library's lines the C tests run."""

import json
import subprocess
from collections import defaultdict
from pathlib import Path

import host
import suites
from builds import Build

ORDER = 65
SLOW = True
COVERAGE = Build("coverage", ("-Dtests=enabled", "-Db_coverage=true", "-Doptimization=g"))
SOURCE = host.ROOT / "src"

# The least share of the lines under each directory.
GOALS = {"src": 0.9, "src/ring": 1.0}


def lines_run() -> dict[Path, dict[int, bool]]:
    """A line counts if it ran in any build of the library, or wherever it was inlined."""
    notes = sorted((COVERAGE.directory / "src").rglob("*.gcno"))
    # Apart from its remarks on files that never ran, which would land in the middle of the JSON.
    output = subprocess.check_output(
        ["gcov", "--json-format", "--stdout", *notes],
        cwd=COVERAGE.directory,
        stderr=subprocess.DEVNULL,
    )
    found: dict[Path, dict[int, bool]] = defaultdict(lambda: defaultdict(bool))
    for unit in map(json.loads, output.splitlines()):
        for file in unit["files"]:
            path = (COVERAGE.directory / file["file"]).resolve()
            for line in file["lines"] if path.is_relative_to(SOURCE) else []:
                found[path][line["line_number"]] |= line["count"] != 0
    return found


def meets(goal: float, directory: str, found: dict[Path, dict[int, bool]]) -> bool:
    inside = [lines for path, lines in found.items() if path.is_relative_to(host.ROOT / directory)]
    ran, total = sum(sum(lines.values()) for lines in inside), sum(map(len, inside))
    host.say(f"{directory}: {ran} of {total} lines, {ran / total:.1%}; the goal is {goal:.0%}")
    return ran >= goal * total


def run(slow: bool) -> suites.Tally:
    COVERAGE.compile()
    for counts in COVERAGE.directory.rglob("*.gcda"):
        counts.unlink()
    tally = suites.meson_tests(COVERAGE, False, "--no-suite=model", "--no-suite=torture")
    found = lines_run()
    for path, lines in sorted(found.items()):
        if missed := sorted(number for number, ran in lines.items() if not ran):
            print(f"{path.relative_to(host.ROOT)} misses", *missed)
    met = [meets(goal, directory, found) for directory, goal in GOALS.items()]
    return tally + suites.Tally(passed=sum(met), failed=len(met) - sum(met))
