"""Installs the last commit in each documented way, and uses it from outside the checkout."""

import json
import os
import re
import shutil
import subprocess
import sys
import tempfile
import zipfile
from pathlib import Path

import pytest

ROOT = Path(__file__).parents[2]
# What would let a test find the checkout's own build.
OUTSIDE = {name: value for name, value in os.environ.items() if name != "PYTHONPATH"}
LIBRARIES = {
    "liblz4": "liblz4-dev",
    "liburing": "liburing-dev",
    "libxxhash": "libxxhash-dev",
    "numa": "libnuma-dev",
    "jansson": "libjansson-dev",
    "ncursesw": "libncurses-dev",
}


def run(*command, cwd="/", fails=False, **variables):
    environment = {**OUTSIDE, **{name: str(value) for name, value in variables.items()}}
    done = subprocess.run(command, cwd=cwd, env=environment, capture_output=True, text=True)
    assert (done.returncode != 0) == fails, done.stdout + done.stderr
    return done.stdout + done.stderr if fails else done.stdout


def first_block(language, *pages):
    text = "".join(path.read_text() for page in pages if (path := ROOT / page).exists())
    return re.search(rf"(?s)```{language}\n(.*?)```", text)[1]


def new_venv(path):
    run(sys.executable, "-m", "venv", path)
    return path / "bin"


def pip_install(scripts, *arguments, **variables):
    run(scripts / "python", "-m", "pip", "install", "--no-compile", *arguments, **variables)


@pytest.fixture
def tables():
    with tempfile.TemporaryDirectory(dir=os.environ.get("REPLAYRING_DIR", "/dev/shm")) as path:
        yield path


@pytest.fixture(scope="module")
def tools(tmp_path_factory):
    scripts = new_venv(tmp_path_factory.mktemp("tools"))
    pip_install(scripts, "build", "auditwheel", "patchelf")
    return scripts


@pytest.fixture(scope="module")
def clone(tmp_path_factory):
    path = tmp_path_factory.mktemp("clone")
    run("git", "clone", "--quiet", ROOT, path)
    return path


@pytest.fixture(scope="module")
def built_wheel(tools, clone, tmp_path_factory):
    """What pip makes of the source distribution, as it does to install one."""
    dist = tmp_path_factory.mktemp("dist")
    run(tools / "python", "-m", "build", "--sdist", "--outdir", dist, clone)
    (sdist,) = dist.glob("replayring-*.tar.gz")
    options = ["--no-deps", "--no-cache-dir", f"--config-settings=build-dir={dist / 'build'}"]
    run(tools / "pip", "wheel", *options, "--wheel-dir", dist, sdist)
    (wheel,) = dist.glob("*.whl")
    return wheel


@pytest.fixture(scope="module")
def repaired_wheel(tools, built_wheel, tmp_path_factory):
    dist = tmp_path_factory.mktemp("portable")
    path = f"{tools}{os.pathsep}{os.environ['PATH']}"
    run("auditwheel", "repair", "--wheel-dir", dist, built_wheel, PATH=path)
    (wheel,) = dist.glob("*manylinux*.whl")
    return wheel


def check_installation(scripts, tables):
    """With nothing on the PATH but the environment itself."""
    alone = {"PATH": scripts, "REPLAYRING_DIR": tables}
    demo = run("replayring", "demo", "--seconds", "0.3", **alone)
    assert "rows" in demo
    example = scripts.parent / "example.py"
    example.write_text(first_block("python", "README.md", "docs/python.md"))
    run("python", example, **alone)
    version = run("python", "-c", "import replayring; print(replayring.__version__)", **alone)
    assert version.strip() in run("replayring", "--version", **alone)
    assert version.strip() in run("python", "-m", "replayring", "--version", **alone)

    (package,) = scripts.parent.glob("lib/*/site-packages/replayring")
    assert {path.name for path in (ROOT / "src/python/replayring").glob("*.py*")} <= {
        path.name for path in package.iterdir()
    }
    for extra in "torch", "sb3":
        error = run("python", "-c", f"import replayring.{extra}", fails=True, **alone)
        assert f'pip install ".[{extra}]"' in error
    check_actor(package, scripts / "replayring", scripts.parent / "actor", tables)
    return package


