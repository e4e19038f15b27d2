"""Fields that change. Each view is held to that of a table written with the new values."""

import multiprocessing
import os
import signal
import time

import numpy as np
import pytest

import replayring as rr

PLAIN_VIEWS = [
    {},
    {"fields": ["b"]},
    {"length": 3, "partial": True},
    {"offsets": {"a": [2, -1, 0, 2], "b": 1, "key": [0, 1]}, "partial": True},
    {"offsets": {"a": range(-3, 4), "b": [-2, 3]}, "pad": {"a": "edge"}},
]
STEP_VIEWS = [
    {},
    {"gamma": 0.9},
    {"n_step": 3, "gamma": 0.5, "partial": True},
    {"n_step": 2, "gamma": 0.5, "length": 3, "partial": True, "stack": 2},
    {"offsets": {"state": [-2, 0, 3], "reward": range(-1, 3), "obs": [0, 1]}, "pad": "edge"},
    {"offsets": {"state": [-2, 0, 3], "action": [1]}, "partial": True},
]


def plain_fields(mutable):
    return {
        "key": "int64",
        "a": rr.Field(("float32", (3,)), mutable=mutable, finite=True),
        "b": rr.Field({"c": "uint8", "d": ("int64", (40,))}, mutable=mutable),
    }


def plain_rows(random, count):
    b = {"c": random.integers(256, size=count), "d": random.integers(999, size=(count, 40))}
    return {"key": np.arange(count), "a": random.random((count, 3), np.float32), "b": b}


def assert_same_views(changed, written, options):
    got, want = (s.get(s.ids()) for s in (changed.sampler(**options), written.sampler(**options)))
    assert len(want.ids)
    np.testing.assert_equal((got.ids, got.data, got.masks), (want.ids, want.data, want.masks))


@pytest.fixture
def plain_pair():
    random = np.random.default_rng(0)
    tables = [rr.create(plain_fields(mutable), 50, chunk_rows=4) for mutable in (True, False)]
    first, second, third = (plain_rows(random, 130) for _ in range(3))
    ids = tables[0].writer().extend(first)
    with tables[0].updater() as updater:
        assert updater.update(ids, {"a": second["a"], "b": second["b"]}).sum() == 50
        updater.update(ids, {"b": {"c": third["b"]["c"]}})
    tables[1].writer().extend({**second, "b": {**second["b"], "c": third["b"]["c"]}})
    return tables


@pytest.mark.parametrize("options", PLAIN_VIEWS, ids=str)
def test_every_view_of_rows_has_the_new_values(plain_pair, options):
    assert_same_views(*plain_pair, options)


def test_followers_latest_and_checkpoints_have_the_new_values(plain_pair, tmp_path):
    changed, written = plain_pair
    for read in (
        lambda table: table.follower().read(99),
        lambda table: table.follower(length=7).read(99),
        lambda table: rr.open(table.name, monitor=True).latest(),
    ):
        np.testing.assert_equal(read(changed).data, read(written).data)
    changed.save(tmp_path / "saved")
    assert_same_views(rr.load(tmp_path / "saved"), written, {})

    # No row is new, so a save of new rows alone would miss this.
    changed.updater().update(changed.ids()[-1], {"a": [7, 8, 9]})
    changed.save(tmp_path / "saved")
    smaller = rr.load(tmp_path / "saved", capacity=9)
    assert smaller.fields == changed.fields and smaller.latest()["a"].tolist() == [[7, 8, 9]]
    assert smaller.updater().update(smaller.ids(), {"a": np.ones((9, 3))}).all()


@pytest.mark.parametrize("options", STEP_VIEWS, ids=str)
@pytest.mark.parametrize("changing", ["reward", "discount", "reward discount state"])
def test_every_view_of_steps_has_the_new_values(changing, options):
    random, changing = np.random.default_rng(1), changing.split()
    tables = []
    for mutable in changing, []:
        fields = rr.episodes("int64", "int64", extras={"state": ("int32", (2,))}, discount=True)
        fields.update({name: rr.Field(fields[name], mutable=True) for name in mutable})
        tables.append(rr.create(fields, 40, chunk_rows=4))
    writers, updater = [table.writer() for table in tables], tables[0].updater()
    for steps in random.integers(1, 9, 20):
        new = {"reward": random.random(steps), "discount": random.random(steps)}
        new["state"] = random.integers(99, size=(steps, 2))
        old = {name: value * (name not in changing) for name, value in new.items()}
        for writer, values in zip(writers, (old, new), strict=True):
            ids = writer.add_episode(
                *(range(steps + 1), range(steps), values["reward"], steps % 2 == 0),
                extras={"state": values["state"]},
                discount=values["discount"],
            )
        assert updater.update(ids, {name: new[name] for name in changing}).all()
    assert_same_views(*tables, options)
    np.testing.assert_equal(*(table.list_episodes() for table in tables))


@pytest.fixture
def table():
    table = rr.create(plain_fields(True), 8, leases=1)
    table.writer().extend(plain_rows(np.random.default_rng(0), 10))
    return table


def test_ids_have_any_shape_and_the_last_duplicate_wins(table):
    updater = table.updater()
    for shape in (4,), (2, 2), (2, 1, 2):
        values = np.random.default_rng(len(shape)).integers(256, size=4)
        done = updater.update(np.reshape([5, -1, 0, 5], shape), {"b": {"c": values.reshape(shape)}})
        assert done.shape == shape and done.ravel().tolist() == [True, False, False, True]
        assert table.sampler().get([5])["b"]["c"][0] == values[3]
    assert updater.update([], {"a": np.zeros((0, 3))}).shape == (0,)
    stats = table.stats()["updater"]
    assert (stats["updated"], stats["late"], stats["pid"]) == (6, 3, os.getpid())


