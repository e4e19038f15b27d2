import re
import subprocess
import sys
from pathlib import Path

from lerobot_files import write

import replayring as rr

ROOT = Path(__file__).parents[2]
EXAMPLE = ROOT / "tools/examples/imitation.py"


def output_of(*arguments, **options):
    output = subprocess.check_output([sys.executable, *arguments], text=True, **options)
    assert rr.tables() == []
    return output


def test_the_manuals_page_runs(tmp_path):
    blocks = re.findall(r"(?s)```python\n(.*?)```", (ROOT / "docs/datasets.md").read_text())
    assert output_of("-c", "\n".join([*blocks, "print('ran')"]), cwd=tmp_path) == "ran\n"


def test_the_example_learns_to_reach_its_goals():
    assert float(re.search(r"reaches ([\d.]+)%", output_of(EXAMPLE))[1]) > 90


def test_the_example_trains_on_a_users_data_set(tmp_path):
    write(tmp_path, "v3.0")
    losses = re.search(r"from (\S+) to (\S+)", output_of(EXAMPLE, tmp_path, "--updates", "100"))
    assert float(losses[2]) < float(losses[1]) / 2
