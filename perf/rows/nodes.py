"""Rows that go to another node."""

from frames import DEFAULT_FRAMES
from harness.row import Figure, Row, Target, best_peer, entry, labelled

ORDER = 25

# Enough frames for the largest of the bare calls.
OURS_FRAMES, BARE_FRAMES = (
    entry("nodes.raw_frames", library, game="Breakout", count=5000)
    for library in ("ours_ray", "bare_ray")
)
ON_WIRE, IN_TABLE = (
    entry("nodes.wire", note=note, game="Breakout", count=DEFAULT_FRAMES, where=where)
    for note, where in (("on the wire", "wire"), ("in the table", "table"))
)

ROWS = [
    Row(
        "node-steps",
        "vector steps to another node, added singly",
        [entry("nodes.steps", library) for library in ("ours_ray", "reverb", "torchrl_ray")],
        [Figure("steps", "steps a second", "/s")],
        [Target("steps a second to another node", best_peer, 30, 100, figure="steps")],
        rounds=7,
    ),
    Row(
        "node-frames",
        "raw Atari frames to another node",
        [OURS_FRAMES, BARE_FRAMES],
        [Figure("bytes", "bytes a second", "B/s")],
        [
            Target(
                "raw frames to another node", labelled(BARE_FRAMES.label), 0.6, 0.9, figure="bytes"
            )
        ],
    ),
    Row(
        "node-costs",
        "the CPU time and memory that the table's node spends",
        [entry("nodes.costs", "ours_ray", game="Breakout", count=5000)],
        [
            Figure("call", "a call"),
            Figure("vector", "a vector step"),
            Figure("raw", "a raw frame"),
            Figure("compressed", "a compressed frame"),
            Figure("memory", "a receiver's memory", "B"),
        ],
        rounds=5,
    ),
    Row(
        "node-wire",
        "a compressed Breakout step, in parcels of 1,000",
        [ON_WIRE, IN_TABLE],
        [Figure("bytes", "bytes a step", "B")],
        [
            Target(
                "Breakout compressed, bytes on the wire",
                labelled(IN_TABLE.label),
                1.5,
                1.1,
                within=True,
                subject=labelled(ON_WIRE.label),
                figure="bytes",
            )
        ],
        rounds=1,
    ),
]
