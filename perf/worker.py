"""Runs in one environment, and forks a process for each entry that run.py sends it.

So a library is imported once, while no entry sees another's heap, threads or locks.
"""

import contextlib
import importlib
import json
import multiprocessing
import os
import socket
import sys
import traceback
from multiprocessing.connection import Connection
from typing import Any

from timing import describe


def serve(request: dict[str, Any], connection: Connection) -> None:
    """Answers each message with one round's figures, until run.py says to stop or goes."""
    try:
        os.environ.update(request["variables"])
        module, _, name = request["case"].partition(".")
        case = getattr(importlib.import_module(f"cases.{module}"), name)
        library = importlib.import_module(f"libraries.{request['library']}")
        with contextlib.closing(case(library, **request["args"])) as rounds:
            while connection.recv():
                connection.send(next(rounds))
    except (EOFError, ConnectionError):
        pass
    except Exception as error:
        traceback.print_exc()
        connection.send(describe(error))


def main(control: socket.socket) -> None:
    # Peers' locks are named semaphores, which a kill leaves behind. The harness removes those that
    # have this prefix.
    vars(multiprocessing.current_process())["_config"]["semprefix"] = f"/{sys.argv[2]}"
    # Children are never reaped, so the id of each one's process group stays its own.
    while True:
        message, fds, _, _ = socket.recv_fds(control, 65536, 1)
        if not message:
            return
        request = json.loads(message)
        # The child meets any error again, and reports it.
        with contextlib.suppress(Exception):
            importlib.import_module(f"libraries.{request['library']}")
        with Connection(fds[0]) as connection:
            if os.fork() == 0:
                try:
                    control.close()
                    os.setpgid(0, 0)
                    connection.send(os.getpid())
                    serve(request, connection)
                finally:
                    os._exit(0)


if __name__ == "__main__":
    main(socket.socket(fileno=int(sys.argv[1])))
    os._exit(0)
