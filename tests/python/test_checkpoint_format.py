"""The manual's page on the format is enough to read a checkpoint."""

from pathlib import Path

import numpy as np
from format_reader import Reader

import replayring as rr

FIXTURES = Path(__file__).parents[1] / "checkpoint/format1"


def test_a_reader_finds_what_the_table_holds(tmp_path):
    fields = {"frame": rr.Field(("uint8", (30, 40)), compress=True), "t": "int32", "b": "bool"}
    table = rr.create(fields, 900, streams=3, prioritized=True, memory=2**22)
    random = np.random.default_rng(0)
    scene = random.integers(0, 256, (30, 40), np.uint8)
    with table.writer() as writer:
        for t in range(1500):
            kinds = [0 * scene, random.permuted(scene), scene // 255 + t % 7, scene]
            frame = kinds[min(t // 3 // 20 % 6, 3)].astype(np.uint8)
            frame[t % 30, t % 40] //= 3
            writer.add({"frame": frame, "t": t, "b": t % 2}, stream=t % 3, priority=t)
            if t % 500 == 499:
                table.save(tmp_path)

    reader = Reader(tmp_path)
    assert [i for ring in range(3) for i in reader.ids(ring)] == table.ids().tolist()
    for ring in range(3):
        rows = table.sampler().get(reader.ids(ring))
        for name in fields:
            np.testing.assert_equal(list(reader.values(ring, name.encode())), rows[name])
        np.testing.assert_equal(reader.priorities(ring), rows["t"])


def test_a_reader_finds_what_the_fixtures_hold():
    rows = Reader(FIXTURES / "rows")
    assert rows.names == [b"serial", b"echo", b"server", b"gone"]
    assert list(rows.values(1, b"serial")) == list(range(20, 60))
    assert rows.arrays["cursors"][:2] == [(0,), (30,)]

    frames = np.concatenate(list(Reader(FIXTURES / "episodes").values(0, b"obs\xffframes")))
    assert frames.tolist() == [1, 2, 3, 4, 10, 11, 12, 13, 20, 21, 22]

    tokens = list(Reader(FIXTURES / "heaps").values(0, b"tokens"))
    assert len(tokens) == 80 and max(map(len, tokens)) > 30
    for serial, value in enumerate(tokens, 50):
        assert value.tolist() == list(range(3 * serial, 3 * serial + len(value)))
