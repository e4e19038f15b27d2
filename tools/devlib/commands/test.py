"""Run the linters and the tests, plain and under the sanitizers."""

import argparse
import time
from types import ModuleType

import host
from suites import Tally


def stages() -> dict[str, ModuleType]:
    """The files of stages/. Each has ORDER and `run(slow)`, and may have PACKAGES and SLOW."""
    return dict(sorted(host.modules("stages").items(), key=lambda item: item[1].ORDER))


def arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("stages", nargs="*", help=f"run only these, of: {', '.join(stages())}")
    parser.add_argument("--all", action="store_true", help="add the slow tests and stages")


def choose(names: list[str], slow: bool) -> dict[str, ModuleType]:
    known = stages()
    if unknown := [name for name in names if name not in known]:
        raise host.Failure(f"there is no stage {unknown[0]}; there are {', '.join(known)}")
    names = names or [name for name in known if slow or not getattr(known[name], "SLOW", False)]
    return {name: known[name] for name in names}


def set_up(chosen: dict[str, ModuleType]) -> None:
    packages = host.BUILD_PACKAGES | host.PYTHON_PACKAGES | host.TEST_PACKAGES
    for stage in chosen.values():
        packages |= getattr(stage, "PACKAGES", {})
    host.install(packages)
    host.enter_venv()


def main(args: argparse.Namespace) -> int:
    chosen = choose(args.stages, args.all)
    began = time.monotonic()
    set_up(chosen)
    summary = [f"{'set-up':12}{time.monotonic() - began:6.1f} s"]
    total = Tally()
    for name, stage in chosen.items():
        print(f"\n==== {name}: {stage.__doc__}", flush=True)
        stage_began = time.monotonic()
        try:
            tally = stage.run(args.all)
        except host.Failure as failure:
            host.say(str(failure))
            tally = Tally(failed=1)
        summary.append(f"{name:12}{time.monotonic() - stage_began:6.1f} s   {tally}")
        total += tally
    summary.append(f"{'in all':12}{time.monotonic() - began:6.1f} s")
    print("", *summary, f"{total.passed} passed, {total.failed} failed", sep="\n")
    return 1 if total.failed else 0
