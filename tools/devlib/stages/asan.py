"""The tests again, under AddressSanitizer and UndefinedBehaviorSanitizer."""

import os
import tempfile
from pathlib import Path

import host
import suites
from builds import CHECKED, Build

ORDER = 30
ASAN = Build(
    "asan",
    (
        *CHECKED,
        "-Db_sanitize=address,undefined",
        "-Db_lundef=false",
        "-Doptimization=1",
        "-Dc_args=-fno-sanitize-recover=all",
    ),
)


def count_reports(directory: Path) -> suites.Tally:
    """Criterion exits 0 after a leak, and a child's report may reach no test: so read them all."""
    texts = [path.read_text(errors="replace") for path in sorted(directory.iterdir())]
    reports = [text for text in texts if "ERROR: " in text or "runtime error" in text]
    for report in reports:
        print(report, flush=True)
    return suites.Tally(failed=len(reports))


def python_environment(options: str = "abort_on_error=1") -> dict[str, str]:
    """Python is not built with the sanitizer, and does not free all that it holds at exit."""
    runtime = host.run([os.environ.get("CC", "cc"), "-print-file-name=libasan.so"]).strip()
    return {
        "LD_PRELOAD": runtime,
        "ASAN_OPTIONS": f"{options}:detect_leaks=0",
        "PYTHONMALLOC": "malloc",
    }


def run(slow: bool) -> suites.Tally:
    ASAN.compile()
    with tempfile.TemporaryDirectory(prefix="replayring-asan-") as logs:
        options = f"log_path={logs}/report:abort_on_error=1:allocator_may_return_null=1"
        env = {"ASAN_OPTIONS": options, "UBSAN_OPTIONS": "print_stacktrace=1:abort_on_error=1"}
        # The models run none of our C.
        tally = suites.meson_tests(ASAN, slow, "--no-suite", "model", env=env)
        tally += suites.pytest(ASAN, slow, env=env | python_environment(options))
        return tally + count_reports(Path(logs))
