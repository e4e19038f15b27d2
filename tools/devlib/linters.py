"""The formatters and linters, and which files each one gets."""

import os
import shutil
from pathlib import Path

import host
import tidy
from builds import PLAIN
from suites import Tally

SOURCE_DIRECTORIES = ("include", "src", "tools", "tests", "perf")
C = (".c", ".h")
PYTHON = (".py", ".pyi")

# Each release of LLVM formats a little differently and has more checks, so all use the same one.
LLVM = "14"
LLVM_WHEEL = "14.0.6"

# mypy takes each of these as a program of its own, since their module names may collide.
TYPED = ("src/python", "tools/devlib", "tools/examples", "perf")


def llvm_tool(name: str) -> str:
    """The distribution's build where it has our release, and otherwise one from PyPI."""
    versioned = f"{name}-{LLVM}"
    wheel = host.VENV / "bin" / name
    if wheel.exists():
        return str(wheel)
    if shutil.which(versioned) or host.apt_has(versioned):
        # The second has the sanitizers' headers, which the fuzzers include.
        headers = f"ls /usr/lib/llvm-{LLVM}/lib/clang/*/include/sanitizer"
        host.install({versioned: f"command -v {versioned}", f"libclang-rt-{LLVM}-dev": headers})
        return versioned
    host.say(f"installing {name} {LLVM_WHEEL} in build/venv")
    host.pip_install(f"{name}=={LLVM_WHEEL}", "setuptools<81")
    return str(wheel)


def find(names: list[str], cwd: str | Path = host.ROOT) -> list[Path]:
    """The source files at or under these paths; with no path, all of the project's."""
    found: list[Path] = []
    for path in [Path(cwd, name).resolve() for name in names]:
        if not path.exists():
            raise host.Failure(f"there is no {path}")
        found += path.rglob("*") if path.is_dir() else [path]
    if not names:
        found = [path for name in SOURCE_DIRECTORIES for path in (host.ROOT / name).rglob("*")]
    return sorted(having(found, C + PYTHON))


def having(files: list[Path], suffixes: tuple[str, ...]) -> list[Path]:
    return [path for path in files if path.suffix in suffixes]


def reformat(files: list[Path]) -> None:
    host.enter_venv()
    if c_files := having(files, C):
        host.run([llvm_tool("clang-format"), "-i", *c_files])
    if python_files := having(files, PYTHON):
        host.run(["ruff", "check", "--quiet", "--select=I", "--fix", *python_files])
        host.run(["ruff", "format", "--quiet", *python_files])


def passes(command: host.Command, env: dict[str, str] | None = None) -> bool:
    result = host.capture(command, env)
    if result.returncode != 0:
        print(result.stdout, end="", flush=True)
    return result.returncode == 0


def configures() -> bool:
    """clang-tidy takes its flags from a build, but most files can be checked without one."""
    try:
        PLAIN.configure()
    except host.Failure as failure:
        host.say(str(failure))
        return False
    return True


def mypy(directory: str) -> bool:
    cache = host.BUILD / "mypy-cache"
    search = os.pathsep.join(dict.fromkeys([directory, "src/python"]))
    command = ["mypy", "--strict", "--explicit-package-bases", f"--cache-dir={cache}", directory]
    return passes(command, {"MYPYPATH": search})


def lint(files: list[Path], analyze: bool) -> Tally:
    """Runs each linter that has something to check. Each counts as one test."""
    host.enter_venv()
    results = {}
    if c_files := having(files, C):
        formatter = llvm_tool("clang-format")
        results["clang-format"] = passes([formatter, "--dry-run", "--Werror", *c_files])
    if units := having(files, (".c",)):
        results["meson setup"] = configures()
        sources = having(find([]), C)
        results["clang-tidy"] = tidy.check(llvm_tool("clang-tidy"), units, sources, analyze)
    if python_files := having(files, PYTHON):
        results["ruff format"] = passes(["ruff", "format", "--diff", *python_files])
        results["ruff check"] = passes(["ruff", "check", *python_files])
    for directory in TYPED:
        if any(path.is_relative_to(host.ROOT / directory) for path in python_files):
            results[f"mypy {directory}"] = mypy(directory)
    for name, passed in results.items():
        host.say(f"{name}: {'clean' if passed else 'FAILED'}")
    passed_count = sum(results.values())
    return Tally(passed_count, len(results) - passed_count)
