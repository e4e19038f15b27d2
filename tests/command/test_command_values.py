"""The values of options, written as people write them."""

import random
import re

import pytest
from driving import filled, run, stats

import replayring as rr


@pytest.fixture
def load(tmp_path):
    """Loads a small checkpoint with these options, and gives the new table's stats."""
    with rr.create({"x": ("uint8", (None,))}, 10, memory=1 << 20) as table:
        table.save(tmp_path)

    def load(*options):
        run("load", "--replace", *options, tmp_path, "t")
        with rr.open("t") as table:
            return table.stats()

    return load


def test_a_count_means_the_same_however_it_is_written(load):
    seed = 58
    for rows in random.Random(seed).sample(range(1000, 9000), 2):
        forms = (f"{rows:,}", f"{rows:_}", f"{rows / 1000}k", f" {rows / 1e6} M\r", f"{rows:e}")
        for form in (*forms, f"+{rows}.0", hex(rows)):
            assert load("--capacity", form)["capacity"] == rows, (seed, form)
    assert load("--capacity", "578,000")["capacity"] == 578_000
    assert load("--capacity", "2Ki")["capacity"] == 2048


def test_a_size_takes_the_units_that_the_command_prints(load):
    def memory(text):
        return load("--memory", text)["memory"]["bytes"]

    for form in ("2MiB", "2.0 MiB", "2m", "2Mi", "2048KiB", "2,097,152", "2097152 B"):
        assert memory(form) == 2 << 20, form
    assert memory("2MB") == memory("2000000")
    assert memory("1.3 MiB") == memory(str(round(1.3 * 2**20)))


def test_words_and_modes_may_be_spelled_otherwise(load):
    found = load("--mode", "0o640", "--numa", "None", "--io", "PLAIN")
    assert (found["mode"], found["placement"]["asked"]) == ("0640", "none")


@pytest.mark.parametrize(
    ("flag", "values"),
    [
        ("--capacity", ["1.5", "1.0005k", "1,5", "0,500", "10,00", "1000,000", "1,000,", "1__0"]),
        ("--capacity", ["1_", "2MiB", "2b", "1 000", "0", "inf", "nan", "5e18", ".", "k", "--1"]),
        ("--memory", ["1.5", "1.5B", "2 MiBs", "1,5G", "0", "0.0001K", "2M2"]),
        ("--mode", ["-18446744073709551200", "1000", "68", "0o", "rw"]),
        ("--numa", ["-18446744073709551615", "0.5", "0,1"]),
    ],
)
def test_a_value_that_is_wrong_or_ambiguous_is_refused(flag, values):
    for value in values:
        message = run("load", flag, value, "nowhere", "t", status=2)
        assert f"{flag} takes" in message and f'not "{value}"' in message


def is_a_time(text):
    """With a good time, `save` gets as far as looking for the table."""
    return "absent" in run("save", "--every", text, "absent", "nowhere", status=1)


@pytest.mark.parametrize(
    ("units", "seconds"),
    [
        (["ms"], 1e-3),
        (["", "s", " seconds"], 1),
        (["m", "min", " min"], 60),
        (["h", "H"], 3600),
        (["d", " days"], 86400),
    ],
)
def test_each_unit_of_time_has_its_length(units, seconds):
    # The longest time is 1e9 s, so the number at which a unit is refused shows how long it is.
    most = int(1e9 / seconds)
    for unit in units:
        assert is_a_time(f"{most - 1:,}{unit}")
        assert "takes a time" in run("top", "--interval", f"{most + 1}{unit}", status=2)


def test_a_time_may_have_parts_but_each_needs_its_unit():
    assert is_a_time("1h30m") and is_a_time("11574d 1h 46min 40s")
    for text in ("11574d 1h 46min 41s", "1h30", "30m1h", "1 2s", "1M", "1,5s", "1h-30m"):
        assert "takes a time" in run("top", "--interval", text, status=2)


def test_a_unit_that_the_shell_split_off_is_pointed_out():
    message = run("load", "--memory", "13.1", "GiB", "nowhere", "t", status=2)
    assert "write --memory 13.1GiB" in message


def test_help_on_a_subcommand_may_be_asked_for_first():
    assert run("--help", "save") == run("help", "save") == run("save", "--help")


def test_the_capacity_that_ls_prints_can_be_given_to_load(tmp_path):
    with filled("t", 1, 12_345) as table:
        table.save(tmp_path)
    (printed,) = re.findall(r"\d+,\d+", run("ls"))
    run("load", "--capacity", printed, tmp_path, "u")
    assert stats("u")["capacity"] == 12_345
