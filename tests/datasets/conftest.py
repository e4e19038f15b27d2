import os
import tempfile

import pytest


@pytest.fixture(autouse=True)
def own_tables(monkeypatch, tmp_path):
    monkeypatch.setenv("MINARI_DATASETS_PATH", str(tmp_path / "minari"))
    with tempfile.TemporaryDirectory(dir=os.environ.get("REPLAYRING_DIR", "/dev/shm")) as path:
        monkeypatch.setenv("REPLAYRING_DIR", path)
        yield
