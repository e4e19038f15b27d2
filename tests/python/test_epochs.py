"""Epochs over a sampler's views, and mixtures of samplers."""

import itertools
import pickle

import numpy as np
import pytest
import serials

import replayring as rr


def numbers(count, first=0, capacity=None, **options):
    table = rr.create({"x": "int64"}, capacity or count, **options)
    with table.writer(paced=False) as writer:
        writer.extend({"x": np.arange(first, first + count)})
    return table


def orders(batches):
    return [batch["x"].tolist() for batch in batches]


@pytest.mark.parametrize("count", [0, 1, 7, 8, 1000])
def test_an_epoch_holds_each_view_once(count):
    sampler = numbers(count, capacity=1000).sampler()
    batches = orders(sampler.epoch(4))
    assert sorted(itertools.chain(*batches)) == list(range(count))
    assert list(map(len, batches)) == [4] * (count // 4) + [count % 4] * (count % 4 > 0)
    assert list(map(len, orders(sampler.epoch(4, drop_last=True)))) == [4] * (count // 4)


def test_every_order_is_as_likely():
    sampler = numbers(4).sampler()
    every = [list(order) for order in itertools.permutations(range(4))]
    drawn = [every.index(orders(sampler.epoch(4, seed=seed))[0]) for seed in range(5000)]
    serials.assert_distribution(np.bincount(np.array(drawn)), np.ones(24))


def test_the_order_follows_from_the_seed_or_else_from_the_sampler_s():
    table = numbers(100)
    one, other = table.sampler(seed=5), table.sampler(seed=5)
    assert orders(one.epoch(9, seed=1)) == orders(table.sampler().epoch(9, seed=1))
    first, second = orders(one.epoch(9)), orders(one.epoch(9))
    assert first != second
    assert [orders(other.epoch(9)) for _ in range(2)] == [first, second]
    for wrong in {"n": 0}, {"n": 1, "seed": -1}, {"n": 1, "drop_last": "no"}:
        with pytest.raises(rr.SchemaError):
            one.epoch(**wrong)


def test_an_epoch_ignores_priorities_and_pacing():
    table = numbers(50, prioritized=True, samples_per_insert=0.1, error_buffer=1)
    table.update_priorities(table.ids(), np.zeros(50))
    assert len(np.concatenate(orders(table.sampler(alpha=1, epsilon=0).epoch(10)))) == 50
    assert table.stats()["pacing"]["samples"] == 0


def test_evicted_views_are_left_out_and_batches_stay_full():
    table = numbers(100)
    epoch = table.sampler().epoch(8, seed=0)
    first = next(epoch)["x"].tolist()
    table.writer().extend({"x": np.arange(100, 160)})
    rest = orders(epoch)
    assert sorted(itertools.chain(*rest)) == sorted(set(range(60, 100)) - set(first))
    assert {len(batch) for batch in rest[:-1]} == {8}


def test_a_mixture_is_exact_up_to_rounding_and_right_on_average():
    tables = [numbers(10, 100 * source) for source in range(4)]
    shares = np.array([0.5, 0.2, 0, 0.3])
    mixture = rr.Mixture([table.sampler() for table in tables], shares, seed=0)
    sources = []
    for n in [0, 1, 3, 7, 10] * 600:
        batch = mixture.sample(n)
        assert np.array_equal(batch["x"], 100 * batch.sources + batch.ids)
        counts = np.bincount(batch.sources, minlength=4)
        assert counts.sum() == n and (abs(counts - shares * n) < 1 - 1e-9).all()
        sources += list(batch.sources)
    serials.assert_distribution(
        np.bincount(np.searchsorted([0, 1, 3], sources)), shares[shares > 0]
    )
    mixture.shares = [0, 0, 3, 1]
    assert mixture.sample(4).sources.tolist() == [2, 2, 2, 3]


def test_a_mixture_joins_all_that_a_batch_has():
    fields = rr.episodes(("int8", "str"), "int8")
    tables = [rr.create(fields, 9, memory=1 << 16, prioritized=True) for _ in range(2)]
    for table, text in zip(tables, "ab", strict=True):
        table.writer().add_episode(([1, 2], [text, text]), [3], [0])
    offsets = {"obs": 0, "action": [0, 1]}
    samplers = tables[0].sampler(offsets=offsets), tables[1].sampler(offsets=offsets, alpha=1)
    batch = pickle.loads(pickle.dumps(rr.Mixture(samplers).sample(4, beta=1)))
    assert batch["obs"][1] == ["a", "a", "b", "b"]
    assert batch.masks["action"].tolist() == [[True, False]] * 4
    assert (batch.sources.tolist(), batch.writers.tolist()) == ([0, 0, 1, 1], [0] * 4)
    assert batch.weights.dtype == np.float32 and batch.weights.tolist() == [1] * 4
    assert np.array_equal(batch.probabilities, [np.nan, np.nan, 1, 1], equal_nan=True)


def test_a_mixture_refuses_what_it_cannot_join():
    sampler = numbers(3).sampler()
    for arguments, reason in [
        (([],), "list of samplers"),
        (([numbers(3)],), "list of samplers"),
        (([sampler, sampler], [1]), "2 numbers"),
        (([sampler, sampler], [2, -1]), "none negative"),
        (([sampler, sampler], [0, 0]), "not all 0"),
        (([sampler, sampler], [np.nan, 1]), "2 numbers"),
        (([sampler, rr.create({"x": "int8"}, 3).sampler()],), r"int64\[\] in sampler 0, and int8"),
        (([sampler, numbers(3).sampler(offsets={"x": 0})],), "all have `offsets`"),
    ]:
        with pytest.raises(rr.SchemaError, match=reason):
            rr.Mixture(*arguments)
    with pytest.raises(rr.Timeout, match="is empty"):
        rr.Mixture([sampler, numbers(0, capacity=3).sampler()]).sample(2, timeout=0.01)
