"""What a table says of its steps and episodes, whole episodes, discounts, and clearing."""

import numpy as np
import pytest
from lists import Lists

import replayring as rr

FIELDS = rr.episodes("int64", "int64")
each_model = pytest.mark.parametrize("seed", range(12))


def grown(kind, seed):
    """The model again and again, as it grows."""
    model = Lists(np.random.default_rng(seed), kind)
    for _ in range(6):
        model.write(int(model.rng.integers(1, 40)))
        yield model


@each_model
@pytest.mark.parametrize("kind", ["episodes", "stacked"])
def test_locate_agrees_with_lists(kind, seed):
    for model in grown(kind, seed):
        right = {}
        for step_id, stream, episode, index in model.steps():
            if model.is_held(stream, episode, index):
                before = sum(model.is_held(stream, episode, i) for i in range(index))
                right[step_id] = (
                    True,
                    index,
                    before,
                    len(episode.steps) - index - 1,
                    bool(episode.ending),
                )
        assert list(right) == model.table.ids().tolist()
        ids = np.arange(-1, 2 * max(model.heads) + 3)
        where = model.table.locate(ids)
        found = zip(where.found, where.step, where.before, where.after, where.ended, strict=True)
        assert list(found) == [right.get(step_id, (False, -1, 0, 0, False)) for step_id in ids]


@each_model
@pytest.mark.parametrize("kind", ["rows", "episodes", "stacked"])
def test_shift_agrees_with_lists(kind, seed):
    distances = np.random.default_rng(seed).permutation(np.arange(-9, 10))
    for model in grown(kind, seed):
        steps = [each for each in model.steps() if model.is_held(*each[1:])]
        shifted = model.table.shift(np.array([each[0] for each in steps], int)[:, None], distances)
        for row, (step_id, stream, episode, index) in zip(shifted, steps, strict=True):
            assert row.tolist() == [
                step_id + 2 * distance
                if 0 <= index + distance < len(episode.steps)
                and model.is_held(stream, episode, index + distance)
                else -1
                for distance in distances
            ]


@each_model
@pytest.mark.parametrize("kind", ["episodes", "stacked"])
def test_the_list_of_episodes_and_the_stats_agree_with_lists(kind, seed):
    for model in grown(kind, seed):
        table, right = model.table, []
        for stream, episodes in enumerate(model.episodes):
            for each in episodes:
                held = [n for i, n in enumerate(each.steps) if model.is_held(stream, each, i)]
                if not held:
                    continue
                first = 2 * (each.start + len(each.steps) - len(held)) + stream
                whole = bool(each.ending) and each.start - model.behind >= model.oldest(stream)
                ending = each.ending == "terminated", each.ending == "truncated"
                right.append((first, 0, stream, len(held), sum(held), *ending, whole))
                readable = each.start + len(each.steps) - model.oldest(stream) - model.behind
                wanted = held[max(0, len(held) - readable) :] if readable > 0 else []
                assert table.episode(first + 2 * (len(held) - 1))["action"].tolist() == wanted
        listed = table.list_episodes()
        assert list(zip(*listed.values(), strict=True)) == right
        whole, recent = listed["whole"], table.stats()["recent_episodes"]
        assert recent == {
            "count": whole.sum(),
            "mean_length": pytest.approx(listed["steps"][whole].mean()) if whole.any() else None,
            "mean_return": pytest.approx(listed["reward"][whole].mean()) if whole.any() else None,
        }


def test_stats_look_only_at_the_newest_episodes_of_each_ring():
    table = rr.create(FIELDS, 400_000, streams=2)
    writer = table.writer()
    for reward in [0] * 100 + [1] * 40:
        for stream in range(2):
            writer.add_episode(range(1001), range(1000), [reward + stream] * 1000, stream=stream)
    assert table.stats()["recent_episodes"] == {
        "count": 66,
        "mean_length": 1000,
        "mean_return": 1500,
    }


def test_rewards_of_several_agents_are_summed_for_each():
    table = rr.create(rr.episodes("int8", "int8", reward=("int16", (2,))), 20)
    assert table.list_episodes()["reward"].shape == (0, 2)
    writer = table.writer()
    writer.add_episode([0, 0, 0], [0, 0], [[1, 10], [2, 20]])
    writer.add_episode([0, 0], [0], [[4, 40]])
    assert rr.open(table.name, monitor=True).list_episodes()["reward"].tolist() == [
        [3, 30],
        [4, 40],
    ]


