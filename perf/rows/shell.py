"""Rows from the shell, beside jq on the same lines."""

from harness.row import Entry, Figure, Row, Target, entry, labelled

ORDER = 75

JQ = "jq -c ."
KINDS = {"imu": "a time and three floats", "log": "a time, a level and a line of text"}

ROWS = [
    Row(
        f"shell-{kind}",
        f"JSON Lines of {title}",
        [
            entry("shell.tail", note="tail", kind=kind),
            entry("shell.put", note="put", kind=kind),
            Entry(JQ, "shell.jq", args={"kind": kind}),
        ],
        [Figure("rows", "rows a second of processor time", "/s")],
        [
            Target(
                f"{command}, {title}",
                labelled(JQ),
                1,
                3,
                subject=labelled(f"replayring, {command}"),
                figure="rows",
            )
            for command in ("tail", "put")
        ],
        rounds=5,
    )
    for kind, title in KINDS.items()
]
