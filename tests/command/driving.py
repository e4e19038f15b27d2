"""Ways to run the command, and to wait for what it shows."""

import json
import os
import re
import shlex
import shutil
import subprocess
import time
from pathlib import Path

import numpy as np

import replayring as rr

ROOT = Path(__file__).resolve().parents[2]
COMMAND = shutil.which("replayring")
PATIENCE = 60  # seconds; only a failing test waits that long
JUDGES = ("check", "doctor", "health")  # these print their verdict, also a bad one, as output


def run(*arguments, status=0, **options):
    result = subprocess.run(
        [COMMAND, *arguments], capture_output=True, text=True, timeout=PATIENCE, **options
    )
    assert result.returncode == status, result
    assert bool(result.stderr) == bool(status) or arguments[0] in JUDGES, result
    return result.stdout if status == 0 else result.stdout + result.stderr


def stats(name):
    return json.loads(run("stats", "--json", "--", name))


def filled(name, rows, capacity=100, **options):
    """A table of one integer field, to which a writer added some rows before it left."""
    table = rr.create({"x": "int64"}, capacity, name=name, **options)
    with table.writer() as writer:
        writer.extend({"x": np.arange(rows)})
    return table


def until(look, test=bool):
    deadline = time.monotonic() + PATIENCE
    while not test(seen := look()):
        assert time.monotonic() < deadline, f"gave up on:\n{seen}"
        time.sleep(0.01)
    return seen


def for_other_programs():
    """The environment without the sanitizer that Python needs preloaded."""
    return {name: value for name, value in os.environ.items() if name != "LD_PRELOAD"}


class Terminal:
    """A tmux server of its own, with one pane. When the command ends, it shows the status."""

    def __init__(self, socket, arguments, columns=80, rows=24, env=()):
        self.socket = socket
        command = shlex.join(["env", *env, COMMAND, *arguments])
        script = f"trap : INT; {command}; echo status $?; read line"
        size = ("-x", str(columns), "-y", str(rows))
        self.tmux(
            *("set", "-g", "status", "off", ";", "set", "-g", "default-terminal", "screen", ";"),
            *("new-session", "-d", *size, "sh", "-c", script),
        )

    def tmux(self, *arguments):
        command = ["tmux", "-u", "-f", "/dev/null", "-S", self.socket, *arguments]
        return subprocess.check_output(command, text=True, env=for_other_programs())

    def text(self, *options):
        return self.tmux("capture-pane", "-p", *options)

    def shows(self, *patterns):
        """Waits for a screen with all of these. In a pattern, a space matches any gap."""
        wanted = [re.compile(pattern.replace(" ", r"\s+"), re.MULTILINE) for pattern in patterns]
        return until(self.text, lambda text: all(each.search(text) for each in wanted))

    def hides(self, words):
        return until(self.text, lambda text: words not in text)

    def has_colour(self):
        return bool(re.search(r"\x1b\[(\d+;)*3[1-7]m", self.text("-e")))

    def press(self, *keys):
        self.tmux("send-keys", *keys)

    def resize(self, columns, rows):
        self.tmux("resize-window", "-x", str(columns), "-y", str(rows))

    def close(self):
        self.tmux("kill-server")