def test_ids_keep_their_shape():
    table = rr.create(FIELDS, 20, prioritized=True)
    ids = table.writer().add_episode(range(7), range(6), range(6), priority=range(1, 7))
    assert table.locate(ids.reshape(1, 2, 3)).step.tolist() == [[[0, 1, 2], [3, 4, 5]]]
    assert table.locate(ids[4]).after.tolist() == 1
    assert table.shift(int(ids[0]), [[1], [2**62], [-(2**63)]]).tolist() == [[ids[1]], [-1], [-1]]
    assert table.shift(-1, 2) == -1
    assert table.priorities(ids.reshape(2, 3)).tolist() == [[1, 2, 3], [4, 5, 6]]
    assert table.locate([]).found.shape == table.shift([], 1).shape == (0,)
    with pytest.raises(rr.SchemaError, match=r"ids\[:, None\]"):
        table.shift(ids, [1, 2])
    with pytest.raises(rr.SchemaError, match="steps"):
        table.shift(ids, 0.5)
    with pytest.raises(rr.SchemaError, match="ids"):
        table.locate([True])


def test_an_id_that_the_table_could_never_give_is_refused():
    table = rr.create(FIELDS, 30, streams=3, prioritized=True)
    table.writer().add_episode(range(7), range(6), range(6))
    calls = [
        table.locate,
        table.priorities,
        lambda ids: table.shift(ids, 1),
        lambda ids: table.episode(ids[0]),
        lambda ids: table.sampler().get(ids, missing="mask"),
    ]
    for call in calls:
        for wrong in 7, -2:
            with pytest.raises(rr.SchemaError, match=f"position 0, {wrong},"):
                call([wrong])
    with pytest.raises(rr.Evicted, match="no step with the id 0"):
        table.episode(0)


def test_plain_rows_have_no_episodes_to_ask_about():
    table = rr.create({"x": "int8"}, 9)
    for call in table.list_episodes, lambda: table.locate([0]), lambda: table.episode(0):
        with pytest.raises(rr.SchemaError, match="needs a table of episodes"):
            call()
    with pytest.raises(rr.SchemaError, match="prioritized"):
        table.priorities([0])


def test_an_evicted_row_has_no_priority():
    table = rr.create({"x": "int8"}, 3, prioritized=True)
    ids = table.writer().extend({"x": range(5)}, priority=[1, 2, 3, 0, 5])
    table.update_priorities(ids[2:3], [0.5])
    assert np.array_equal(table.priorities([*ids, -1]), [np.nan, np.nan, 0.5, 0, 5, np.nan], True)


def test_a_whole_episode_is_stored_as_its_steps_would_be():
    obs = {"stack": rr.Field(("int8", (2,)), stacked=2), "text": "str"}
    table = rr.create(rr.episodes(obs, "int8", extras={"more": "int8"}), 20, memory=1 << 16)
    writer = table.writer()
    writer.transition(
        {"stack": [9, 9], "text": ""}, 0, 0, {"stack": [9, 1], "text": ""}, 0, 0, extras={"more": 0}
    )
    for terminated in False, True:
        seen = {"stack": [[0, 1], [1, 2], [2, 3]], "text": ["a", "bb", "ccc"]}
        ids = writer.add_episode(seen, [4, 5], [6, 7], terminated, extras={"more": [8, 9]})
        batch = table.episode(ids[0])
        assert batch.ids.tolist() == ids.tolist()
        assert batch["obs"]["stack"].tolist() == seen["stack"][:2]
        assert batch["next_obs"]["text"] == ["bb", "ccc"]
        assert [batch[name].tolist() for name in ("action", "reward", "more")] == [
            [4, 5],
            [6, 7],
            [8, 9],
        ]
        assert batch["terminated"].tolist() == [False, terminated]
        assert batch["truncated"].tolist() == [False, not terminated]
    assert table.stats()["endings"]["cut"] == 1


@pytest.mark.parametrize(
    "arguments, keywords, reason",
    [
        (([[0, 1], [1, 2]], [0, 0], [0, 0]), {}, "one more observation"),
        (([[0, 1], [1, 2], [2, 3]], [0, 0], [0]), {}, "reward"),
        (([[0, 1], [1, 2], [3, 4]], [0, 0], [0, 0]), {}, "step 1: .*does not continue"),
        (([[0, 1], [1, 2], [2, 3]], [0, 0], [0, np.nan]), {}, "step 1: .*finite"),
        (([[0, 1], [1, 2], [2, 3]], [0, 0], [0, 0]), {"priority": [1, -1]}, "position 1"),
        (([[0, 1], [1, 2], [2, 3]], [0, 0], [0, 0], [False, True]), {}, "terminated"),
        (([[0, 1], [1, 2], [2, 3]], [0, 0], [0, 0]), {"discount": [1, 1]}, "discount=True"),
        (([[0, 1]], [], []), {}, "from 1 to"),
    ],
)
def test_a_faulty_episode_stores_nothing(arguments, keywords, reason):
    obs, reward = rr.Field(("int8", (2,)), stacked=2), rr.Field("float32", finite=True)
    table = rr.create(rr.episodes(obs, "int8", reward=reward), 20, prioritized=True)
    writer = table.writer()
    with pytest.raises(rr.SchemaError, match=reason):
        writer.add_episode(*arguments, **keywords)
    assert writer.add_episode([[0, 1], [1, 2]], [0], [0]).tolist() == [2]


