"""A sampler refills an earlier array only if nobody could tell."""

import weakref

import numpy as np
import pytest
import serials

import replayring as rr

KEEPERS = {
    "array": lambda array: array,
    "view": lambda array: array[2:],
    "base": lambda array: np.frombuffer(array.base, np.int64, array.size),
    "buffer": memoryview,
    "dlpack": np.from_dlpack,
}

CHANGES = {
    "shape": lambda array: array.resize((serials.WORDS, 8), refcheck=False),
    "flags": lambda array: array.setflags(write=False),
    "state": lambda array: array.__setstate__(np.zeros((8, serials.WORDS)).__reduce__()[2]),
}


@pytest.fixture
def sampler():
    return serials.filled(1000, 1000).sampler()


@pytest.mark.parametrize("keep", KEEPERS.values(), ids=KEEPERS)
def test_whatever_is_kept_of_a_batch_stays_as_it_was(sampler, keep):
    kept = [keep(sampler.sample(8)["words"]), keep(sampler.sample(8).ids)]
    before = [bytes(part) for part in kept]
    for _ in range(5):
        sampler.sample(8)
    assert [bytes(part) for part in kept] == before


@pytest.mark.parametrize("change", CHANGES.values(), ids=CHANGES)
def test_changes_to_a_dropped_array_do_not_reach_the_next_batch(sampler, change):
    change(sampler.sample(8)["words"])
    batch = sampler.sample(8)
    words = batch["words"]
    assert (words.shape, words.dtype, words.flags.writeable) == ((8, serials.WORDS), "int64", True)
    assert serials.of(batch) == batch.ids.tolist()


def test_a_weak_reference_never_leads_to_a_later_batch(sampler):
    reference = weakref.ref(sampler.sample(8)["words"])
    later = [sampler.sample(8)["words"] for _ in range(2)]
    assert reference() is None and later[0] is not later[1]


def test_sizes_may_alternate_and_ids_may_come_from_a_dropped_batch(sampler):
    for count in [8, 3, 8, 5, 0, 8, 8]:
        batch = sampler.get(sampler.sample(count).ids)
        assert serials.of(batch) == batch.ids.tolist() and len(batch.ids) == count


def test_ids_that_a_write_returned_stay_as_they_were():
    writer = rr.create({"x": "int32"}, 100).writer()
    kept = [writer.extend({"x": [0, 0]})[:] for _ in range(5)]
    assert np.concatenate(kept).tolist() == list(range(10))
