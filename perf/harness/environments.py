"""The environments under build/peers, each installed when it is first needed."""

import functools
import re
import shlex
import subprocess
import sys
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

from harness.results import Failure
from places import ENVIRONMENTS, PERF, ROOT


def output_of(command: Sequence[str | Path], given: str = "") -> str:
    """What a program printed. If it fails, the Failure holds its last error."""
    try:
        done = subprocess.run(command, input=given, capture_output=True, text=True, check=False)
    except OSError as error:
        raise Failure(str(error)) from None
    if done.returncode != 0:
        lines = done.stderr.strip().splitlines() or [f"exit status {done.returncode}"]
        raise Failure(([line for line in lines if "error" in line.lower()] or lines)[-1])
    return done.stdout.strip()


@dataclass(frozen=True)
class Environment:
    """The project's own, unless it has packages."""

    name: str
    packages: tuple[str, ...] = ()
    wrapper: tuple[str, ...] = ()  # a command that its worker runs under

    @property
    def python(self) -> Path:
        return ENVIRONMENTS / self.name / "bin/python" if self.packages else Path(sys.executable)

    def install(self) -> None:
        stamp = ENVIRONMENTS / self.name / "installed"
        wanted = shlex.join(self.packages)
        if not self.packages or (stamp.exists() and stamp.read_text() == wanted):
            return
        print(f"installing {wanted} in {stamp.parent.relative_to(ROOT)}", flush=True)
        output_of([sys.executable, "-m", "venv", stamp.parent])
        output_of([self.python, "-m", "pip", "install", "--quiet", *self.packages])
        self.adapt()
        stamp.write_text(wanted)

    def adapt(self) -> None:
        """What its packages need once they are installed."""

    def versions(self) -> str:
        names = [re.split("[=<>]", package)[0] for package in self.packages]
        script = (
            "import importlib.metadata as m; print(*(f'{n} {m.version(n)}' for n in %r), sep=', ')"
        )
        return output_of([self.python, "-c", script % (names or ["numpy"])])


class Ours(Environment):
    def versions(self) -> str:
        script = "import replayring; print('replayring', replayring.__version__)"
        compiler = output_of(["cc", "--version"]).splitlines()[0]
        return f"{output_of([self.python, '-c', script])}, {super().versions()}, {compiler}"


class Torch(Environment):
    def adapt(self) -> None:
        print("compiling TorchRL's sum tree for this torch", flush=True)
        output_of([self.python, PERF / "rebuild_torchrl.py"])


class Iceoryx(Environment):
    """The system's iceoryx, with our adapter built against it."""

    def install(self) -> None:
        headers = sorted(Path("/usr/include/iceoryx").glob("v*"))
        if not headers:
            raise Failure("there is no /usr/include/iceoryx; install libiceoryx-binding-c-dev")
        adapter = ENVIRONMENTS / self.name / "adapter.so"
        adapter.parent.mkdir(parents=True, exist_ok=True)
        flags = ["-O3", "-shared", "-fPIC", f"-I{headers[-1]}"]
        output_of(["cc", *flags, PERF / "native/iceoryx.c", "-o", adapter, "-liceoryx_binding_c"])

    def versions(self) -> str:
        version = re.search(r"\d+(\.\d+)+", output_of(["iox-roudi", "--version"]))
        return f"iceoryx {version[0] if version else 'of unknown version'}"


def _unshared(option: str, script: str) -> tuple[str, ...]:
    return ("unshare", "--map-root-user", option, "sh", "-ec", f'{script}; exec "$@"', "sh")


# Reverb's server listens on every interface, so it gets a network with nothing but loopback. So
# does Ray.
_LOOPBACK_ONLY = _unshared("--net", 'PATH="$PATH:/usr/sbin:/sbin" ip link set lo up')
# iceoryx has fixed names in /tmp and /dev/shm, so it gets its own. The tree may lie under /tmp.
_OWN_FILES = _unshared(
    "--mount",
    'mount -t tmpfs none /dev/shm; mount -t tmpfs none /tmp; mkdir -p "$PWD"; '
    'mount --no-canonicalize --rbind . "$PWD"',
)

OWN = Ours("own")
ALE = Environment("ale", ("ale-py", "gymnasium", "opencv-python-headless"))
CHARTS = Environment("charts", ("matplotlib",))
_TORCH_PEERS = ("stable-baselines3", "sb3-extra-buffers", "tianshou", "torchrl", "rlox")
_TORCH = Torch("torch", ("torch==2.13.0", *_TORCH_PEERS, "lz4", "zstd", "numpy"))
_MINARI = Environment("minari", ("minari", "h5py", "pyarrow", "pillow", "numpy"))
_RAY = Environment("ray", ("ray", "numpy"), _LOOPBACK_ONLY)
_BY_LIBRARY = {
    "ours_ray": _RAY,
    "bare_ray": _RAY,
    "torchrl_ray": Environment("torchrl-ray", ("torch==2.13.0", "torchrl", "ray"), _LOOPBACK_ONLY),
    "minari": _MINARI,
    "ours_datasets": _MINARI,
    "cpprb": Environment("cpprb", ("cpprb", "numpy")),
    "ours_sb3": _TORCH,
    "sb3": _TORCH,
    "sb3_extra": _TORCH,
    "rlox": _TORCH,
    "tianshou": _TORCH,
    "torchrl": _TORCH,
    "reverb": Environment("reverb", ("dm-reverb", "tensorflow==2.14.*", "numpy<2"), _LOOPBACK_ONLY),
    "iceoryx": Iceoryx("iceoryx", (), _OWN_FILES),
    "iceoryx2": Environment("iceoryx2", ("iceoryx2", "numpy"), _OWN_FILES),
}


def of(library: str) -> Environment:
    return _BY_LIBRARY.get(library, OWN)


@functools.cache
def _attempt(environment: Environment) -> str | Failure:
    try:
        environment.install()
        if environment.wrapper:
            output_of(["env", f"--chdir={ROOT}", *environment.wrapper, "true"])
        return environment.versions()
    except Failure as failure:
        return Failure(f"could not be set up: {failure}")


def prepare(environment: Environment) -> str:
    """Installs what is missing, trying only once, and returns the versions."""
    outcome = _attempt(environment)
    if isinstance(outcome, Failure):
        raise outcome
    return outcome