def check_actor(prefix, command, build, tables):
    """A C++ program that is built against the prefix, by CMake and by pkg-config."""
    source = Path(__file__).with_name("actor")
    run("cmake", "-G", "Ninja", "-S", source, "-B", build, f"-DCMAKE_PREFIX_PATH={prefix}")
    run("cmake", "--build", build)
    query = ["pkg-config", "--cflags", "--libs", "replayring"]
    flags = run(*query, PKG_CONFIG_PATH=prefix / "lib/pkgconfig").split()
    run("c++", source / "actor.cpp", "-o", build / "by-pkg-config", *flags)

    run(command, "create", "actor", "obs:float32[3]", "--capacity", "8", REPLAYRING_DIR=tables)
    run(build / "actor", REPLAYRING_DIR=tables)
    # Only a wheel's flags say where the library is at run time.
    path = "" if "-rpath" in "".join(flags) else prefix / "lib"
    run(build / "by-pkg-config", REPLAYRING_DIR=tables, LD_LIBRARY_PATH=path)
    rows = run(command, "tail", "actor", REPLAYRING_DIR=tables).splitlines()
    assert [json.loads(row)["obs"] for row in rows] == [[1, 2, 3]] * 2


def test_a_source_distribution_installs(built_wheel, tmp_path, tables):
    scripts = new_venv(tmp_path)
    pip_install(scripts, built_wheel)
    check_installation(scripts, tables)
    installed = run(scripts / "pip", "freeze").splitlines()
    assert [re.match(r"\w+", line)[0] for line in installed] == ["numpy", "replayring"]


def files_of(wheel, pattern):
    with zipfile.ZipFile(wheel) as archive:
        return [archive.read(name) for name in archive.namelist() if re.search(pattern, name)]


def test_a_wheel_has_the_readme(built_wheel, clone):
    (metadata,) = files_of(built_wheel, r"\.dist-info/METADATA$")
    assert b"Description-Content-Type: text/markdown" in metadata
    assert (clone / "README.md").read_bytes() in metadata


def test_a_wheel_s_build_links_only_what_the_wheel_holds(built_wheel):
    files = [path for path in (built_wheel.parent / "build").glob("[st]*/**/*") if path.is_file()]
    linked = {path.name.split(".")[0] for path in files if os.access(path, os.X_OK)}
    assert linked == {"_core", "libreplayring", "replayring"}


def test_a_git_url_installs(clone, tmp_path, tables):
    scripts = new_venv(tmp_path)
    pip_install(scripts, f"git+{clone.as_uri()}")
    check_installation(scripts, tables)


def test_a_repaired_wheel_needs_no_compiler_and_no_library(repaired_wheel, tmp_path, tables):
    scripts = new_venv(tmp_path / "venv")
    pip_install(scripts, "--only-binary", ":all:", repaired_wheel, PATH=scripts)
    package = check_installation(scripts, tables)

    binaries = [*package.glob("**/*.so*"), *package.parent.glob("replayring*/replayring")]
    assert len(binaries) == 4
    needed = re.findall(r"(lib\w+)\S* => (\S+)", run("ldd", *binaries))
    from_host = {name for name, path in needed if not Path(path).is_relative_to(tmp_path)}
    assert from_host <= {"libc", "libm", "libdl", "libpthread", "librt", "libgcc_s"}


