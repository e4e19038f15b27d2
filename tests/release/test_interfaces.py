"""What a release offered, every later one offers."""

import pytest
from interfaces import RECORDS


@pytest.mark.parametrize("record", RECORDS, ids=lambda path: path.name)
def test_the_interface_is_the_recorded_one(record):
    recorded = set(record.read_text().splitlines())
    present = set(RECORDS[record]())
    assert sorted(recorded - present) == [], "this breaks programs: see docs/compatibility.md"
    assert sorted(present - recorded) == [], "record these, by running tests/release/interfaces.py"
