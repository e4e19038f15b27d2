"""The Python side of placement. Real nodes are tested in tests/numa."""

import os
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest

import replayring as rr

FIELDS = {"x": "int64"}


@pytest.fixture
def node():
    try:
        with rr.create(FIELDS, 1, numa="local") as table:
            return table.stats()["writers"][0]["node"]
    except rr.Error as error:
        if "mbind" not in str(error):
            raise
        pytest.skip("the host refuses mbind")


def test_each_choice_reaches_the_table(node):
    for numa, asked, nodes in [
        (None, "none", [None, None]),
        ("interleave", "interleave", [None, None]),
        (node, "nodes", [node, node]),
        (np.int8(node), "nodes", [node, node]),
        (iter([node, node]), "nodes", [node, node]),
        (np.array([node, node]), "nodes", [node, node]),
    ]:
        with rr.create(FIELDS, 100, writers=2, numa=numa) as table:
            assert table.stats()["placement"]["asked"] == asked
            assert [writer["node"] for writer in table.stats()["writers"]] == nodes
    with rr.create(FIELDS, 100) as table:
        assert table.stats()["placement"]["asked"] == "auto"


@pytest.mark.parametrize(
    "numa", ["near", "nodes", "", b"auto", -1, 0.0, True, False, [], [0, 0, 0], [None], 5000, 2**40]
)
def test_wrong_choice_is_refused(numa):
    with pytest.raises(rr.SchemaError, match=r"numa|nodes"):
        rr.create(FIELDS, 100, name="t", writers=2, numa=numa)
    assert rr.tables() == []


def test_thread_runs_near_a_writer_and_samples_its_node(node):
    def work():
        assert table.run_near(0) == node
        return table.sampler(local=True).available

    before = os.sched_getaffinity(0)
    with rr.create(FIELDS, 100, numa=node) as table, ThreadPoolExecutor() as pool:
        table.writer().extend({"x": range(5)})
        assert pool.submit(work).result() == 5
    assert os.sched_getaffinity(0) == before


def test_running_near_an_unplaced_writer_does_nothing():
    with rr.create(FIELDS, 100, numa=None) as table:
        assert table.run_near(0) is None
        with pytest.raises(rr.SchemaError, match="no writer 1"):
            table.run_near(1)
    with pytest.raises(rr.Closed):
        table.run_near(0)


def test_huge_pages_are_off_unless_asked_for():
    for options in ({}, {"huge_pages": True}):
        with rr.create(FIELDS, 100, **options) as table:
            assert table.stats()["placement"]["huge_pages"] == bool(options)