@pytest.mark.parametrize("timeout", [0, 0.01])
def test_an_episode_that_times_out_says_how_many_steps_stay(timeout):
    table = rr.create(FIELDS, 100, samples_per_insert=1, error_buffer=3)
    with pytest.raises(rr.Timeout) as raised:
        table.writer().add_episode(range(11), range(10), range(10), timeout=timeout)
    assert raised.value.written == len(table) == 5


def test_a_step_keeps_its_discount(tmp_path):
    table = rr.create(rr.episodes("int8", "int8", discount=True), 40, streams=2)
    with table.writer() as writer:
        writer.reset(0)
        writer.step(0, 0, 1, False, False)
        writer.step(0, 0, 2, False, False, discount=0.5)
        for wrong in 1.5, -1, np.nan:
            with pytest.raises(rr.SchemaError, match="discount must be from 0 to 1"):
                writer.step(0, 0, 2, False, False, discount=wrong)
        writer.transition(2, 0, 0, 3, True, False, discount=0.75)
    with table.vector_writer(autoreset="disabled") as writer:
        writer.reset([0, 0])
        writer.step([0, 0], [0, 0], [1, 1], [0, 0], [0, 0], discount=[0.25, 0])
        writer.step([0, 0], [0, 0], [2, 2], [0, 0], [0, 1])
    table.save(tmp_path)
    for each in table, rr.load(tmp_path):
        assert each.stats()["layout"] == 2
        stored = each.sampler().get(each.ids())["discount"]
        assert stored.tolist() == [1, 0.5, 0, 0.25, 1, 0, 1]
        assert np.array_equal(each.sampler(gamma=0.5).get(each.ids())["discount"], stored / 2)
    assert rr.create(table.fields, 9).fields == table.fields
    with pytest.raises(rr.SchemaError, match="discount=True"):
        rr.episodes("int8", "int8", extras={"discount": "float32"})


def test_clearing_leaves_other_seats_and_reuses_no_id(tmp_path):
    table = rr.create({"x": "int8"}, 20, writers=2)
    one, other, follower = table.writer(), table.writer(), table.follower(fields=["x", "first"])
    cleared = one.extend({"x": [1, 2, 3]})
    other.add({"x": 4})
    table.save(tmp_path)
    assert follower.read(1)["x"].tolist() == [1]
    one.clear()
    assert set(table.sampler().sample(20)["x"]) == {4}
    assert table.latest(0) is None
    table.save(tmp_path)
    assert len(rr.load(tmp_path)) == 1
    assert one.add({"x": 5}) > cleared.max()
    batch = follower.read(9)
    assert dict(zip(batch["x"], batch["first"], strict=True)) == {4: True, 5: True}
    assert follower.lost == 2
    one.clear(), other.clear()
    table.save(tmp_path)
    assert len(rr.load(tmp_path)) == 0


def test_clearing_waits_for_a_consumer_s_acknowledgement():
    table = rr.create(FIELDS, 20, streams=2, consumers=["log", "gone"])
    table.drop_consumer("gone")
    writer, consumer = table.writer(), table.follower("log")
    writer.add_episode([0, 1], [0], [0], stream=0)
    consumer.read(9)
    writer.add_episode([0, 1], [0], [0], stream=1)
    writer.reset(0, stream=1)
    for _ in range(2):
        with pytest.raises(rr.Busy, match=r'consumer "log".*acknowledge'):
            writer.clear()
        assert len(table) == 2
        consumer.read(1, timeout=0)
    writer.clear()
    assert len(table) == 0
    with pytest.raises(rr.SchemaError, match="reset"):
        writer.step(0, 0, 1, False, False, stream=1)
    writer.add_episode([7, 8], [0], [0], stream=1)
    assert consumer.read(9)["obs"].tolist() == [7] and consumer.lost == 0
