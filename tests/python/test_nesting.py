"""Rows that are not plain dicts, tuples that have names, and values that come entry by entry."""

import dataclasses
import pickle
from collections import namedtuple
from types import SimpleNamespace

import gymnasium as gym
import numpy as np
import pytest
from gymnasium import spaces

import replayring as rr
from replayring import _nesting

pytestmark = pytest.mark.filterwarnings("error::RuntimeWarning")

State = namedtuple("State", "position speed")
Swapped = namedtuple("Swapped", "speed position")
BOX = spaces.Box(0, 1, (3,))
PAIRS = spaces.Sequence(spaces.Tuple([BOX, BOX]), stack=True)


@dataclasses.dataclass
class Record:
    speed: float
    position: float


def lists(value):
    if isinstance(value, dict):
        return {key: lists(member) for key, member in value.items()}
    if isinstance(value, tuple):
        return tuple(map(lists, value))
    return [lists(entry) for entry in value] if type(value) is list else np.asarray(value).tolist()


def contents(table):
    return lists(table.sampler().get(table.ids()).data)


def as_if_opened_by_name(table):
    _nesting.hints.pop(table._id)


STRUCTURED = np.array([(2.0, 1.0)], [("speed", "f8"), ("position", "f8")])[0]
ROWS = State(1.0, 2.0), Swapped(2.0, 1.0), Record(2.0, 1.0), STRUCTURED


@pytest.mark.parametrize("row", [*ROWS, SimpleNamespace(position=1.0, speed=2.0)], ids=type)
def test_anything_with_named_members_is_a_row_and_an_example(row):
    for fields in (rr.like(row), {"position": "int8", "speed": "int8"}):
        table = rr.create(fields, 8)
        writer = table.writer()
        writer.add(row)
        writer.extend([row, row])
        assert len(writer.extend([])) == 0
        assert contents(table) == {"position": [1] * 3, "speed": [2] * 3}


def test_a_member_may_be_called_keys():
    table = rr.create({"keys": "int8"}, 2)
    table.writer().add(namedtuple("Row", "keys")(3))
    assert contents(table) == {"keys": [3]}


def test_rows_with_other_names_are_refused():
    table = rr.create({"position": "int8", "mass": "int8"}, 8)
    with pytest.raises(rr.SchemaError, match="'speed' is unknown"):
        table.writer().add(Record(1, 2))
    with pytest.raises(rr.SchemaError, match=r"entry 1 has \['position'\]"):
        table.writer().extend([{"position": 1, "mass": 2}, {"position": 1}])
    assert len(table) == 0


@pytest.mark.parametrize(
    "spec", [State("int8", "int8"), rr.like(State(1, 2)), rr.Field(State("int8", "int8"))]
)
def test_a_tuple_with_the_schema_s_names_in_another_order_is_refused(spec):
    table = rr.create(pickle.loads(pickle.dumps(rr.episodes(spec, "int8"))), 16)
    writer = rr.open(table.name).writer()
    for wrong in (Swapped(2, 1), namedtuple("Shifted", "speed mass")(2, 1)):
        with pytest.raises(rr.SchemaError, match=r"\['position', 'speed'\] in the schema"):
            writer.reset(wrong)
    writer.reset((1, 2))
    unrelated = namedtuple("Point", "x y")(1, 2)
    for right in (State(1, 2), [1, 2], unrelated, Record(2, 1), {"speed": 2, "position": 1}):
        writer.step(0, 0, right, False, False)
    assert contents(table)["next_obs"] == ([1] * 5, [2] * 5)


def test_a_pickled_table_takes_its_names_along():
    table = rr.create({"x": State("int8", "int8")}, 4)
    pickled = pickle.dumps(table)
    as_if_opened_by_name(table)
    with pytest.raises(rr.SchemaError, match="by position"):
        pickle.loads(pickled).writer().add({"x": Swapped(2, 1)})


def test_a_list_of_the_schema_s_namedtuples_is_one_for_each_row():
    table = rr.create({"x": State("int8", "int8")}, 4)
    table.writer().extend({"x": [State(1, 2), State(3, 4)]})
    assert contents(table) == {"x": ([1, 3], [2, 4])}


def test_tuples_within_rows_are_not_transposed():
    table = rr.create({"x": ("int8", "int8")}, 16, streams=2)
    rows = [{"x": (1, 2)}, {"x": (3, 4)}]
    with table.vector_writer() as writer:
        writer.extend([rows, {"x": ([5, 7], [6, 8])}])
    assert contents(table) == {"x": ([1, 3, 5, 7], [2, 4, 6, 8])}


def test_a_list_of_tuples_that_fits_both_layouts_warns_once():
    table = rr.create({"x": ("int8", "int8")}, 8)
    writer = table.writer()
    with pytest.warns(RuntimeWarning, match="one for each field"):
        writer.extend({"x": [(1, 2), (3, 4)]})
    writer.extend({"x": [(1, 2), (3, 4)]})
    assert contents(table) == {"x": ([1, 2] * 2, [3, 4] * 2)}


def test_dicts_in_a_tuple_are_not_taken_for_entries():
    table = rr.create({"x": ({"a": "int8"}, {"a": "int8"})}, 8)
    entry = {"a": 1}, {"a": 2}
    with pytest.raises(rr.SchemaError, match="expected a dict"):
        table.writer().extend({"x": (entry, entry)})


