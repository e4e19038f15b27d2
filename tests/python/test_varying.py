"""Compressed and variable-length fields."""

import numpy as np

import replayring as rr


def test_compressed_fields_are_described_and_take_less():
    frame = rr.Field(("uint8", (84, 84)), compress=True)
    table = rr.create({"frame": frame}, 100, memory=1 << 20, block_bytes=1 << 16)
    assert table.fields == {"frame": frame} and table.fields["frame"].compress
    frames = np.stack([np.eye(84, k=k, dtype=np.uint8) for k in range(50)])
    ids = table.writer().extend({"frame": frames})
    assert np.array_equal(table.sampler().get(ids)["frame"], frames)
    memory = table.stats()["memory"]
    assert memory["block_bytes"] == 1 << 16 and memory["ratio"] > 5
