"""Fuzzes the Python binding's conversions: python binding.py --seconds N [--seed S].

Each case makes a table, and writes or updates numbers in a random mix of containers. A model of
exact fractions says what must be stored. A value that the field cannot hold, or that has a fault,
must be refused, and then nothing may be written. Some values resize the call's other arrays as they
are converted, which AddressSanitizer would report if the binding kept a pointer too long.
"""

import argparse
import contextlib
import itertools
import random
import time
from collections import UserDict, UserList, deque
from decimal import Decimal
from fractions import Fraction
from types import SimpleNamespace

import numpy as np

import replayring as rr

INTEGERS = [f"{sign}int{bits}" for sign in ("", "u") for bits in (8, 16, 32, 64)]
# The bits of the significand, and the exponent of the first power of two that overflows.
FLOATS = {"float16": (11, 16), "bfloat16": (8, 128), "float32": (24, 128), "float64": (53, 1024)}
DTYPES = ["bool", *INTEGERS, *FLOATS]
SOURCES = [name for name in DTYPES if name != "bfloat16"]
EDGES = 7, 8, 11, 15, 16, 24, 31, 32, 53, 63, 64, 128, -14, -24, -149
FAULTS = None, "1", 1j, {0: 1}, {1}, np.ma.masked, np.ma.array(1, mask=True), [1, 1], []
STREAMS = 2


def nearest(number, dtype):
    """What a field must store for a fraction. None if it must refuse."""
    if dtype not in FLOATS:
        limits = SimpleNamespace(min=0, max=1) if dtype == "bool" else np.iinfo(dtype)
        return number if number.denominator == 1 and limits.min <= number <= limits.max else None
    bits, top = FLOATS[dtype]
    exponent = number.numerator.bit_length() - number.denominator.bit_length()
    exponent -= abs(number) < Fraction(2) ** exponent
    unit = Fraction(2) ** (max(exponent, 2 - top) - bits + 1)
    rounded = round(number / unit) * unit
    return rounded if abs(rounded) < 2**top else None


def deep_map(function, value):
    if isinstance(value, list):
        return [deep_map(function, part) for part in value]
    return function(value)


def flat(value):
    return [x for part in value for x in flat(part)] if isinstance(value, list) else [value]


def fractions_of(stored, dtype):
    if isinstance(stored, list):
        return [fractions_of(part, dtype) for part in stored]
    if dtype == "bfloat16":
        stored = (stored.view(np.uint16).astype(np.uint32) << 16).view(np.float32)
    return deep_map(Fraction, stored.tolist())


class ArrayLike:
    def __init__(self, array, meddle=lambda: None):
        self.array, self.meddle = array, meddle

    def __array__(self, dtype=None, copy=None):
        self.meddle()
        return self.array


class Exporter:
    def __init__(self, array):
        self.__dlpack__, self.__dlpack_device__ = array.__dlpack__, array.__dlpack_device__


