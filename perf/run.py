"""Measures replayring beside its peers. `tools/dev bench` builds what this needs and runs it."""

import argparse
import os
import signal
import sys
import tempfile
import time
from pathlib import Path

from harness import publish, report, results
from harness.measure import measure
from harness.row import Row, all_rows
from harness.workers import Workers


def parse(rows: dict[str, Row]) -> argparse.Namespace:
    listing = "\n".join(f"  {name:18}{row.title}" for name, row in rows.items())
    parser = argparse.ArgumentParser(
        prog="tools/dev bench",
        description="Measures replayring beside its peers, which it installs under build/peers.",
        epilog=f"rows:\n{listing}",
        formatter_class=argparse.RawDescriptionHelpFormatter,
    )
    parser.add_argument("rows", nargs="*", metavar="ROW", help="what to measure (default: all)")
    partial = parser.add_mutually_exclusive_group()
    partial.add_argument("--no-peers", action="store_true", help="leave the peers out")
    partial.add_argument(
        "--only", action="append", metavar="TEXT", help="run only entries whose label holds this"
    )
    parser.add_argument("--rounds", type=int, metavar="N", help="in place of each row's own number")
    parser.add_argument(
        "--publish",
        action="store_true",
        help="rewrite docs/performance.md and the charts from the latest result of every row",
    )
    parser.add_argument(
        "--stored", action="store_true", help="show the latest results; run nothing"
    )
    args = parser.parse_args()
    if unknown := [name for name in args.rows if name not in rows]:
        parser.error(f"no row is called {unknown[0]!r}; there are {', '.join(rows)}")
    if args.rounds is not None and args.rounds < 1:
        parser.error("--rounds must be at least 1")
    args.partial = bool(args.no_peers or args.only or args.rounds)
    if args.publish and args.partial:
        parser.error("--publish takes whole rows only, so no --no-peers, --only or --rounds")
    return args


def run(row: Row, workers: Workers, args: argparse.Namespace) -> results.Result:
    entries = [
        entry
        for entry in row.entries
        if not (args.no_peers and entry.is_peer)
        and (not args.only or any(text.lower() in entry.label.lower() for text in args.only))
    ]
    began = time.monotonic()
    result = measure(entries, args.rounds or row.rounds, workers)
    print(f"({time.monotonic() - began:.0f} s)")
    if not args.partial:
        results.store(row, result)
    return result


def main() -> int:
    rows = all_rows()
    args = parse(rows)
    shown: list[tuple[Row, results.Result]] = []
    tables = os.environ.get("REPLAYRING_DIR", "/dev/shm")
    with (
        tempfile.TemporaryDirectory(prefix="replayring-bench-", dir=tables) as scratch,
        Workers(Path(scratch)) as workers,
    ):
        for row in [rows[name] for name in args.rows or rows]:
            print(f"\n## {row.name}: {row.title}", flush=True)
            result = results.load(row) if args.stored else run(row, workers, args)
            shown.append((row, result))
            print(report.figures(row, result), flush=True)
    if targets := report.targets(shown):
        print(f"\n## targets\n{targets}")
    if args.publish:
        publish.rewrite([(row, results.load(row)) for row in rows.values()])
    ours = [
        result.errors.get(entry.label)
        for row, result in shown
        for entry in row.entries
        if not entry.is_peer
    ]
    return 1 if any(ours) else 0


if __name__ == "__main__":
    # Being told to stop cleans up as Ctrl-C does.
    signal.signal(signal.SIGTERM, signal.default_int_handler)
    try:
        sys.exit(main())
    except results.Failure as failure:
        sys.exit(f"bench: {failure}")
    except KeyboardInterrupt:
        sys.exit(130)
