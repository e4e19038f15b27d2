"""Each fuzzer for a moment, from its corpus."""

import tempfile
from pathlib import Path

import binding_fuzzer
import fuzzing
from suites import Tally

ORDER = 40
PACKAGES = fuzzing.PACKAGES


def run(slow: bool) -> Tally:
    targets = fuzzing.build()
    tally = binding_fuzzer.run(10 if slow else 2, "--seed=1000")
    with tempfile.TemporaryDirectory(prefix="replayring-fuzz-") as grown:
        return tally + fuzzing.run(
            targets, Path(grown), "-seed=1", f"-max_total_time={10 if slow else 3}"
        )
