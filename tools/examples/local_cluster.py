"""A Ray cluster of several nodes on this machine, for trying what needs other hosts.

Each node keeps its tables in a directory of its own, so it sees none of the others'. On a real
cluster, `ray.init()` takes the place of all this.
"""

import contextlib
import os
import secrets
import shutil
import tempfile
from collections.abc import Iterator
from pathlib import Path
from typing import Any
from unittest import mock

os.environ["RAY_USAGE_STATS_ENABLED"] = "0"
os.environ["RAY_ENABLE_WINDOWS_OR_OSX_CLUSTER"] = "0"  # on Linux too, this means loopback
os.environ.setdefault("RAY_AUTH_TOKEN", secrets.token_hex())  # or Ray would put one in ~/.ray

import ray as ray  # after those, which it reads as it is imported
from ray.cluster_utils import Cluster


class LocalCluster:
    def __init__(self, parent: Path, store_bytes: int) -> None:
        self.parent, self.store_bytes = parent, store_bytes
        self.cluster = Cluster()
        self.directories: dict[str, Path] = {}  # by node id

    def start(self) -> None:
        # With the dashboard and the statistics both off, Ray still starts the dashboard's process,
        # which asks the clouds' metadata addresses where it runs. No option leaves it out.
        with mock.patch("ray._private.node.Node.start_api_server"):
            head = self.cluster.add_node(
                num_cpus=0, include_dashboard=False, object_store_memory=self.store_bytes
            )
            ray.init(head.address)

    def add_node(self, num_cpus: int = 1) -> str:
        directory = tempfile.mkdtemp(dir=self.parent)
        with mock.patch.dict(os.environ, REPLAYRING_DIR=directory):
            node = self.cluster.add_node(num_cpus=num_cpus, object_store_memory=self.store_bytes)
        self.directories[node.node_id] = Path(directory)
        return str(node.node_id)

    def remove_node(self, node_id: str) -> None:
        """Kills its processes with no warning, and loses its tables."""
        (node,) = (node for node in self.cluster.worker_nodes if node.node_id == node_id)
        self.cluster.remove_node(node, allow_graceful=False)
        shutil.rmtree(self.directories.pop(node_id))


@contextlib.contextmanager
def local_cluster(nodes: int, store_bytes: int = 200 << 20) -> Iterator[LocalCluster]:
    """This process is on the head, which has no CPUs for actors. There are `nodes` others."""
    tables = os.environ.get("REPLAYRING_DIR", "/dev/shm")
    with tempfile.TemporaryDirectory(dir=tables, prefix="nodes-") as parent:
        cluster = LocalCluster(Path(parent), store_bytes)
        try:
            cluster.start()
            for _ in range(nodes):
                cluster.add_node()
            yield cluster
        finally:
            ray.shutdown()
            cluster.cluster.shutdown()


def on(node_id: str) -> dict[str, Any]:
    """The options that hold an actor or a task to a node."""
    strategy = ray.util.scheduling_strategies.NodeAffinitySchedulingStrategy(node_id, soft=False)
    return {"num_cpus": 0, "scheduling_strategy": strategy}
