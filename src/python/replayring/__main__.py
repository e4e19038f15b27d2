"""`python -m replayring` runs the command, also where pip's scripts are not on the PATH."""

import os
import signal
import sys
from importlib import resources

if __name__ == "__main__":
    # Python ignores these two, and a program would inherit that.
    signal.signal(signal.SIGPIPE, signal.SIG_DFL)
    signal.signal(signal.SIGXFSZ, signal.SIG_DFL)
    os.execv(str(resources.files("replayring") / "replayring"), ["replayring", *sys.argv[1:]])