@pytest.mark.skipif(not shutil.which("dpkg"), reason="the licences come from Debian's packages")
def test_a_repaired_wheel_has_the_licence_of_all_that_it_holds(repaired_wheel):
    with zipfile.ZipFile(repaired_wheel) as archive:
        bundled = re.findall(r"\.libs/(lib\w+)-\w+(\.so\S*)", "\n".join(archive.namelist()))
    assert len(bundled) >= 5
    licences = files_of(repaired_wheel, "^replayring/licenses/.")
    for file in ["xxhash.h", *map("".join, bundled)]:
        package = run("dpkg", "--search", f"*/{file}").split(":")[0]
        text = Path("/usr/share/doc", package, "copyright").read_bytes()
        assert text in licences, f"add that of {package} to src/python/licenses/meson.build"
        # A name with no version is only a link to the newest one, which may not be the one meant.
        for path in re.findall(r"/usr/share/common-licenses/\w+-[\d.]*\d", text.decode()):
            assert Path(path).read_bytes() in licences, path


def test_the_soname_does_not_follow_the_version(tmp_path):
    source, build = tmp_path / "source", tmp_path / "build"
    run("git", "clone", "--quiet", ROOT, source)
    project = source / "meson.build"
    project.write_text(re.sub(r"\bversion: '.*'", "version: '7.8.9'", project.read_text(), count=1))
    run("meson", "setup", build, source, "-Dtests=disabled", "-Dbuildtype=plain")
    run("ninja", "-C", build, "src/libreplayring.so.7.8.9")
    dynamic = run("objdump", "-p", build / "src/libreplayring.so")
    assert re.findall(r"SONAME +(\S+)", dynamic) == ["libreplayring.so.0"]


@pytest.mark.parametrize("missing", LIBRARIES)
def test_a_missing_library_stops_the_build_and_names_its_package(clone, tmp_path, missing):
    known = tmp_path / "pkgconfig"
    known.mkdir()
    for name in LIBRARIES.keys() - {missing}:
        shutil.copy(run("pkg-config", "--path", name).strip(), known)
    hidden = {"PKG_CONFIG_LIBDIR": known, "PKG_CONFIG_PATH": "", "CMAKE": "false"}
    error = run("meson", "setup", tmp_path / "build", clone, fails=True, **hidden)
    assert f"install {LIBRARIES[missing]}" in error


@pytest.mark.parametrize(("old", "floor"), [("libxxhash", "0.8"), ("liburing", "2.1")])
def test_a_library_that_is_too_old_stops_the_build(clone, tmp_path, old, floor):
    """Its stand-in has an old version, and none of the functions."""
    (tmp_path / f"{old}.pc").write_text(f"Name: {old}\nDescription: old\nVersion: 0.7.3\n")
    error = run("meson", "setup", tmp_path / "build", clone, fails=True, PKG_CONFIG_PATH=tmp_path)
    assert f"needs {old} {floor} or later" in error


def test_c_and_cxx_build_against_the_installed_library(clone, tmp_path, tables):
    prefix, build = tmp_path / "prefix", tmp_path / "build"
    run("meson", "setup", build, clone, f"--prefix={prefix}", "--libdir=lib", "-Dtests=disabled")
    run("meson", "install", "-C", build)
    shutil.rmtree(build)
    assert (prefix / "share/man/man1/replayring.1").exists()
    run(prefix / "bin/replayring", "demo", "--seconds", "0.3", REPLAYRING_DIR=tables)

    manual, portable = tmp_path / "manual.c", Path(__file__).with_name("portable.c")
    manual.write_text(first_block("c", "docs/c.md"))
    for compiler, source, linking in [
        (["cc", "-std=c11"], manual, []),
        (["cc", "-std=c11", "-static"], portable, ["--static"]),
        (["c++", "-std=c++11", "-x", "c++"], portable, []),
    ]:
        query = ["pkg-config", "--cflags", "--libs", *linking, "replayring"]
        flags = run(*query, PKG_CONFIG_PATH=prefix / "lib/pkgconfig").split()
        run(*compiler, "-Wall", "-Wpedantic", "-Werror", source, "-o", tmp_path / "program", *flags)
        run(tmp_path / "program", LD_LIBRARY_PATH=prefix / "lib", REPLAYRING_DIR=tables)
    check_actor(prefix, prefix / "bin/replayring", tmp_path / "actor", tables)
