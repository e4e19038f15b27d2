"""An earlier release's C programs, as they were compiled then, with today's shared library."""

import os
import re
import subprocess
from pathlib import Path

import pytest
from sides import NEW, OLD, PATIENCE
from skips import C_TESTS, reasons_to_skip

# Its other test programs have the library linked into them.
TEST_PROGRAMS = {
    "unit": OLD / "tests/unit/unit",
    "watched": OLD / "tests/process/watched",
    "instructions": OLD / "tests/process/instructions",
}
PRODUCER, CONSUMER = OLD / "tools/examples/producer", OLD / "tools/examples/consumer"


def run(*command):
    """Binds every symbol at the start, so that a missing one shows even if it is not called."""
    env = {**os.environ, "LD_LIBRARY_PATH": str(NEW / "src"), "LD_BIND_NOW": "1"}
    done = subprocess.run(command, env=env, capture_output=True, text=True, timeout=10 * PATIENCE)
    assert done.returncode == 0, done.stdout + done.stderr
    return done.stdout + done.stderr


def names_in(program):
    listing = subprocess.check_output([TEST_PROGRAMS[program], "--list", "--ascii"], text=True)
    for suite, tests in re.findall(r"^(\w+): \d+ tests?\n((?:\W.*\n)+)", listing, re.M):
        yield from (f"{program}/{suite}/{test}" for test in re.findall(r"\w+", tests))


NAMES = [name for program in TEST_PROGRAMS for name in names_in(program)]
REASONS = reasons_to_skip(NAMES, C_TESTS)


@pytest.mark.parametrize(
    "program", [*TEST_PROGRAMS.values(), PRODUCER, CONSUMER], ids=lambda path: path.name
)
def test_the_loader_gives_an_old_program_today_s_library(program):
    (library,) = re.findall(r"libreplayring\S* => (\S+)", run("ldd", program))
    assert Path(library).parent == NEW / "src"


def test_the_old_examples_work():
    for _ in range(2):
        assert run(PRODUCER, "t", "70000") == "added 70000 rows\n"
    assert run(CONSUMER, "t", "1000") == "sampled 256000 rows, 0 wrong\n"


def test_each_old_test_program_has_tests():
    assert {name.partition("/")[0] for name in NAMES} == set(TEST_PROGRAMS)


@pytest.mark.parametrize("name", NAMES)
def test_an_old_test_passes(name):
    if name in REASONS:
        pytest.skip(REASONS[name])
    program, _, test = name.partition("/")
    output = run(TEST_PROGRAMS[program], "--filter", test, "--color=never")
    if skipped := re.search(r"^SKIP .*", output, re.M):
        pytest.skip(skipped[0])
    assert "Tested: 1 | Passing: 1" in output
