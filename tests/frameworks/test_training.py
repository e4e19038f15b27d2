"""Runs the examples and the manual's page that need a framework."""

import re
from pathlib import Path

import pytest
from programs import EXAMPLES, output_of, with_ray

HERE = Path(__file__).parent
ROOT = HERE.parents[1]


def test_ray_restarts_an_actor_which_takes_its_seat_again():
    output = with_ray(EXAMPLES / "ray_actors.py")
    assert "4,000 steps held and checked, 1 seat taken over" in output


def test_a_ray_actor_without_the_table_says_so():
    output = with_ray(HERE / "elsewhere.py")
    assert re.search(r'(?s)the driver got:.*there is no table "here" in \S+ on this host', output)


def test_a_short_dqn_run_beats_chance_at_the_set_pace(tmp_path):
    output = output_of(EXAMPLES / "dqn.py", "--updates", 1500, cwd=tmp_path)
    score, steps = re.search(r"mean return (\S+) .* after (\S+) steps", output).groups()
    assert float(score) > 60  # a random policy gets 22, and an untrained network about 10
    assert abs(int(steps.replace(",", "")) - (1000 + 8 * 1500)) < 200
    assert (tmp_path / "dqn.png").read_bytes().startswith(b"\x89PNG")


def test_a_sparse_task_is_learnt_only_with_goals_from_hindsight():
    with_them, without = (
        output_of(EXAMPLES / "hindsight.py", "--rounds", 150, "--seed", 1, option)
        for option in ("--relabel", "--no-relabel")
    )
    assert float(re.search(r"(\S+)%", with_them)[1]) > 80
    assert float(re.search(r"(\S+)%", without)[1]) < 5


def test_the_sac_example_ends_alike_with_either_buffer():
    ours, theirs = (
        output_of(EXAMPLES / "sac.py", "--steps", 120, "--buffer", buffer).splitlines()[0]
        for buffer in ("replayring", "sb3")
    )
    assert ours == theirs and "weights" in ours


def test_sb3s_her_solves_bit_flipping():
    assert int(re.search(r"solved (\d+) of 100", output_of(EXAMPLES / "sb3_her.py"))[1]) >= 90


def test_torchrls_sac_learns_from_two_collector_processes():
    output = output_of(EXAMPLES / "torchrl_sac.py")
    score = re.search(r"mean return (\S+) .* after 8,000 frames", output)[1]
    assert float(score) > -700  # an untrained policy gets about -1,200


@pytest.mark.parametrize("page", ["frameworks.md", "sb3.md", "torchrl.md"])
def test_the_manuals_page_runs(page, tmp_path):
    blocks = re.findall(r"(?s)```python\n(.*?)```", (ROOT / "docs" / page).read_text())
    assert blocks
    assert output_of("-c", "\n".join([*blocks, "print('ran')"]), cwd=tmp_path) == "ran\n"
