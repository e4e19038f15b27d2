"""Build manylinux_2_28 wheels in dist/, and test them on that glibc."""

import argparse

import host
import manylinux


def arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("pythons", nargs="*", help=f"by default, {' '.join(manylinux.PYTHONS)}")


def main(args: argparse.Namespace) -> int:
    if obstacle := manylinux.obstacle():
        raise host.Failure(f"{obstacle}; docs/install.md has another way to build a wheel")
    host.install(host.BUILD_PACKAGES)
    tally = manylinux.run(args.pythons or manylinux.PYTHONS)
    print(tally)
    return 1 if tally.failed else 0
