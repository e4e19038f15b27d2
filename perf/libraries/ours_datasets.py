"""replayring.datasets, in Minari's environment, with the calls of libraries/minari.py."""

from pathlib import Path
from typing import Any

from replayring import datasets


def read_all(folder: Path) -> int:
    with datasets.load(folder, progress=False) as table:
        return len(table)


def transitions(folder: Path, count: int) -> Any:
    sampler = datasets.load(folder, progress=False).sampler(seed=0)
    return lambda: sampler.sample(count)
