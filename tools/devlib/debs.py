"""Debian packages that are unpacked under build/, because installing them would change the host:
a kernel would enter its boot menu, and a server would start."""

import re
import shutil
from pathlib import Path

import host


def unpack(package: str, directory: Path) -> None:
    if not host.apt_has(package):
        raise host.Failure(f"this needs the Debian package {package}, and apt does not have it")
    host.say(f"unpacking {package} in {directory.relative_to(host.ROOT)}")
    partial = directory.with_suffix(".partial")
    shutil.rmtree(partial, ignore_errors=True)
    partial.mkdir(parents=True)
    host.run(["apt-get", "download", package], cwd=partial)
    (archive,) = partial.glob("*.deb")
    host.run(["dpkg-deb", "--extract", archive, partial])
    archive.unlink()
    partial.rename(directory)


def promtool() -> Path:
    directory = host.BUILD / "prometheus"
    if not directory.exists():
        unpack("promtool" if host.apt_has("promtool") else "prometheus", directory)
    return directory / "usr/bin/promtool"


def kernel() -> Path:
    """A small x86-64 kernel with NUMA: Debian's for clouds, or Ubuntu's for virtual machines."""
    directory = host.BUILD / "kernel"
    if not directory.exists():
        series = next(filter(host.apt_has, ["linux-image-cloud-amd64", "linux-image-virtual"]), "")
        needs = host.run(["apt-cache", "depends", series]) if series else ""
        if not (release := re.search(r"Depends: (linux-image-\d\S+)", needs)):
            raise host.Failure("apt has no kernel for a virtual machine; give one with --kernel")
        unpack(release[1], directory)
    return next(directory.glob("boot/vmlinuz-*"))
