"""The README and the manual: every block of code runs, and every link leads somewhere."""

import os
import re
import subprocess
import sys
import tempfile
from pathlib import Path

import pytest

import replayring as rr

ROOT = Path(__file__).resolve().parents[2]
PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md"))]

# tests/frameworks and tests/datasets run these, where the frameworks are installed.
NEEDS_FRAMEWORKS = re.compile(
    r"^(import|from) (torch|stable_baselines3|ray|jax|h5py|replayring\.)", re.M
)


def blocks(page, language):
    return re.findall(rf"^```{language}\n(.*?)^```", page.read_text(), re.M | re.S)


def pages_with(language):
    return [pytest.param(page, id=page.name) for page in PAGES if blocks(page, language)]


def run_leaving_no_table(command, cwd):
    with tempfile.TemporaryDirectory(prefix="replayring-test-", dir="/dev/shm") as tables:
        env = {**os.environ, "REPLAYRING_DIR": tables}
        subprocess.run(command, cwd=cwd, env=env, check=True, timeout=120)
        assert os.listdir(tables) == []


@pytest.mark.parametrize("page", pages_with("python"))
def test_python_blocks_run_in_order(page, tmp_path):
    script = "\n".join(blocks(page, "python"))
    if NEEDS_FRAMEWORKS.search(script):
        pytest.skip("the frameworks stage runs this page")
    try:
        if " file=" in script:
            rr.plan({"x": "int8"}, 1, file=tmp_path / "table")
    except rr.SchemaError as error:
        pytest.skip(str(error))
    (tmp_path / "page.py").write_text(script)
    run_leaving_no_table([sys.executable, "page.py"], tmp_path)


@pytest.mark.parametrize("page", pages_with("c"))
def test_c_blocks_compile_and_run(page, tmp_path):
    library = Path(rr.__file__).parents[2]
    compiler = ["cc", "-std=c11", "-Wall", "-Werror"]
    for block in blocks(page, "c"):
        (tmp_path / "page.c").write_text(block)
        linking = [f"-L{library}", f"-Wl,-rpath,{library}", "-lreplayring"]
        subprocess.run(
            [*compiler, f"-I{ROOT}/include", "page.c", *linking], cwd=tmp_path, check=True
        )
        run_leaving_no_table(["./a.out"], tmp_path)


def test_links_lead_somewhere():
    for page in PAGES:
        for target in re.findall(r"\]\((?!https?:)([^)#]+)", page.read_text()):
            assert (page.parent / target).exists(), f"{page.name} links to {target}"


def test_readme_lists_every_page():
    readme = PAGES[0].read_text()
    assert [page.name for page in PAGES[1:] if f"(docs/{page.name})" not in readme] == []
