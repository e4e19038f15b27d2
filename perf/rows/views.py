"""Views by offsets, epochs, and returns that a call chooses."""

from harness.row import BARE, Figure, Row, Target, best_peer, entry, labelled

ORDER = 35

A_BATCH = [Figure("time", "time a batch")]
EPOCH = entry("views.epoch", note="epoch")
SAMPLE = entry("vector.sample", note="sample")
IN_CALL = entry("views.returns", note="in the call", in_call=True)
FIXED = entry("views.returns", note="fixed", in_call=False)

ROWS = [
    Row(
        "chunks",
        "2 camera frames and 16 actions by offsets, sample 64",
        [entry("views.action_chunks"), entry("views.action_chunks", "bare")],
        A_BATCH,
        [Target("action chunks, sample 64", labelled(BARE), 1.3, 1.1, within=True)],
        rounds=21,
    ),
    Row(
        "sequences",
        "vector, 64 sequences of 16 steps",
        [
            entry("views.sequences", note="offsets", by_offsets=True),
            entry("views.sequences", note="length", by_offsets=False),
        ],
        A_BATCH,
    ),
    Row(
        "epoch",
        "vector, an epoch in batches of 256",
        [EPOCH, SAMPLE, entry("views.epoch", "torchrl")],
        A_BATCH,
        [
            Target("vector, an epoch", labelled(SAMPLE.label), 2, 1.2, True, labelled(EPOCH.label)),
            Target("vector, an epoch", best_peer, None, None, subject=labelled(EPOCH.label)),
        ],
        rounds=7,
    ),
    Row(
        "annealing",
        "vector, sample 256 returns of 3 steps",
        [IN_CALL, FIXED],
        A_BATCH,
        [
            Target(
                "n_step and gamma in the call",
                labelled(FIXED.label),
                1.1,
                1,
                within=True,
                subject=labelled(IN_CALL.label),
            )
        ],
        rounds=21,
    ),
]
