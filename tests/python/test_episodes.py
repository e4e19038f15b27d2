"""Episodes, by small cases whose answers can be worked out on paper."""

import numpy as np
import pytest

import replayring as rr


def table_of(capacity=64, obs="int32", extras=None, **options):
    return rr.create(rr.episodes(obs, "int32", extras=extras), capacity, **options)


def play(writer, frames, end=None, rewards=None):
    writer.reset(frames[0])
    ids = []
    for step, frame in enumerate(frames[1:]):
        ending = end if step == len(frames) - 2 else None
        reward = rewards[step] if rewards else 1
        ids.append(writer.step(0, reward, frame, ending == "terminated", ending == "truncated"))
    return ids


def pairs(batch):
    return list(zip(batch["obs"].tolist(), batch["next_obs"].tolist(), strict=True))


@pytest.mark.parametrize(("end", "discount"), [("truncated", 0.9), ("terminated", 0)])
def test_last_step_keeps_the_true_last_observation(end, discount):
    table = table_of()
    writer = table.writer()
    last = play(writer, [10, 11, 12, 13], end)[-1]
    play(writer, [100, 101])
    batch = table.sampler(gamma=0.9).get([last])
    assert pairs(batch) == [(12, 13)]
    assert batch["terminated"][0] == (end == "terminated") != batch["truncated"][0]
    assert batch["discount"][0] == np.float32(discount)
    dtypes = {name: batch[name].dtype for name in ("terminated", "discount", "steps")}
    assert dtypes == {"terminated": bool, "discount": np.float32, "steps": np.int32}


def test_open_episode_gives_exactly_its_steps():
    table = table_of()
    writer = table.writer()
    play(writer, [1, 2, 3, 4, 5])
    assert len(table) == 4
    assert set(pairs(table.sampler(seed=0).sample(200))) == {(1, 2), (2, 3), (3, 4), (4, 5)}


def test_return_stops_at_a_truncation():
    table = table_of()
    writer = table.writer()
    first = play(writer, [0, 1, 2], "truncated", [1, 2])[0]
    play(writer, [3, 4], rewards=[100])
    batch = table.sampler(n_step=3, gamma=0.5).get([first])
    assert (batch["reward"][0], batch["discount"][0], batch["steps"][0]) == (2, 0.25, 2)


@pytest.mark.parametrize(
    ("end", "discounts"),
    [("truncated", [0.729, 0.729, 0.81, 0.9]), ("terminated", [0.729, 0, 0, 0])],
)
def test_windows_shorten_at_the_end(end, discounts):
    table = table_of()
    ids = play(table.writer(), range(5), end)
    batch = table.sampler(n_step=3, gamma=0.9).get(ids)
    assert batch["reward"] == pytest.approx([2.71, 2.71, 1.9, 1])
    assert batch["discount"] == pytest.approx(discounts)


@pytest.mark.parametrize(
    ("pad", "expected"), [("reset", ([7, 7, 7], [7, 7, 8])), ("zero", ([0, 0, 7], [0, 7, 8]))]
)
def test_stack_never_reaches_into_the_last_episode(pad, expected):
    table = table_of()
    writer = table.writer()
    play(writer, [1, 2], "truncated")
    assert pairs(table.sampler(stack=3, pad=pad).get(play(writer, [7, 8]))) == [expected]


def test_evicted_history_is_not_padded():
    table = table_of(8)
    play(table.writer(), range(1, 12))
    batch = table.sampler(stack=4, seed=0).sample(200)
    assert set(batch["obs"][:, -1].tolist()) == {7, 8, 9, 10}


def test_stack_by_field():
    table = table_of(obs={"state": "int32", "eyes": ("int32", "int32")})
    ids = play(table.writer(), [{"state": t, "eyes": (10 + t, 20 + t)} for t in range(3)])
    for stack in ({"eyes": {1: 2}}, {("eyes", 1): 2}):
        obs = table.sampler(stack=stack).get(ids[1:])["obs"]
        assert [part.tolist() for part in (obs["state"], *obs["eyes"])] == [[1], [11], [[20, 21]]]
    assert table.sampler(stack={"eyes": 3}).fields["next_obs"]["eyes"][0].shape == (3,)


