"""The folders of the source keep the order that docs/design.md gives them."""

import re
import subprocess
from collections import defaultdict
from graphlib import TopologicalSorter
from pathlib import Path

import pytest

import replayring as rr

ROOT = Path(__file__).resolve().parents[2]
BUILD = Path(rr.__file__).parents[3]
DESIGN = (ROOT / "docs/design.md").read_text()

# For each program: its folder, and the objects that the build makes of it.
PROGRAMS = {
    "The library": ("src", ["src/libreplayring.a.p/*.o", "src/libavx*.a.p/*.o"]),
    "The extension": ("src/python/ext", ["src/python/**/_core*.p/*.o"]),
    "The command": ("tools/command", ["tools/command/replayring.p/*.o"]),
}


def ranks(program):
    """Each folder's row in the program's table. Those of one row may not use each other."""
    section = DESIGN.split(f"### {program}\n")[1].split("\n#")[0]
    rows = re.findall(r"^\| (`.*?`) \|", section, re.M)
    return {name: rank for rank, row in enumerate(rows) for name in re.findall(r"`(.*?)`", row)}


def sources(program):
    """Each C file and header, by its path within the program."""
    top = ROOT / PROGRAMS[program][0]
    others = [ROOT / folder for folder, _ in PROGRAMS.values() if top in (ROOT / folder).parents]
    found = [p for p in top.rglob("*.[ch]") if not any(p.is_relative_to(o) for o in others)]
    return {path.relative_to(top): path.read_text() for path in found}


def includes(program):
    files = sources(program)
    named = {path: re.findall(r'^#include "(.*)"', text, re.M) for path, text in files.items()}
    return {path: {Path(name) for name in names} & files.keys() for path, names in named.items()}


def calls(program):
    """Which files each C file calls into, as the linker sees it."""
    objects = [path for pattern in PROGRAMS[program][1] for path in BUILD.glob(pattern)]
    defined, needed = {}, defaultdict(set)
    for path in [path for path in sources(program) if path.suffix == ".c"]:
        name = str(path).replace("/", "_") + ".o"
        exact = [o for o in objects if o.name == name]
        for match in (exact or [o for o in objects if o.name.endswith(f"_{name}")])[:1]:
            symbols = subprocess.check_output(["nm", "-gP", match], text=True)
            for symbol, kind in re.findall(r"^(\S+) (\w)", symbols, re.M):
                if kind == "U":
                    needed[path].add(symbol)
                else:
                    defined[symbol] = path
    return {path: {defined[s] for s in symbols if s in defined} for path, symbols in needed.items()}


def folder_of(path):
    return path.parts[0]


@pytest.mark.parametrize("program", PROGRAMS)
def test_the_design_lists_every_folder(program):
    assert {folder_of(path) for path in sources(program)} == set(ranks(program))


@pytest.mark.parametrize("uses", [includes, calls])
@pytest.mark.parametrize("program", PROGRAMS)
def test_a_folder_uses_only_those_above_it(program, uses):
    rank = ranks(program)
    pairs = [(user, used) for user, others in uses(program).items() for used in others]
    across = [(user, used) for user, used in pairs if folder_of(user) != folder_of(used)]
    assert len(across) > 10
    wrong = [(str(a), str(b)) for a, b in across if rank[folder_of(b)] >= rank[folder_of(a)]]
    assert wrong == []


@pytest.mark.parametrize("uses", [includes, calls])
@pytest.mark.parametrize("program", PROGRAMS)
def test_no_files_use_each_other_in_a_circle(program, uses):
    graph = uses(program)
    assert set(TopologicalSorter(graph).static_order()) >= set(graph)


@pytest.mark.parametrize("program", ["The extension", "The command"])
def test_only_the_library_sees_its_own_headers(program):
    private = {str(path) for path in sources("The library")} - set(map(str, sources(program)))
    for path, text in sources(program).items():
        assert not private & set(re.findall(r'#include ["<](.*)[">]', text)), path
        assert "rri_" not in text, path
