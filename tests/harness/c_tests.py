"""Runs the tests of a C program, built on tests/support, one to a process."""

import os
import socket
import subprocess
from concurrent.futures import ThreadPoolExecutor

from harness import BIN


class Name(str):
    """A test's name, which knows the features that the test `needs` of a store."""

    def __new__(cls, line):
        name, *needs = line.split()
        made = super().__new__(cls, name)
        made.needs = needs
        return made


def names(program):
    listed = subprocess.check_output([BIN / program, "--list"], text=True)
    return [Name(line) for line in listed.splitlines()]


def run(program, name, pass_fds=(), **env):
    done = subprocess.run(
        [BIN / program, name],
        env={**os.environ, **env},
        capture_output=True,
        text=True,
        errors="replace",
        timeout=200,
        pass_fds=pass_fds,
    )
    assert done.returncode == 0, done.stdout + done.stderr
    assert f"\nok 1 - {name}\n" in done.stdout
    assert done.stderr == "", f"the library must never print:\n{done.stderr}"


def _obey(link, channel):
    with channel, channel.makefile() as commands:
        for command in commands:
            method, *numbers = command.split()
            getattr(link, method)(*map(float, numbers))
            channel.sendall(b"\n")


def run_with_link(program, name, store, link, **params):
    """For a test on conformance/fixture.h, whose tell_link() calls methods of `link`."""
    ours, theirs = socket.socketpair()
    with ThreadPoolExecutor(1) as pool, theirs:
        obeying = pool.submit(_obey, link, ours)
        run(
            program,
            name,
            pass_fds=[theirs.fileno()],
            TEST_STORE=store.url(**params),
            TEST_FAMILY=store.family,
            TEST_LINK=link.url(**params),
            TEST_LINK_FD=str(theirs.fileno()),
        )
    obeying.result()