class Sampling(gym.Env):
    """Its episodes have two steps, and it keeps what it has shown."""

    action_space = spaces.Discrete(2)

    def __init__(self, space, seed):
        self.observation_space = pickle.loads(pickle.dumps(space))
        self.observation_space.seed(seed)
        self.shown = []

    def reset(self, *, seed=None, options=None):
        return self.observation_space.sample(), {}

    def step(self, action):
        self.shown.append(self.observation_space.sample())
        return self.shown[-1], 0.0, len(self.shown) % 2 == 0, False, {}


def at(value, index):
    if isinstance(value, dict):
        return {key: at(member, index) for key, member in value.items()}
    return tuple(at(member, index) for member in value) if type(value) is tuple else value[index]


SPACES = {
    "sequence of tuples": PAIRS,
    "sequence of dicts": spaces.Sequence(spaces.Dict(a=BOX, b=spaces.Tuple([BOX] * 2)), stack=True),
    "tuple of sequences": spaces.Tuple([spaces.Sequence(BOX, stack=True)] * 2),
    "within a tuple": spaces.Tuple([PAIRS, spaces.Sequence(spaces.Dict(a=BOX), stack=True)]),
    "text": spaces.Dict(image=BOX, mission=spaces.Text(20)),
    "tuple of texts": spaces.Tuple([spaces.Text(5), spaces.Text(5)]),
    "integer keys": spaces.Dict({3: BOX, 7: spaces.Discrete(9)}),
}


@pytest.mark.parametrize("streams", [1, 2, 3])
@pytest.mark.parametrize("name", SPACES)
def test_each_stream_gets_what_its_environment_showed(name, streams):
    singles = [Sampling(SPACES[name], seed) for seed in range(streams)]
    makers = [lambda env=env: env for env in singles]
    envs = gym.vector.SyncVectorEnv(makers, autoreset_mode="SameStep")
    fields = rr.episodes({"seen": SPACES[name]}, "int8", extras={"note": "str"})
    table = rr.create(fields, 100, streams=streams, memory=300_000)
    writer = table.vector_writer(autoreset="SameStep")
    writer.reset({"seen": envs.reset()[0]})
    for _ in range(6):
        obs, *outcome, infos = envs.step(np.zeros(streams, int))
        last = [{"seen": entry} for entry in infos.get("final_obs", ())] or None
        notes = {"note": [""] * streams}
        writer.step([0] * streams, outcome[0], {"seen": obs}, *outcome[1:], last, extras=notes)
    stored = contents(table)["next_obs"]["seen"]
    shown = [lists(obs) for env in singles for obs in env.shown]
    assert [at(stored, index) for index in range(len(shown))] == shown


def pair(first, length):
    return np.full((length, 3), first), np.full((length, 3), first + 1)


def firsts(table):
    return tuple([value[0][0] for value in member] for member in contents(table)["x"])


def test_a_caller_who_swaps_the_axes_is_still_understood():
    table = rr.create({"x": PAIRS}, 8, memory=100_000)
    writer = table.writer()
    for lengths in ((1, 2), (2, 2)):
        writer.extend({"x": tuple(zip(pair(0, lengths[0]), pair(2, lengths[1]), strict=True))})
    writer.extend({"x": tuple(map(list, zip(pair(0, 1), pair(2, 1), strict=True)))})
    assert firsts(table) == ([0, 2] * 3, [1, 3] * 3)


def test_a_process_without_the_space_is_warned_only_where_both_layouts_fit():
    table = rr.create({"x": PAIRS}, 8, name="t", memory=100_000)
    as_if_opened_by_name(table)
    with pytest.raises(RuntimeWarning, match='if_exists="open"'), table.writer() as writer:
        writer.extend({"x": (pair(0, 1), pair(2, 2))})
    with table.writer() as writer:
        writer.extend({"x": (pair(0, 1), pair(2, 2), pair(4, 1))})
    again = rr.create({"x": PAIRS}, 8, name="t", memory=100_000, if_exists="open")
    again.writer().extend({"x": (pair(6, 1), pair(8, 2))})
    assert firsts(table) == ([0, 2, 4, 6, 8], [1, 3, 5, 7, 9])


def test_a_dict_with_the_keys_of_a_tuple_comes_back_as_one():
    table = rr.create({"x": spaces.Dict({0: spaces.Discrete(9), 1: spaces.Discrete(9)})}, 2)
    table.writer().add({"x": {1: 6, 0: 5}})
    assert contents(table) == {"x": ([5], [6])}


@pytest.mark.filterwarnings("ignore:.*precision lowered")
def test_the_advice_for_a_graph_and_for_one_of_works():
    graph, either = spaces.Graph(BOX, spaces.Discrete(3), seed=0), spaces.OneOf([BOX, BOX], seed=0)
    with pytest.raises(rr.SchemaError, match="describe it as") as error:
        rr.Field(graph)
    advice = str(error.value).partition("describe it as ")[2].partition(", and write")[0]
    with pytest.raises(rr.SchemaError, match="flatten_space"):
        rr.Field(either)
    described = eval(advice, {"Sequence": spaces.Sequence, "space": graph})
    table = rr.create({"g": described, "e": spaces.flatten_space(either)}, 2, memory=100_000)
    row = {"g": graph.sample(num_edges=4), "e": spaces.flatten(either, either.sample())}
    table.writer().add(row)
    assert at(contents(table), 0) == lists({**row, "g": row["g"]._asdict()})
