"""Wrong options and arguments get an error that names the cause, and change nothing."""

import contextlib
import inspect
import math

import numpy as np
import pytest
import serials
from hypothesis import given
from hypothesis import strategies as st
from serials import FIELDS

import replayring as rr


@pytest.mark.parametrize(
    ("options", "message"),
    [
        *(({"capacity": wrong}, "capacity") for wrong in (0, -1, 2.5, None, "8", 2**64)),
        ({"capacity": [4, 4]}, "one for each of the 1 writers, got 2"),
        *(({"name": wrong}, "name") for wrong in ("", "a/b", "a\0b", "a\nb", "x" * 300, 5)),
        ({"if_exists": "ignore"}, "'error', 'open', 'replace'"),
        ({"prioritized": "no"}, "prioritized: expected True or False"),
        ({"writers": 0}, "writers"),
        ({"streams": 100_000}, "65,?536"),
        ({"min_size": 9}, "min_size"),
        ({"samples_per_insert": 4}, "error_buffer"),
        ({"samples_per_insert": 0, "error_buffer": 4}, "samples_per_insert"),
        ({"consumers": "server"}, "consumers: expected a list"),
        ({"consumers": ["a", "a"]}, '"a"'),
        ({"stall_timeout": -1}, "stall_timeout"),
        ({"chunk_rows": 3}, "chunk_rows"),
    ],
)
def test_wrong_table_option(options, message):
    with pytest.raises(rr.SchemaError, match=message):
        rr.create(FIELDS, **{"capacity": 8, **options})
    assert rr.tables() == []


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"seed": -1}, "seed"),
        ({"fields": ["nope"]}, "nope"),
        ({"fields": "obs"}, "fields: expected a list"),
        ({"fields": []}, "field"),
        ({"writers": [1]}, "writer|seat"),
        ({"writers": [False]}, "writers: expected an integer"),
        ({"seed": True}, "seed: expected an integer"),
        ({"writers": []}, "writer|seat"),
        ({"stack": 0}, "stack"),
        ({"stack": {"pixels": 4}}, 'no field "pixels"'),
        ({"stack": {"obs": 0}}, "number of frames"),
        ({"stack": 100}, "ring|capacity"),
        ({"pad": "mirror"}, "'reset', 'zero', 'edge'"),
        ({"pad": "edge"}, "needs `offsets` or `stack`"),
        ({"n_step": 3}, "gamma"),
        ({"gamma": -1}, "gamma"),
        ({"gamma": 1.5}, "gamma"),
        ({"length": 100}, "ring|capacity"),
        ({"alpha": 0.5}, "prioritized"),
    ],
)
def test_wrong_sampler_option(options, message):
    table = rr.create(rr.episodes("int8", "int8"), 8)
    with pytest.raises(rr.SchemaError, match=message):
        table.sampler(**options)
    assert table.stats()["readers"] == []


def read_only(array):
    array.flags.writeable = False
    return array


@pytest.mark.parametrize(
    ("words", "message"),
    [
        (np.empty((3, serials.WORDS), np.int64), r"expected int64\[2, 24\], got int64\[3, 24\]"),
        (np.empty((2, serials.WORDS), np.float64), "got float64"),
        (np.empty((2, serials.WORDS), ">i8"), "got >i8"),
        (np.empty((serials.WORDS, 2), np.int64).T, "not C-contiguous"),
        (read_only(np.empty((2, serials.WORDS), np.int64)), "not writable"),
        ([[0] * serials.WORDS] * 2, "takes NumPy arrays"),
    ],
)
def test_wrong_out(words, message):
    with pytest.raises(rr.SchemaError, match=message):
        serials.filled(1, 8).sampler().sample(2, out={"words": words})


