import os
import tempfile

import pytest
import torch

torch.set_num_threads(1)


@pytest.fixture(autouse=True)
def own_tables(monkeypatch):
    with tempfile.TemporaryDirectory(dir=os.environ.get("REPLAYRING_DIR", "/dev/shm")) as path:
        monkeypatch.setenv("REPLAYRING_DIR", path)
        yield
