"""Run the torture program until it has reached every one of the goals."""

import argparse
import os

import host
from builds import Build

SOAK = Build("soak", ("-Dtests=auto",))
PROGRAM = "tests/torture/torture"
GOALS = {"kills": 10_000, "stops": 10_000, "rows": 1_000_000_000}


def arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("--seconds", type=int, help="run this long; the other goals default to 0")
    for name, default in GOALS.items():
        parser.add_argument(f"--{name}", type=int, help=f"default: {default:,}")
    parser.add_argument("--parcels", action="store_true", help="send the rows to a second table")
    parser.add_argument("--seed", type=int, help="for the tables and faults; timing still varies")


def main(args: argparse.Namespace) -> int:
    goals = dict(GOALS) if args.seconds is None else {"seconds": args.seconds}
    goals |= {name: getattr(args, name) for name in GOALS if getattr(args, name) is not None}
    if min(goals.values()) < 0:
        raise host.Failure("a goal cannot be negative")
    host.enter_venv()
    SOAK.compile(PROGRAM)
    if args.seed is not None:
        os.environ["RR_TEST_SEED"] = str(args.seed)
    program = str(SOAK.directory / PROGRAM)
    options = [f"--{name}={goal}" for name, goal in goals.items()]
    os.execv(program, [program, *options, *(["--parcels"] if args.parcels else [])])
