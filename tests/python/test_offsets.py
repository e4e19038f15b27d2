"""Views by offsets, and the options that narrow a draw, against a model made of lists."""

import pickle

import numpy as np
import pytest
import serials
from lists import STACKED, Lists, picture, words

import replayring as rr

KINDS = ["rows", "episodes", "stacked"]
ZEROS = {"number": 0, "picture": picture(0), "words": words(0)}


def random_options(model):
    rng, has_episodes = model.rng, model.kind != "rows"
    names = [("obs", "number"), ("obs", "picture"), ("action",), ("words",)]
    if has_episodes:
        names += [("next_obs", "number"), ("terminated",), ("truncated",), ("first",)]
    chosen = [names[i] for i in rng.permutation(len(names))[: rng.integers(1, 5)]]
    shapes = [(), (1,), (4,)]
    from_start = has_episodes and rng.random() < 0.15
    return {
        "offsets": {name: rng.integers(-4, 5, shapes[rng.integers(3)]) for name in chosen},
        "pad": {name: str(rng.choice(["reset", "zero", "edge"])) for name in chosen},
        "partial": rng.random() < 0.3,
        "complete": has_episodes and rng.random() < 0.3,
        "from_start": from_start,
        "period": 1 if from_start else int(rng.choice([1, 1, 1, 3])),
    }


def row_of(model, name, offset):
    """How far from the view's own row the value lies."""
    return offset - (name[0] == "obs" and model.kind != "rows")


def can_draw(model, options, stream, episode, index):
    seq, has_episodes = episode.start + index, model.kind != "rows"
    rows = {name: row_of(model, name, np.ravel(at)) for name, at in options["offsets"].items()}
    back = max(0, *(-int(at.min()) for at in rows.values()))
    stacked = model.kind == "stacked" and any(
        name[-1] == "number" and at.min() < -1 for name, at in rows.items()
    )
    needed = max(model.behind, min(back, index + has_episodes) + stacked * (STACKED - 1))
    ahead = max(int(at.max()) for at in rows.values())
    return (
        seq - needed >= model.oldest(stream)
        and (index + ahead < len(episode.steps) or episode.ending or options["partial"])
        and (episode.ending or not options["complete"])
        and (index == 0 or not options["from_start"])
        and (index if has_episodes else seq) % options["period"] == 0
    )


def value_at(model, name, pad, episode, index):
    """The value and its mask, for the step at this index, which may lie outside the episode."""
    count, observed = len(episode.steps), model.kind != "rows" and "obs" in name[0]
    index += name[0] == "next_obs"
    last = count if observed else count - 1
    real = 0 <= index <= last
    if name[0] in ("terminated", "truncated"):
        return index == last and episode.ending == name[0], real
    if name[0] == "first":
        return index == 0, real
    if not (real or pad == "edge" or (pad == "reset" and observed and index < 0)):
        zeros = np.zeros(STACKED) if model.kind == "stacked" else 0
        return zeros if name[-1] == "number" else ZEROS.get(name[-1], 0), False
    index = min(max(index, 0), last)
    if "obs" in name[0]:
        return model.obs(episode, index + (not observed))[name[1]], real
    return words(episode.steps[index]) if name[0] == "words" else episode.steps[index], real


def leaf(nested, name):
    return leaf(nested[name[0]], name[1:]) if name else nested


def check_batch(model, options, batch):
    steps = {step_id: rest for step_id, _, *rest in model.steps()}
    assert set(batch) == set(batch.masks) == {name[0] for name in options["offsets"]}
    for view, step_id in enumerate(batch.ids):
        episode, index = steps[step_id]
        for name, offsets in options["offsets"].items():
            values, masks = leaf(batch, name)[view], leaf(batch.masks, name)[view]
            assert masks.shape == offsets.shape
            if not offsets.shape:
                values, masks = [values], [masks]
            for value, mask, offset in zip(values, masks, offsets.ravel(), strict=True):
                right = value_at(model, name, options["pad"][name], episode, index + offset)
                assert np.array_equal(value, right[0]) and mask == right[1], (name, offset)


def newest_ids(model, count):
    of_stream = [[each[0] for each in model.steps() if each[1] == stream] for stream in (0, 1)]
    return {step_id for ids in of_stream for step_id in ids[-count:]}


