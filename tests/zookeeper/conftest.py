import contextlib
import select
import subprocess

import pytest

from harness import BIN
from harness.process import PATIENCE


@pytest.fixture
def tree(store):
    """A kazoo client, to see and change the nodes behind holdfast's back."""
    with store.server.client() as client:
        yield client


class Program:
    """One of this folder's programs, which prints lines and exits at the end of its input."""

    def __init__(self, name, *arguments):
        self.process = subprocess.Popen(
            [BIN / name, *arguments], stdin=subprocess.PIPE, stdout=subprocess.PIPE, bufsize=0
        )

    def has_printed(self, timeout):
        return bool(select.select([self.process.stdout], [], [], timeout)[0])

    def read(self):
        assert self.has_printed(PATIENCE), "the program printed nothing"
        line = self.process.stdout.readline().decode()
        assert line, "the program ended"
        return line.rstrip("\n")

    def go_on(self):
        self.process.stdin.write(b"\n")

    def close(self):
        with self.process:
            self.process.stdin.close()
            try:
                assert self.process.wait(PATIENCE) == 0
            finally:
                self.process.kill()


@pytest.fixture
def programs():
    with contextlib.ExitStack() as stack:
        yield lambda *command: stack.enter_context(contextlib.closing(Program(*command)))
