"""The released commits, each built from git in a directory of its own under build/released/."""

import shutil
from dataclasses import dataclass
from pathlib import Path

import host
from builds import Build

# Oldest first. A commit that is listed here stays for good.
COMMITS = ("197646fecc88e7289ada63fad197d18a7c8c653e",)

# A later compiler may warn about old code, so warnings are not errors here.
OPTIONS = ("-Dpython=true", "-Dtests=enabled")


@dataclass(frozen=True)
class Release:
    commit: str

    @property
    def name(self) -> str:
        return self.commit[:7]

    @property
    def source(self) -> Path:
        return host.BUILD / "released" / self.name / "source"

    @property
    def build(self) -> Build:
        return Build(f"released/{self.name}/build", (str(self.source), *OPTIONS))

    def unpack(self) -> None:
        if self.source.exists():
            return
        if host.capture(["git", "cat-file", "-e", f"{self.commit}^{{commit}}"]).returncode != 0:
            raise host.Failure(
                f"the released commit {self.name} is not in this copy of the repository; "
                "in a shallow clone run `git fetch --unshallow`, and otherwise use a full clone"
            )
        # The source gets its name last, so that an interrupted run leaves no half of it.
        partial = self.source.with_name("partial")
        shutil.rmtree(partial, ignore_errors=True)
        partial.mkdir(parents=True)
        archive = partial / "source.tar"
        host.run(["git", "archive", "--output", archive, self.commit])
        host.run(["tar", "--extract", "--file", archive, "--directory", partial])
        archive.unlink()
        partial.rename(self.source)

    def compile(self) -> None:
        self.unpack()
        self.build.compile()


RELEASES = {release.name: release for release in map(Release, COMMITS)}
