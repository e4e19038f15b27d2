"""Meson builds, each in a directory of its own under build/."""

import os
import shutil
from dataclasses import dataclass
from pathlib import Path

import host


@dataclass(frozen=True)
class Build:
    name: str
    options: tuple[str, ...]

    @property
    def directory(self) -> Path:
        return host.BUILD / self.name

    def configure(self) -> None:
        """Configures afresh if the options or Meson changed. Ninja sees to all other changes."""
        stamp = self.directory / "dev-options"
        wanted = "\n".join([str(shutil.which("meson")), *self.options])
        if stamp.exists() and stamp.read_text() == wanted:
            host.run(["ninja", "-C", self.directory, "build.ninja"])
            return
        shutil.rmtree(self.directory, ignore_errors=True)
        host.run(["meson", "setup", self.directory, *self.options])
        stamp.write_text(wanted)

    def compile(self, *targets: str) -> None:
        host.say(f"building {self.directory.relative_to(host.ROOT)}")
        self.configure()
        host.run(["ninja", "-C", self.directory, "-j", str(host.CORES), *targets])

    def environment(self) -> dict[str, str]:
        """What a process needs to find this build's Python package and command."""
        return {
            "PYTHONPATH": str(self.directory / "src/python"),
            "PATH": f"{self.directory / 'tools/command'}{os.pathsep}{os.environ['PATH']}",
        }


CHECKED = ("-Dpython=true", "-Dtests=enabled", "-Dwerror=true")
PLAIN = Build("plain", CHECKED)

# For the sanitizers that are at their best in clang. Such builds need only the plain test programs.
CLANG = (f"--native-file={host.HERE / 'machines/clang.ini'}", "-Dtests=auto", "-Db_lundef=false")
CLANG_PACKAGES = {
    "clang": "command -v clang",
    "libclang-rt-dev": "ls $(clang -print-runtime-dir)/libclang_rt.fuzzer*",
}
