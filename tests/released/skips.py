"""The tests of earlier releases that today's code need not pass, each with its reason.

A test belongs here only if it asserts what docs/compatibility.md does not promise, such as a
message's wording, or a refusal that has been lifted. Any other failure is a break, to be fixed.
"""

import os

import pytest

OLD_MANUAL = "it wants all that today's command offers to be in the old manual"
OLD_VERSION = "it wants the library to have the version of the old header"

# By pytest's id. One without parameters stands for all of that test's cases.
PYTHON_TESTS = {
    "197646f": {
        "tests/command/test_command_doctor.py::test_doctor_covers_each_topic_and_leaves_nothing": (
            "it wants a line on logouts in doctor's text, also where logind does not answer"
        ),
        "tests/command/test_command_doctor.py::test_cgroup_limit_is_shown": (
            "it wants all of a cgroup's free memory called room, and a table that large is killed"
        ),
        "tests/command/test_command_tables.py::"
        "test_rm_goes_on_after_a_missing_name_and_spares_open_handles": (
            "it wants a name with a slash refused, which is the path of a table on a disk"
        ),
        "tests/command/test_command_usage.py::"
        "test_wrong_usage_is_named_and_exits_with_2[arguments11-drop needs NAME CONSUMER]": (
            "it wants the wording from before `drop` took --source"
        ),
        "tests/command/test_command_doctor.py::test_systemd_s_remove_ipc_is_noticed": (
            "it fakes logind's configuration files, and doctor asks the running logind"
        ),
        "tests/command/test_command_metrics.py::"
        "test_heap_that_evicts_shows_in_text_and_metrics_and_is_sound": OLD_MANUAL,
        "tests/command/test_command_metrics.py::test_the_manual_lists_every_field": OLD_MANUAL,
        "tests/command/test_command_metrics.py::test_the_manual_lists_every_metric": OLD_MANUAL,
        "tests/command/test_command_usage.py::test_every_subcommand_and_option_is_documented": (
            OLD_MANUAL
        ),
        "tests/python/test_bad_input.py::test_wrong_sampler_option[options12-'reset', 'zero']": (
            'it wants pad="edge" refused as unknown, and it is refused for lack of a stack'
        ),
        "tests/python/test_examples.py::test_stub_matches_the_extension": (
            "it holds the private extension to the old stub, so any addition would fail it"
        ),
        "tests/python/test_fields.py::test_wrong_schema_is_refused[fields15-a Text space]": (
            'it wants a Text space refused, which is stored as a field of "str"'
        ),
        "tests/python/test_priorities.py::test_mismatched_lengths_and_unknown_ids_are_refused": (
            "it wants priorities of shape (2, 1) refused for two ids, which is accepted"
        ),
    },
}

# As "program/suite/test", such as "unit/leases/some_behaviour".
C_TESTS = {
    "197646f": {
        "unit/create/options_from_a_later_header_work_unless_they_ask_for_more": (
            "it wants any option beyond its own header's refused, and later releases add some"
        ),
        "unit/create/version_is_the_headers": OLD_VERSION,
        "unit/stats/describe_a_new_table": OLD_VERSION,
        "unit/names/a_monitor_describes_and_can_change_nothing": (
            "it wants a monitor refused a follower and `latest`, and that refusal was lifted"
        ),
        "unit/write/vector_extend_deals_rows_to_the_streams_named": (
            "it wants the origin of id -1 refused, and that refusal was lifted"
        ),
    },
}


def reasons_to_skip(names, lists):
    """The reason for each of these tests that is on the list of the release being tried."""
    reasons = {}
    for entry, reason in lists.get(os.environ["RELEASE"], {}).items():
        matches = [name for name in names if entry in (name, name.partition("[")[0])]
        if not matches:
            raise pytest.UsageError(f"{__file__} lists {entry}, but there is no such test")
        if not reason.strip():
            raise pytest.UsageError(f"{__file__} gives no reason for {entry}")
        reasons |= dict.fromkeys(matches, reason)
    return reasons


# First, so that it also sees the tests that `-m` leaves out.
@pytest.hookimpl(tryfirst=True)
def pytest_collection_modifyitems(items):
    reasons = reasons_to_skip([item.nodeid for item in items], PYTHON_TESTS)
    for item in items:
        if item.nodeid in reasons:
            item.add_marker(pytest.mark.skip(reason=reasons[item.nodeid]))
