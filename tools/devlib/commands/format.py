"""Format C and Python in place."""

import argparse

import linters


def arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("paths", nargs="*", help="files or directories (default: all)")


def main(args: argparse.Namespace) -> int:
    linters.reformat(linters.find(args.paths, args.cwd))
    return 0
