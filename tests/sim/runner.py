"""Runs the simulator, on the real core or on a broken copy."""

import os
import re
import subprocess
from pathlib import Path
from typing import NamedTuple

from harness import BIN, BUILD, ROOT
from torture.workshop import edited


class Outcome(NamedTuple):
    status: int
    output: str

    @property
    def totals(self):
        rows = re.findall(r"^ *(\d+)  ([a-z].*)$", self.output, re.MULTILINE)
        return {name: int(count) for count, name in rows if name != "digest"}

    @property
    def digest(self):
        return int(re.search(r"^(\w{16})  digest$", self.output, re.MULTILINE)[1], 16)


def run(command, core=None):
    """`core` is a folder from build_core()."""
    env = {**os.environ, "LD_LIBRARY_PATH": str(core)} if core else None
    done = subprocess.run(
        list(map(str, command)),
        env=env,
        stdout=subprocess.PIPE,
        stderr=subprocess.STDOUT,
        text=True,
    )
    return Outcome(done.returncode, done.stdout)


def simulate(*arguments, core=None):
    return run([BIN / "sim", *arguments], core)


def build_core(edits, folder):
    """Compiles only the files that are edited, and links them with the build's other objects."""
    link = (BUILD / "tests/sim/link.txt").read_text().split(";")
    for file, text in edited(edits).items():
        source = folder / Path(file).name
        source.write_text(text)
        (replaced,) = (part for part in link if part.endswith(f"{file.removeprefix('src')}.o"))
        link[link.index(replaced)] = str(source)
    flags = ["-shared", "-fPIC", "-D_GNU_SOURCE", f"-I{ROOT}/include", f"-I{ROOT}/src"]
    outcome = run(["cc", *flags, *link, "-o", folder / "libsim_core.so"])
    assert outcome.status == 0, outcome.output
    return folder
