"""stats --prometheus, and the manual's lists of fields and metrics."""

import re
import shutil
import subprocess

import numpy as np
import pytest
from driving import ROOT, filled, for_other_programs, run, stats

import replayring as rr

NAME = 'a "b" \\ 表'
LABEL = 'table="a \\"b\\" \\\\ 表"'


@pytest.fixture(autouse=True)
def table_with_every_part(directory):
    (directory / "replayring.junk").write_text("junk")
    options = {"prioritized": True, "samples_per_insert": 0.5, "error_buffer": 1000, "leases": 2}
    with (
        filled("plain", 3),
        rr.create({"x": rr.Field("int8", mutable=True)}, 10, name="changing") as changing,
        filled(NAME, 40, writers=2, consumers=["server"], **options) as table,
        changing.updater(),
        table.writer(0),
        table.sampler() as sampler,
        table.follower() as follower,
    ):
        sampler.sample(8)
        lease = follower.lease(1)
        yield
        del lease


def samples(text):
    pairs = [line.rsplit(" ", 1) for line in text.splitlines() if not line.startswith("#")]
    assert len(dict(pairs)) == len(pairs)
    return {name.removeprefix("replayring_"): float(value) for name, value in pairs}


def test_metrics_hold_the_table_s_numbers():
    found = samples(run("stats", NAME, "--prometheus"))
    assert all(LABEL in name for name in found)
    expected = {
        "up{%s}": 1,
        "size{%s}": 40,
        "sampled_total{%s}": 8,
        "pacing_balance{%s}": (40 - 1) * 0.5 - 8,
        "leases{%s}": 1,
        'writers{%s,state="alive"}': 1,
        'writers{%s,state="free"}': 1,
        'writers{%s,state="dead"}': 0,
        'writer_inserted_total{%s,writer="0"}': 40,
        'consumer_lag{%s,consumer="server"}': 40,
    }
    assert {name: found[name % LABEL] for name in expected} == expected


def test_without_a_name_every_table_is_reported_and_a_damaged_one_is_down():
    text = run("stats", "--prometheus")
    found = samples(text)
    assert found['size{table="plain"}'] == 3
    assert {name: value for name, value in found.items() if "junk" in name} == {
        'up{table="junk"}': 0
    }
    assert text.count("# TYPE replayring_size gauge") == 1


@pytest.mark.filterwarnings("ignore:.*memory")
def test_heap_that_evicts_shows_in_text_and_metrics_and_is_sound():
    fields = {"x": rr.Field(("uint8", (4000,)), compress=True)}
    noise = np.random.default_rng(0).integers(256, size=(500, 4000), dtype="uint8")
    with rr.create(fields, 1000, name="heap", memory=1 << 20) as table:
        table.writer().extend({"x": noise})
    text = run("stats", "heap")
    assert re.search(r"^heap +\S+ .iB used of 1.0 MiB.*evicts rows early", text, re.MULTILINE)
    assert "x: uint8[4000], compressed" in text
    found = samples(run("stats", "heap", "--prometheus"))
    assert found['heap_bytes{table="heap"}'] == 1 << 20
    assert found['heap_needed_bytes{table="heap"}'] > 1000 * 4000
    assert "is sound" in run("check", "heap")
    test_the_manual_lists_every_metric()


def test_heap_with_room_says_that_the_capacity_evicts():
    with rr.create({"x": ("uint8", (None, 2))}, 2, name="heap", memory=1 << 20) as table:
        table.writer().extend({"x": np.zeros((3, 5, 2))})
    text = run("stats", "heap")
    assert "the capacity is what evicts" in text and "x: uint8[any, 2]" in text
    assert samples(run("stats", "heap", "--prometheus"))['heap_needed_bytes{table="heap"}'] == 0


def test_recent_episodes_show_in_text_and_metrics():
    with rr.create(rr.episodes("int8", "int8"), 100, name="game") as table:
        writer = table.writer()
        assert "recent" not in run("stats", "game")
        assert "episode_mean_return{" not in run("stats", "game", "--prometheus")
        writer.add_episode([0] * 3, [0] * 2, [1, 2])
        writer.add_episode([0] * 6, [0] * 5, [-1] * 5)
        assert "2 whole episodes: mean length 3.5, mean return -1\n" in run("stats", "game")
        found = samples(run("stats", "game", "--prometheus"))
        means = [found[f'episode_mean_{what}{{table="game"}}'] for what in ("length", "return")]
        assert means == [3.5, -1]
        writer.add_episode([0, 0], [0], [float("nan")])
        assert "mean return not finite" in run("stats", "game")


def test_endings_show_in_text_and_metrics():
    fields = rr.episodes("int8", "int8")
    with rr.create(fields, 100, name="game") as table, table.writer() as writer:
        for flags in [(True, True)] + [(True, False)] * 3 + [(False, True)] * 2:
            writer.reset(0)
            writer.step(0, 0, 0, *flags)
        for _ in range(3):
            writer.reset(0)
            writer.step(0, 0, 0, False, False)
    line = "episodes  9 over: 4 terminated, 2 truncated, 3 cut; 1 had both flags\n"
    assert line in run("stats", "game")
    found = samples(run("stats", "game", "--prometheus"))
    parts = ("", "_terminated", "_truncated", "_cut", "_both_flags")
    assert [found[f'episodes{part}_total{{table="game"}}'] for part in parts] == [9, 4, 2, 3, 1]
    test_the_manual_lists_every_metric()


def keys_of(value):
    if isinstance(value, dict):
        return set(value) | keys_of(list(value.values()))
    return set().union(*map(keys_of, value)) if isinstance(value, list) else set()


def test_the_manual_lists_every_metric():
    documented = set(re.findall(r"`(\w+)", (ROOT / "docs/monitoring.md").read_text()))
    metrics = set(re.findall(r"# TYPE replayring_(\w+)", run("stats", "--prometheus")))
    assert "inserted_total" in metrics
    assert metrics - documented == set()


def test_the_manual_lists_every_field():
    manual = "".join(page.read_text() for page in (ROOT / "docs").glob("*.md"))
    assert keys_of([stats(NAME), stats("changing")]) - set(re.findall(r"`(\w+)", manual)) == set()


@pytest.mark.slow
@pytest.mark.skipif(not shutil.which("promtool"), reason="needs promtool: tools/dev test promtool")
def test_promtool_accepts_the_metrics():
    def promtool(text):
        command = ["promtool", "check", "metrics"]
        options = {"capture_output": True, "text": True, "env": for_other_programs()}
        result = subprocess.run(command, input=text, **options)
        return result.returncode, result.stdout + result.stderr

    metrics = run("stats", "--prometheus")
    assert promtool(metrics) == (0, "")
    assert promtool(metrics.replace('\\"', '"'))[0] != 0
