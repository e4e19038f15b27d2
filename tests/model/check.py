#!/usr/bin/env python3
"""Searches one configuration of a Spin model, and succeeds if the verdict is the expected one.

A verdict is `holds`, the name of the assertion that failed, `cut_short`, `unreached_code` or
`other_error`.
"""

import argparse
import fcntl
import hashlib
import os
import re
import resource
import shutil
import subprocess
import sys
import tempfile
from collections.abc import Sequence
from pathlib import Path

SKIP = 77  # the exit status by which Meson knows a skipped test
MODELS = Path(__file__).resolve().parent
MEMORY = MODELS / "memory"
FLAT_MODEL = "model.pml"

CUT_SHORT = re.compile(r"depth too small|Search not completed|out of memory")
ASSERTION = re.compile(r"^pan:\d+: assertion violated (\w+) ", re.MULTILINE)
MTYPE = re.compile(r"\tmtype  (\w+):\t(\d+)")
ACCESS = re.compile(r"(word \d+: \d+)\n.*?proc +(\d+ \(\S+\)) \S+:(\d+)")
UNREACHED = re.compile(r'^\t\S+:(\d+), (state \d+), "(.*)', re.MULTILINE)
# Some processes never end, and some loads never have an older value to choose.
NEED_NOT_RUN = re.compile(r"-end-|age = \(age-1\)")


def source_lines(verifier: Path) -> list[str]:
    """By the numbers that the verifier reports."""
    return ["", *verifier.with_name(FLAT_MODEL).read_text().splitlines()]


def unreached_lines(verifier: Path, report: str) -> list[str]:
    """Code that never runs was not checked. A line that only a flaw runs must say so."""
    found = UNREACHED.findall(report)
    excused = {(line, state) for line, state, statement in found if NEED_NOT_RUN.match(statement)}
    numbers = {int(line) for line, state, _ in found if (line, state) not in excused}
    source = source_lines(verifier)
    return [source[number] for number in sorted(numbers) if ":: flaw(" not in source[number]]


def verdict(verifier: Path, search: "subprocess.CompletedProcess[str]") -> str:
    """The verifier exits with 0 whatever it found and however far it got, so read its report."""
    report = search.stdout
    if failed := ASSERTION.search(report):
        return failed[1]
    if search.returncode != 0 or ", errors: 0\n" not in report:
        return "cut_short" if "out of memory" in report else "other_error"
    if CUT_SHORT.search(report):
        return "cut_short"
    unreached = unreached_lines(verifier, report)
    for line in unreached:
        print(f"unreached: {line.strip()}")
    return "unreached_code" if unreached else "holds"


def build(directory: Path, commands: Sequence[Sequence[str | Path]]) -> None:
    """Runs the commands there, unless another test has done so with the same sources."""
    key = hashlib.sha256(repr(commands).encode())
    for source in sorted([*MODELS.rglob("*.pml"), *MEMORY.glob("*.[ch]")]):
        key.update(source.read_bytes())
    directory.mkdir(parents=True, exist_ok=True)
    with (directory / "built-from").open("a+") as stamp:
        fcntl.flock(stamp, fcntl.LOCK_EX)
        stamp.seek(0)
        if stamp.read() != key.hexdigest():
            stamp.truncate(0)
            for command in commands:
                subprocess.run(command, cwd=directory, check=True)
            stamp.write(key.hexdigest())


def build_verifier(options: argparse.Namespace, cache: Path) -> Path:
    """A verifier reads its flaw when it starts, so all flaws of a configuration share one."""
    sources = sorted(MEMORY.glob("*.c"))
    build(cache / "memory", [["cc", "-std=c11", "-O3", "-c", *sources]])
    objects = [cache / "memory" / f"{source.stem}.o" for source in sources]
    # Every step changes the one state of memory, so partial-order reduction has nothing to reduce.
    flags = ["-w", "-DSAFETY", "-DNOFAIR", "-DNOREDUCE", "-O2" if options.large else "-O0"]
    directory = cache / "-".join([options.model, *options.defines])
    defines = [f"-D{define}" for define in options.defines]
    # Spin's reports name the wrong file for code that was included, so it gets a single file.
    flatten = ["gcc", "-E", "-P", "-fdirectives-only", "-undef", "-nostdinc", "-x", "c", *defines]
    build(
        directory,
        [
            [*flatten, MODELS / f"{options.model}.pml", "-o", FLAT_MODEL],
            ["spin", "-E-w", "-a", FLAT_MODEL],
            ["cc", *flags, "-iquote", MEMORY, "pan.c", *objects, "-o", "pan"],
        ],
    )
    return directory / "pan"


def flaw_number(verifier: Path, flaw: str) -> str:
    """Spin numbers the names of an mtype, and lists them in the verifier's source."""
    numbers = dict(MTYPE.findall(verifier.with_suffix(".c").read_text()))
    if flaw and flaw not in numbers:
        sys.exit(f"this model has no flaw {flaw}; it has {', '.join(sorted(numbers))}")
    return numbers.get(flaw, "0")


def run_verifier(
    options: argparse.Namespace, verifier: Path, arguments: Sequence[str], directory: Path
) -> "subprocess.CompletedProcess[str]":
    limit = options.megabytes << 20
    return subprocess.run(
        [verifier, *arguments],
        cwd=directory,
        env={
            **os.environ,
            "FLAW": flaw_number(verifier, options.flaw),
            "ASSERTION": options.expect if options.flaw and options.expect != "holds" else "",
        },
        preexec_fn=lambda: resource.setrlimit(resource.RLIMIT_AS, (limit, limit)),
        stdout=subprocess.PIPE,
        stderr=subprocess.STDOUT,
        text=True,
        check=False,
    )


def print_counterexample(verifier: Path, replay: str) -> None:
    """One line for each access: who made it, the word and the value, and the line of the model."""
    source = source_lines(verifier)
    for access, process, line in ACCESS.findall(replay):
        print(f"{process:18} {access:12} {source[int(line)].strip()}")


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("model", choices=[path.stem for path in sorted(MODELS.glob("*.pml"))])
    parser.add_argument("defines", nargs="*", metavar="NAME=VALUE", help="see the model's file")
    parser.add_argument("--flaw", default="", help="the safeguard to take out")
    parser.add_argument("--expect", default="holds", metavar="VERDICT")
    parser.add_argument("--large", action="store_true", help="optimise, for a long search")
    parser.add_argument("--depth", type=int, default=100_000, help="limit on the search's depth")
    parser.add_argument("--megabytes", type=int, default=2800, help="limit on its memory")
    parser.add_argument("--cache", type=Path, help="a directory in which to keep verifiers")
    options = parser.parse_args()

    # Spin itself calls gcc to preprocess the model.
    for program in ("spin", "gcc", "cc"):
        if not shutil.which(program):
            print(f"skipped: the model check needs {program}, which is not installed")
            return SKIP

    with tempfile.TemporaryDirectory(prefix="replayring-model-") as name:
        directory = Path(name)
        verifier = build_verifier(options, (options.cache or directory).resolve())
        hash_bits = 24 if options.large else 20
        search = run_verifier(
            options, verifier, [f"-m{options.depth}", f"-w{hash_bits}"], directory
        )
        found = verdict(verifier, search)
        if found != options.expect and any(directory.glob("*.trail")):
            print_counterexample(
                verifier, run_verifier(options, verifier, ["-r"], directory).stdout
            )
    print(search.stdout)
    print(f"verdict: {found}; expected: {options.expect}")
    return 0 if found == options.expect else 1


if __name__ == "__main__":
    sys.exit(main())
