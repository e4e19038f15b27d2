"""The library accepts each option and result struct at every size that it ever had."""

import re
import signal
import subprocess

import pytest
from interfaces import C_RECORD, HERE, LIBRARY, ROOT, SIZED_STRUCTS, struct_sizes

RECORDED = struct_sizes(C_RECORD.read_text().splitlines())


@pytest.fixture(scope="module")
def program(tmp_path_factory):
    path = tmp_path_factory.mktemp("struct_sizes") / "program"
    compiler = ["cc", "-std=c11", "-D_GNU_SOURCE", "-Wall", "-Werror", f"-I{ROOT}/include"]
    linking = [f"-L{LIBRARY}", f"-Wl,-rpath,{LIBRARY}", "-lreplayring"]
    subprocess.run([*compiler, HERE / "struct_sizes.c", "-o", path, *linking], check=True)
    return path


@pytest.mark.parametrize("struct, size", [pair for pair in RECORDED if pair[0] in SIZED_STRUCTS])
def test_a_struct_of_a_recorded_size_works_and_nothing_beyond_it_is_touched(
    program, tables, struct, size
):
    command = [program, struct, str(size), tables / "checkpoint"]
    done = subprocess.run(command, capture_output=True, text=True, timeout=60)
    assert done.returncode != -signal.SIGSEGV, f"{done.stdout.splitlines()[-1]} went beyond it"
    assert done.returncode == 0, done.stderr


def test_options_have_no_padding(tmp_path):
    """An old program leaves any bytes in its padding, so no later option could be put there."""
    control = "typedef struct {\n    long a;\n    char b;\n} padded_opts;\n"
    (tmp_path / "headers.c").write_text(f"#include <replayring.h>\n{control}")
    command = ["gcc", "-fsyntax-only", "-Wpadded", f"-I{ROOT}/include", tmp_path / "headers.c"]
    warnings = subprocess.run(command, capture_output=True, text=True, check=True).stderr
    assert re.findall(r"\} (\w+_opts);", warnings) == ["padded_opts"], "end these with `reserved`"
