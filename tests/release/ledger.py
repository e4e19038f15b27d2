"""Holds a table that was stored to the facts that were stored with it, and writes on."""

import numpy as np
from content import SERIALS_PER_RING, Content, priority
from monitor import checked_stats
from stored import narrowed


class Ledger:
    """An open table, and what it must hold."""

    def __init__(self, table, serials, cuts):
        self.table, self.content = table, Content(table)
        self.serials, self.cuts = dict(serials), set(cuts)

    def check(self, batch):
        self.content.check(batch, [self.serials[row] for row in batch.ids], self.cuts)
        return sorted(batch.ids.tolist())

    def read_all(self, consumer=None):
        with self.table.follower(consumer) as follower:
            ids = self.check(follower.read(500, timeout=0))
            follower.ack()
            assert follower.lag == 0
        return ids

    def check_draws(self):
        weighting = {"alpha": 1, "epsilon": 0} if self.content.prioritized else {}
        with self.table.sampler(**weighting, seed=0, paced=False) as sampler:
            batch = sampler.sample(20, timeout=0)
        self.check(batch)
        if weighting:
            total = sum(priority(self.serials[row]) for row in self.read_all())
            wanted = [priority(self.serials[row]) / total for row in batch.ids]
            np.testing.assert_allclose(batch.probabilities, wanted, rtol=1e-5)

    def check_facts(self, facts):
        assert narrowed(checked_stats(self.table.name), facts["stats"]) == facts["stats"]
        assert self.table.ids().tolist() == facts["ids"]
        assert self.read_all() == facts["readable"]
        for consumer, ids in facts["unacknowledged"].items():
            assert self.read_all(consumer) == ids
        if facts["ids"]:
            self.check_draws()

    def write_on(self, first, rows_per_ring):
        """Takes every seat, which cuts the open episodes, and adds whole episodes to each ring."""
        stats = self.table.stats()
        consumers = [each["name"] for each in stats["consumers"] if not each["dropped"]]
        newest = {serial // SERIALS_PER_RING: serial for serial in sorted(self.serials.values())}
        self.cuts |= set(newest.values())
        writers = [self.table.writer(seat, paced=False) for seat in range(len(stats["writers"]))]
        for count in range(first, first + rows_per_ring):
            added = []
            for ring in range(stats["rings"]):
                seat, stream = divmod(ring, stats["streams"])
                serial = ring * SERIALS_PER_RING + count
                added.append(self.content.write(writers[seat], serial, stream=stream, timeout=0))
                assert self.serials.setdefault(added[-1], serial) == serial, "an id came again"
            for consumer in consumers:
                assert self.read_all(consumer) == sorted(added)
        for writer in writers:
            writer.close()
        assert set(added) <= set(self.read_all())
        self.check_draws()
        checked_stats(self.table.name)
