"""Runs clang-tidy in parallel, and remembers which contents it has found clean."""

import functools
import hashlib
import json
import re
import shlex
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import host
from builds import PLAIN

CACHE = host.BUILD / "tidy-cache"
INCLUDE = re.compile(r'^\s*#\s*include\s*["<]([^">]+)[">]', re.MULTILINE)
FLAG_PREFIXES = ("-I", "-D", "-U", "-std=", "-isystem", "-mavx", "-mfma", "-mbmi", "-march")
BASE_FLAGS = ["-std=c11", "-D_GNU_SOURCE", f"-I{host.ROOT}/include", f"-I{host.ROOT}/src"]


def flags_by_file() -> dict[Path, list[str]]:
    """One set of flags per file, since clang-tidy would check a file once for each target."""
    database = PLAIN.directory / "compile_commands.json"
    found = {}
    for entry in json.loads(database.read_text()) if database.exists() else []:
        flags = [flag for flag in shlex.split(entry["command"]) if flag.startswith(FLAG_PREFIXES)]
        # Findings in Python's and NumPy's headers are not ours.
        flags = [re.sub(r"^-I(?=.*(python3|site-packages))", "-isystem", flag) for flag in flags]
        found[Path(entry["directory"], entry["file"]).resolve()] = flags
    return found


@functools.cache
def included_names(path: Path) -> set[str]:
    return {Path(name).name for name in INCLUDE.findall(path.read_text())}


def with_includes(path: Path, sources: list[Path]) -> list[Path]:
    """The file and all of ours that it may include. Going by base name errs on the safe side."""
    found = [path]
    for file in found:
        names = included_names(file)
        found += [other for other in sources if other.name in names and other not in found]
    return found


def check(program: str, files: list[Path], sources: list[Path], analyze: bool) -> bool:
    """Checks `files`, which may include any of `sources`."""
    known = flags_by_file()
    CACHE.mkdir(parents=True, exist_ok=True)

    def check_file(path: Path) -> bool:
        command = [program, "--quiet", *([] if analyze else ["--checks=-clang-analyzer-*"])]
        command += [str(path), "--", *known.get(path, BASE_FLAGS)]
        key = hashlib.sha256(shlex.join(command).encode())
        for part in [host.ROOT / ".clang-tidy", *with_includes(path, sources)]:
            key.update(part.read_bytes())
        stamp = CACHE / key.hexdigest()
        if stamp.exists():
            return True
        # Meson's include paths are relative to the build directory.
        result = host.capture(command, cwd=PLAIN.directory if path in known else host.ROOT)
        if result.returncode == 0:
            stamp.touch()
        else:
            print(result.stdout, end="", flush=True)
        return result.returncode == 0

    largest_first = sorted(files, key=lambda path: -path.stat().st_size)
    with ThreadPoolExecutor(host.CORES) as pool:
        results = list(pool.map(check_file, largest_first))
    return all(results)
