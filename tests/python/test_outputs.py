"""The arrays that a read fills: whose they are, how large, and under which names."""

import resource

import numpy as np
import pytest
import serials

import replayring as rr


def two_steps():
    table = rr.create(rr.episodes("int64", "int64"), 8, prioritized=True)
    writer = table.writer()
    writer.reset(1)
    writer.step(0, 0, 2, False, False)
    writer.step(0, 0, 3, True, False)
    return table


def test_out_is_refused_exactly_if_two_entries_share_memory():
    rng = np.random.default_rng(4)
    names = list("abcde")
    table = rr.create(dict.fromkeys(names, "int64"), 1)
    table.writer().add({name: i + 1 for i, name in enumerate(names)})
    sampler, refused = table.sampler(), 0
    for _ in range(300):
        memory, starts = np.zeros(40, np.int64), rng.integers(0, 38, len(names))
        out = {name: memory[at : at + 3] for name, at in zip(names, starts, strict=True)}
        if np.diff(np.sort(starts)).min() >= 3:
            sampler.sample(3, out=out)
            assert [out[name].tolist() for name in names] == [[i] * 3 for i in range(1, 6)]
        else:
            with pytest.raises(rr.SchemaError, match=r'field "\w" and field "\w" share memory'):
                sampler.sample(3, out=out)
            assert not memory.any()
            refused += 1
    assert 0 < refused < 300


@pytest.mark.parametrize("member", ["ids", "probabilities", "weights"])
def test_a_refilled_batch_may_not_keep_a_field_in_its_ids_or_weights(member):
    sampler = two_steps().sampler(alpha=1)
    batch = sampler.sample(4)
    name = "reward" if member == "weights" else "obs"
    batch.data[name] = getattr(batch, member).view(batch[name].dtype)
    with pytest.raises(rr.SchemaError, match=f'"{name}" and .*{member}.* share memory'):
        sampler.sample(4, out=batch)


def test_one_list_for_two_variable_length_fields_is_refused():
    table = rr.create(dict.fromkeys("ab", ("int8", (None,))), 4, memory=1 << 20)
    table.writer().add({"a": [1], "b": [2, 2]})
    with pytest.raises(rr.SchemaError, match="its own list"):
        table.sampler().sample(1, out={key: shared for shared in [[]] for key in "ab"})
    assert table.sampler().sample(1, out={"a": [], "b": []})["a"][0].tolist() == [1]


def test_an_empty_batch_may_have_one_array_twice():
    empty = np.zeros(0, np.int64)
    sampler = two_steps().sampler(fields=["obs", "next_obs"])
    assert len(sampler.sample(0, out={"obs": empty, "next_obs": empty}).ids) == 0


@pytest.mark.parametrize(
    ("key", "options", "message"),
    [
        ("weights", {"alpha": 1}, r"write batch\.weights\"$"),
        ("weights", {}, r"batch\.weights, which needs a sampler with `alpha`"),
        ("ids", {}, r"write batch\.ids"),
        ("discount", {}, "needs a sampler with `gamma`"),
        ("rewards", {}, "no field 'rewards', only .*'reward'"),
        ("obs/pixels", {}, r"write batch\['obs'\]\['pixels'\]"),
        (("obs", "pixels"), {}, r"write batch\['obs'\]\['pixels'\]"),
        (0, {}, "no field 0, only"),
    ],
)
def test_a_key_that_a_batch_lacks_is_explained(key, options, message):
    batch = two_steps().sampler(**options).sample(1)
    with pytest.raises(KeyError, match=message):
        batch[key]
    assert key not in batch and batch.get(key) is None


def read_with_little_memory():
    table = rr.create(
        {"frame": rr.Field(("uint8", (1 << 17,)), compress=True)}, 10**5, memory=8 << 20
    )
    follower, writer = table.follower(), table.writer()
    with open("/proc/self/statm") as statm:
        limit = int(statm.read().split()[0]) * resource.getpagesize() + (100 << 20)
    resource.setrlimit(resource.RLIMIT_AS, (limit, limit))
    for timeout in (0, 0.001):
        assert follower.read(10**6, timeout=timeout)["frame"].shape == (0, 1 << 17)
    for _ in range(1000):
        writer.add({"frame": np.zeros(1 << 17, np.uint8)})
    with pytest.raises(rr.NoSpace, match=r"1000 rows .* smaller `max_rows`"):
        follower.read(10**6)
    assert follower.read(2).ids.tolist() == [0, 1]


@pytest.mark.skipif(serials.SANITIZED, reason="the sanitizer needs the whole address space")
def test_a_read_asks_for_no_more_memory_than_there_are_rows(start):
    # A forked child would inherit freed memory that tcmalloc keeps, and get past the limit with it.
    assert serials.succeeds(start(read_with_little_memory, method="spawn"))
