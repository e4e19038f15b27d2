"""What earlier releases stored opens whole, and can be used on: see stored.py."""

import mmap
import shutil

import pytest
from content import EPISODE_STEPS
from ledger import Ledger
from monitor import checked_stats
from stored import narrowed, of_all_releases, table_path

import replayring as rr

# One table is kept small by its `memory`, on purpose.
pytestmark = pytest.mark.filterwarnings("ignore:.*memory:RuntimeWarning")
needs_small_pages = pytest.mark.skipif(mmap.PAGESIZE != 4096, reason="they have pages of 4 KiB")

each_stored_table = pytest.mark.parametrize(
    "stored", of_all_releases("tables.tar.xz"), ids=lambda stored: stored.name
)
HEADERS = {}
for header in of_all_releases("headers.tar.xz"):
    HEADERS.setdefault(header.name.rpartition("-")[0], []).append(header)


@needs_small_pages
@each_stored_table
def test_a_table_opens_whole_and_goes_on(stored, tables):
    stored.place_table("t")
    facts = stored.facts["table"]
    with rr.open("t") as table:
        ledger = Ledger(table, stored.facts["serials"], facts["cuts"])
        ledger.check_facts(facts)
        # First with old rows beside the new, and then until the rings have come round.
        ledger.write_on(100 * EPISODE_STEPS, EPISODE_STEPS)
        ledger.write_on(200 * EPISODE_STEPS, 10 * EPISODE_STEPS)


@each_stored_table
def test_a_checkpoint_loads_whole_and_goes_on(stored, tables):
    directory, facts = stored.place_checkpoint(tables), stored.facts["checkpoint"]
    with rr.load(directory) as table:
        ledger = Ledger(table, stored.facts["serials"], facts["cuts"])
        ledger.check_facts(facts)
        ledger.write_on(100 * EPISODE_STEPS, EPISODE_STEPS)
        table.save(directory)
        ids = ledger.read_all()
    with rr.load(directory) as table:
        assert Ledger(table, ledger.serials, ledger.cuts).read_all() == ids


@needs_small_pages
@pytest.mark.parametrize("group", HEADERS)
def test_tables_of_every_size_open(group, tables):
    for stored in HEADERS[group]:
        print(stored.name, stored.facts["asked"])
        stored.place_table("t")
        assert narrowed(checked_stats("t"), stored.facts["stats"]) == stored.facts["stats"]
        table_path("t").unlink()


@pytest.mark.parametrize("group", HEADERS)
def test_checkpoints_of_tables_of_every_size_are_sound(group, tables):
    for stored in HEADERS[group]:
        print(stored.name, stored.facts["asked"])
        directory = stored.place_checkpoint(tables)
        assert rr.check_checkpoint(directory, io="plain").rows == 0
        shutil.rmtree(directory)
