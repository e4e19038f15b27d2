"""A list of skips covers no more than it says, and cannot go stale."""

import os

import pytest
from skips import reasons_to_skip

NAMES = ["test_a[1]", "test_a[2]", "test_a_too"]


def reasons(entries):
    return reasons_to_skip(NAMES, {os.environ["RELEASE"]: entries})


def test_an_entry_covers_one_test_or_one_case():
    assert reasons({"test_a": "why"}) == {"test_a[1]": "why", "test_a[2]": "why"}
    assert reasons({"test_a[2]": "why"}) == {"test_a[2]": "why"}


@pytest.mark.parametrize(
    "entries, message", [({"test_": "why"}, "no such test"), ({"test_a": ""}, "no reason")]
)
def test_an_entry_needs_a_test_and_a_reason(entries, message):
    with pytest.raises(pytest.UsageError, match=message):
        reasons(entries)
