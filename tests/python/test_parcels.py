"""Packers and unpackers: what crosses a bad channel, and how they behave as handles."""

import os
import pickle
import random
import signal
import threading

import numpy as np
import pytest

import replayring as rr

STREAMS = 3
ROWS = {"serial": "int64"}
FRAME = (12, 12)


def frame_of(serial):
    frame = np.zeros(FRAME, np.uint8)
    frame.flat[serial % frame.size] = serial % 255 + 1
    return frame


# Each kind of field, and its value for a serial number.
KINDS = {
    "plain": (rr.Field(("float32", (3,))), lambda n: np.full(3, n, np.float32)),
    "compressed": (rr.Field(("uint8", FRAME), compress=True), frame_of),
    "variable": (rr.Field(("int32", (None,))), lambda n: np.arange(n % 7, dtype=np.int32) + n),
    "text": (rr.Field("str"), lambda n: f"näher {n}\n" * (n % 3)),
}


def memory_for(field):
    return {} if field is KINDS["plain"][0] else {"memory": 4 << 20}


class Channel:
    """Loses, repeats, delays and damages what it carries, and reopens either end."""

    def __init__(self, seed, near, far):
        print("seed", seed)
        self.random, self.near, self.far = random.Random(seed), near, far
        self.packer = self.open_packer()
        self.hello = self.packer.pack(0)
        self.unpacker = far.unpacker(self.hello)
        self.parcels, self.receipts = [], []

    def open_packer(self):
        return self.near.packer("relay", max_bytes=self.random.choice([1, 400, 5000]))

    def deliver(self, queue, call):
        if not queue:
            return None
        index = self.random.randrange(min(len(queue), 2))
        fate = self.random.random()
        message = queue[index] if fate < 0.1 else queue.pop(index)
        if fate > 0.9:
            damaged = bytearray(message)
            damaged[self.random.randrange(len(damaged))] ^= 1 << self.random.randrange(8)
            held = len(self.far)
            with pytest.raises(rr.Corrupt):
                call(damaged)
            assert len(self.far) == held
        return call(message) if fate < 0.8 else None

    def tick(self):
        self.parcels.append(self.packer.pack(0))
        if receipt := self.deliver(self.parcels, self.unpacker.unpack):
            self.receipts.append(receipt)
        self.deliver(self.receipts, self.packer.acknowledge)
        fate = self.random.random()
        if fate < 0.02:
            self.packer.close()
            self.packer = self.open_packer()
        elif fate < 0.04:
            self.unpacker.close()
            self.unpacker = self.far.unpacker(self.hello)
        elif fate < 0.15:
            self.receipts.append(self.unpacker.receipt())

    def write(self, call, *args, **options):
        while True:
            self.tick()
            try:
                return call(*args, timeout=0, **options)
            except rr.Timeout:
                pass

    def drain(self):
        self.packer.acknowledge(self.unpacker.receipt())
        while self.packer.unacknowledged:
            self.packer.acknowledge(self.unpacker.unpack(self.packer.pack(0)))


def make_pair(fields, **options):
    near = rr.create(fields, 16 * STREAMS, streams=STREAMS, consumers=["relay"], **options)
    return near, rr.create(fields, 3000, streams=STREAMS, remote=True, **options)


@pytest.mark.parametrize("seed", range(3))
@pytest.mark.parametrize("kind", KINDS)
def test_each_row_crosses_a_bad_channel_once_and_in_order(kind, seed):
    field, value_of = KINDS[kind]
    near, far = make_pair({**ROWS, "value": field}, prioritized=True, **memory_for(field))
    channel, writer = Channel(seed, near, far), near.writer()
    model = [[] for _ in range(STREAMS)]
    for serial in range(400):
        stream = channel.random.randrange(STREAMS)
        row = {"serial": serial, "value": value_of(serial)}
        channel.write(writer.add, row, stream=stream, priority=serial + 0.5)
        model[stream].append(serial)
    channel.drain()

    batch = far.sampler().get(far.ids())
    assert [batch["serial"][batch.streams == i].tolist() for i in range(STREAMS)] == model
    np.testing.assert_array_equal(far.priorities(batch.ids), batch["serial"] + 0.5)
    for serial, value in zip(batch["serial"].tolist(), batch["value"], strict=True):
        np.testing.assert_array_equal(value, value_of(serial))


def assert_same_steps(table, model):
    ours, theirs = (each.sampler().get(each.ids()) for each in (table, model))
    np.testing.assert_equal(ours.data, theirs.data)
    np.testing.assert_equal(ours.streams, theirs.streams)
    for key in ("steps", "reward", "stream", "terminated", "truncated"):
        np.testing.assert_equal(table.list_episodes()[key], model.list_episodes()[key])


