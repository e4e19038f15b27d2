"""What a release offered, every later one offers."""

import re

import pytest
from interfaces import HEADERS, RECORDS, ROOT, broken_facts

# How many symbols each released node of src/replayring.map has. The record has their names.
RELEASED_NODES = {"REPLAYRING_0.1": 82}


@pytest.mark.parametrize("record", RECORDS, ids=lambda path: path.name)
def test_the_interface_is_the_recorded_one(record):
    recorded = set(record.read_text().splitlines())
    present = set(RECORDS[record]())
    assert broken_facts(recorded, present) == [], "this breaks programs: see docs/compatibility.md"
    assert sorted(present - recorded) == [], "record these, by running tests/release/interfaces.py"


@pytest.mark.parametrize(
    "struct, size, is_broken",
    [("rr_open_opts", 40, False), ("rr_open_opts", 24, True), ("rr_buf", 40, True)],
)
def test_a_struct_may_only_grow_and_only_if_it_carries_its_size(struct, size, is_broken):
    recorded = [f"struct {struct} has 32 bytes"]
    assert bool(broken_facts(recorded, [f"struct {struct} has {size} bytes"])) == is_broken


def version_nodes():
    script = re.sub(r"/\*.*?\*/", "", (ROOT / "src/replayring.map").read_text(), flags=re.S)
    nodes = re.findall(r"(REPLAYRING_[\d.]+) \{(.*?)\}", script, re.S)
    return {node: re.findall(r"\b(rr_\S*);", body) for node, body in nodes}


def test_each_function_of_the_headers_is_in_one_version_node():
    listed = [name for names in version_nodes().values() for name in names]
    declared = re.findall(r"^RR_API [^(;]*\b(rr_\w+)\(", HEADERS, re.M)
    assert sorted(listed) == sorted(declared), "add new ones to the last node of src/replayring.map"


def test_a_released_version_node_takes_no_new_function():
    nodes = version_nodes()
    assert {node: len(nodes[node]) for node in RELEASED_NODES} == RELEASED_NODES