@pytest.mark.parametrize("kind", KINDS)
@pytest.mark.parametrize("seed", range(25))
def test_views_agree_with_lists(kind, seed):
    model = Lists(np.random.default_rng(seed), kind, prioritized=True)
    choices = [random_options(model) for _ in range(2)]
    samplers = [
        (options, model.table.sampler(**options), model.table.sampler(**options, alpha=1))
        for options in choices
    ]
    for _ in range(8):
        model.write(int(model.rng.integers(1, 30)))
        every = [step_id for step_id, *_ in model.steps()]
        for options, uniform, weighted in samplers:
            ids = [each[0] for each in model.steps() if can_draw(model, options, *each[1:])]
            assert uniform.ids().tolist() == ids
            assert uniform.available == weighted.available == len(ids)
            check_batch(model, options, uniform.get(ids))
            assert uniform.get(every, missing="mask").found.tolist() == [i in ids for i in every]
            newest = int(model.rng.integers(1, 12))
            recent = newest_ids(model, newest) & set(ids)
            for sampler, among, call in [
                (uniform, ids, {}),
                (weighted, ids, {}),
                (uniform, recent, {"newest": newest}),
            ]:
                if not among:
                    with pytest.raises(rr.Timeout):
                        sampler.sample(1, timeout=0, **call)
                    continue
                check_batch(model, options, sampler.sample(4, timeout=0, **call))
                drawn = sampler.sample(30 * len(among), timeout=0, **call).ids
                assert set(drawn) == set(among)


@pytest.mark.parametrize("kind", KINDS)
def test_a_missing_view_is_zeros_between_the_others(kind):
    model = Lists(np.random.default_rng(3), kind)
    model.write(150)
    has_episodes = kind != "rows"
    for options in [
        {},
        {"fields": ["action"]},
        {"length": 2, "partial": True},
        {"offsets": {"words": [-1, 0], "obs": 0}, "pad": "edge"},
        {"n_step": 2, "gamma": 0.5} if has_episodes else {},
    ]:
        sampler = model.table.sampler(**options)
        ids = sampler.ids()[:3]
        batch = sampler.get([-1, ids[0], 0, ids[1], 10**9, ids[2]], missing="mask")
        assert batch.found.tolist() == [False, True] * 3
        assert batch.writers.tolist() == [-1, 0, 0, 0, 0, 0]
        whole = sampler.get(ids)
        assert whole.found is None
        for got, right in zip(leaves(batch), leaves(whole), strict=True):
            assert str(list(got[1::2])) == str(list(right))
            assert not any(
                np.any(np.concatenate(v, None) if isinstance(v, list) else v) for v in got[::2]
            )


def leaves(batch):
    def walk(value):
        return (
            [x for child in value.values() for x in walk(child)]
            if hasattr(value, "values")
            else [value]
        )

    return walk(batch) + walk(batch.masks or {})


def episodes_of(*lengths, capacity=1000, **options):
    """Episode `e` has the observations 100 * e, 100 * e + 1 and so on. The last one stays open."""
    table = rr.create(rr.episodes("int64", "int64"), capacity, **options)
    writer = table.writer()
    for number, length in enumerate(lengths):
        writer.reset(100 * number)
        for step in range(1, length + 1):
            ends = step == length and number + 1 < len(lengths)
            writer.step(step, 1, 100 * number + step, ends, False)
    return table, writer


@pytest.mark.parametrize(
    "options, call",
    [
        ({"offsets": {"obs": [-2, 3]}}, {}),
        ({"complete": True}, {}),
        ({"from_start": True}, {}),
        ({}, {"newest": 23}),
        ({"length": 2}, {"newest": 23}),
    ],
)
def test_draws_are_even(options, call):
    table, _writer = episodes_of(*[1, 40, 3, 7] * 3, 5, capacity=120)
    sampler = table.sampler(seed=1, **options)
    ids = sampler.ids()
    ids = ids[ids >= table.ids()[-call["newest"]]] if call else ids
    drawn = sampler.sample(400 * len(ids), **call).ids
    assert set(drawn) == set(ids)
    serials.assert_distribution(np.bincount(np.searchsorted(ids, drawn)), np.ones(len(ids)))


def test_the_newest_plain_rows_of_each_stream_are_drawn_evenly():
    table = rr.create({"x": "int64"}, 6000, streams=300)
    writer = table.writer()
    ids = [writer.extend({"x": range(rows)}, stream=rows)[-5:] for rows in (2, 5, 47)]
    ids = np.sort(np.concatenate(ids))
    drawn = table.sampler(seed=1).sample(5000, newest=5).ids
    assert set(drawn) == set(ids)
    serials.assert_distribution(np.bincount(np.searchsorted(ids, drawn)), np.ones(len(ids)))