@pytest.mark.parametrize("seed", range(3))
@pytest.mark.parametrize("kind", [*KINDS, "stacked"])
def test_episodes_arrive_as_if_they_were_written_there(kind, seed):
    """The model is a table that gets the same calls directly."""
    field, value_of = KINDS.get(kind) or (rr.Field(("uint8", (4, *FRAME)), stacked=4), None)
    fields = rr.episodes(field, "int64")
    options = memory_for(field) if value_of else {}
    near, far = make_pair(fields, **options)
    model = rr.create(fields, 3000, streams=STREAMS, **options)
    channel, writer, direct = Channel(seed, near, far), near.writer(), model.writer()
    histories = [None] * STREAMS

    def observe(history):
        return value_of(history[-1]) if value_of else np.stack([*map(frame_of, history[-4:])])

    for serial in range(4, 400):
        stream = channel.random.randrange(STREAMS)
        fate = channel.random.random()
        if histories[stream] is None or fate < 0.03:
            histories[stream] = [*range(serial - 3, serial + 1)]
            name, args = "reset", (observe(histories[stream]),)
        else:
            histories[stream].append(serial)
            ends = (fate > 0.95, 0.9 < fate < 0.95)
            name, args = "step", (serial, serial / 4, observe(histories[stream]), *ends)
            histories[stream] = None if any(ends) else histories[stream]
        channel.write(getattr(writer, name), *args, stream=stream)
        getattr(direct, name)(*args, stream=stream)
    writer.close()
    direct.close()
    channel.drain()
    assert len(far) > 250
    assert_same_steps(far, model)


def test_a_vector_writers_steps_arrive():
    fields = rr.episodes("int64", "int64")
    near, far = make_pair(fields)
    model = rr.create(fields, 3000, streams=STREAMS)
    channel, rng = Channel(0, near, far), np.random.default_rng(0)
    with (
        near.vector_writer(autoreset="next_step") as writer,
        model.vector_writer(autoreset="next_step") as direct,
    ):
        writer.reset(np.arange(STREAMS))
        direct.reset(np.arange(STREAMS))
        ended = np.zeros(STREAMS, bool)
        for _ in range(200):
            obs = rng.integers(1000, size=STREAMS)
            rewards = (obs / 8) * ~ended
            ended = ~ended & (rng.random(STREAMS) < 0.1)
            step = (obs % 5, rewards, obs, ended, np.zeros(STREAMS, bool))
            channel.write(writer.step, *step)
            direct.step(*step)
    channel.drain()
    assert_same_steps(far, model)


class Link:
    def __init__(self, **options):
        self.near = rr.create(ROWS, 64, consumers=["relay"])
        self.far = rr.create(ROWS, 64, remote=True, **options)
        self.writer, self.packer = self.near.writer(), self.near.packer("relay")
        self.hello = self.packer.pack(0)
        self.unpacker = self.far.unpacker(self.hello)

    def parcel_of(self, *serials):
        self.writer.extend({"serial": serials})
        return self.packer.pack()

    def arrived(self):
        return self.far.sampler(paced=False).get(self.far.ids())["serial"].tolist()


def test_a_packer_counts_what_is_yet_to_go():
    link = Link()
    link.writer.extend({"serial": range(5)})
    assert (link.packer.lag, link.packer.unacknowledged) == (5, 5)
    parcel = link.packer.pack()
    assert (link.packer.lag, link.packer.unacknowledged) == (0, 5)
    link.packer.acknowledge(link.unpacker.unpack(parcel))
    assert link.packer.unacknowledged == 0
    link.unpacker.unpack(link.packer.pack(timeout=0.01))
    assert link.arrived() == [0, 1, 2, 3, 4]


def test_newest_skips_older_rows_of_the_chosen_seat():
    near, far = rr.create(ROWS, 16, writers=2), rr.create(ROWS, 4, remote=True)
    near.writer(0).add({"serial": -1})
    near.writer(1).extend({"serial": range(5)})
    parcel = near.packer(writer=1, newest=True).pack()
    far.unpacker(parcel).unpack(parcel)
    assert len(far) == 1 and far.latest()["serial"] == 4


@pytest.mark.parametrize(
    "wrap",
    [
        bytearray,
        memoryview,
        lambda parcel: np.frombuffer(parcel, np.uint8),
        lambda parcel: np.frombuffer(parcel, np.uint8).repeat(2)[::2],
    ],
)
def test_any_buffer_will_do(wrap):
    link = Link()
    link.packer.acknowledge(wrap(link.unpacker.unpack(wrap(link.parcel_of(1, 2)))))
    assert link.arrived() == [1, 2] and link.packer.unacknowledged == 0


