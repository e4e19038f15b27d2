"""Followers that sleep, poll and seek."""

from harness.row import OURS, Figure, Row, Target, best_peer, entry, labelled

ORDER = 42

WAKE = "waking.wake"
FIGURES = [
    Figure("time", "delay, median"),
    Figure("tail", "99th percentile"),
    Figure("cpu", "a reader's CPU time a message"),
]
POLLING = labelled(f"{OURS}, in epoll")

ROWS = [
    Row(
        f"wake{suffix}",
        f"64 bytes at 1 kHz to {who}, C",
        [
            entry(WAKE, "ours_c", readers=readers),
            entry(WAKE, "ours_c", "in epoll", readers=readers, polls=True),
            entry(WAKE, "iceoryx", readers=readers),
        ],
        FIGURES,
        targets,
        rounds=7,
    )
    for suffix, who, readers, targets in [
        (
            "",
            "one sleeping reader",
            1,
            [
                Target("CPU of a sleeping follower", best_peer, 1.3, 1, within=True, figure="cpu"),
                Target("delay through a descriptor", best_peer, 1.1, 1, True, POLLING),
            ],
        ),
        (
            "-16",
            "16 sleeping readers",
            16,
            [Target("delay, 16 sleeping followers", best_peer, 1, 1.5)],
        ),
    ]
]

ROWS += [
    Row(
        "wake-python",
        "64 bytes at 1 kHz to one sleeping reader, Python",
        [entry(WAKE, name, readers=1) for name in ("ours", "iceoryx2")],
        FIGURES,
        rounds=7,
    ),
    Row(
        "idle-seat",
        "an add at full speed, while a follower waits on another seat, C",
        [
            entry("following.beside_an_idle_seat", followed=True),
            entry("following.beside_an_idle_seat", note="no follower", followed=False),
        ],
        targets=[
            Target(
                "add beside an idle seat's follower",
                labelled(f"{OURS}, no follower"),
                1.2,
                1,
                within=True,
            )
        ],
    ),
    Row(
        "first-lap",
        "adding a row of 900 KiB to a new table",
        [
            entry("following.lap", prefault=True, laps_before=0),
            entry("following.lap", note="no prefault", prefault=False, laps_before=0),
            entry("following.lap", note="a later lap", prefault=False, laps_before=2),
        ],
        targets=[
            Target(
                "first lap, with prefault", labelled(f"{OURS}, a later lap"), 1.2, 1, within=True
            )
        ],
        rounds=7,
    ),
    Row(
        "seek",
        "finding a row by its time, among ten million",
        [
            entry("following.find_by_value", seeks=True),
            entry("following.find_by_value", note="reading up to it", seeks=False),
        ],
        targets=[
            Target("seek by value in 10M rows", labelled(f"{OURS}, reading up to it"), 300, 3000)
        ],
        rounds=5,
    ),
]