def test_a_stack_a_transition_and_a_sequence_are_what_their_offsets_give():
    table, _writer = episodes_of(5, 2, 9)
    for pad in "reset", "zero", "edge":
        stacks = table.sampler(stack=3, pad=pad)
        same = table.sampler(offsets={"obs": [-2, -1, 0], "next_obs": [-2, -1, 0]}, pad=pad)
        for name in "obs", "next_obs":
            assert np.array_equal(stacks.get(table.ids())[name], same.get(table.ids())[name])
    sequences = table.sampler(length=4, partial=True).get(table.ids())
    names = "action", "reward", "terminated", "truncated", "first"
    same = table.sampler(offsets=dict.fromkeys(names, range(4)), partial=True).get(table.ids())
    for name in names:
        assert np.array_equal(sequences[name], same[name])
        assert np.array_equal(sequences["mask"], same.masks[name])


def test_whole_episodes_come_from_start_complete_and_partial():
    table, _writer = episodes_of(3, 1, 2)
    sampler = table.sampler(from_start=True, complete=True, length=4, partial=True)
    assert sampler.get(sampler.ids())["next_obs"].tolist() == [[1, 2, 3, 0], [101, 0, 0, 0]]


def test_a_field_s_own_entry_beats_that_of_the_dict_around_it():
    table = rr.create(rr.episodes({"a": "int8", "b": ("int8", "int8")}, "int8"), 9)
    table.writer().add_episode({"a": [1, 2], "b": ([3, 4], [5, 6])}, [0], [0])
    offsets = {("obs", "b", 1): [1, 2], "obs": 0}
    batch = table.sampler(offsets=offsets, pad={"obs": {"b": "edge"}}).sample(1)
    assert batch["obs"]["a"].tolist() == [1]
    assert [part.tolist() for part in batch["obs"]["b"]] == [[3], [[6, 6]]]
    assert [part.tolist() for part in batch.masks["obs"]["b"]] == [[True], [[True, False]]]


def test_masks_survive_pickling_reuse_and_later_draws():
    table, _writer = episodes_of(2, 0)
    sampler = table.sampler(offsets={"action": [0, 1]})
    first, second = (sampler.get([step_id]) for step_id in table.ids())
    assert type(first.masks) is dict
    assert pickle.loads(pickle.dumps(first)).masks["action"].tolist() == [[True, True]]
    assert second.masks["action"].tolist() == [[True, False]]
    batch = sampler.get(table.ids(), missing="mask")
    for _ in range(10):
        assert sampler.sample(2, out=batch) is batch and batch.found is None
        assert np.array_equal(batch.masks["action"], batch["action"] > 0)


@pytest.mark.parametrize(
    "options, reason",
    [
        ({"offsets": {"obs": 0}, "stack": 2}, "does not go with `stack`"),
        ({"offsets": {"obs": 0}, "length": 2}, "does not go with `length`"),
        ({"offsets": {"obs": 0}, "n_step": 2, "gamma": 1}, "does not go with `n_step`"),
        ({"offsets": {"obs": 0}, "gamma": 1}, "does not go with `gamma`"),
        ({"offsets": {"obs": 0}, "fields": ["action"]}, "does not go with `fields`"),
        ({"offsets": {}}, "`offsets` is empty"),
        ({"offsets": [0, 1]}, "expected a dict"),
        ({"offsets": {"obs": []}}, "has 0 offsets"),
        ({"offsets": {"obs": [0.5]}}, "an int or a list of ints"),
        ({"offsets": {"obs": True}}, "an int or a list of ints"),
        ({"offsets": {"obs": "01"}}, "an int or a list of ints"),
        ({"offsets": {"obs": None}}, "an int or a list of ints"),
        ({"offsets": {"obs": [[0], [1]]}}, "an int or a list of ints"),
        ({"offsets": {"obs": range(10**12)}}, "up to 65,536"),
        ({"offsets": {"obs": 10**30}}, "no ring could hold"),
        ({"offsets": {"obs": 0, ("obs",): 1}}, "twice"),
        ({"offsets": {"actions": 0}}, 'no field "actions" for `offsets`; there are "obs"'),
        ({"offsets": {"action": -1000}}, "take 1,001 rows, and a ring's capacity is 1,000"),
        ({"offsets": {"action": 999}, "partial": True}, "take 1,001 rows"),
        ({"offsets": {"obs": 0}, "pad": {"action": "edge"}}, 'no field "action" with offsets'),
        ({"offsets": {"obs": 0}, "pad": {"obs": "last"}}, "edge"),
        ({"pad": {"obs": "zero"}}, "needs `offsets`"),
        ({"pad": "edge", "length": 2}, "needs `offsets` or `stack`"),
        ({"from_start": True, "length": 2, "period": 2}, "takes no `period`"),
    ],
)
def test_options_that_cannot_be_met_are_refused(options, reason):
    with pytest.raises(rr.SchemaError, match=reason):
        episodes_of()[0].sampler(**options)


