"""tools/examples/carry.py, with a shell in the place of ssh."""

import subprocess
import sys
from pathlib import Path

import pytest
from serials import PATIENCE

import replayring as rr

CARRY = [sys.executable, str(Path(__file__).resolve().parents[2] / "tools/examples/carry.py")]
ROWS = {"serial": "int64"}


@pytest.fixture
def send():
    senders = []

    def start(script):
        options = ["--consumer", "relay", "--retry", "0"]
        command = [*CARRY, "send", "near", *options, "--", "sh", "-c", script, "sh"]
        command += [*CARRY, "receive", "far"]
        senders.append(subprocess.Popen(command, stderr=subprocess.PIPE, text=True))
        return senders[-1]

    yield start
    for sender in senders:
        with sender:
            sender.kill()


def test_rows_cross_a_link_that_breaks(send):
    near = rr.create(ROWS, 50, name="near", consumers=["relay"])
    far = rr.create(ROWS, 1000, name="far", remote=True)
    # AddressSanitizer would refuse the buffer that dd asks for.
    sender = send('LD_PRELOAD= dd bs=1 count=5000 status=none | "$@"')
    with near.writer() as writer:
        writer.extend({"serial": range(600)}, timeout=PATIENCE)
    near.shutdown()
    errors = sender.communicate(timeout=PATIENCE)[1]
    assert sender.returncode == 0 and "the link broke" in errors
    assert far.follower().read(1000)["serial"].tolist() == list(range(600))


def test_a_sender_gives_up_on_a_table_of_other_fields(send):
    with (
        rr.create(ROWS, 50, name="near", consumers=["relay"]),
        rr.create({"other": "int64"}, 50, name="far", remote=True),
    ):
        sender = send('"$@"')
        assert "other fields" in sender.communicate(timeout=PATIENCE)[1]
        assert sender.returncode == 3
