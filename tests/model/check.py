#!/usr/bin/env python3
"""Checks one configuration of the Spin model, and succeeds if the verdict is the expected one.

A verdict is `holds`, the name of the assertion that failed, `cut_short`, `unreached_code` or
`other_error`.
"""

import argparse
import re
import shutil
import subprocess
import sys
import tempfile
from pathlib import Path

SKIP = 77  # the exit status by which Meson knows a skipped test
MODEL = Path(__file__).resolve().with_name("ring.pml")

CUT_SHORT = re.compile(r"depth too small|Search not completed|out of memory|MEMLIM bound")
ASSERTION = re.compile(r"^pan:\d+: assertion violated (\w+) ", re.MULTILINE)
# No process but the writer ever ends, so an unreached "-end-" means nothing.
UNREACHED = re.compile(r'^\t.*\.pml:\d+, state \d+, "(?!-end-)', re.MULTILINE)


def verdict(search: "subprocess.CompletedProcess[str]") -> str:
    """The verifier exits with 0 whatever it found and however far it got, so read its report."""
    report = search.stdout
    if failed := ASSERTION.search(report):
        return failed[1]
    clean = search.returncode == 0 and ", errors: 0\n" in report
    if not clean:
        return "other_error"
    if CUT_SHORT.search(report):
        return "cut_short"
    return "unreached_code" if UNREACHED.search(report) else "holds"


def run_search(options: argparse.Namespace, directory: Path) -> "subprocess.CompletedProcess[str]":
    defines = [f"-D{define}" for define in options.defines]
    subprocess.run(["spin", *defines, "-a", str(MODEL)], cwd=directory, check=True)
    # The store buffers are global, which leaves partial-order reduction nothing to reduce.
    flags = ["-DSAFETY", "-DNOFAIR", "-DNOREDUCE", f"-DMEMLIM={options.megabytes}"]
    if options.large:
        flags += ["-O2", "-DCOLLAPSE"]
    subprocess.run(["cc", "-w", *flags, "pan.c", "-o", "pan"], cwd=directory, check=True)
    hash_bits = 25 if options.large else 20
    return subprocess.run(
        ["./pan", f"-m{options.depth}", f"-w{hash_bits}"],
        cwd=directory,
        stdout=subprocess.PIPE,
        stderr=subprocess.STDOUT,
        text=True,
        check=False,
    )


def print_counterexample(options: argparse.Namespace, directory: Path) -> None:
    defines = [f"-D{define}" for define in options.defines]
    trail = directory / f"{MODEL.name}.trail"
    if trail.exists():
        replay = ["spin", *defines, "-k", trail.name, "-p", "-g", "-l", str(MODEL)]
        subprocess.run(replay, cwd=directory, check=False)


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("defines", nargs="*", metavar="NAME[=VALUE]", help="see ring.pml")
    parser.add_argument("--expect", default="holds", metavar="VERDICT")
    parser.add_argument("--large", action="store_true", help="optimise, and compress states")
    parser.add_argument("--depth", type=int, default=100_000, help="limit on the search's depth")
    parser.add_argument("--megabytes", type=int, default=2800, help="limit on its memory")
    options = parser.parse_args()

    # Spin itself calls gcc to preprocess the model.
    for program in ("spin", "gcc", "cc"):
        if not shutil.which(program):
            print(f"skipped: the model check needs {program}, which is not installed")
            return SKIP

    with tempfile.TemporaryDirectory(prefix="replayring-model-") as name:
        search = run_search(options, Path(name))
        found = verdict(search)
        if found != options.expect:
            print_counterexample(options, Path(name))
    print(search.stdout)
    print(f"verdict: {found}; expected: {options.expect}")
    return 0 if found == options.expect else 1


if __name__ == "__main__":
    sys.exit(main())
