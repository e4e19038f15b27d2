"""Describes the C ABI and the Python interface, one fact to a line.

A release may add facts, and never takes one back. Run this file to record the new ones.
"""

import ast
import inspect
import re
import subprocess
import tempfile
from pathlib import Path

import replayring as rr

HERE = Path(__file__).resolve().parent
ROOT = HERE.parents[1]
HEADERS = re.sub(
    r"/\*.*?\*/",
    "",
    "".join(path.read_text() for path in sorted((ROOT / "include").rglob("*.h"))),
    flags=re.S,
)
LIBRARY = Path(rr.__file__).parents[2]
STRUCTS = {
    name: body for body, name in re.findall(r"typedef struct \w+ \{(.*?)\} (\w+);", HEADERS, re.S)
}
# These may grow at their ends, since the caller tells the library how much of one it has.
SIZED_STRUCTS = {name for name, body in STRUCTS.items() if re.match(r"\s*size_t size;", body)}


def struct_statements(struct, body):
    yield f'printf("struct {struct} has %zu bytes\\n", sizeof({struct}));'
    has_defaults = f"{struct.upper()}_INIT" in HEADERS
    for declaration in body.split(";")[:-1]:
        kind, member = re.match(r"\s*(.*?)\s*(\w+)(\[\w+\])?$", declaration, re.S).group(1, 2)
        if member.startswith("reserved"):
            continue
        size = f"sizeof((({struct} *)0)->{member})"
        text = f"member {struct}.{member} is {kind}, %zu bytes at %zu"
        yield f'printf("{text}\\n", {size}, offsetof({struct}, {member}));'
        if has_defaults and member != "size":
            cast = "" if kind == "double" else "(double)(intptr_t)"
            value = f"{cast}({struct}){struct.upper()}_INIT.{member}"
            yield f'printf("default {struct}.{member} = %g\\n", {value});'


def c_statements():
    for struct, body in STRUCTS.items():
        yield from struct_statements(struct, body)
    enums = " ".join(re.findall(r"typedef enum \w+ \{(.*?)\}", HEADERS, re.S))
    macros = re.findall(r"#define (RR_\w+) +(?:\(|\d|INT|UINT)", HEADERS)
    for name in re.findall(r"\bRR_\w+", enums) + macros:
        yield f'printf("constant {name} = %lld\\n", (long long){name});'


def c_facts():
    with tempfile.TemporaryDirectory() as directory:
        source = "#include <replayring.h>\n#include <stdio.h>\nint main(void) {\n"
        Path(directory, "facts.c").write_text(source + "\n".join(c_statements()) + "}")
        command = ["gcc", f"-I{ROOT}/include", "-aux-info", "prototypes", "facts.c"]
        subprocess.run(command, cwd=directory, check=True)
        facts = subprocess.check_output(["./a.out"], cwd=directory, text=True).splitlines()
        prototypes = Path(directory, "prototypes").read_text()
    facts += [f"function {line}" for line in re.findall(r"extern (.*\brr_\w+ \(.*);", prototypes)]
    symbols = subprocess.check_output(["nm", "-D", LIBRARY / "libreplayring.so"], text=True)
    facts += [f"symbol {name}" for name in re.findall(r" T (\S+)", symbols)]
    dynamic = subprocess.check_output(["objdump", "-p", LIBRARY / "libreplayring.so"], text=True)
    return facts + [f"soname {name}" for name in re.findall(r"SONAME +(\S+)", dynamic)]


def struct_sizes(facts):
    """Each (struct, bytes) that these facts state."""
    matches = (re.fullmatch(r"struct (\w+) has (\d+) bytes", fact) for fact in facts)
    return [(match[1], int(match[2])) for match in matches if match]


def broken_facts(recorded, present):
    """The recorded facts that have stopped being true.

    An earlier size of a sized struct stays true as long as the library accepts it, which
    test_struct_sizes.py tries.
    """
    sizes = dict(struct_sizes(present))
    outgrown = {
        f"struct {struct} has {size} bytes"
        for struct, size in struct_sizes(recorded)
        if struct in SIZED_STRUCTS and size < sizes[struct]
    }
    return sorted(set(recorded) - set(present) - outgrown - relaxed_calls(recorded, present))


