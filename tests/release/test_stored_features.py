"""What releases stored of the features of layout 2 can still be used: see record_features.py."""

import mmap

import pytest
from record_features import EPISODE_STEPS, READ, WRITTEN, Subject, carry
from stored import narrowed, of_all_releases, table_path

import replayring as rr

pytestmark = pytest.mark.parametrize(
    "stored", of_all_releases("features.tar.xz"), ids=lambda stored: stored.name
)


@pytest.fixture
def subject(stored, tables):
    return Subject(stored.facts["name"])


@pytest.fixture(params=["table", "checkpoint"])
def table(request, stored, subject, tables):
    if request.param == "checkpoint":
        return rr.load(stored.place_checkpoint(tables))
    return open_table(stored, subject)


def open_table(stored, subject):
    needs_small_pages()
    stored.place_table("t")
    return rr.open(file=table_path("t")) if "disk" in subject.traits else rr.open("t")


def needs_small_pages():
    if mmap.PAGESIZE != 4096:
        pytest.skip("the stored tables have pages of 4 KiB")


def test_it_is_whole_and_goes_on(stored, subject, table):
    serials = stored.facts["serials"]
    assert (subject.held(table), table.ids().tolist()) == (serials, stored.facts["ids"])
    more = range(WRITTEN, WRITTEN + EPISODE_STEPS)
    if "remote" in subject.traits:
        # The table knows what it has had from its source, so only the new rows travel.
        needs_small_pages()
        table_path("source").write_bytes(stored.files["source"])
        with rr.open("source") as source:
            subject.write(source, more)
            carry(source, table)
    else:
        subject.write(table, more)
    held = subject.held(table)
    assert held[0] in serials and held == list(range(held[0], more.stop))


def test_its_stats_are_the_same(stored, subject):
    recorded = stored.facts["stats"]
    assert narrowed(open_table(stored, subject).stats(), recorded) == recorded


def test_a_follower_resumes_from_its_state(stored, subject):
    follower = open_table(stored, subject).follower()
    follower.state = stored.files["follower"]
    assert subject.check(follower.read(500, timeout=0)) == stored.facts["serials"][READ:]


def test_its_parcel_is_unpacked(stored, subject):
    parcel = stored.files["parcel"]
    with subject.create(remote=True) as far, far.unpacker(parcel) as unpacker:
        unpacker.unpack(parcel)
        assert subject.held(far) == stored.facts["serials"]


def test_its_receipt_is_taken(stored, subject):
    packer = open_table(stored, subject).packer()
    packer.pack(0)
    assert packer.unacknowledged
    packer.acknowledge(stored.files["receipt"])
    assert packer.unacknowledged == 0
