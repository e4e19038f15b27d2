import os
import sys
import tempfile
from pathlib import Path

import pytest

# For format_reader.py, which decodes compressed values.
sys.path.append(str(Path(__file__).parents[1] / "python"))


@pytest.fixture
def tables(monkeypatch):
    """The directory in which this test's tables live."""
    parent = os.environ.get("REPLAYRING_DIR", "/dev/shm")
    with tempfile.TemporaryDirectory(prefix="replayring-test-", dir=parent) as path:
        monkeypatch.setenv("REPLAYRING_DIR", path)
        yield Path(path)