@pytest.mark.parametrize(
    ("call", "message"),
    [
        ("table.writer(2)", "writer|seat"),
        ("table.writer(-1)", "index"),
        ("table.vector_writer(autoreset='always')", "'next_step'"),
        ("table.follower(start='middle')", "'oldest'"),
        ("table.latest(stream=2)", "stream"),
        ("table.update_priorities(table.ids(), [1])", "prioritized"),
        ("writer.add(row, stream=2)", "stream: expected an integer from 0 to 1"),
        ("writer.add(row, priority=1)", "prioritized"),
        ("writer.add(row, timeout=-1)", "timeout"),
        ("writer.add(row, timeout=math.nan)", "timeout"),
        ("writer.reset(0)", "plain rows"),
        ("vector.add(serials.rows(0, 3))", r"expected int64\[2, 24\]"),
        ("vector.add(serials.rows(0, 2), streams=[1, 1])", "stream"),
        ("vector.add(serials.rows(0, 2), streams=[0, 2])", "stream"),
        ("vector.add(serials.rows(0, 2), streams=[False, True])", "streams: .* got bool"),
        ("sampler.sample(-1)", "n: expected an integer"),
        ("sampler.sample(1, normalize='max')", "normalize"),
        ("sampler.get([0.5])", "ids"),
        ("table.follower().read(0)", "max_rows"),
    ],
)
def test_wrong_argument(call, message):
    table = serials.filled(1, 16, writers=2, streams=2)
    names = {"table": table, "row": serials.row(0), "sampler": table.sampler()}
    names |= {"writer": table.writer(), "vector": table.vector_writer()}
    with pytest.raises(rr.SchemaError, match=message):
        eval(call, {"math": math, "serials": serials}, names)
    assert table.stats()["inserted"] == 1


def test_wrong_calls_are_type_errors():
    writer, row = rr.create(FIELDS, 8).writer(), serials.row(0)
    for args, kwargs in [((), {}), ((row, 0), {}), ((row,), {"row": row}), ((row,), {"x": 1})]:
        with pytest.raises(TypeError, match=r"add\(\)"):
            writer.add(*args, **kwargs)
    for handle in (rr.Table, rr.Writer, rr.Sampler, rr.Follower):
        with pytest.raises(TypeError, match="cannot create"):
            handle()


def test_batch_too_large_for_memory_is_no_space():
    with pytest.raises(rr.NoSpace):
        serials.filled(1, 8).sampler().sample(2**60)


ODDITIES = [
    *(None, True, 0, 1, 2, -1, 2**63, 2**70, 0.5, math.nan, "obs", b"obs", (), [], {}, object()),
    *([0], [0, 1], [None, None], [[0, 1], [2]], {"obs": 1}, np.zeros(2), np.zeros((2, 0))),
    *(np.array([None, 1]), np.array(1), np.ones(2, bool), np.int8(1), np.array(["a", "b"])),
]


@pytest.mark.filterwarnings("ignore::RuntimeWarning")
@given(st.data())
def test_no_argument_breaks_a_handle(data):
    """Whatever is passed, a call works or raises one of ours, and the table stays usable."""
    episodic = data.draw(st.booleans())
    fields = rr.episodes("int8", "int8") if episodic else {"obs": "int8"}
    table = rr.create(fields, 64, writers=2, streams=2, prioritized=True, leases=1, readers=8)
    writer, vector = table.writer(), table.vector_writer(autoreset="same_step")
    sampler, follower = table.sampler(alpha=1), table.follower()
    methods = [table.latest, table.update_priorities, table.sampler, table.follower]
    methods += [table.drop_consumer, sampler.sample, sampler.get, follower.read, follower.lease]
    for name in ("add", "extend", "reset", "step", "transition"):
        methods += [getattr(writer, name), getattr(vector, name)]
    random = data.draw(st.randoms(use_true_random=True))
    for method in methods * 5:
        arguments = {}
        for name, parameter in inspect.signature(method).parameters.items():
            if name == "timeout":
                arguments[name] = 0
            elif parameter.default is parameter.empty or random.random() < 0.2:
                arguments[name] = random.choice(ODDITIES)
        with contextlib.suppress(rr.Error):
            method(**arguments)
    step = 1, 0, 0, 2, False, False
    row_id = writer.transition(*step) if episodic else writer.add({"obs": 1})
    assert sampler.get([row_id])["obs"].tolist() == [1]
