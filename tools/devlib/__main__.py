"""Runs one of the modules in commands/. Each has a docstring, `arguments()` and `main()`."""

import argparse
import os
import signal
import sys

import host


def main() -> int:
    parser = argparse.ArgumentParser(
        prog="tools/dev", description="Sets up, builds, tests and measures replayring."
    )
    subparsers = parser.add_subparsers(dest="command", metavar="COMMAND", required=True)
    commands = host.modules("commands")
    for name, command in commands.items():
        passes_on = not hasattr(command, "arguments")
        subparser = subparsers.add_parser(
            name, help=command.__doc__, description=command.__doc__, add_help=not passes_on
        )
        if not passes_on:
            command.arguments(subparser)

    # A command without `arguments()` hands its whole line to the program that it runs.
    args, rest = parser.parse_known_args()
    command = commands[args.command]
    if rest and hasattr(command, "arguments"):
        parser.error(f"unrecognized arguments: {' '.join(rest)}")
    args.rest = rest
    args.cwd = os.getcwd()
    os.chdir(host.ROOT)
    # A script's background job ignores Ctrl-C, and so would the tests that send it to themselves.
    signal.signal(signal.SIGINT, signal.default_int_handler)
    try:
        return int(command.main(args))
    except host.Failure as failure:
        print(f"dev: {failure}", file=sys.stderr)
        return 1
    except KeyboardInterrupt:
        return 130


sys.exit(main())
