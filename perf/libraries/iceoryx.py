"""iceoryx, through native/iceoryx.c. Its worker has a /tmp and a /dev/shm of its own."""

import os
import subprocess
import tempfile

import feeds
import loops
from places import ENVIRONMENTS

ADAPTER = ENVIRONMENTS / "iceoryx/adapter.so"
CONFIGURATION = """
[general]
version = 1
[[segment]]
[[segment.mempool]]
size = {size}
count = {count}
"""


class Daemon:
    def __init__(self, size: int, depth: int) -> None:
        self.depth = depth
        with tempfile.NamedTemporaryFile("w", suffix=".toml", dir="/tmp") as file:
            file.write(CONFIGURATION.format(size=size, count=2 * depth + 16))
            file.flush()
            command = ["iox-roudi", "--monitoring-mode=off", "--kill-delay=0", "-c", file.name]
            self.daemon = subprocess.Popen(command, stdout=subprocess.PIPE, text=True)
            if not any("ready for clients" in line for line in self.daemon.stdout or ()):
                raise RuntimeError("iox-roudi did not start")

    def close(self) -> None:
        # Asked to stop, it would signal the pids of its clients, which are gone by now.
        self.daemon.kill()
        self.daemon.wait()


class Channel(Daemon):
    def __init__(self, size: int, depth: int, in_place: bool = False) -> None:
        super().__init__(size, depth)
        self.in_place = in_place

    def open(self, side: int) -> int:
        ends = f"side{side}", f"side{1 - side}"
        return loops.handle("iceoryx_link", *ends, self.depth, self.in_place, library=ADAPTER)


class Feed(Daemon):
    def __init__(self) -> None:
        super().__init__(64, feeds.DEPTH)

    def sender(self) -> feeds.Sender:
        feed = loops.handle("iceoryx_feed_sender", "sender", "feed", library=ADAPTER)
        return feeds.native_sender(feed)

    def receiver(self) -> feeds.Receiver:
        arguments = f"receiver{os.getpid()}", "feed", self.depth
        feed = loops.handle("iceoryx_feed_receiver", *arguments, library=ADAPTER)
        return feeds.native_receiver(feed)