def test_wrong_arguments_are_named():
    link, other = Link(), Link()
    for call, error, message in [
        (lambda: link.unpacker.unpack("text"), rr.SchemaError, "parcel: expected bytes, got str"),
        (lambda: link.packer.acknowledge(None), rr.SchemaError, "receipt: expected bytes"),
        (lambda: link.unpacker.unpack(b""), rr.Corrupt, "no parcel"),
        (lambda: link.packer.acknowledge(link.hello), rr.Corrupt, "no receipt"),
        (lambda: link.unpacker.unpack(other.hello), rr.SchemaError, "another source"),
        (lambda: link.near.unpacker(other.hello), rr.SchemaError, "create it with `remote`"),
        (lambda: link.near.packer(max_bytes=0), rr.SchemaError, "max_bytes"),
        (lambda: link.near.packer("relay", timeout=0), rr.Busy, "relay"),
        (lambda: link.far.unpacker(other.hello, timeout=0), rr.Busy, "seat"),
        (lambda: link.far.drop_source(-1), rr.SchemaError, "writer"),
        (lambda: pickle.dumps(link.packer), TypeError, "this packer cannot be pickled"),
    ]:
        with pytest.raises(error, match=message):
            call()


def test_a_seat_stays_its_sources_until_that_is_dropped_or_replaced():
    link, second = Link(), Link()
    link.unpacker.close()
    with pytest.raises(rr.Busy):
        link.far.writer(timeout=0)
    with link.far.unpacker(second.hello, 0, replace=True) as unpacker:
        assert unpacker.index == 0
    with pytest.raises(rr.SchemaError, match="dropped or replaced"):
        link.far.unpacker(link.hello)
    link.far.drop_source(0)
    assert link.far.writer(timeout=0).index == 0


def paced_link():
    return Link(samples_per_insert=1, error_buffer=4)


def test_a_parcel_goes_on_after_a_timeout():
    link = paced_link()
    parcel, sampler = link.parcel_of(*range(20)), link.far.sampler()
    with pytest.raises(rr.Timeout):
        link.unpacker.unpack(parcel, 0)
    assert 0 < len(link.far) < 20
    while len(link.far) < 20:
        sampler.sample(1)
        try:
            link.unpacker.unpack(parcel, 0)
        except rr.Timeout:
            continue
    assert link.arrived() == list(range(20))


def test_a_buffer_that_changes_during_an_unpack_does_no_harm(soon):
    link = paced_link()
    parcel = bytearray(link.parcel_of(*range(20)))

    def spoil_and_sample():
        parcel[:] = bytes(len(parcel))
        sampler = link.far.sampler()
        for _ in range(20):
            sampler.sample(1)

    soon(spoil_and_sample)
    link.unpacker.unpack(parcel, 10)
    assert link.arrived() == list(range(20))


def test_another_thread_can_write_and_ask_while_a_packer_waits(soon):
    link = Link()
    soon(lambda: link.writer.add({"serial": 7 + link.packer.unacknowledged}))
    link.unpacker.unpack(link.packer.pack(10))
    assert link.arrived() == [7]


def waiting_call(which):
    link = paced_link()
    if which == "pack":
        return link.packer, link.packer.pack
    parcel = link.parcel_of(*range(20))
    return link.unpacker, lambda: link.unpacker.unpack(parcel)


@pytest.mark.parametrize("which", ["pack", "unpack"])
def test_closing_ends_a_wait(which, soon):
    handle, call = waiting_call(which)
    soon(handle.close)
    with pytest.raises(rr.Closed, match="closed during a wait"):
        call()
    with pytest.raises(rr.Closed, match=f"the {which}er is closed"):
        call()
    assert repr(handle).endswith(", closed>")


@pytest.mark.parametrize("which", ["pack", "unpack"])
def test_ctrl_c_ends_a_wait(which, soon):
    _, call = waiting_call(which)
    soon(lambda: signal.pthread_kill(threading.main_thread().ident, signal.SIGINT))
    with pytest.raises(KeyboardInterrupt):
        call()


def test_a_forked_child_cannot_use_its_parents_handles(start):
    link = Link()
    receipt = link.unpacker.receipt()

    def child():
        for call in (
            lambda: link.packer.pack(0),
            lambda: link.packer.acknowledge(receipt),
            lambda: link.unpacker.unpack(link.hello),
            link.unpacker.receipt,
        ):
            with pytest.raises(rr.Error, match="fork"):
                call()
        link.packer.close()
        link.unpacker.close()
        os._exit(0)

    process = start(child)
    process.join()
    assert process.exitcode == 0
    link.unpacker.unpack(link.parcel_of(3))
    assert link.arrived() == [3]


def test_a_remote_writer_gives_no_ids():
    table = rr.create(ROWS, 64, writers=2, streams=2)
    writer, vector = table.writer(), table.vector_writer()
    writer._make_remote(5)
    vector._make_remote(6)
    assert (writer.index, vector.index) == (5, 6)
    assert writer.add({"serial": 1}) is writer.extend({"serial": [2, 3]}) is None
    assert vector.add({"serial": [4, 5]}) is None
    with pytest.raises(rr.SchemaError, match="cannot clear"):
        writer.clear()
    assert len(table) == 5