@pytest.mark.parametrize("option", ["complete", "from_start"])
def test_plain_rows_have_no_episodes_to_choose_by(option):
    with pytest.raises(rr.SchemaError, match=f"`{option}` needs a table of episodes"):
        rr.create({"x": "int8"}, 9).sampler(**{option: True})


def test_get_says_why_a_view_cannot_be_drawn():
    table, _writer = episodes_of(30, 3, capacity=20, streams=1, prioritized=True)
    ids = table.ids()
    for options, step_id, reason in [
        ({"offsets": {"obs": -3}}, ids[1], "`offsets` need, which were evicted"),
        ({"offsets": {"action": 2}}, ids[-1], "too new.*`offsets`"),
        ({"complete": True}, ids[-1], "not over"),
        ({"from_start": True}, ids[-1], "not its episode's first step"),
    ]:
        with pytest.raises(rr.Evicted, match=reason):
            table.sampler(**options).get([step_id])
    with pytest.raises(rr.SchemaError, match="no `alpha`"):
        table.sampler(alpha=1).sample(1, newest=5)
    with pytest.raises(rr.Timeout, match="none of the `newest`"):
        table.sampler(length=3).sample(1, newest=2, timeout=0)
    with pytest.raises(rr.SchemaError, match="newest"):
        table.sampler().sample(1, newest=0)


@pytest.mark.parametrize("own_discount", [False, True])
def test_a_call_s_n_step_and_gamma_give_what_such_a_sampler_would(own_discount):
    rng = np.random.default_rng(0)
    table = rr.create(rr.episodes("int64", "int64", discount=own_discount), 100)
    writer, steps = table.writer(), {}
    for length in 1, 6, 3, 9:
        rewards, discounts = rng.integers(9, size=length), rng.choice([0, 0.5, 1], length)
        terminated = length % 2 == 1
        keywords = {"discount": discounts} if own_discount else {}
        ids = writer.add_episode(range(length + 1), rewards, rewards, terminated, **keywords)
        for i, step_id in enumerate(ids):
            steps[step_id] = i, rewards[i:], discounts[i:] ** own_discount, terminated
    sampler = table.sampler(n_step=5, gamma=0.25)
    for n, gamma in [(5, 0.25), (1, 0.5), (3, 0), (2, 1), (5, 0.25)]:
        call = {} if gamma == 0.25 else {"n_step": n, "gamma": gamma}
        fixed = table.sampler(n_step=n, gamma=gamma)
        for batch in sampler.get(list(steps), **call), sampler.sample(50, **call), fixed.sample(50):
            for view, step_id in enumerate(batch.ids):
                index, rewards, discounts, terminated = steps[step_id]
                weights = np.cumprod([1, *gamma * discounts[:n]])
                ends = len(rewards) <= n
                assert batch["reward"][view] == rewards[:n] @ weights[:-1]
                assert batch["discount"][view] == weights[-1] * (not (ends and terminated))
                assert batch["next_obs"][view] - index == batch["steps"][view] == len(weights) - 1
                assert batch["terminated"][view] == (ends and terminated)
                assert batch["truncated"][view] == (ends and not terminated)
    with pytest.raises(rr.SchemaError, match="more than the sampler's 5"):
        sampler.sample(1, n_step=6)
    with pytest.raises(rr.SchemaError, match="from 0 to 1"):
        sampler.get([1], gamma=2)
    with pytest.raises(rr.SchemaError, match="opened with `gamma`"):
        table.sampler().sample(1, gamma=0.5)
