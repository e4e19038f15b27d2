"""Check NUMA placement in virtual machines with several nodes."""

import argparse
from pathlib import Path

import guest
import host


def arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("--kernel", help="boot this kernel image, in place of one from apt")


def main(args: argparse.Namespace) -> int:
    host.install(host.TEST_PACKAGES)
    host.enter_venv()
    tally = guest.run(Path(args.cwd, args.kernel) if args.kernel else None)
    print(tally)
    return 1 if tally.failed else 0
