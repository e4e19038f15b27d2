"""Carries a table's rows to another machine, over any command's standard input and output.

    python carry.py send steps --consumer relay -- ssh lab python carry.py receive steps

The table at the far end needs `remote`, and the same fields. If the command ends, it is run again,
and no row arrives twice. The sender stops once its table is shut down and all has arrived.
"""

import argparse
import contextlib
import os
import subprocess
import sys
import time
from multiprocessing.connection import Connection

import replayring as rr

HEARTBEAT = 1  # seconds
LONGEST_RECEIPT = 1 << 20  # so that stray output is an error, and no length to wait for
REFUSED = 3  # the receiver's exit status, where another try would fail too


def ends(reading: int, writing: int) -> tuple[Connection, Connection]:
    """A Connection puts each message's length before it."""
    return Connection(os.dup(reading), writable=False), Connection(os.dup(writing), readable=False)


def send_once(table: rr.Table, consumer: str | None, command: list[str]) -> int | None:
    """Gives the command's exit status, or None if the table is shut down and all has arrived."""
    pipe = subprocess.PIPE
    with (
        table.packer(consumer) as packer,
        subprocess.Popen(command, stdin=pipe, stdout=pipe) as far,
    ):
        assert far.stdin and far.stdout
        receipts, parcels = ends(far.stdout.fileno(), far.stdin.fileno())
        with receipts, parcels:
            try:
                while True:
                    parcels.send_bytes(packer.pack(HEARTBEAT))
                    packer.acknowledge(receipts.recv_bytes(LONGEST_RECEIPT))
            except rr.Closed:
                return None
            except (EOFError, OSError, rr.Corrupt) as error:
                print(f"carry: the link broke: {str(error) or 'it was closed'}", file=sys.stderr)
    return far.returncode


def send(args: argparse.Namespace) -> None:
    with rr.open(args.table) as table:
        while (status := send_once(table, args.consumer, args.command)) is not None:
            if status == REFUSED:
                sys.exit(REFUSED)
            time.sleep(args.retry)


def receive(args: argparse.Namespace) -> None:
    parcels, receipts = ends(sys.stdin.fileno(), sys.stdout.fileno())
    with rr.open(args.table) as table, contextlib.suppress(EOFError, BrokenPipeError):
        first, replaces = parcels.recv_bytes(), args.replace is not None
        with table.unpacker(first, args.replace, replace=replaces) as unpacker:
            receipts.send_bytes(unpacker.receipt())  # which says where to start
            while True:
                receipts.send_bytes(unpacker.unpack(parcels.recv_bytes()))


def main() -> None:
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    sides = parser.add_subparsers(required=True, dest="side")
    sender, receiver = sides.add_parser("send"), sides.add_parser("receive")
    sender.add_argument("table")
    sender.add_argument("--consumer", help="one of the table's, so that its writer waits for us")
    sender.add_argument("--retry", type=float, default=1, help="the seconds between tries")
    sender.add_argument("command", nargs="+")
    receiver.add_argument("table")
    receiver.add_argument("--replace", type=int, metavar="SEAT", help="take it from any source")
    args = parser.parse_args()
    try:
        (send if args.side == "send" else receive)(args)
    except (rr.Error, OSError) as error:
        print(f"carry {args.side}: {error}", file=sys.stderr)
        sys.exit(REFUSED if isinstance(error, rr.SchemaError | rr.Closed) else 1)


if __name__ == "__main__":
    main()
