"""Make an optimised build and run the benchmarks, passing on any arguments."""

import argparse
import os

import host
from builds import Build

# With the optimisation that `pip install` gives users.
RELEASE = Build("release", ("-Dbuildtype=debugoptimized", "-Dpython=true", "-Dtests=disabled"))

# iceoryx and jq are peers, and `ip` gives Reverb a loopback interface of its own.
PEER_PACKAGES = {
    "iceoryx": "command -v iox-roudi",
    "libiceoryx-binding-c-dev": "ls /usr/include/iceoryx/*/iceoryx_binding_c",
    "jq": "command -v jq",
    "iproute2": 'PATH="$PATH:/usr/sbin:/sbin" command -v ip',
}


def main(args: argparse.Namespace) -> int:
    host.enter_venv()
    if not {"--no-peers", "--stored", "--help", "-h"} & set(args.rest):
        try:
            host.install(PEER_PACKAGES)
        except host.Failure as failure:
            host.say(f"{failure}; going on without")
    RELEASE.compile()
    host.run(["ninja", "-C", RELEASE.directory, "perf/libloops.so"])
    env = {**os.environ, **RELEASE.environment(), "REPLAYRING_BUILD": str(RELEASE.directory)}
    os.execvpe("python", ["python", str(host.ROOT / "perf/run.py"), *args.rest], env)
