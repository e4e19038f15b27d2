"""What the rows for other nodes share: a Ray of two nodes, and what each library's `Link` is."""

import contextlib
import importlib
import os
import sys
import tempfile
from collections.abc import Iterator
from typing import Any

from places import ROOT

STORE_BYTES = 1 << 30
FRAME_BYTES = 84 * 84


@contextlib.contextmanager
def two_nodes() -> Iterator[tuple[Any, dict[str, Any]]]:
    """Gives Ray, and the options that put an actor on the other node."""
    sys.path.append(str(ROOT / "tools/examples"))
    with tempfile.TemporaryDirectory() as logs:
        os.environ["RAY_TMPDIR"] = logs
        module = importlib.import_module("local_cluster")
        with module.local_cluster(1, STORE_BYTES) as cluster:
            yield module.ray, module.on(*cluster.directories)


class Link(contextlib.ExitStack):
    """A buffer on one node, and a writer on another. Each call returns once all has arrived."""

    def add_steps(self, count: int) -> None:
        """Adds this many steps of the vector workload, one by one."""
        raise NotImplementedError

    def add_frames(self, count: int) -> None:
        raise NotImplementedError

    def arrived(self) -> int:
        """How many steps or frames the far end has had, by its own count."""
        raise NotImplementedError
