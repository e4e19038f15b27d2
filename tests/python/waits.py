"""Every way to wait. Each gives a table, the handle whose call waits, and that call."""

from functools import partial

import serials
from serials import FIELDS, PATIENCE

import replayring as rr

PACING = {"samples_per_insert": 1, "error_buffer": 2}


def waiting(table, handle, method, *arguments):
    return table, handle, partial(getattr(handle, method), *arguments, timeout=PATIENCE)


def waiting_sampler():
    table = rr.create(FIELDS, 8)
    return waiting(table, table.sampler(), "sample", 1)


def waiting_for_min_size():
    table = serials.filled(1, 8, min_size=2, prioritized=True)
    return waiting(table, table.sampler(alpha=1), "sample", 1)


def waiting_paced_sampler():
    table = serials.filled(1, 8, **PACING)
    sampler = table.sampler()
    sampler.sample(4)
    return waiting(table, sampler, "sample", 1)


def waiting_variable_sampler():
    table = rr.create({"tokens": ("int32", (None,))}, 8, memory=1 << 20)
    return waiting(table, table.sampler(), "sample", 1)


def waiting_follower():
    table = rr.create(FIELDS, 8)
    return waiting(table, table.follower(), "read", 1)


def waiting_look():
    table = rr.create(FIELDS, 8)
    return waiting(table, table.follower(), "wait")


def waiting_monitor():
    table = rr.create(FIELDS, 8)
    with rr.open(table.name, monitor=True) as monitor:
        return waiting(table, monitor.follower(), "read", 1)


def waiting_variable_follower():
    table = rr.create({"tokens": ("int32", (None,))}, 8, memory=1 << 20)
    return waiting(table, table.follower(), "read", 10**9)


def waiting_lease():
    table = rr.create(FIELDS, 8, leases=1)
    return waiting(table, table.follower(), "lease", 1)


def waiting_writer():
    table = serials.filled(8, 8, consumers=["absent"])
    return waiting(table, table.writer(), "add", serials.row(8))


def waiting_paced_extend():
    table = rr.create(FIELDS, 64, **PACING)
    return waiting(table, table.writer(), "extend", serials.rows(0, 32))


def waiting_vector_writer():
    table = serials.filled(8, 8, consumers=["absent"])
    return waiting(table, table.vector_writer(), "add", serials.rows(8, 1))


def waiting_step():
    table = rr.create(rr.episodes("float32", "int64"), 8, consumers=["absent"])
    writer = table.writer()
    writer.reset(0)
    for obs in range(1, 8):
        writer.step(0, 0, obs, False, False)
    return waiting(table, writer, "step", 0, 0, 8, False, False)


def waiting_latest():
    table = rr.create(FIELDS, 8)
    return waiting(table, table, "latest")


def waiting_for_a_seat():
    table = rr.create(FIELDS, 8)
    holder = table.writer()
    return table, table, lambda timeout=PATIENCE: table.writer(holder.index, timeout=timeout)


def waiting_for_a_name():
    table = rr.create(FIELDS, 8, consumers=["log"])
    holder = table.follower("log")
    return table, table, lambda timeout=PATIENCE: holder and table.follower("log", timeout=timeout)


def waiting_for_a_table():
    return None, None, partial(rr.open, "never", timeout=PATIENCE)


# Threads take turns on a writer, a sampler or a follower, but not on a table.
IN_TURNS = [
    waiting_sampler,
    waiting_for_min_size,
    waiting_paced_sampler,
    waiting_variable_sampler,
    waiting_follower,
    waiting_variable_follower,
    waiting_look,
    waiting_lease,
    waiting_writer,
    waiting_paced_extend,
    waiting_vector_writer,
    waiting_step,
]
ON_A_TABLE = [waiting_latest, waiting_for_a_seat, waiting_for_a_name]
