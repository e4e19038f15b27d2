"""Runs tests/fuzz/binding.py. It needs the extension, so it uses the asan stage's build."""

import host
from stages import asan
from suites import Tally

NAME = "binding"


def run(seconds: int, *arguments: str) -> Tally:
    asan.ASAN.compile()
    script = host.ROOT / f"tests/fuzz/{NAME}.py"
    command: host.Command = ["python", script, f"--seconds={seconds}", *arguments]
    result = host.capture(command, asan.ASAN.environment() | asan.python_environment())
    if result.returncode != 0:
        print(result.stdout)
        host.say(f"{NAME}: FAILED")
        return Tally(failed=1)
    host.say(f"{NAME}: {result.stdout.splitlines()[-1]}")
    return Tally(passed=1)
