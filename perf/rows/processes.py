"""Small rows, shared between processes."""

from harness.row import Figure, Row, Target, best_peer, entry
from rows.vectors import reverb

ORDER = 20

CASE = "shared.together"
ADDS = Figure("adds", "adds a second", "/s")
BATCHES = Figure("batches", "batches a second", "/s")

ROWS = [
    Row(
        "pair",
        "one process adds flat out, another samples 256",
        [*(entry(CASE, name) for name in ("ours", "cpprb", "torchrl")), reverb(CASE, pinned=False)],
        [ADDS, BATCHES],
        [
            Target("pair, adds a second", best_peer, 300, 1000, figure="adds"),
            Target("pair, batches a second", best_peer, 15, 35, figure="batches"),
        ],
    ),
    Row(
        "prioritized-pair",
        "prioritized, sample 256 and update, with a writer running",
        [
            entry(CASE, prioritized=True),
            entry(CASE, note="100,000 adds a second", prioritized=True, rate=100_000),
            entry(CASE, "cpprb", prioritized=True),
            reverb(CASE, prioritized=True, pinned=False),
        ],
        [BATCHES, ADDS],
        rounds=7,
    ),
    Row(
        "prioritized-many",
        "prioritized, samplers that all update",
        [
            entry(CASE, note=f"{count} sampling", prioritized=True, writers=0, samplers=count)
            for count in (1, 2, 8)
        ],
        [Figure("batches", "batches a second, in all", "/s")],
        rounds=7,
    ),
    Row(
        "kills",
        "a writer is killed while it adds",
        [entry("shared.kill_trial", name) for name in ("ours", "cpprb", "torchrl", "reverb")],
        [
            Figure("kills", "kills", "count"),
            Figure("hangs", "hangs", "count"),
            Figure("torn", "torn rows", "count"),
        ],
        rounds=1,
    ),
]
