"""Plain rows, followers and priorities against a plain model: a list for each ring."""

import numpy as np
import payloads
import pytest
from hypothesis import settings
from hypothesis import strategies as st
from hypothesis.stateful import RuleBasedStateMachine, initialize, invariant, precondition, rule

import replayring as rr

pytestmark = pytest.mark.filterwarnings("ignore:table .* evicts with")

EPSILON = 0.25
priorities = st.sampled_from([0, 0.5, 1, 3, 1000])
rings = st.tuples(st.integers(0, 1), st.integers(0, 1))


class Rows(RuleBasedStateMachine):
    @initialize(
        kind=payloads.kinds, ring_rows=st.integers(1, 12), alpha=st.sampled_from([0, 0.5, 1, 2])
    )
    def create(self, kind, ring_rows, alpha):
        self.kind, self.alpha = kind, alpha
        self.ring_rows = ring_rows * (10 if kind.scarce else 1)
        fields = {"serial": "int64", "payload": kind.field}
        options = {"writers": 2, "streams": 2, "prioritized": True, "readers": 8}
        self.table = rr.create(fields, 4 * self.ring_rows, **options, **kind.options(4))
        self.sampler = self.table.sampler(alpha=alpha, epsilon=EPSILON)
        self.follower = self.table.follower()
        self.rings = {(writer, stream): [] for writer in range(2) for stream in range(2)}
        self.serials, self.priorities, self.largest = {}, {}, 1
        self.followed, self.lost = dict.fromkeys(self.rings, 0), 0

    def held_in(self, ring):
        """Where memory evicts, the table says how many. Three blocks stay, with 12 rows or more."""
        ids, count = self.rings[ring], self.ring_rows
        if self.kind.scarce:
            count = min(count, max(12, np.isin(self.table.ids(), ids).sum()))
        return ids[-count:]

    def held(self):
        return [row_id for ring in self.rings for row_id in self.held_in(ring)]

    def serials_of(self, batch):
        assert self.kind.decode(batch["payload"]) == (batch["serial"] + 1).tolist()
        return batch["serial"].tolist()

    def payloads_of(self, serials):
        if serials.ndim == 0:
            return self.kind.encode(int(serials) + 1)
        if self.kind.name == "compressed" and serials.size == 0:
            return np.zeros((0, payloads.WORDS))
        return [self.payloads_of(serial) for serial in serials]

    def new_serials(self, *shape):
        serials = len(self.serials) + np.arange(np.prod(shape, dtype=int)).reshape(shape)
        return {"serial": serials, "payload": self.payloads_of(serials)}

    def record(self, ring, ids, given):
        for row_id, priority in zip(ids, given, strict=True):
            assert row_id not in self.serials
            self.rings[ring].append(row_id)
            self.serials[row_id] = len(self.serials)
            self.priorities[row_id] = self.largest if priority is None else priority
            self.largest = max(self.largest, self.priorities[row_id])

    @rule(ring=rings, priority=st.none() | priorities)
    def add(self, ring, priority):
        with self.table.writer(ring[0]) as writer:
            row_id = writer.add(self.new_serials(), stream=ring[1], priority=priority)
        self.record(ring, [row_id], [priority])

    @rule(ring=rings)
    def add_and_die(self, ring):
        row = self.new_serials()
        payloads.die_in_seat(self.table, ring[0], lambda writer: writer.add(row, stream=ring[1]))
        self.record(ring, self.table.latest(*ring).ids.tolist(), [None])

    @rule(ring=rings, given=st.lists(priorities, max_size=30))
    def extend(self, ring, given):
        with self.table.writer(ring[0]) as writer:
            ids = writer.extend(self.new_serials(len(given)), stream=ring[1], priority=given)
        self.record(ring, ids.tolist(), given)

    @rule(seat=st.integers(0, 1), rows=st.integers(1, 5), priority=st.none() | priorities)
    def extend_all_streams(self, seat, rows, priority):
        with self.table.vector_writer(seat) as writer:
            ids = writer.extend(self.new_serials(2, rows), priority=priority)
        for stream in range(2):
            self.record((seat, stream), ids[stream].tolist(), [priority] * rows)

    @precondition(lambda self: self.serials)
    @rule(data=st.data())
    def update(self, data):
        # No larger than the largest, so it does not matter whether a late update counts for that.
        allowed = priorities.map(lambda priority: min(priority, self.largest))
        updates = data.draw(st.lists(st.tuples(st.sampled_from(list(self.serials)), allowed)))
        ids, values = [update[0] for update in updates], [update[1] for update in updates]
        held = self.held()
        assert self.table.update_priorities(ids, values) == sum(row_id in held for row_id in ids)
        self.priorities.update(updates)

    @precondition(lambda self: self.serials)
    @rule(beta=st.sampled_from([0, 0.4, 1]), normalize=st.sampled_from(["batch", "table", None]))
    def sample(self, beta, normalize):
        weigh = {i: (self.priorities[i] + EPSILON) ** self.alpha for i in self.held()}
        total = sum(weigh.values())
        batch = self.sampler.sample(32, beta=beta, normalize=normalize, timeout=0)
        ids = batch.ids.tolist()
        assert self.serials_of(batch) == [self.serials[row_id] for row_id in ids]
        chances = np.array([weigh[row_id] / total for row_id in ids])
        assert batch.probabilities == pytest.approx(chances, rel=1e-4)
        least = {"batch": chances.min(), "table": min(weigh.values()) / total, None: 1 / len(weigh)}
        assert batch.weights == pytest.approx((chances / least[normalize]) ** -beta, rel=1e-4)

    @rule(max_rows=st.integers(1, 20))
    def follow(self, max_rows):
        for ring, ids in self.rings.items():
            lapped = max(0, len(ids) - len(self.held_in(ring)) - self.followed[ring])
            self.followed[ring] += lapped
            self.lost += lapped
        while len((batch := self.follower.read(max_rows, timeout=0)).ids):
            assert len(batch.ids) <= max_rows
            serials = self.serials_of(batch)
            for serial, *origin in zip(serials, batch.writers, batch.streams, strict=True):
                ring = tuple(origin)
                assert serial == self.serials[self.rings[ring][self.followed[ring]]]
                self.followed[ring] += 1
        assert self.followed == {ring: len(ids) for ring, ids in self.rings.items()}
        assert self.follower.lost == self.lost

    @rule(ring=rings)
    def latest(self, ring):
        batch = self.table.latest(*ring)
        assert ([] if batch is None else batch.ids.tolist()) == self.rings[ring][-1:]
        assert batch is None or self.serials_of(batch) == [self.serials[batch.ids[0]]]

    @invariant()
    def holds_the_newest_rows(self):
        assert self.table.ids().tolist() == self.held()
        assert len(self.table) == len(self.held())


TestRows = Rows.TestCase
TestRows.settings = settings(stateful_step_count=25)