@pytest.mark.parametrize(
    "ids, values, message",
    [
        ([4, 5], {"key": [1, 2]}, '"key" cannot change'),
        ([4, 5], {"a": np.zeros((2, 4))}, '"a"'),
        ([4, 5], {"a": np.zeros((1, 3))}, '"a"'),
        ([[[4, 5]]], {"a": np.zeros((2, 1, 1, 3))}, "starts as the ids'"),
        ([4, 5], {"a": [[0, 0, 0], [0, np.nan, 0]]}, "finite"),
        ([4, 5], {"b": {"c": [1, 256]}}, "256"),
        ([[[4, 5]]], {"b": {"c": [[[1, 0.5]]]}}, "0.5"),
        ([4, 5], {"b": {"e": [1, 2]}}, "'e' is unknown"),
        ([4, 5], {}, "no field"),
        ([4, 10], {"b": {"c": [1, 2]}}, "never existed"),
        ([4, 5.5], {"b": {"c": [1, 2]}}, "ids"),
    ],
)
def test_a_refused_update_changes_nothing(table, ids, values, message):
    before = table.follower().read(8).data
    with pytest.raises(rr.SchemaError, match=message):
        table.updater().update(ids, values)
    np.testing.assert_equal(table.follower().read(8).data, before)


def test_what_cannot_be_mutable_or_be_done_with_it_is_refused(table):
    for fields, options, message in [
        ({"x": rr.Field("str", mutable=True)}, {"memory": 1 << 20}, "variable-length"),
        ({"x": rr.Field("int8", mutable=True, compress=True)}, {"memory": 1 << 20}, "compressed"),
        (rr.episodes(rr.Field("int8", mutable=True), "int8"), {}, "observation"),
    ]:
        with pytest.raises(rr.SchemaError, match=message):
            rr.create(fields, 10, **options)
    with pytest.raises(rr.SchemaError, match="no field that can change"):
        rr.create({"x": "int8"}, 1).updater()
    with pytest.raises(rr.SchemaError, match="mutable fields cannot be leased"):
        table.follower().lease(1)
    assert table.follower(fields=["key"]).lease(1)["key"].tolist() == [2]
    with pytest.raises(rr.SchemaError, match="mutable"):
        table.follower().seek(field=("b", "c"), at_least=1)
    with table.updater(), pytest.raises(rr.Busy, match="one updater"):
        table.updater(timeout=0)


def test_only_a_mutable_field_leaves_layout_1_and_it_costs_little():
    def fields(mutable):
        return {"latent": rr.Field(("float32", (10240,)), mutable=mutable)}

    assert [rr.create(fields(m), 2).stats()["layout"] for m in (False, True)] == [1, 2]
    assert rr.plan(fields(True), 100_000).bytes < 1.002 * rr.plan(fields(False), 100_000).bytes


def update_for_ever(table):
    with table.updater() as updater:
        for version in range(1, 10**9):
            ids = table.ids()
            values = np.repeat(ids * 10**6 + version, 5000).reshape(len(ids), -1)
            updater.update(ids, {"a": values, "b": values[:, 0]})


def test_a_reader_and_a_save_get_each_row_whole_while_updaters_are_killed(tmp_path):
    changing = {"a": ("int64", (5000,)), "b": "int64"}
    table = rr.create({name: rr.Field(spec, mutable=True) for name, spec in changing.items()}, 64)
    writer, sampler, versions = table.writer(), table.sampler(), set()

    def check(batch):
        assert (batch["a"] == batch["b"][:, None]).all() and (
            batch["b"] // 10**6 == batch.ids
        ).all()
        versions.update((batch["b"] % 10**6).tolist())

    def add():
        first = table.stats()["inserted"] * 10**6
        writer.add({"a": np.full(5000, first), "b": first})

    for _ in range(64):
        add()
    for round_number in range(3):
        child = multiprocessing.get_context("fork").Process(target=update_for_ever, args=[table])
        child.start()
        try:
            wanted, end = table.stats()["updater"]["updated"] + 2000, time.monotonic() + 60
            while table.stats()["updater"]["updated"] < wanted and time.monotonic() < end:
                add()
                check(sampler.sample(16))
            table.save(tmp_path / "saved")
        finally:
            os.kill(child.pid, signal.SIGKILL)
            child.join()
        check(rr.load(tmp_path / "saved").follower().read(64))
        assert table.stats()["updater"]["takeovers"] == round_number
    assert len(versions) > 2


@pytest.mark.parametrize("width", [256, 1031])
def test_batches_and_updates_too_large_for_the_cache_are_whole(width):
    count = (9 << 20) // (4 * width)
    kind = ("int32", (width,))
    fields = {"fixed": kind, **{name: rr.Field(kind, mutable=True) for name in ("new", "kept")}}
    values = np.arange(count * width, dtype=np.int32).reshape(count, width)
    with rr.create(fields, count) as table:
        ids = table.writer().extend({"fixed": values, "new": values, "kept": values + 1})
        assert table.updater().update(ids, {"new": -values}).all()
        batch = table.sampler(length=2).get(ids[:-1:2])
        expected = {"fixed": values, "new": -values, "kept": values + 1}
        for name, column in expected.items():
            assert np.array_equal(batch[name].reshape(-1, width), column[: count // 2 * 2])
