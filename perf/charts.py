"""Draws the charts that harness/publish.py describes on standard input, into a directory."""

import json
import sys
from pathlib import Path
from typing import Any

import matplotlib
from matplotlib.figure import Figure

OURS, OTHERS = "#1f6fb2", "#a9b1ba"


def draw_panel(axes: Any, panel: dict[str, Any]) -> None:
    labels, lengths, captions, ours = zip(*panel["bars"], strict=True)
    colours = [OURS if flag else OTHERS for flag in ours]
    axes.bar_label(axes.barh(labels, lengths, color=colours), captions, padding=3)
    axes.invert_yaxis()
    axes.set_xticks([])
    axes.tick_params(length=0)
    axes.spines[["top", "right", "bottom"]].set_visible(False)
    axes.margins(x=0.12, y=0.02)
    title = panel["title"]
    if panel["ratio"] or max(lengths) > 40 * min(lengths):
        axes.set_xscale("log")
        axes.set_xlim(left=min(lengths) / 2)
        axes.xaxis.set_visible(False)
        title += " (log scale)"
    if panel["ratio"]:
        axes.set_xlim(left=min(1, min(lengths) / 1.1))
    axes.set_title(title, loc="right", fontsize=9, fontweight="bold")


def main(directory: Path) -> None:
    # Text stays text, and the same figures give the same file.
    matplotlib.rcParams.update({"svg.fonttype": "none", "svg.hashsalt": "0", "font.size": 9})
    directory.mkdir(exist_ok=True)
    for name, panels in json.load(sys.stdin).items():
        heights = [len(panel["bars"]) for panel in panels]
        figure = Figure((8, 0.23 * sum(heights) + 0.45 * len(panels)), layout="constrained")
        grid = figure.subplots(len(panels), squeeze=False, height_ratios=heights)
        for axes, panel in zip(grid[:, 0], panels, strict=True):
            draw_panel(axes, panel)
        figure.savefig(directory / f"{name}.svg", metadata={"Date": None, "Creator": None})


if __name__ == "__main__":
    main(Path(sys.argv[1]))
