"""Drives a test's C program that prints lines, and exits at the end of its input."""

import select
import subprocess

from harness import BIN
from harness.process import PATIENCE


class Program:
    def __init__(self, name, *arguments):
        self.process = subprocess.Popen(
            [BIN / name, *arguments], stdin=subprocess.PIPE, stdout=subprocess.PIPE, bufsize=0
        )

    def has_printed(self, timeout):
        return bool(select.select([self.process.stdout], [], [], timeout)[0])

    def read(self, timeout=PATIENCE, wanted="a line"):
        assert self.has_printed(timeout), f"the program did not print {wanted}"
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
