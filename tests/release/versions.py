"""The released versions, built from the repository's history, and today's."""

import fcntl
import functools
import os
import shutil
import subprocess
from pathlib import Path
from typing import NamedTuple

from harness import BUILD, ROOT
from harness.agent import Agent

# One line for each release.
RELEASED_COMMITS = [
    "4d8f504bd25dcdb67f02537c340720b7f0221fc2",
]

C_TESTS = "conformance", "collections", "once"
PROGRAMS = "agent", "balance", "inventory", "leader", *C_TESTS


class Version(NamedTuple):
    name: str
    prefix: Path  # has bin/ and lib/
    source: Path

    def program(self, name):
        return self.prefix / "bin" / name

    @property
    def env(self):
        """Makes `holdfast` this version's command."""
        return {"PATH": f"{self.prefix / 'bin'}:{os.environ['PATH']}"}

    def agent(self, url):
        class OwnAgent(Agent):
            program = self.program("agent")

        return OwnAgent(url)

    def on_todays_library(self, folder):
        """The same programs, as they are once only the library has been upgraded."""
        shutil.copytree(self.prefix / "bin", folder / "bin")
        (folder / "lib").symlink_to(BUILD / "lib")
        return self._replace(prefix=folder)


TODAY = Version("today", BUILD, ROOT)


def _run(*command):
    done = subprocess.run(command, capture_output=True, text=True)
    assert done.returncode == 0, done.stdout + done.stderr


def _build(commit, source, prefix):
    found = subprocess.run(["git", "-C", ROOT, "cat-file", "-e", commit], capture_output=True)
    assert found.returncode == 0, (
        f"the released commit {commit} is not in the history of {ROOT}; "
        "use a full clone, or run `git fetch --unshallow`"
    )
    source.mkdir(exist_ok=True)
    archive = source.with_suffix(".tar")
    _run("git", "-C", ROOT, "archive", "-o", archive, commit)
    _run("tar", "-xf", archive, "-C", source)
    # Each program then loads the library from ../lib, wherever it is copied to.
    settings = "-DHOLDFAST_TESTS=ON", "-DCMAKE_BUILD_RPATH_USE_ORIGIN=ON"
    _run("cmake", "-S", source, "-B", prefix, "-G", "Ninja", *settings)
    _run("cmake", "--build", prefix, "--target", "src/all", "holdfast_cli", *PROGRAMS)


@functools.cache
def release(commit):
    """Builds it in build/releases, once for all workers and later runs."""
    folder = ROOT / "build" / "releases" / commit[:7]
    folder.mkdir(parents=True, exist_ok=True)
    version = Version(folder.name, folder / "build", folder / "source")
    with open(folder / "lock", "w") as lock:
        fcntl.flock(lock, fcntl.LOCK_EX)
        done, wanted = folder / "done", " ".join(PROGRAMS)
        if not done.exists() or done.read_text() != wanted:
            _build(commit, version.source, version.prefix)
            done.write_text(wanted)
    return version


def releases():
    return [release(commit) for commit in RELEASED_COMMITS]
