"""replayring.ray on several nodes, and its example."""

import re
from pathlib import Path

from programs import EXAMPLES, with_ray


def test_the_dqn_example_learns_although_a_node_is_removed(tmp_path):
    output = with_ray(EXAMPLES / "ray_dqn.py", "--updates", 3000, cwd=tmp_path)
    assert int(re.search(r"removed after (\S+) updates", output)[1].replace(",", "")) < 2000
    # A random policy gets 22, and an untrained network about 10.
    assert float(re.search(r"mean return (\S+)", output)[1]) > 60
    steps = [int(count.replace(",", "")) for count in re.findall(r"seat \d: (\S+) steps", output)]
    assert min(steps) > 0 and abs(sum(steps) - (1000 + 8 * 3000)) < 200


def test_shares_on_three_nodes():
    tests = Path(__file__).with_name("on_nodes.py")
    output = with_ray("-m", "pytest", "-q", "--noconftest", "-p", "no:cacheprovider", tests)
    assert re.search(r"\d+ passed", output) and "skipped" not in output
