"""iceoryx, through native/iceoryx.c. Its worker has a /tmp and a /dev/shm of its own."""

import subprocess
import tempfile

import loops
from places import ENVIRONMENTS

CONFIGURATION = """
[general]
version = 1
[[segment]]
[[segment.mempool]]
size = {size}
count = {count}
"""


class Channel:
    def __init__(self, size: int, depth: int) -> None:
        self.depth = depth
        with tempfile.NamedTemporaryFile("w", suffix=".toml", dir="/tmp") as file:
            file.write(CONFIGURATION.format(size=size, count=2 * depth + 16))
            file.flush()
            command = ["iox-roudi", "--monitoring-mode=off", "--kill-delay=0", "-c", file.name]
            self.daemon = subprocess.Popen(command, stdout=subprocess.PIPE, text=True)
            if not any("ready for clients" in line for line in self.daemon.stdout or ()):
                raise RuntimeError("iox-roudi did not start")

    def open(self, side: int) -> int:
        adapter = ENVIRONMENTS / "iceoryx/adapter.so"
        ends = f"side{side}", f"side{1 - side}"
        return loops.handle("iceoryx_link", *ends, self.depth, library=adapter)

    def close(self) -> None:
        # Asked to stop, it would signal the pids of its clients, which are gone by now.
        self.daemon.kill()
        self.daemon.wait()
