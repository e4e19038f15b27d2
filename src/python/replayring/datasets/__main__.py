"""Turns an offline or robot data set into a table, or a table into a Minari data set."""

import argparse
import re
import signal
import sys
from typing import Any, get_args

from .. import _catalog
from .._errors import Error
from . import _ends
from ._export import save_with_summary
from ._files import printable
from ._formats import Format
from ._load import load_with_summary
from ._report import Summary
from ._source import Last

TABLE_HELP = "the table's name; or with a slash, its file on a disk"
MULTIPLES = {"k": 10**3, "K": 10**3, "M": 10**6, "G": 10**9}

# The messages give their advice in Python.
IN_THE_SHELL = {
    r'\b(format|last|ends)=(?:"(\w+)"|(\d+))': r"--\1 \2\3",
    r"""\bends=\{['"](.*?)['"]: "(\w+)"\}""": r"--ends \1=\2",
    r"`(fields|ends)`": r"--\1",
    r'if_exists="replace"': "--replace",
    r"with `file`": "by a NAME with a slash",
}


def rows(text: str) -> int:
    if text[-1:] in MULTIPLES:
        return round(float(text[:-1]) * MULTIPLES[text[-1]])
    return int(text)


def _words(text: str) -> list[str]:
    return [word.strip() for word in text.split(",") if word.strip()]


def _parser() -> argparse.ArgumentParser:
    parser = argparse.ArgumentParser("python -m replayring.datasets", description=__doc__)
    commands = parser.add_subparsers(dest="command", required=True)
    add = commands.add_parser("import", help="make a table of a data set").add_argument
    add("source", metavar="SOURCE", help="a path, or the id of a Minari data set on this machine")
    add("table", metavar="NAME", help=TABLE_HELP)
    add("--format", type=str.lower, choices=get_args(Format), help="needed for d4rl and ogbench")
    several: dict[str, Any] = {"type": _words, "action": "extend"}
    add("--fields", **several, metavar="A,B", help="read only these, by the source's names")
    add(
        "--ends",
        **several,
        metavar="A,B=MEANING",
        help="arrays that mark ends, or a time limit; MEANING is terminated, truncated or ignored",
    )
    add("--last", choices=get_args(Last), help="for a step that lacks its last observation")
    add("--capacity", type=rows, metavar="ROWS", help="leave room for more, as in 2M")
    add("--prioritized", action="store_true", help="keep a priority for each step")
    add("--replace", action="store_true", help="replace a table of that name, once this is whole")
    add = commands.add_parser("export", help="write a table as a Minari data set").add_argument
    add("table", metavar="NAME", help=TABLE_HELP)
    add("path", metavar="PATH", help="a folder that does not exist yet")
    return parser


def _ends_option(words: list[str] | None) -> _ends.Option:
    if words is None:
        return None
    ends: dict[str | int, Any] = {}
    for end, _, meaning in (word.partition("=") for word in words):
        ends[int(end) if end.isdecimal() else end] = meaning or _ends.meaning_of(end)
    return ends


def _run(args: argparse.Namespace) -> Summary:
    where = {"file" if "/" in args.table else "name": args.table}
    if args.command == "export":
        with _catalog.open(**where) as table:
            return save_with_summary(table, args.path, None)
    options = {"capacity": args.capacity, "prioritized": args.prioritized, **where}
    options["if_exists"] = "replace" if args.replace else "error"
    table, summary = load_with_summary(
        args.source, args.format, args.fields, _ends_option(args.ends), args.last, None, options
    )
    table.close()
    return summary


def _for_the_shell(message: object) -> str:
    text = str(message)
    for python, shell in IN_THE_SHELL.items():
        text = re.sub(python, shell, text)
    return text


def main() -> int:
    args = _parser().parse_args()
    signal.signal(signal.SIGTERM, signal.default_int_handler)  # so that it cleans up
    try:
        print(_for_the_shell(_run(args)))
    except (Error, OSError, ModuleNotFoundError) as error:
        print(f"replayring.datasets: {printable(_for_the_shell(error))}", file=sys.stderr)
        return 1
    except KeyboardInterrupt:
        return 130
    return 0


if __name__ == "__main__":
    sys.exit(main())