class Case:
    def __init__(self, seed):
        self.random = random.Random(seed)
        self.pick, self.chance = self.random.choice, lambda odds: self.random.random() < odds
        self.resizable = []
        self.meddles = self.chance(0.3)
        self.wants_fault = self.chance(0.2)
        self.has_fault = False
        self.updates = False

    def number(self, dtype):
        while True:
            edge = Fraction(2) ** self.pick(EDGES)
            nudge = self.pick([0, 1, -1, edge / 2 ** self.pick([8, 11, 24]) + self.pick([0, 1])])
            odd = self.pick([1, -1]) * (edge + nudge), Fraction(self.random.randint(-9, 9), 10)
            number = Fraction(self.pick([0, 1, self.random.randint(0, 100), *odd]))
            if nearest(number, dtype) is not None or self.chance(0.05):
                return number

    def model(self, dtype, shape):
        if not shape:
            return self.number(dtype)
        length = self.random.randint(0, 3) if shape[0] is None else shape[0]
        return [self.model(dtype, shape[1:]) for _ in range(length)]

    def array(self, model, dtype):
        """The model in a dtype that holds it exactly, if there is one and it is no ragged list."""
        for source in (dtype, *self.random.sample(SOURCES, 3))[self.chance(0.5) :]:
            if source in SOURCES and all(nearest(x, source) == x for x in flat(model)):
                with contextlib.suppress(ValueError):
                    return np.array(deep_map(float if source in FLOATS else int, model), source)
        return None

    def move_memory(self):
        for array in self.resizable:
            shape = array.shape
            array.resize(array.size + 4096, refcheck=False)
            array.resize(shape, refcheck=False)

    def dress_array(self, array):
        if self.meddles and self.chance(0.4):
            return ArrayLike(array, self.move_memory)
        if self.meddles or self.chance(0.3):
            self.resizable.append(array)
            return array
        return self.pick(
            [
                lambda: array.copy("F"),
                lambda: array.astype(array.dtype.newbyteorder()),
                lambda: np.stack([array, array], -1)[..., 1],
                lambda: array.astype(object),
                lambda: np.ma.array(array, mask=False),
                lambda: array[()],
                lambda: ArrayLike(array),
                lambda: Exporter(array),
                lambda: memoryview(array),
            ]
        )()

    def dress(self, model, dtype):
        if self.chance(0.5) and (array := self.array(model, dtype)) is not None:
            return self.dress_array(array)
        if isinstance(model, list):
            return self.pick([list, tuple, deque, UserList])([self.dress(x, dtype) for x in model])
        if self.wants_fault and not self.has_fault and self.chance(0.3):
            self.has_fault = True
            return self.pick(FAULTS[self.updates :])  # in an update, None leaves a value as it is
        forms = [model, Decimal(model.numerator) / model.denominator, float(model), int(model)]
        return self.pick([form for form in forms if form == model])

    def write(self, writer, leading, values):
        """Nests the values of the fields a, b and c, and makes the call with these leading axes."""
        a, b, c = values
        members = {"a": a, "inner": [b, c] if isinstance(c, np.ndarray) else (b, c)}
        if self.chance(0.5):
            members = dict(reversed(members.items()))
        row = self.pick([dict, UserDict, lambda named: SimpleNamespace(**named)])(members)
        is_vector = isinstance(writer, rr.VectorWriter)
        return (writer.extend if len(leading) > is_vector else writer.add)(row)

    def update(self, table, ids, values):
        a, b, c = values
        done = table.updater().update(ids, {"a": a, "inner": (b, c)})
        assert done.shape == np.shape(ids) and done.all()

    def run(self):
        """Returns whether the values were stored."""
        shapes = (), (), (1,), (3,), (2, 2), (None,), (None, 2)
        # "b" has a fixed size, which keeps the tuple from passing for a Sequence space.
        specs = [(self.pick(DTYPES), self.pick(shapes[: 5 if n == "b" else 7])) for n in "abc"]
        memory = 1 << 18 if any(None in shape for _, shape in specs) else None
        self.updates = memory is None and self.chance(0.3)
        is_vector = self.chance(0.5)
        leading = (STREAMS,) * is_vector + (self.pick([1, 3]),) * self.chance(0.5)
        models = [self.model(dtype, leading + shape) for dtype, shape in specs]
        values = [self.dress(model, spec[0]) for model, spec in zip(models, specs, strict=True)]
        wanted = [
            deep_map(lambda number, dtype=dtype: nearest(number, dtype), model)
            for model, (dtype, _) in zip(models, specs, strict=True)
        ]
        is_valid = not self.has_fault and None not in flat(wanted)

        a, b, c = (rr.Field(spec, mutable=True) if self.updates else spec for spec in specs)
        options = {"streams": STREAMS, "readers": 1, "memory": memory, "numa": None}
        with rr.create({"a": a, "inner": (b, c)}, 8, **options) as table:
            writer = table.vector_writer() if is_vector else table.writer()
            if self.updates:
                ids = self.write(writer, leading, [np.zeros(leading + shape) for _, shape in specs])
            try:
                if self.updates:
                    self.update(table, ids, values)
                else:
                    ids = self.write(writer, leading, values)
            except rr.SchemaError as error:
                assert not is_valid or (self.meddles and "resized" in str(error)), values
                assert not (table.stats()["updater"]["updated"] if self.updates else len(table))
                return False
            assert is_valid, values
            batch = table.sampler().get(np.ravel(ids))
        for stored, rows, spec in zip((batch["a"], *batch["inner"]), wanted, specs, strict=True):
            rows = [rows] if not leading else rows if len(leading) == 1 else [*rows[0], *rows[1]]
            assert fractions_of(stored, spec[0]) == rows, values
        return True


def run(seeds):
    """Returns how many cases were stored, and how many there were."""
    stored = total = 0
    for seed in seeds:
        try:
            stored += Case(seed).run()
        except Exception as error:
            raise AssertionError(f"to see it again, pass --seed {seed}") from error
        total += 1
    return stored, total


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--seconds", type=float, default=10)
    parser.add_argument("--seed", type=int, default=random.getrandbits(48), help="the first case")
    args = parser.parse_args()
    print(f"from seed {args.seed}", flush=True)
    end = time.monotonic() + args.seconds
    stored, total = run(
        itertools.takewhile(
            lambda seed: seed == args.seed or time.monotonic() < end, itertools.count(args.seed)
        )
    )
    print(f"no finding in {total:,} inputs, of which {stored:,} were stored")


if __name__ == "__main__":
    main()
