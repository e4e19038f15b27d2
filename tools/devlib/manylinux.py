"""Builds manylinux_2_28 wheels with conda-forge's toolchain, and tests them on that glibc."""

import json
import platform
import shutil
from collections.abc import Iterable
from pathlib import Path

import host
import suites

PACKAGES = {"bubblewrap": "command -v bwrap"}
PYTHONS = ("3.10", "3.11", "3.12", "3.13", "3.14", "3.14t")
LIBRARIES = ("jansson", "libnuma", "liburing", "lz4-c", "ncurses", "xxhash")
BUILD_TOOLS = ("auditwheel", "meson-python", "ninja", "numpy", "patchelf")
TEST_TOOLS = ("gymnasium", "hypothesis", "ml_dtypes", "pytest")

HOME = host.BUILD / "manylinux"
TOOLCHAIN = HOME / "toolchain"
TRIPLE = "x86_64-conda-linux-gnu"
DIST = host.ROOT / "dist"

# Those that lean on the interpreter or on glibc: reference counts, signals, forks, threads and I/O.
TESTS = [
    "tests/manylinux",
    *(
        f"tests/python/test_{name}.py"
        for name in ("checkpoints", "endings", "processes", "recycling", "rows", "waiting")
    ),
]


def obstacle() -> str | None:
    if platform.machine() != "x86_64":
        return "manylinux wheels are built only on x86-64"
    return None if shutil.which("micromamba") else "manylinux wheels need micromamba"


def create(prefix: Path, *packages: str) -> None:
    if not (prefix / "conda-meta/history").exists():
        host.say(f"installing {prefix.relative_to(host.ROOT)}")
        channel = ["--override-channels", "--channel", "conda-forge"]
        host.run(["micromamba", "create", "--yes", "--prefix", prefix, *channel, *packages])


def gather_licenses() -> Path:
    """A package's licence is not installed: it stays in micromamba's cache."""
    licenses = TOOLCHAIN / "licenses"
    for path in (TOOLCHAIN / "conda-meta").glob("*.json"):
        package = json.loads(path.read_text())
        if package["name"] in LIBRARIES and not (licenses / package["name"]).exists():
            texts = Path(package["extracted_package_dir"], "info/licenses")
            shutil.copytree(texts, licenses / package["name"])
    return licenses


def python_for(version: str) -> Path:
    prefix = HOME / f"python{version}"
    package = "python-freethreading" if version.endswith("t") else "python"
    create(prefix, f"{package}={version.removesuffix('t')}", "pip", "libstdcxx")  # for NumPy
    host.pip_install("--only-binary", ":all:", *BUILD_TOOLS, *TEST_TOOLS, venv=prefix)
    return prefix


def build(python: Path) -> Path:
    """All Pythons share one build directory, so that only the extension is compiled again."""
    variables = {
        "CC": str(TOOLCHAIN / f"bin/{TRIPLE}-gcc"),
        "LDFLAGS": f"-Wl,-rpath-link,{TOOLCHAIN}/lib",
        "PKG_CONFIG_LIBDIR": str(TOOLCHAIN / "lib/pkgconfig"),
        "PKG_CONFIG_PATH": "",
        "PATH": f"{python}/bin:/usr/bin:/bin",
    }
    built = HOME / "built"
    shutil.rmtree(built, ignore_errors=True)
    command: list[str | Path] = [python / "bin/python", "-m", "pip", "wheel", host.ROOT]
    command += ["--no-deps", "--no-build-isolation", "--wheel-dir", built]
    command += [f"-Cbuild-dir={HOME / 'build'}", f"-Ccompile-args=-j{host.CORES}"]
    for argument in "--clearcache", "-Ddebug=false", f"-Dlicenses={gather_licenses()}":
        command += [f"-Csetup-args={argument}"]
    host.run(command, variables)
    repair = ["auditwheel", "repair", "--plat", "manylinux_2_28_x86_64", "--only-plat"]
    variables["AUDITWHEEL_LD_LIBRARY_PATH"] = str(TOOLCHAIN / "lib")
    host.run([*repair, "--wheel-dir", built / "repaired", *built.glob("*.whl")], variables)
    (wheel,) = built.glob("repaired/*.whl")
    return wheel


def sandbox(python: Path) -> list[str | Path]:
    """A root with the old glibc, this Python, the tests and the terminals, and no build prefix."""
    command: list[str | Path] = ["bwrap", "--unshare-pid", "--die-with-parent", "--clearenv"]
    command += ["--setenv", "PYTHON_GIL", "1"]  # or 3.14t warns, where tests expect silence
    command += ["--ro-bind", TOOLCHAIN / TRIPLE / "sysroot/lib64", "/lib64"]
    command += ["--proc", "/proc", "--dev", "/dev", "--tmpfs", "/tmp", "--chdir", host.ROOT]
    for path in python, host.ROOT / "tests", host.ROOT / "pyproject.toml":
        command += ["--ro-bind", path, path]
    for name in "/sys", "/lib/terminfo", "/usr/share/terminfo":
        command += ["--ro-bind-try", name, name]
    return [*command, "--bind", HOME / "built", HOME / "built"]


def test(wheel: Path, python: Path) -> suites.Tally:
    host.pip_install("--force-reinstall", "--no-deps", wheel, venv=python)
    report = HOME / "built/pytest.xml"
    pytest = ["-m", "pytest", "-q", "-rfEs", "-p", "no:cacheprovider", f"--junitxml={report}"]
    status = host.call([*sandbox(python), python / "bin/python", *pytest, *TESTS])
    return suites.count_report(report).given(status == 0)


def run(versions: Iterable[str] = PYTHONS) -> suites.Tally:
    """Puts each wheel that passes in dist/."""
    host.install(PACKAGES)
    # Later builds of ncurses look for "78/xterm", where every Linux has "x/xterm".
    create(TOOLCHAIN, "sysroot_linux-64=2.28", "gcc_linux-64", "ncurses=6.4", *LIBRARIES)
    total = suites.Tally()
    for version in versions:
        python = python_for(version)
        host.say(f"building a wheel for Python {version}")
        wheel = build(python)
        tally = test(wheel, python)
        if not tally.failed:
            DIST.mkdir(exist_ok=True)
            host.say(f"made {shutil.copy(wheel, DIST)}")
        total += tally
    return total
