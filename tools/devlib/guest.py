"""Runs tests in virtual machines: for NUMA nodes, real cgroups, reboots and power cuts.

To add some:

1. Write a C program whose main() calls guest_main(). It is the machine's first process, and
   tests/guest/init.h says what its tests can do. tests/guest/restarts.c is a short example.
2. Build it with `guest_dep` and `build_by_default: false`, as tests/guest/meson.build does.
3. Give it a line in MACHINES, and run `tools/dev guest MACHINE [--only TEST]`.

A machine with `disk_mib` has an ext4 or XFS image at /disk, which is made once for each run of the
machine and kept from boot to boot. A test that calls guest_reboot() or guest_cut_power() prints a
request. QEMU is then killed, and booted again with the test's number on the kernel's command line.

A power cut loses all that the guest's kernel had not sent to the disk. What it had sent is kept,
flushed or not, so this finds a missing fsync(), but not a missing flush of a drive's own cache.

The processor is emulated, so a boot takes a few seconds, and tests should use tens of MiB.
"""

import platform
import re
import shutil
import subprocess
import tempfile
import threading
from collections.abc import Iterable
from dataclasses import dataclass
from pathlib import Path

import debs
import host
import suites
from builds import PLAIN

PACKAGES = {
    "qemu-system-x86": "command -v qemu-system-x86_64",
    "cpio": "command -v cpio",
    "e2fsprogs": "test -x /sbin/mkfs.ext4",
    "xfsprogs": "test -x /sbin/mkfs.xfs",
}
MKFS = {"ext4": ["/sbin/mkfs.ext4", "-q", "-b", "4096"], "xfs": ["/sbin/mkfs.xfs", "-q"]}
MODULES = {"ext4": [], "xfs": ["libcrc32c.ko", "xfs.ko"]}  # In the order in which they load.
SECONDS_PER_BOOT = 600
RESTART = re.compile(r"# restart: (.*)")


@dataclass(frozen=True)
class Machine:
    init: str  # A target of the build, as are the `programs`, which are put in / by their names.
    programs: tuple[str, ...] = ("tools/command/replayring",)
    nodes: tuple[int, ...] = (384,)  # The MiB of each NUMA node. Node n has processor n.
    distances: tuple[tuple[int, int, int], ...] = ()  # From a node, to a node, how far.
    cgroups: int = 2  # The version that is mounted.
    disk_mib: int = 0
    filesystem: str = "ext4"


MACHINES = {
    "even": Machine("tests/numa/guest", (*Machine.programs, "perf/numa"), nodes=(256, 256)),
    # The node with no memory is nearer to the last than to the first.
    "uneven": Machine(
        "tests/numa/guest", nodes=(448, 0, 64), distances=((0, 1, 30), (0, 2, 30), (1, 2, 15))
    ),
    "cgroups1": Machine("tests/guest/cgroups", cgroups=1, disk_mib=512),
    "cgroups2": Machine("tests/guest/cgroups", cgroups=2, disk_mib=512),
    "restarts": Machine("tests/guest/restarts", disk_mib=64),
    "disks1": Machine("tests/guest/disks", cgroups=1, disk_mib=768),
    "disks2": Machine("tests/guest/disks", ("tools/examples/flight_recorder",), disk_mib=768),
    "xfs": Machine("tests/guest/disks", disk_mib=768, filesystem="xfs"),
}


def find_modules(machine: Machine, kernel: Path) -> list[Path]:
    """Those that the kernel's package has beside it, uncompressed."""
    modules = kernel.parent.parent / "lib/modules" / kernel.name.removeprefix("vmlinuz-")
    return [path for name in MODULES[machine.filesystem] for path in modules.rglob(name)]


def make_initramfs(machine: Machine, kernel: Path, directory: Path) -> Path:
    """The programs, with the shared libraries that they load."""
    PLAIN.compile(machine.init, *machine.programs)
    root = directory / "root"
    files = {Path(built).name: PLAIN.directory / built for built in machine.programs}
    files["init"] = PLAIN.directory / machine.init
    for library in re.findall(r"(/\S+) \(0x", host.run(["ldd", *files.values()])):
        files[library[1:] if "ld-linux" in library else f"lib/{Path(library).name}"] = Path(library)
    files |= {f"{index}.ko": path for index, path in enumerate(find_modules(machine, kernel))}
    for name, source in files.items():
        (root / name).parent.mkdir(parents=True, exist_ok=True)
        shutil.copy(source, root / name)
    host.run(["sh", "-c", "find . | cpio --create --format=newc > ../root.cpio"], cwd=root)
    return directory / "root.cpio"


