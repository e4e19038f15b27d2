"""Fields that change."""

from harness.row import BARE, Figure, Row, Target, entry, labelled

ORDER = 37

MUTABLE = entry("mutable.size", note="mutable", mutable=True)
FIXED = entry("mutable.size", note="fixed", mutable=False)

ROWS = [
    Row(
        "write-back",
        "16 sequences of 65 Dreamer steps, sample and write the latents back",
        [entry("mutable.write_back"), entry("mutable.write_back", "bare")],
        [Figure("time", "time a batch")],
        [Target("Dreamer, sample and write back", labelled(BARE), 1.3, 1.1, within=True)],
        rounds=21,
    ),
    Row(
        "mutable-bytes",
        "100,000 latents of 41 kB",
        [MUTABLE, FIXED],
        [Figure("bytes", "size of the table", "B")],
        [
            Target(
                "bytes of a mutable field",
                labelled(FIXED.label),
                1.02,
                None,
                within=True,
                subject=labelled(MUTABLE.label),
                figure="bytes",
            )
        ],
        rounds=1,
    ),
]
