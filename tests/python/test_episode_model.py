"""Episodes against a plain model: a list of episodes for each stream."""

from dataclasses import dataclass, field

import payloads
import pytest
from hypothesis import given
from hypothesis import strategies as st

import replayring as rr

pytestmark = pytest.mark.filterwarnings("ignore:table .* evicts with")


@dataclass
class Episode:
    first_row: int
    frames: list
    ids: list = field(default_factory=list)
    end: str | None = None  # "terminated" or "truncated", which a cut also reads as


def action_before(frame):
    return -frame


def reward_before(frame):
    return frame % 7


class Recorder:
    """Does the same to a table and to the model. No two frames are equal."""

    def __init__(self, ring_rows, streams, kind):
        self.ring_rows, self.kind = ring_rows, kind
        fields = rr.episodes(kind.field, "int32", extras={"extra": "int32"})
        options = {"streams": streams, "readers": 8, "prioritized": True, **kind.options(streams)}
        self.table = rr.create(fields, ring_rows * streams, **options)
        self.writer = self.table.writer()
        self.streams = [[] for _ in range(streams)]
        self.frame = 0

    def rows(self, stream):
        return sum(len(episode.frames) for episode in self.streams[stream])

    def open_episode(self, stream):
        episodes = self.streams[stream]
        return episodes[-1] if episodes and not episodes[-1].end else None

    def cut(self, stream):
        if episode := self.open_episode(stream):
            episode.end = "truncated"

    def begin(self, stream):
        self.cut(stream)
        self.frame += 1
        self.streams[stream].append(Episode(self.rows(stream), [self.frame]))

    def reset(self, stream):
        self.begin(stream)
        self.writer.reset(self.kind.encode(self.frame), stream=stream)

    def reopen(self, takeover):
        self.writer.close()
        if takeover:
            payloads.die_in_seat(self.table, 0)
        self.writer = self.table.writer()
        for stream in range(len(self.streams)):
            self.cut(stream)

    def step(self, stream, call, terminated, truncated):
        if call == "jump" or (call == "transition" and not self.open_episode(stream)):
            self.begin(stream)
        elif not self.open_episode(stream):
            self.reset(stream)
        episode = self.open_episode(stream)
        self.frame += 1
        step = action_before(self.frame), reward_before(self.frame), self.kind.encode(self.frame)
        options = {"stream": stream, "extras": {"extra": 2 * self.frame}}
        if call == "step":
            step_id = self.writer.step(*step, terminated, truncated, **options)
        else:
            obs = self.kind.encode(episode.frames[-1])
            step_id = self.writer.transition(obs, *step, terminated, truncated, **options)
        episode.ids.append(step_id)
        episode.frames.append(self.frame)
        episode.end = "terminated" if terminated else "truncated" if truncated else None

    def oldest(self, stream):
        """The oldest row that matters. Where memory evicts, the table has a say in that."""
        by_capacity = self.rows(stream) - self.ring_rows
        if self.kind.scarce and self.table.stats()["memory"]["evicting"]:
            held = set(self.table.ids().tolist())
            rows = [
                episode.first_row + t
                for episode in self.streams[stream]
                for t, step_id in enumerate(episode.ids)
                if step_id in held
            ]
            # Three blocks stay whole, and each has two values or more.
            return max(by_capacity, min([*rows, self.rows(stream) - 6]))
        return by_capacity

    def views(self, options):
        """For every step's id, its view, or None if that cannot be drawn."""
        found = {}
        for stream, episodes in enumerate(self.streams):
            oldest = self.oldest(stream)
            for episode in episodes:
                for t, step_id in enumerate(episode.ids):
                    history = max(0, t + 1 - options.get("stack", 1))
                    held = episode.first_row + history >= oldest
                    view = sequence if "length" in options else transition
                    found[step_id] = view(episode, t, options) if held else None
        return found


def observation(episode, t, options):
    if "stack" not in options:
        return episode.frames[t]
    padding = 0 if options["pad"] == "zero" else episode.frames[0]
    return ([padding] * options["stack"] + episode.frames[: t + 1])[-options["stack"] :]


