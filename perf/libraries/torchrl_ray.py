"""TorchRL's RayReplayBuffer, whose actor is on the other node."""

import nodes
import torch
import vector
from tensordict import TensorDict


class Link(nodes.Link):
    def __init__(self) -> None:
        super().__init__()
        _, there = self.enter_context(nodes.two_nodes())
        # It imports Ray, which must first have been told to stay on loopback.
        from torchrl.data import LazyTensorStorage, RayReplayBuffer

        self.buffer = RayReplayBuffer(storage=LazyTensorStorage(1_000_000), remote_config=there)
        columns = {name: torch.from_numpy(column) for name, column in vector.span(0, 1).items()}
        self.step = TensorDict(columns, [1])[0]

    def add_steps(self, count: int) -> None:
        for _ in range(count):
            self.buffer.add(self.step)

    def arrived(self) -> int:
        return int(self.buffer.write_count)