@pytest.mark.parametrize("shape", [(3, 2), (6,)])
def test_stacked_observations_come_back_as_they_came(shape):
    stacks = [np.arange(2 * t, 2 * t + 6).reshape(shape) for t in range(4)]
    table = table_of(obs=rr.Field(("int32", shape), stacked=3))
    writer = table.writer()
    ids = play(writer, stacks)
    with pytest.raises(rr.SchemaError, match="continue"):
        writer.step(0, 0, stacks[0], False, False)
    assert pairs(table.sampler().get(ids)) == [
        (stacks[t].tolist(), stacks[t + 1].tolist()) for t in range(3)
    ]


def test_windows_of_plain_rows_stay_in_one_stream():
    table = rr.create({"x": "int32"}, 1000, streams=16)
    writer = table.vector_writer()
    for t in range(10):
        writer.add({"x": 1000 * np.arange(16) + t})
    sampler = table.sampler(length=4, seed=0)
    assert sampler.available == 112
    batch = sampler.sample(3000)
    assert (np.diff(batch["x"]) == 1).all()
    assert (batch["x"][:, 0] // 1000 == batch.streams).all()
    assert len(set(batch["x"][:, 0].tolist())) == 112


def test_extras_come_back_under_their_own_names():
    table = table_of(extras={"log_prob": "float32", "rnn": {"h": ("float32", (2,))}})
    writer = table.writer()
    writer.reset(0)
    for wrong in (None, {}, {"log_prob": 0}, {"log_prob": 0, "rnn": {"h": [0, 0]}, "reward": 1}):
        with pytest.raises(rr.SchemaError, match=r"missing|unknown"):
            writer.step(0, 0, 1, False, False, extras=wrong)
    writer.step(0, 0, 1, False, False, extras={"rnn": {"h": [1, 2]}, "log_prob": -0.5})
    batch = table.sampler().sample(1)
    assert (batch["log_prob"].tolist(), batch["rnn"]["h"].tolist()) == ([-0.5], [[1, 2]])


def test_calls_out_of_order_are_refused():
    table = table_of()
    writer = table.writer()
    for _ in range(2):
        with pytest.raises(rr.SchemaError, match="reset"):
            writer.step(0, 0, 1, False, False)
        play(writer, [0, 1], "terminated")
    with pytest.raises(rr.SchemaError, match="holds episodes"):
        writer.add({"obs": 0, "action": 0, "reward": 0})
    assert len(table) == 2


@pytest.mark.parametrize(
    ("autoreset", "final_obs", "message"),
    [
        (None, None, "autoreset"),
        ("same_step", None, "final_obs"),
        ("same_step", np.array([1, None]), "entry 1 is None"),
        ("same_step", [5], "expected 2 entries"),
        ("same_step", [None, 0.5], 'field "obs"'),
    ],
)
def test_wrong_vector_step_writes_to_no_stream(autoreset, final_obs, message):
    table = table_of(streams=2)
    writer = table.vector_writer(autoreset=autoreset)
    writer.reset([0, 0])
    with pytest.raises(rr.SchemaError, match=message):
        writer.step([0, 0], [0, 0], [1, 1], [False, True], [False, False], final_obs)
    assert len(table) == 0


def test_every_autoreset_mode_stores_the_same_steps():
    """Episodes of 2 and 3 steps. Observations count up, and each episode starts at a ten."""
    ticks = [[1, 101], [2, 102], [10, 103], [11, 110], [12, 111], [20, 112]]
    table = table_of(streams=2)
    writer = table.vector_writer(autoreset="next_step")
    writer.reset([0, 100])
    for obs in np.array(ticks):
        ids = writer.step([0, 0], obs % 10, obs, obs % 10 == [2, 3], [False, False])
        assert ((ids == -1) == (obs % 10 == 0)).all()
    steps = [(t, t + 1) for t in (0, 1, 10, 11, 100, 101, 102, 110, 111)]
    assert pairs(table.sampler().get(table.ids())) == steps

    for mode in ("same_step", "disabled"):
        table = table_of(streams=2)
        writer = table.vector_writer(autoreset=mode)
        writer.reset([0, 100])
        for _, obs in steps:
            stream, over, first = [obs // 100], obs in (2, 12, 103), [obs // 10 * 10 + 10]
            shown = first if over and mode == "same_step" else [obs]
            writer.step([0], [1], shown, [over], [False], np.array([obs]), streams=stream)
            if over and mode == "disabled":
                writer.reset(first, streams=stream)
        assert pairs(table.sampler().get(table.ids())) == steps
