"""A table beside a model of it that is made of lists, and random things to write to both."""

from dataclasses import dataclass, field

import numpy as np

import replayring as rr

STACKED = 3


def picture(number):
    return np.full(40, number % 251, np.uint8)


def words(number):
    return np.full(number % 4, number, np.int32)


@dataclass
class Episode:
    """Or, of plain rows, one writer's tenure. Each step is a number that no other has.

    The observation that a step leads to has that number too.
    """

    start: int  # the row of its first step
    first_obs: int = 0
    steps: list[int] = field(default_factory=list)
    ending: str | None = None


class Lists:
    """One seat of two streams. `kind` is "rows", "episodes" or "stacked"."""

    def __init__(self, rng, kind, prioritized=False):
        self.rng, self.kind = rng, kind
        self.capacity = int(rng.integers(14, 40))
        self.behind = {"rows": 0, "episodes": 1, "stacked": STACKED}[kind]
        self.table = rr.create(
            self._fields(),
            2 * self.capacity,
            streams=2,
            memory=1 << 20,
            chunk_rows=int(rng.choice([1, 2, 8])),
            prioritized=prioritized,
        )
        self.writer = self.table.writer()
        self.episodes, self.heads, self.tails = [[], []], [0, 0], [0, 0]
        self.numbers = iter(range(1, 10**6))

    def _fields(self):
        number = rr.Field(("int64", (STACKED,)), stacked=STACKED)
        obs = {
            "number": number if self.kind == "stacked" else "int64",
            "picture": rr.Field(("uint8", (40,)), compress=True),
        }
        extras = {"words": ("int32", (None,))}
        if self.kind == "rows":
            return {"obs": obs, "action": "int64", "reward": "float32", **extras}
        return rr.episodes(obs, "int64", extras=extras)

    def obs(self, episode, index):
        """The observation before the step with this index."""
        seen = [episode.first_obs] * STACKED + episode.steps[:index]
        number = np.array(seen[-STACKED:]) if self.kind == "stacked" else seen[-1]
        return {"number": number, "picture": picture(seen[-1])}

    def _cut(self, streams=(0, 1)):
        for stream in streams:
            for episode in self.episodes[stream][-1:]:
                episode.ending = episode.ending or "truncated"

    def _begin(self, stream):
        self._cut([stream])
        self.heads[stream] += self.behind
        episode = Episode(self.heads[stream], next(self.numbers))
        self.episodes[stream].append(episode)
        if self.kind != "rows":
            self.writer.reset(self.obs(episode, 0), stream=stream)

    def _step(self, stream):
        episode, number = self.episodes[stream][-1], next(self.numbers)
        episode.steps.append(number)
        self.heads[stream] += 1
        obs, extras = self.obs(episode, len(episode.steps)), {"words": words(number)}
        if self.kind == "rows":
            self.writer.add(
                {"obs": obs, "action": number, "reward": number, **extras}, stream=stream
            )
            return
        episode.ending = self.rng.choice([None] * 10 + ["terminated", "truncated"])
        flags = episode.ending == "terminated", episode.ending == "truncated"
        self.writer.step(number, number, obs, *flags, extras=extras, stream=stream)

    def write(self, calls):
        for lot in self.rng.integers(100, size=calls):
            stream = lot % 2
            if lot < 4:
                self.writer.close()
                self.writer = self.table.writer()
                self._cut()
            elif lot == 4:
                self.writer.clear()
                self._cut()
                self.tails = list(self.heads)
            elif (
                not self.episodes[stream]
                or self.episodes[stream][-1].ending
                or (lot < 10 and self.kind != "rows")
            ):
                self._begin(stream)
            else:
                self._step(stream)

    def oldest(self, stream):
        return max(self.heads[stream] - self.capacity, self.tails[stream])

    def steps(self):
        """Every step that was ever written, as its id, stream, episode and index there."""
        for stream, episodes in enumerate(self.episodes):
            for episode in episodes:
                for index in range(len(episode.steps)):
                    yield 2 * (episode.start + index) + stream, stream, episode, index

    def is_held(self, stream, episode, index):
        """As len() counts."""
        return episode.start + index >= self.oldest(stream) + min(self.behind, 1)
