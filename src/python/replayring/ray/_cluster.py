"""What we ask of Ray: placing actors, calling them, and saying what is alive."""

import contextlib
import os
import threading
import traceback
from collections.abc import Callable, Iterable
from typing import Any

import ray
from ray.exceptions import ActorUnschedulableError, RayActorError, RayTaskError
from ray.util.scheduling_strategies import NodeAffinitySchedulingStrategy

from .._errors import Closed
from ._names import NAMESPACE, RelayName, short

Actor = Any  # a handle

DEATHS = (RayActorError, ActorUnschedulableError)
RESTARTED = {"max_restarts": -1, "max_task_retries": -1}


def is_joined() -> bool:
    return bool(ray.is_initialized())


def this_node() -> str:
    """It checks first, since most of Ray's calls would start a cluster if there were none."""
    if not is_joined():
        raise Closed("this process is in no Ray cluster; call ray.init() first")
    return str(ray.get_runtime_context().get_node_id())


def start(kind: type, node: str, *arguments: Any, **options: Any) -> Actor:
    there = NodeAffinitySchedulingStrategy(node, soft=False)
    remote = ray.remote(num_cpus=0)(kind)
    return remote.options(scheduling_strategy=there, **options).remote(*arguments)


def find(name: object) -> Actor | None:
    with contextlib.suppress(ValueError):
        return ray.get_actor(str(name), namespace=NAMESPACE)
    return None


def result(call: Any) -> Any:
    """Waits for a call. It raises what the method raised, and `Closed` if the actor is gone."""
    try:
        return ray.get(call)
    except DEATHS as error:
        raise Closed("the table is no longer shared, or its relay here was ended") from error
    except RayTaskError as error:
        raise error.cause from None


def ended(relays: Iterable[RelayName]) -> set[RelayName]:
    """Those that will never run again, since their share is over or their node is dead."""
    asked = set(relays)
    if not asked:
        return asked
    nodes = {short(node["NodeID"]) for node in ray.nodes() if node["Alive"]}
    shares = {share for share in {relay.share for relay in asked} if find(share)}
    return {relay for relay in asked if relay.node not in nodes or relay.share not in shares}


def directory() -> str | None:
    return os.environ.get("REPLAYRING_DIR")


def use_directory(path: str | None) -> None:
    """Our actors look for tables where the process that they serve does."""
    if path is None:
        os.environ.pop("REPLAYRING_DIR", None)
    else:
        os.environ["REPLAYRING_DIR"] = path


def run_thread(work: Callable[[], None]) -> threading.Thread:
    """If the work fails, its actor exits. Ray then restarts it, which is better than a hang."""

    def run() -> None:
        try:
            work()
        except BaseException:
            traceback.print_exc()
            os._exit(1)

    thread = threading.Thread(target=run, daemon=True)
    thread.start()
    return thread
