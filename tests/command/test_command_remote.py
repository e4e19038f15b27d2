"""What the command shows of seats whose rows come from other hosts."""

import re

import pytest
from driving import filled, run, stats, until
from test_command_metrics import samples

import replayring as rr

HOST = 'a "b"\n\x1b[2J表'
SHOWN = re.escape(r'a "b"\x0a\x1b[2J表')


@pytest.fixture
def unpacker():
    """Of seat 1, whose source had evicted 5 rows, has sent 1, and has 9 to go and its cut."""
    run("create", "far", "x:int64", "--capacity", "100", "--writers", "2", "--remote")
    with filled("near", 15, capacity=10) as near, rr.open("far") as far:
        parcel = near.packer(host=HOST, max_bytes=1).pack(0)
        with far.unpacker(parcel, 1) as unpacker:
            unpacker.unpack(parcel)
            yield unpacker


@pytest.mark.parametrize("command", ["stats", "health"])
def test_a_remote_seat_shows_its_host_lag_and_gaps(command, unpacker):
    text = run(command, "far")
    assert re.search(rf"^seat 1 +{SHOWN} +\S+ \S+ +10 +1 +5$", text, re.MULTILINE)
    assert "has had 1 gap and lost at least 5 rows" in text
    assert "\x1b" not in text and "seat 0" not in text


def test_top_shows_it_too(unpacker, terminal):
    terminal("top", "far", rows=40).shows(
        "^REMOTE HOST SILENT LAG GAPS LOST", "^seat 1 a .* 10 1 5"
    )


def test_metrics_name_the_host_once_for_each_seat(unpacker):
    found = samples(run("stats", "far", "--prometheus"))
    seat = 'table="far",writer="1"'
    assert found[f'source_present{{{seat},host="a \\"b\\"\\n\x1b[2J表"}}'] == 1
    names = ("lag", "gaps_total", "lost_total", "parcels_total", "refused_total")
    assert [found[f"source_{name}{{{seat}}}"] for name in names] == [10, 1, 5, 1, 0]
    assert not [name for name in found if name.startswith("source") and seat not in name]


def test_health_fails_for_a_lag_that_is_too_long(unpacker):
    assert "has a lag of 10, and --max-lag is 9" in run("health", "far", "--max-lag", "9", status=1)
    unpacker.close()
    assert "seat 1 has a lag of 10" in run("health", "far", "--max-lag", "9", status=1)


@pytest.mark.slow
def test_health_fails_once_a_source_has_gone_silent(unpacker):
    until(lambda: stats("far")["writers"][1]["source"]["silent_seconds"] > 10)
    assert "has sent seat 1 no parcel for" in run("health", "far", status=1)


def test_drop_frees_a_seat_that_has_no_unpacker(unpacker):
    assert "pid" in run("drop", "far", "--source", "1", status=1)
    assert "2" in run("drop", "far", "--source", "2", status=1)
    unpacker.close()
    text = run("stats", "far")
    assert "no unpacker" in text and "free: 1 of 2 seats" in text
    run("drop", "far", "--source", "1")
    assert not stats("far")["writers"][1]["source"]["present"]
    assert "free: 2 of 2 seats" in run("stats", "far")
    assert "is sound" in run("check", "far")
