"""The C and Rust examples, which are built beside the command."""

import shutil
import subprocess
from pathlib import Path

import pytest
from driving import COMMAND, PATIENCE, ROOT, for_other_programs, stats

TOOLS = Path(COMMAND).parents[1]

pytestmark = pytest.mark.skipif(
    not (TOOLS / "examples/producer").exists(), reason="needs the command of a build directory"
)


def test_c_consumer_gets_what_c_producers_add(start):
    consumer = start(TOOLS / "examples/consumer", "t", "1000")
    producers = [start(TOOLS / "examples/producer", "t", "50000") for _ in range(3)]
    for producer in producers:
        assert (producer.stdout.read(), producer.wait()) == ("added 50000 rows\n", 0)
    assert (consumer.stdout.read(), consumer.wait()) == ("sampled 256000 rows, 0 wrong\n", 0)
    assert stats("t")["inserted"] == 150_000


def test_c_producer_reports_the_library_s_error():
    result = subprocess.run([TOOLS / "examples/producer", "a/b", "1"], capture_output=True)
    assert result.returncode == 1
    assert b"slash" in result.stderr


def has_rust():
    command = ["rustc", "--version"]
    return shutil.which("rustc") and not subprocess.call(command, env=for_other_programs())


def test_rust_drains_a_backlog_from_a_small_thread(tmp_path):
    if not has_rust():
        pytest.skip("needs rustc")
    library, program = TOOLS.parent / "src", tmp_path / "drain"
    command = ["rustc", "-O", "--edition=2021", "-Dwarnings", "-L", library, "-o", program]
    command += [f"-Clink-arg=-Wl,-rpath,{library},--allow-shlib-undefined"]
    subprocess.run(
        [*command, ROOT / "tools/examples/drain.rs"], check=True, env=for_other_programs()
    )
    printed = subprocess.check_output([program], text=True, timeout=PATIENCE)
    assert printed == "drained 1000000 rows in order on a 64 KiB stack\n"
