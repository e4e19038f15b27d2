"""Stable-Baselines3's HER."""

from harness.row import Figure, Row, Target, best_peer, entry

ORDER = 36

ROWS = [
    Row(
        "her",
        "HER through SB3's interface, sample 256 of 1M steps",
        [entry("hindsight.sample", "ours_sb3"), entry("hindsight.sample", "sb3")],
        [Figure("time", "time a batch")],
        [Target("HER, sample 256", best_peer, 8, 20)],
        rounds=21,
    )
]
