"""Builds the Go peers. tests/interop/go is one module, with a folder for each program."""

import fcntl
import subprocess

from harness import ROOT
from harness.process import program

MODULE = ROOT / "tests" / "interop" / "go"


def go_command(name, *arguments):
    """The command that runs the program in the folder `name`. Go rebuilds only what has changed."""
    built = ROOT / "build" / "peers" / f"go-{name}"
    built.parent.mkdir(parents=True, exist_ok=True)
    with open(built.parent / "go.lock", "w") as lock:
        fcntl.flock(lock, fcntl.LOCK_EX)
        command = [
            program("go"),
            "-C",
            MODULE,
            "build",
            "-buildvcs=false",
            "-o",
            built,
            f"./{name}",
        ]
        done = subprocess.run(command, capture_output=True, text=True)
    assert done.returncode == 0, done.stdout + done.stderr
    return [str(built), *map(str, arguments)]
