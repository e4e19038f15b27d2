"""Test NUMA placement, cgroups and restarts in virtual machines."""

import argparse
from pathlib import Path

import guest
import host


def arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("machines", nargs="*", help=f"of {', '.join(guest.MACHINES)}; default all")
    parser.add_argument("--only", default="", help="run the tests whose names have this word")
    parser.add_argument("--kernel", help="boot this kernel image, in place of one from apt")


def main(args: argparse.Namespace) -> int:
    if unknown := set(args.machines) - set(guest.MACHINES):
        raise host.Failure(f"there is no machine {min(unknown)}, only {', '.join(guest.MACHINES)}")
    host.install(host.TEST_PACKAGES)
    host.enter_venv()
    kernel = Path(args.cwd, args.kernel) if args.kernel else None
    tally = guest.run(args.machines or guest.MACHINES, kernel, args.only)
    print(tally)
    return 1 if tally.failed else 0