def transition(episode, t, options):
    wanted = options.get("n_step", 1)
    steps = min(wanted, len(episode.ids) - t)
    if steps < wanted and not episode.end and not options.get("partial"):
        return None
    reached = episode.frames[t + 1 : t + 1 + steps]
    end = episode.end if t + steps == len(episode.ids) else None
    view = {
        "obs": observation(episode, t, options),
        "action": action_before(reached[0]),
        "reward": sum(0.5**k * reward_before(frame) for k, frame in enumerate(reached)),
        "extra": 2 * reached[0],
        "next_obs": observation(episode, t + steps, options),
        "terminated": end == "terminated",
        "truncated": end == "truncated",
    }
    if "gamma" in options:
        view |= {"discount": 0 if end == "terminated" else 0.5**steps, "steps": steps}
    return view


def sequence(episode, t, options):
    times = range(t, min(t + options["length"], len(episode.ids)))
    missing = options["length"] - len(times)
    if t % options["period"] or (missing and not options["partial"]):
        return None
    parts = [transition(episode, time, options) | {"first": time == 0} for time in times]
    if options["partial"]:
        parts = [part | {"mask": True} for part in parts]
    zero = {name: [0] * len(v) if isinstance(v, list) else 0 for name, v in parts[0].items()}
    return {name: [part[name] for part in parts + [zero] * missing] for name in zero}


def options_of(**choices):
    return st.just({}) | st.fixed_dictionaries(choices)


small = st.integers(1, 4)
stacks = options_of(stack=small, pad=st.sampled_from(["reset", "zero"]))
returns = options_of(n_step=small, gamma=st.just(0.5), partial=st.booleans())
sequences = st.fixed_dictionaries({"length": small, "period": small, "partial": st.booleans()})
shapes = st.builds(dict.__or__, stacks, returns | sequences)
views = st.builds(dict.__or__, shapes, options_of(alpha=st.just(1)))


def unbatch(batch, kind, most=None):
    columns = [
        kind.decode(values[:most]) if name.endswith("obs") else values[:most].tolist()
        for name, values in batch.items()
    ]
    return [dict(zip(batch, values, strict=True)) for values in zip(*columns, strict=True)]


def check(recorder, sampler, options):
    expected = recorder.views(options)
    drawable = {step_id: view for step_id, view in expected.items() if view}
    assert sampler.available == len(drawable)
    assert unbatch(sampler.get(list(drawable)), recorder.kind) == list(drawable.values())
    for step_id in list(expected.keys() - drawable.keys())[-8:]:
        with pytest.raises(rr.Evicted):
            sampler.get([step_id])
    if not drawable:
        with pytest.raises(rr.Timeout):
            sampler.sample(1, timeout=0)
        return
    batch = sampler.sample(40 * len(drawable), timeout=0)
    assert set(batch.ids.tolist()) == set(drawable)
    assert unbatch(batch, recorder.kind, 20) == [drawable[i] for i in batch.ids[:20].tolist()]


def check_follower(recorder, follower, followed):
    unread = {i: view for i, view in recorder.views({}).items() if view and i not in followed}
    batch = follower.read(1000, timeout=0)
    assert sorted(batch.ids.tolist()) == sorted(unread)
    assert unbatch(batch, recorder.kind) == [unread[i] for i in batch.ids.tolist()]
    followed.update(unread)


@given(
    payloads.kinds,
    st.lists(views, min_size=2, max_size=2),
    st.integers(0, 30),
    st.integers(1, 3),
    st.sampled_from([0.02, 0.1, 0.5]),
    st.randoms(use_true_random=True),
)
def test_views_are_those_of_the_model(kind, all_options, spare_rows, streams, end_rate, random):
    span = max(o.get("stack", 1) + o.get("n_step", o.get("length", 1)) for o in all_options)
    recorder = Recorder(span + spare_rows * (10 if kind.scarce else 1), streams, kind)
    follower, followed = recorder.table.follower(), set()
    samplers = [(recorder.table.sampler(**options), options) for options in all_options]
    for _ in range(4):
        for _ in range(random.randrange(25 * streams)):
            stream, chance = random.randrange(streams), random.random()
            if chance < 0.02:
                recorder.reopen(takeover=chance < 0.005)
            elif chance < 0.06:
                recorder.reset(stream)
            else:
                call = random.choices(["step", "transition", "jump"], [15, 15, 1])[0]
                ends = [random.random() < end_rate / 2 for _ in range(2)]
                recorder.step(stream, call, *ends)
        held = [step_id for step_id, view in recorder.views({}).items() if view]
        assert recorder.table.ids().tolist() == held
        assert len(recorder.table) == len(held)
        check_follower(recorder, follower, followed)
        for sampler, options in samplers:
            check(recorder, sampler, options)
