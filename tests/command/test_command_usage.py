"""Help, wrong usage, and the documents that must agree with --help."""

import os
import re
import shutil
import subprocess
import sys

import pytest
from driving import COMMAND, ROOT, filled, for_other_programs, run

import replayring as rr

SOURCES = ROOT / "tools/command"


def subcommands():
    names = re.findall(r"^  ([a-z]+) ", run("--help"), re.MULTILINE)
    assert {"demo", "ls", "stats", "top", "rm", "gc", "drop"} <= set(names)
    return names


def options_of(subcommand):
    return re.findall(r"^  (--[a-z-]+)", run(subcommand, "--help"), re.MULTILINE)


def test_version_is_the_library_s():
    assert run("--version") == f"replayring {rr.__version__}\n"


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ((), "usage: replayring COMMAND"),
        (("list",), 'unknown command "list"'),
        (("--verbose",), 'unknown option "--verbose"'),
        (("ls", "--long"), "unknown option --long"),
        (("ls", "-la"), "unknown option -l"),
        (("ls", "--json=1"), "unknown option --json=1"),
        (("ls", "extra"), 'unexpected argument "extra"'),
        (("ls", "--json", "--names"), "choose one"),
        (("stats",), "stats needs NAME"),
        (("stats", "t", "--json", "--prometheus"), "choose one"),
        (("rm",), "rm needs NAME"),
        (("drop",), "drop needs NAME"),
        (("drop", "t"), "either a consumer's name or --source SEAT"),
        (("drop", "t", "c", "--source", "0"), "either a consumer's name or --source SEAT"),
        (("demo", "--seconds"), "--seconds needs a value"),
        *((("demo", "--seconds", bad), "takes a time") for bad in ("", "0", "-1", "nan", "3x")),
        *((("demo", "--producers", bad), "from 1 to 64") for bad in ("", "0", "65", "1.5")),
    ],
)
def test_wrong_usage_is_named_and_exits_with_2(arguments, message):
    assert message in run(*arguments, status=2)


def test_output_that_cannot_be_written_is_a_failure():
    with open("/dev/full", "w") as full:
        result = subprocess.run([COMMAND, "--help"], stdout=full, stderr=subprocess.PIPE, text=True)
    assert result.returncode == 1
    assert "No space left" in result.stderr


@pytest.mark.parametrize("path", [SOURCES / "replayring.1", ROOT / "docs/command.md"])
def test_every_subcommand_and_option_is_documented(path):
    text = path.read_text().replace("\\-", "-")
    for subcommand in subcommands():
        assert re.search(rf"(\.SS |`){subcommand}\b", text), subcommand
        for option in options_of(subcommand):
            assert option in text, (subcommand, option)


@pytest.mark.skipif(not shutil.which("groff"), reason="needs groff")
def test_man_page_renders_without_warnings():
    command = ["groff", "-man", "-ww", "-Tutf8", "-P-cbou", SOURCES / "replayring.1"]
    result = subprocess.run(
        command, capture_output=True, text=True, check=True, env=for_other_programs()
    )
    assert result.stderr == ""
    assert "EXIT STATUS" in result.stdout


def complete(*words):
    script = """
        source "$1"; shift
        COMP_WORDS=("$@"); COMP_CWORD=$(($# - 1))
        _replayring "$1" "${COMP_WORDS[-1]}" "${COMP_WORDS[-2]}"
        printf '%s\\n' "${COMPREPLY[@]}"
    """
    command = ["bash", "-c", script, "-", SOURCES / "completion.bash", COMMAND, *words]
    return [line for line in subprocess.check_output(command, text=True).splitlines() if line]


def test_bash_completes_subcommands_options_and_tables():
    assert complete("") == [*subcommands(), "--help", "--version"]
    assert complete("stats", "--p") == ["--prometheus"]
    with filled("pong", 1), filled("breakout", 1):
        assert complete("stats", "--json", "p") == ["pong"]
        assert complete("top", "--interval", "2", "") == ["breakout", "pong"]
        assert complete("rm", "pong", "b") == ["breakout"]
        assert complete("top", "--interval", "") == []
        assert complete("drop", "pong", "") == []
        assert complete("gc", "") == []
        assert complete("tail", "-f", "-n", "5", "p") == ["pong"]
        assert complete("tail", "-n", "") == []


def test_completion_quotes_a_name_and_does_not_expand_it(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    with filled("a $(touch b)", 1):
        assert complete("rm", "a\\ ") == [r"a\ \$\(touch\ b\)"]
    assert os.listdir() == []


def test_python_m_replayring_is_the_command():
    def module(*words):
        command = [sys.executable, "-m", "replayring", *words]
        return subprocess.run(
            command, capture_output=True, text=True, env=os.environ | {"PATH": ""}
        )

    assert module("--help").stdout == run("--help")
    failed = module("stats", "no such")
    assert (failed.returncode, failed.stderr) == (1, run("stats", "no such", status=1))
