"""Boots virtual machines with several NUMA nodes, whose first process is tests/numa/guest.c."""

import platform
import re
import shutil
from pathlib import Path

import debs
import host
import suites
from builds import PLAIN

PACKAGES = {"qemu-system-x86": "command -v qemu-system-x86_64", "cpio": "command -v cpio"}

# The MiB of memory on each node. Every node has one processor, of the same number.
MACHINES = {"even": (256, 256), "uneven": (448, 0, 64)}
PROGRAMS = {
    "init": "tests/numa/guest",
    "replayring": "tools/command/replayring",
    "numa": "perf/numa",
}
TIMEOUT = "600"
HUGE_PAGES = "transparent_hugepage=madvise"  # A machine this small has them off by default.


def initramfs() -> Path:
    """The programs, with the shared libraries that they load."""
    PLAIN.configure()
    host.run(["ninja", "-C", PLAIN.directory, "-j", str(host.CORES), *PROGRAMS.values()])
    root = PLAIN.directory / "guest"
    shutil.rmtree(root, ignore_errors=True)
    files = {name: PLAIN.directory / built for name, built in PROGRAMS.items()}
    for library in re.findall(r"(/\S+) \(0x", host.run(["ldd", *files.values()])):
        files[library[1:] if "ld-linux" in library else f"lib/{Path(library).name}"] = Path(library)
    for name, source in files.items():
        (root / name).parent.mkdir(parents=True, exist_ok=True)
        shutil.copy(source, root / name)
    host.run(["sh", "-c", "find . | cpio --create --format=newc > ../guest.cpio"], cwd=root)
    return root.with_suffix(".cpio")


def boot(machine: str, kernel: Path, image: Path) -> suites.Tally:
    sizes = MACHINES[machine]
    host.say(f"booting a machine with nodes of {', '.join(map(str, sizes))} MiB")
    command = ["timeout", TIMEOUT, "qemu-system-x86_64", "-accel", "tcg", "-cpu", "qemu64"]
    command += ["-nic", "none", "-nodefaults", "-display", "none", "-serial", "stdio", "-no-reboot"]
    command += ["-m", str(sum(sizes)), "-smp", f"{len(sizes)},sockets={len(sizes)}"]
    for node, size in enumerate(sizes):
        command += ["-object", f"memory-backend-ram,id=m{node},size={size}M"] if size else []
        command += ["-numa", f"node,nodeid={node},cpus={node}" + f",memdev=m{node}" * bool(size)]
    if len(sizes) == 3:  # The node with no memory is nearer to the last than to the first.
        for source, target, distance in ((0, 1, 30), (0, 2, 30), (1, 2, 15)):
            command += ["-numa", f"dist,src={source},dst={target},val={distance}"]
    command += ["-kernel", str(kernel), "-initrd", str(image)]
    command += ["-append", f"console=ttyS0 quiet panic=-1 no_timer_check {HUGE_PAGES} -- {machine}"]
    result = host.capture(command)
    print(result.stdout, end="", flush=True)
    # The plan comes last, so a machine that crashed has none.
    finished = result.returncode == 0 and re.search(r"^1\.\.[1-9]", result.stdout, re.MULTILINE)
    return suites.count_program("OK" if finished else "FAIL", result.stdout)


def run(kernel: Path | None = None) -> suites.Tally:
    if platform.machine() != "x86_64":
        host.say("skipped: the virtual machine runs this host's programs, which must be x86-64")
        return suites.Tally(skipped=1)
    host.install(PACKAGES)
    kernel, image = kernel or debs.kernel(), initramfs()
    return sum((boot(machine, kernel, image) for machine in MACHINES), suites.Tally())
