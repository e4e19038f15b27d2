"""Offline and robot data sets: Minari, LeRobot, robomimic, D4RL and OGBench in, and Minari out.

`python -m replayring.datasets` does the same from the shell.
"""

from ._export import save
from ._load import load

__all__ = ["load", "save"]
