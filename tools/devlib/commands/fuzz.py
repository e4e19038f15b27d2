"""Run the fuzzers, under AddressSanitizer and UndefinedBehaviorSanitizer."""

import argparse

import binding_fuzzer
import fuzzing
import host


def arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("targets", nargs="*", help="names of files in tests/fuzz (default: all)")
    parser.add_argument("--seconds", type=int, default=60, help="for each target (default: 60)")
    parser.add_argument("--jobs", type=int, default=host.CORES, help="targets to run at once")
    parser.add_argument("--keep", action="store_true", help="then renew tests/fuzz/corpus")


def main(args: argparse.Namespace) -> int:
    if args.seconds < 1 or args.jobs < 1:
        raise host.Failure("--seconds and --jobs must be at least 1")
    host.install(host.BUILD_PACKAGES | fuzzing.PACKAGES)
    host.enter_venv()
    binding = binding_fuzzer.NAME
    known = [binding] if args.targets == [binding] else [binding, *fuzzing.build()]
    if unknown := [name for name in args.targets if name not in known]:
        raise host.Failure(f"there is no target {unknown[0]}; there are {', '.join(known)}")
    if binding in (args.targets or known) and binding_fuzzer.run(args.seconds).failed:
        return 1
    targets = [name for name in args.targets or known if name != binding]
    grown = fuzzing.WORK / "corpus"
    if fuzzing.run(targets, grown, f"-max_total_time={args.seconds}", jobs=args.jobs).failed:
        return 1
    for target in targets if args.keep else []:
        fuzzing.keep(target, grown)
    return 0
