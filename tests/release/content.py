"""What the rows of the compatibility tests hold: every byte follows from a row's serial number.

The stored tables hold these values, so what a serial number stands for must never change.
"""

import functools
import math
import zlib

import numpy as np

EPISODE_STEPS = 7
SERIALS_PER_RING = EPISODE_STEPS * 1_000_000


def leaves(tree, path=()):
    """The (path, leaf) pairs of nested dicts and tuples."""
    if not isinstance(tree, dict | tuple):
        yield path, tree
        return
    for key, part in tree.items() if isinstance(tree, dict) else enumerate(tree):
        yield from leaves(part, (*path, key))


@functools.lru_cache(maxsize=4096)
def frame(path, dtype, shape, number):
    """Mostly like the frame before it, but now and then blank, noisy or of another scene, so that
    compression meets all of its cases."""
    size, salt = dtype.itemsize * math.prod(shape), zlib.crc32(repr(path).encode())
    data = ((np.arange(size) % 29 + 1) * (2 * (number // 40) + 1) + salt).astype(np.uint8)
    if number % 23 == 11:
        data[:300] = np.arange(len(data[:300])) ** 3 // 7 % 251
    data[:2] ^= np.array([number % 256, number // 256 % 256], np.uint8)[:size]
    data[2:][-1:] ^= number % 256
    if number % 23 == 5 and size > 8:
        data[:] = 0
    if dtype.kind == "b":
        data &= 1
    elif dtype.kind not in "iu":
        data[dtype.itemsize - 1 :: dtype.itemsize] &= 0xBF  # keeps a float finite
    return data.view(dtype).reshape(shape)


def value(path, field, number):
    shape = field.shape
    if path == ("serial",):
        return np.array(number, field.dtype)
    if field.stacked:
        one = (shape[0] // field.stacked, *shape[1:])
        frames = [frame(path, field.dtype, one, number + i) for i in range(field.stacked)]
        return np.concatenate(frames)
    if shape[:1] == (None,):
        shape = (number % 5, *shape[1:])
    return frame(path, field.dtype, shape, number)


def values(fields, path, number):
    if isinstance(fields, dict):
        return {key: values(part, (*path, key), number) for key, part in fields.items()}
    if isinstance(fields, tuple):
        return tuple(values(part, (*path, i), number) for i, part in enumerate(fields))
    return value(path, fields, number)


def observation_number(serial):
    """Of the observation that a step starts from. No two episodes share one."""
    return serial + 10 * (serial // EPISODE_STEPS)


def priority(serial):
    return 1 + serial % 5


class Content:
    """Writes and checks the rows, or the steps, of one table."""

    def __init__(self, table):
        stats = table.stats()
        self.fields = dict(table.fields)
        self.episodes, self.prioritized = stats["episodes"], stats["prioritized"]

    def view(self, serial):
        """What a sampler or follower must return."""
        view = values(self.fields, (), serial)
        if self.episodes:
            episode, step = divmod(serial, EPISODE_STEPS)
            is_last = step == EPISODE_STEPS - 1
            for name, ahead in ("obs", 0), ("next_obs", 1):
                number = observation_number(serial) + ahead
                view[name] = values(self.fields["obs"], ("obs",), number)
            view["terminated"] = np.array(is_last and episode % 2 == 0)
            view["truncated"] = np.array(is_last and episode % 2 == 1)
        return view

    def write(self, writer, serial, **options):
        view = self.view(serial)
        if self.prioritized:
            options.setdefault("priority", priority(serial))
        if not self.episodes:
            return writer.add(view, **options)
        names = "obs", "action", "reward", "next_obs", "terminated", "truncated"
        return writer.transition(*map(view.pop, names), extras=view or None, **options)

    def check(self, batch, serials, cuts=()):
        """`cuts` are the steps after which their writer left, which truncates an open episode."""
        found = dict(leaves(batch.data))
        for row, serial in zip(range(len(batch.ids)), map(int, serials), strict=True):
            view = self.view(serial)
            if self.episodes and serial in cuts:
                view["truncated"] = np.array(not view["terminated"])
            expected = dict(leaves(view))
            assert found.keys() == expected.keys()
            for path, wanted in expected.items():
                assert is_same(found[path][row], wanted), f"{path} of serial {serial} is wrong"


def is_same(a, b):
    return (a.dtype, a.shape, a.tobytes()) == (b.dtype, b.shape, b.tobytes())
