"""sb3-extra-buffers, which compresses each whole stack on its own."""

from typing import Any

import numpy as np
import stacks
from frames import Recording
from gymnasium import spaces
from libraries import sb3
from sb3_extra_buffers.compressed import CompressedReplayBuffer


def _empty(capacity: int, shape: tuple[int, ...], method: str) -> Any:
    return CompressedReplayBuffer(
        capacity,
        spaces.Box(0, 255, shape, np.uint8),
        spaces.Box(0, 1, (1,), np.int64),
        device="cpu",
        handle_timeout_termination=False,
        compression_method=method,
    )


class Stacks(sb3.Stacks):
    def __init__(self, recording: Recording, method: str) -> None:
        steps = stacks.steps_of(recording)
        self.buffer = _empty(len(steps), (stacks.STACK, *recording.frames.shape[1:]), method)
        for step in steps[:, None]:
            columns = stacks.transitions(recording, step)
            self.buffer.add(*(columns[name] for name in sb3.ATTRIBUTES), [{}])
