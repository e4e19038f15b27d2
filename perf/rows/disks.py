"""Tables on a disk."""

from harness.row import BARE, Entry, Figure, Row, Target, best_peer, entry, labelled

ORDER = 72

SIZES = (12, 144)  # KiB: camera frames of 64 by 64, and of about 224 by 224
A_BATCH = Figure("time", "time a batch")


def _cold(kib: int) -> Row:
    notes = {"ours": "", "bare": "", "numpy": "memmap", "torchrl": "LazyMemmapStorage"}
    title = f"256 cold rows of {kib} KiB"
    return Row(
        f"disk-cold-{kib}",
        f"{title}, from a disk",
        [entry("disks.cold_rows", *each, row_bytes=kib << 10) for each in notes.items()],
        [A_BATCH, Figure("read", "read from the disk", "B")],
        [
            Target(title, labelled(BARE), 1.5, 1.1, within=True),
            Target(title, best_peer, None, None),
        ],
        rounds=7,
    )


def _warm(kib: int) -> Row:
    cached, shared = (
        entry("disks.warm_rows", note=note, row_bytes=kib << 10, on_disk=on_disk)
        for note, on_disk in [("page cache", True), ("shared memory", False)]
    )
    title = f"256 rows of {kib} KiB in the page cache"
    target = Target(title, labelled(shared.label), 2, 1.2, True, labelled(cached.label))
    return Row(f"disk-warm-{kib}", title, [cached, shared], [A_BATCH], [target])


LAP = "a cold second lap of writing to a disk"

ROWS = [
    *map(_cold, SIZES),
    *map(_warm, SIZES),
    Row(
        "disk-write",
        f"{LAP}, in rows of 12 KiB",
        [
            entry("disks.second_lap", row_bytes=12 << 10),
            Entry("dd", "disks.second_lap_of_dd", args={"row_bytes": 12 << 10}),
        ],
        [Figure("rate", "written", "B/s"), Figure("read", "percent of that read", "count")],
        [
            Target(LAP, labelled("dd"), 0.7, 0.95, figure="rate"),
            Target("percent read by that lap", None, 5, None, within=True, figure="read"),
        ],
        rounds=7,
    ),
]
