"""Rewrites the charts and the tables of docs/performance.md.

A table goes between `<!-- NAME -->` and `<!-- end -->`. Each row has one, under its own name.
"""

import json
import re
from typing import Any

from harness import environments, report
from harness.results import Failure, Measured
from harness.row import OURS, best_peer
from places import DOCS, PERF

PAGE = DOCS / "performance.md"


def _setting(measured: Measured) -> str:
    machines = dict.fromkeys(result.machine for _, result in measured)
    versions = dict.fromkeys(text for _, result in measured for text in result.versions.values())
    lines = [["hardware", machine] for machine in machines]
    lines += [["versions", text] for text in versions]
    return report.table([["command", "`tools/dev bench --publish`"], *lines])


def _losses(measured: Measured) -> str:
    """Every figure of ours that a peer beats."""
    lines = []
    for row, result in measured:
        for figure in row.figures:
            ranking = result.ranking(row, figure)
            peer = best_peer(ranking)
            for entry, ours in ranking:
                if (
                    peer
                    and entry.label.startswith(OURS)
                    and figure.merit(peer[1]) > figure.merit(ours)
                ):
                    shown = [report.quantity(value, figure.unit) for value in (ours, peer[1])]
                    lines.append(
                        [
                            row.name,
                            figure.title,
                            f"{shown[0]} {entry.label}",
                            f"{shown[1]} {peer[0]}",
                        ]
                    )
    if not lines:
        return "No peer won a figure in this run."
    return report.table([["row", "figure", "loser", "winner"], *lines])


def _charts(measured: Measured) -> dict[str, list[dict[str, Any]]]:
    """The panels of each chart. A bar is a label, a length, a caption and whether it is ours."""
    ratios = [
        [
            f"{verdict.target.title} ({verdict.other[0]})",
            verdict.score,
            verdict.show(verdict.score),
            True,
        ]
        for verdict in report.verdicts(measured)
        if verdict.target.against is best_peer and verdict.other
    ]
    charts = {
        "ratios": [{"title": "Times as fast as the best peer", "bars": ratios, "ratio": True}]
    }
    for row, result in measured:
        figure = row.figures[0]
        bars = [
            [entry.label, value, report.quantity(value, figure.unit), entry.label.startswith(OURS)]
            for entry in row.entries
            if (value := result.median(entry.label, figure))
        ]
        if row.chart and bars:
            panel = {"title": f"{row.title}: {figure.title}", "bars": bars, "ratio": False}
            charts.setdefault(row.chart, []).append(panel)
    return charts


def rewrite(measured: Measured) -> None:
    parts = {row.name: report.figures(row, result) for row, result in measured}
    parts |= {
        "setting": _setting(measured),
        "targets": report.targets(measured),
        "losses": _losses(measured),
    }
    text = PAGE.read_text()
    for name, content in parts.items():
        part = re.search(rf"<!-- {re.escape(name)} -->\n(.*?)<!-- end -->", text, re.DOTALL)
        if not part:
            raise Failure(f"{PAGE.name} needs the lines `<!-- {name} -->` and `<!-- end -->`")
        text = f"{text[: part.start(1)]}{content}\n{text[part.end(1) :]}"
    environments.prepare(environments.CHARTS)
    drawing = [environments.CHARTS.python, PERF / "charts.py", DOCS / "charts"]
    environments.output_of(drawing, json.dumps(_charts(measured)))
    PAGE.write_text(text)
    print("\nrewrote docs/performance.md and docs/charts/")
