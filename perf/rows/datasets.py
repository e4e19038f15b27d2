"""Importing a Minari data set, and sampling from it."""

from harness.row import Figure, Row, Target, best_peer, entry

ORDER = 77

ROWS = [
    *(
        Row(
            f"minari-{storage.lower()}",
            f"read a Minari data set of 300,000 steps in {storage}",
            [
                entry("datasets.read_all", library, storage=storage.lower())
                for library in ("ours_datasets", "minari")
            ],
            [Figure("time", "time for all of it")],
            [Target(f"importing a Minari data set, {storage}", best_peer, 1.3, 1, within=True)],
            rounds=7,
        )
        for storage in ("HDF5", "Arrow")
    ),
    Row(
        "minari-sample",
        "256 transitions of that data set",
        [
            entry("datasets.transitions", "ours_datasets"),
            entry("datasets.transitions", "minari", "from 1 episode", episodes=1),
            entry("datasets.transitions", "minari", "from 256 episodes", episodes=256),
        ],
        [Figure("time", "time a batch")],
        [
            Target("256 transitions of a Minari data set", best_peer, 100, 1000),
        ],
        rounds=5,
    ),
]
