"""A positive number as a value of each kind of field, for the tests against models."""

import os
import signal
from dataclasses import dataclass
from typing import Any

import numpy as np
from hypothesis import strategies as st

import replayring as rr

WORDS = 200
BLOCK_BYTES = 4096


@dataclass(frozen=True)
class Kind:
    name: str
    field: Any
    blocks: int | None = None  # of each ring

    @property
    def scarce(self):
        return self.blocks is not None and self.blocks < 100

    def options(self, rings):
        if self.blocks is None:
            return {}
        return {"memory": rings * self.blocks * BLOCK_BYTES, "block_bytes": BLOCK_BYTES}

    def encode(self, number):
        if self.name == "plain":
            return number
        # Two in three are noise, and the others mostly alike.
        words = np.arange(WORDS, dtype=np.uint32)
        if number % 3:
            words = (words + np.uint32(number * WORDS)) ** 3 * np.uint32(2654435761)
        words[0] = number
        return words if self.name == "compressed" else words[: 1 + number * 37 % WORDS]

    def decode(self, values):
        """Numbers, nested as `values` are, after checking each word. Padding gives 0."""
        if self.name == "plain":
            return values.tolist()
        if isinstance(values, list) or values.ndim > 1:
            return [self.decode(value) for value in values]
        if not values.any():
            assert len(values) == (WORDS if self.name == "compressed" else 0)
            return 0
        assert values.tobytes() == self.encode(int(values[0])).tobytes()
        return int(values[0])


KINDS = [Kind("plain", "int32")] + [
    Kind(name, field, blocks)
    for blocks in (6, 128)
    for name, field in [
        ("compressed", rr.Field(("uint32", (WORDS,)), compress=True)),
        ("variable", ("uint32", (None,))),
    ]
]
kinds = st.sampled_from(KINDS)


def die_in_seat(table, seat, act=lambda writer: None):
    """Forks a process that takes the seat, acts, and is killed."""
    pid = os.fork()
    if pid == 0:
        try:
            writer = table.writer(seat)
            act(writer)
            os.kill(os.getpid(), signal.SIGKILL)
        finally:
            os._exit(1)
    assert os.waitstatus_to_exitcode(os.waitpid(pid, 0)[1]) == -signal.SIGKILL
