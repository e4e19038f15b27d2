"""A world model's workload: sequences of steps, each with an image and a latent that changes."""

from typing import Any

import numpy as np
from numpy.typing import NDArray
from timing import require

STEPS = 20_000
BATCH, LENGTH = 16, 65
FIELDS = {"image": ("uint8", (64, 64, 3)), "latent": ("float32", (10_240,))}


def steps(start: int, count: int) -> dict[str, NDArray[Any]]:
    """Each image is filled with its step's number, modulo 256."""
    shades = np.arange(start, start + count).astype(np.uint8)
    return {
        "image": np.tile(shades[:, None, None, None], (1, *FIELDS["image"][1])),
        "latent": np.zeros((count, *FIELDS["latent"][1]), np.float32),
    }


def new_latents() -> NDArray[np.float32]:
    return np.ones((BATCH, LENGTH, *FIELDS["latent"][1]), np.float32)


def check(batch: Any) -> None:
    """For a batch that comes after many updates."""
    require((np.diff(batch["image"][:, :, -1, -1, -1]) == 1).all(), "steps are not consecutive")
    first, last = batch["latent"][:, :, 0], batch["latent"][:, :, -1]
    require(np.array_equal(first, last) and first.any(), "latents were not written back")
