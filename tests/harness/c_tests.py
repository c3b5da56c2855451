"""Runs the tests of a C program, built on tests/support, one to a process."""

import os
import subprocess

from harness import BIN


def names(program):
    return subprocess.check_output([BIN / program, "--list"], text=True).split()


def run(program, name, **env):
    done = subprocess.run(
        [BIN / program, name],
        env={**os.environ, **env},
        capture_output=True,
        text=True,
        errors="replace",
        timeout=200,
    )
    assert done.returncode == 0, done.stdout + done.stderr
    assert f"\nok 1 - {name}\n" in done.stdout
    assert done.stderr == "", f"the library must never print:\n{done.stderr}"
