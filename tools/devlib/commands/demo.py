"""Build the command and run its demo, passing on any arguments."""

import argparse
import os

import host
from builds import Build

DEMO = Build("demo", ("-Dtests=disabled",))


def main(args: argparse.Namespace) -> int:
    host.install(host.BUILD_PACKAGES)
    DEMO.compile()
    program = str(DEMO.directory / "tools/command/replayring")
    os.execv(program, [program, "demo", *args.rest])