def qemu_command(machine: Machine, kernel: Path, directory: Path) -> list[str]:
    sizes = machine.nodes
    command = ["qemu-system-x86_64", "-accel", "tcg", "-cpu", "qemu64", "-no-reboot"]
    command += ["-nic", "none", "-nodefaults", "-display", "none", "-serial", "stdio"]
    command += ["-m", str(sum(sizes)), "-smp", f"{len(sizes)},sockets={len(sizes)}"]
    for node, size in enumerate(sizes):
        command += ["-object", f"memory-backend-ram,id=m{node},size={size}M"] if size else []
        command += ["-numa", f"node,nodeid={node},cpus={node}" + f",memdev=m{node}" * bool(size)]
    for source, target, distance in machine.distances:
        command += ["-numa", f"dist,src={source},dst={target},val={distance}"]
    if machine.disk_mib:
        disk = directory / "disk.img"
        with disk.open("wb") as image:
            image.truncate(machine.disk_mib << 20)
        host.run([*MKFS[machine.filesystem], disk])
        # Debian's kernel for clouds needs no module for NVMe, and the host need not flush.
        command += ["-drive", f"id=disk,if=none,format=raw,cache=unsafe,file={disk}"]
        command += ["-device", "nvme,serial=disk,drive=disk"]
    initramfs = make_initramfs(machine, kernel, directory)
    return [*command, "-kernel", str(kernel), "-initrd", str(initramfs)]


def boot(command: list[str], variables: str) -> str:
    """Returns what the machine printed, until it ended or asked for a restart."""
    # A machine this small has huge pages off by default.
    options = "console=ttyS0 quiet panic=-1 no_timer_check transparent_hugepage=madvise"
    lines = []
    with subprocess.Popen(
        [*command, "-append", f"{options} {variables}"],
        stdin=subprocess.DEVNULL,
        stdout=subprocess.PIPE,
        errors="replace",
    ) as qemu:
        watchdog = threading.Timer(SECONDS_PER_BOOT, qemu.kill)
        watchdog.start()
        try:
            for line in qemu.stdout or ():
                lines.append(line)
                print(line, end="", flush=True)
                if RESTART.search(line):
                    break
        finally:
            watchdog.cancel()
            qemu.kill()
    return "".join(lines)


def run_machine(name: str, kernel: Path, only: str) -> suites.Tally:
    machine = MACHINES[name]
    variables = f"MACHINE={name} CGROUPS={machine.cgroups} DISK={machine.disk_mib} ONLY={only}"
    variables += f" FILESYSTEM={machine.filesystem}"
    if MODULES[machine.filesystem] and not find_modules(machine, kernel):
        host.say(f"skipped the machine {name}: the kernel has no module for {machine.filesystem}")
        return suites.Tally(skipped=1)
    with tempfile.TemporaryDirectory(dir=host.BUILD, prefix="guest-") as directory:
        command = qemu_command(machine, kernel, Path(directory))
        host.say(f"booting the machine {name}")
        output = last = boot(command, variables)
        while request := RESTART.search(last):
            last = boot(command, f"{variables} {request[1]}")
            output += last
    # The plan comes last, so a machine that crashed has none.
    finished = re.search(r"^1\.\.[1-9]", last, re.MULTILINE)
    return suites.count_program("OK" if finished else "FAIL", output)


def run(
    names: Iterable[str] = MACHINES, kernel: Path | None = None, only: str = ""
) -> suites.Tally:
    if platform.machine() != "x86_64":
        host.say("skipped: the virtual machine runs this host's programs, which must be x86-64")
        return suites.Tally(skipped=1)
    host.install(PACKAGES)
    kernel = kernel or debs.kernel()
    return sum((run_machine(name, kernel, only) for name in names), suites.Tally())
