"""Where the benchmarks find and keep things."""

import os
from pathlib import Path

PERF = Path(__file__).resolve().parent
ROOT = PERF.parent
DOCS = ROOT / "docs"
RELEASE = Path(os.environ.get("REPLAYRING_BUILD", ROOT / "build/release"))
ENVIRONMENTS = ROOT / "build/peers"
FRAMES = ROOT / "build/frames"
OUTPUT = ROOT / "build/bench"  # results, logs, and what a case writes to disk
