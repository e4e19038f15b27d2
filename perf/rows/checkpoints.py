"""Checkpoints."""

from harness.row import Entry, Figure, Ranking, Row, Target, entry, labelled

ORDER = 70

SIZE = 4 << 30
METHODS = {"io_uring": "io_uring", "plain": "pread and pwrite"}
RATES = [Figure("save", "save", "B/s"), Figure("load", "load", "B/s")]


def best_dd(ranking: Ranking) -> tuple[str, float] | None:
    return next(((e.label, value) for e, value in ranking if e.label.startswith("dd")), None)


ROWS = [
    Row(
        "checkpoint",
        "save and load 4 GiB",
        [
            *(
                entry("checkpoint.round_trips", note=METHODS[io], size=SIZE, io=io)
                for io in METHODS
            ),
            Entry("dd", "checkpoint.copies", args={"size": SIZE, "direct": False}),
            Entry("dd, O_DIRECT", "checkpoint.copies", args={"size": SIZE, "direct": True}),
        ],
        RATES,
        [
            Target(
                f"{rate.key} 4 GiB, {method}",
                best_dd,
                0.8,
                0.95,
                subject=labelled(f"replayring, {method}"),
                figure=rate.key,
            )
            for rate in RATES
            for method in METHODS.values()
        ],
        rounds=3,
    ),
    Row(
        "checkpoint-writer",
        "a writer adds flat out during a save",
        [
            entry("checkpoint.adds_beside", note=note, io=io, capacity=3_000_000)
            for io, note in [(None, "no save"), *METHODS.items()]
        ],
        [
            Figure("adds", "adds a second", "/s"),
            Figure("tail", "99.9th percentile"),
            Figure("kept", "percent of the rows saved", "count"),
        ],
        rounds=5,
    ),
]
