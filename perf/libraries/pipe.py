"""A pipe each way, made as large as the system lets anyone make it."""

import fcntl
import os
from pathlib import Path

import loops


class Channel:
    def __init__(self, size: int, depth: int) -> None:
        self.pipes = [os.pipe(), os.pipe()]
        largest = int(Path("/proc/sys/fs/pipe-max-size").read_text())
        for _, sending in self.pipes:
            fcntl.fcntl(sending, fcntl.F_SETPIPE_SZ, largest)

    def open(self, side: int) -> int:
        return loops.handle("pipe_link", self.pipes[side][1], self.pipes[1 - side][0])

    def close(self) -> None:
        for pipe in self.pipes:
            for fd in pipe:
                os.close(fd)
