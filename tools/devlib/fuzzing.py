"""Builds and runs the libFuzzer targets of tests/fuzz, and keeps their corpus."""

import hashlib
import re
import tempfile
from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import host
from builds import CLANG, CLANG_PACKAGES, Build
from suites import Tally

PACKAGES = CLANG_PACKAGES
FUZZ = Build(
    "fuzz",
    (
        *CLANG,
        "-Dfuzzers=true",
        "-Db_sanitize=address,undefined",
        "-Doptimization=1",
        # Tracing each comparison is slow, and helps little where bytes are choices.
        "-Dc_args=-fsanitize=fuzzer-no-link -fno-sanitize-coverage=trace-cmp,indirect-calls"
        " -fno-sanitize-recover=all",
    ),
)
CORPUS = host.ROOT / "tests/fuzz/corpus"
WORK = host.BUILD / "fuzzing"
KEPT_BYTES = 12_000
SEARCH = (
    "-use_counters=0",  # otherwise an input is kept for merely repeating its calls more often
    "-entropic_scale_per_exec_time=1",  # quick inputs are mutated more
    "-entropic_feature_frequency_threshold=16",  # keeps short a list that each edge searches
)
# LeakSanitizer needs two frames of each allocation. A finding that is run again shows them all.
SHORT_STACKS = {"ASAN_OPTIONS": "malloc_context_size=2"}
SUMMARY = re.compile(r"^#(\d+)\s+DONE\s+cov: (\d+)", re.MULTILINE)


def build() -> list[str]:
    """Returns the targets' names."""
    FUZZ.compile("fuzzers")
    programs = (FUZZ.directory / "tests/fuzz").glob("fuzz-*")
    return sorted(path.name.removeprefix("fuzz-") for path in programs if path.is_file())


def command(target: str, *arguments: str | Path) -> host.Command:
    findings = WORK / "findings"
    findings.mkdir(parents=True, exist_ok=True)
    program = FUZZ.directory / f"tests/fuzz/fuzz-{target}"
    limits = ["-max_len=1500", "-len_control=0", "-timeout=120", "-rss_limit_mb=2048"]
    limits += ["-print_funcs=0"]
    return [program, *limits, f"-artifact_prefix={findings}/{target}-", *arguments]


def corpus_lines(target: str) -> list[str]:
    """One input a line, in hexadecimal. A line with a comment is a regression test."""
    path = CORPUS / f"{target}.hex"
    return path.read_text().splitlines() if path.exists() else []


def unpack(target: str, directory: Path) -> Path:
    directory.mkdir(parents=True, exist_ok=True)
    for line in corpus_lines(target):
        data = bytes.fromhex(line.partition("#")[0])
        (directory / hashlib.sha1(data).hexdigest()).write_bytes(data)
    return directory


def run_one(target: str, grown: Path, limits: Sequence[str]) -> Tally:
    corpus = unpack(target, grown / target)
    result = host.capture(command(target, *SEARCH, *limits, corpus), SHORT_STACKS)
    summary = SUMMARY.search(result.stdout)
    if result.returncode != 0 or not summary:
        report = [line for line in result.stdout.splitlines() if not re.match(r"#\d+\t", line)]
        print(*report[-80:], sep="\n")
        host.say(f"{target}: FAILED; to see it again, give the saved input to {command(target)[0]}")
        return Tally(failed=1)
    host.say(
        f"{target}: no finding in {int(summary[1]):,} inputs, which reached {summary[2]} edges"
    )
    return Tally(passed=1)


def run(targets: Sequence[str], grown: Path, *limits: str, jobs: int = host.CORES) -> Tally:
    """Inputs that reach new code are added under `grown`."""
    with ThreadPoolExecutor(jobs) as pool:
        return sum(pool.map(lambda target: run_one(target, grown, limits), targets), Tally())


def edges_of_inputs(target: str, grown: Path) -> dict[bytes, set[str]]:
    """A merge lists the edges of each input in its control file."""
    with tempfile.TemporaryDirectory(prefix="replayring-merge-") as scratch:
        control, merged = Path(scratch, "control"), Path(scratch, "merged")
        merged.mkdir()
        merge = ["-set_cover_merge=1", f"-merge_control_file={control}"]
        host.run(command(target, *merge, merged, grown / target))
        lines = control.read_text().splitlines()
    paths = lines[2 : 2 + int(lines[0])]
    listed = [line.split()[1:] for line in lines if line.startswith("COV ")]
    return {Path(paths[int(index)]).read_bytes(): set(edges) for index, *edges in listed}


def keep(target: str, grown: Path) -> None:
    """Rewrites the corpus: its regression tests, and the inputs that add most edges per byte."""
    edges = edges_of_inputs(target, grown)
    lines = [line for line in corpus_lines(target) if "#" in line]
    unseen = set().union(*edges.values())
    room = KEPT_BYTES
    while unseen and room > 0:
        best = max(edges, key=lambda data: len(edges[data] & unseen) / (len(data) + 50))
        lines.append(best.hex())
        unseen -= edges[best]
        room -= len(best)
    (CORPUS / f"{target}.hex").write_text("".join(f"{line}\n" for line in lines))
    host.say(f"{target}: kept {len(lines)} inputs, which miss {len(unseen)} of the edges found")
