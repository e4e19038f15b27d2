"""Makes docs/top.svg from a capture of the real screen.

Run it with a build's command on PATH, and its package on PYTHONPATH.
"""

import html
import multiprocessing
import os
import re
import tempfile
import time
from pathlib import Path

import numpy as np
from driving import ROOT, Terminal

import replayring as rr

CELL_WIDTH, CELL_HEIGHT, MARGIN = 9, 19, 12
INK, PAPER = "#d8dee9", "#1d2128"
COLOURS = {"31": "#ff7b72", "32": "#7ee787", "33": "#e3b341"}
FIELDS = {"obs": ("float32", (17,)), "reward": "float32"}


def actor(table):
    writer, rows = table.writer(), {"obs": np.zeros((64, 17)), "reward": np.zeros(64)}
    while True:
        writer.extend(rows)
        time.sleep(0.001 * (1.5 + np.sin(time.monotonic())))


def learner(table):
    sampler = table.sampler()
    while True:
        sampler.sample(256)
        time.sleep(0.0005)


def server(table):
    follower = table.follower("server")
    while True:
        follower.read(1024)


def named(role, table):
    Path("/proc/self/comm").write_text(role.__name__)
    role(table)


def capture(directory):
    cheetah = rr.create(FIELDS, 1_000_000, name="cheetah", writers=2)
    queue = rr.create(FIELDS, 20_000, name="gradients", writers=3, consumers=["server"])
    roles = [(server, queue), (learner, queue), *[(actor, queue)] * 3]
    roles += [(learner, cheetah), *[(actor, cheetah)] * 2]
    context = multiprocessing.get_context("fork")
    processes = [context.Process(target=named, args=role, daemon=True) for role in roles]
    for process in processes:
        process.start()
    screen = Terminal(directory / "tmux", ["top", "--interval", "250ms"], env=["LC_ALL=C.UTF-8"])
    try:
        time.sleep(8)
        processes[0].kill()
        screen.press("Right")
        screen.shows("have waited 2 s")
        return screen.text("-e", "-N")
    finally:
        screen.close()
        for process in processes:
            process.kill()


def cell(character, x, y, colour):
    """Blocks are drawn, since fonts differ in how they fill a cell."""
    height = 16 if character == "░" else (ord(character) - ord("▁") + 1) * 2
    size = f'width="{CELL_WIDTH - 1}" height="{height}"'
    opacity = 0.2 if character == "░" else 0.8
    return f'<rect x="{x}" y="{y + 3 - height}" {size} fill="{colour}" opacity="{opacity}"/>'


def shapes(screen):
    colour, bold, reverse = INK, False, False
    for row, line in enumerate(screen.splitlines()):
        x, y = MARGIN, MARGIN + 14 + row * CELL_HEIGHT
        for codes, block, words in re.findall(r"\x1b\[([\d;]*)m|([▁-█░])|([^\x1b▁-█░ ]+| )", line):
            for code in codes.split(";"):
                colour = INK if code in ("0", "39") else COLOURS.get(code, colour)
                bold = code == "1" or (bold and code != "0")
                reverse = code == "7" or (reverse and code != "0")
            if block:
                yield cell(block, x, y, colour)
            elif words.strip():
                places = " ".join(str(x + i * CELL_WIDTH) for i in range(len(words)))
                style = (
                    f'fill="{colour}"' + ' font-weight="bold"' * bold + ' opacity=".6"' * reverse
                )
                yield f'<text x="{places}" y="{y}" {style}>{html.escape(words)}</text>'
            x += CELL_WIDTH * len(block or words)


def main():
    with tempfile.TemporaryDirectory(dir="/dev/shm") as directory:
        os.environ["REPLAYRING_DIR"] = directory
        screen = capture(Path(directory))
    size = f'width="{80 * CELL_WIDTH + 2 * MARGIN}" height="{24 * CELL_HEIGHT + 2 * MARGIN}"'
    font = 'font-family="DejaVu Sans Mono, Menlo, Consolas, monospace" font-size="15"'
    start = f'<svg xmlns="http://www.w3.org/2000/svg" {size} {font}>'
    paper = f'<rect {size} rx="6" fill="{PAPER}"/>'
    (ROOT / "docs/top.svg").write_text("\n".join([start, paper, *shapes(screen), "</svg>\n"]))


if __name__ == "__main__":
    main()