def relaxed_calls(recorded, present):
    """The recorded calls whose last required parameter has got a default, in the same place."""
    relaxed = set()
    for match in filter(None, (re.fullmatch(r"([\w.]+)\((.+)\)", fact) for fact in recorded)):
        *first, last = match[2].split(", ")
        optional = rf"{match[1]} takes {last}=.* at {len(first)}"
        if f"{match[1]}({', '.join(first)})" in present and any(
            re.fullmatch(optional, fact) for fact in present
        ):
            relaxed.add(match[0])
    return relaxed


def parameter_facts(name, arguments):
    """One line for all that is required, so that requiring more takes a fact back."""
    positional = [a.arg for a in arguments.posonlyargs + arguments.args if a.arg != "self"]
    defaults = dict(zip(reversed(positional), reversed(arguments.defaults), strict=False))
    keywords = [a.arg for a in arguments.kwonlyargs]
    defaults |= {k: d for k, d in zip(keywords, arguments.kw_defaults, strict=True) if d}
    yield f"{name}({', '.join(p for p in positional + keywords if p not in defaults)})"
    for parameter, default in defaults.items():
        place = f" at {positional.index(parameter)}" if parameter in positional else ""
        yield f"{name} takes {parameter}={ast.unparse(default)}{place}"


def definition_facts(prefix, nodes):
    for node in nodes:
        name = getattr(node, "name", None) or getattr(getattr(node, "target", None), "id", "_")
        if name.startswith("_") and not name.endswith("__"):
            continue
        if isinstance(node, ast.ClassDef):
            yield from definition_facts(f"{prefix}{name}.", node.body)
        elif isinstance(node, ast.FunctionDef) and not node.decorator_list:
            yield from parameter_facts(prefix + name, node.args)
        else:
            yield prefix + name


def package_facts(folder):
    """What a subpackage exports, wherever in it that is defined."""
    exported = re.search(r"(?s)__all__ = (\[.*?\])", (folder / "__init__.py").read_text())[1]
    nodes = [node for path in folder.glob("*.py") for node in ast.parse(path.read_text()).body]
    nodes = [node for node in nodes if getattr(node, "name", "") in ast.literal_eval(exported)]
    return definition_facts(f"{folder.name}.", nodes)


def python_facts():
    """From the source and the stub, which a test holds true to the extension."""
    facts = []
    for name in rr.__all__:
        value = getattr(rr, name)
        bases = value.__mro__[1:-1] if inspect.isclass(value) else ()
        facts += [
            name,
            *(f"{name} is a {base.__name__}" for base in bases if issubclass(base, Exception)),
        ]
    for path in sorted((ROOT / "src/python/replayring").glob("*/__init__.py")):
        facts += package_facts(path.parent)
    for path in sorted((ROOT / "src/python/replayring").glob("*.py*")):
        nodes = ast.parse(path.read_text()).body
        if not path.name.startswith("_"):
            facts += definition_facts(f"{path.stem}.", nodes)
            continue
        for node in nodes:
            name = getattr(node, "name", "")
            if name in rr.__all__ or name in SHARED_BASES:
                is_wrapped = path.suffix == ".pyi" and inspect.isfunction(getattr(rr, name, None))
                facts += [] if is_wrapped else definition_facts("", [node])
    # Only share() makes one of these, so how it does is no promise.
    return [fact for fact in facts if not fact.startswith("ray.Shared.__init__")]


SHARED_BASES = {
    base.__name__
    for name in rr.__all__
    for base in getattr(getattr(rr, name), "__mro__", ())
    if base.__module__.startswith("replayring")
}

C_RECORD = HERE / "c-interface.txt"
RECORDS = {C_RECORD: c_facts, HERE / "python-interface.txt": python_facts}

if __name__ == "__main__":
    for record, describe in RECORDS.items():
        known = record.read_text().splitlines() if record.exists() else []
        record.write_text("".join(f"{fact}\n" for fact in sorted({*known, *describe()})))
