"""Opens a table as a monitor, which reserves no memory for it. Only the C library offers that."""

import ctypes
import json
import struct
from pathlib import Path

import replayring as rr

LIBRARY = ctypes.CDLL(str(Path(rr.__file__).parents[2] / "libreplayring.so"))
LIBRARY.rr_last_error.restype = ctypes.c_char_p

# An rr_open_opts of the first release, with `monitor` set.
AS_MONITOR = struct.pack("=QqQ?7x", 32, 0, 0, True)


def call(function, *arguments):
    assert function(*arguments) == 0, LIBRARY.rr_last_error().decode()


def checked_stats(name):
    """The stats of a table in which rr_check() finds no fault."""
    table, text = ctypes.c_void_p(), ctypes.c_char_p()
    call(LIBRARY.rr_open, name.encode(), AS_MONITOR, ctypes.byref(table))
    try:
        call(LIBRARY.rr_check, table, None, None)
        call(LIBRARY.rr_stats, table, ctypes.byref(text))
        return json.loads(text.value)
    finally:
        LIBRARY.rr_free(text)
        LIBRARY.rr_close(table)
