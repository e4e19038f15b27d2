"""Run clang-format, clang-tidy, ruff and mypy, changing nothing."""

import argparse

import linters


def arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("paths", nargs="*", help="files or directories (default: all)")
    parser.add_argument("--all", action="store_true", help="add clang's path-sensitive analyzer")


def main(args: argparse.Namespace) -> int:
    return 1 if linters.lint(linters.find(args.paths, args.cwd), args.all).failed else 0
