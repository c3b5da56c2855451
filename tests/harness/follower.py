"""Drives push/follower.c, and tells a change that was pushed from one that was polled for.

A client that watches many names looks unprompted every 0.5 s while it polls, and every 5 s while
the store pushes. So the store pushes if the client is quiet for longer than the first, and sees
changes sooner than the second.
"""

import contextlib
import select
import subprocess
import time

from harness import BIN
from harness.process import PATIENCE, now, wait_until

QUIET = 0.6
PROMPT = 4
FEW_NAMES = 10


class Follower:
    def __init__(self, url):
        self.process = subprocess.Popen(
            [BIN / "push_follower", url], stdin=subprocess.PIPE, stdout=subprocess.PIPE, bufsize=0
        )
        self._unread = []

    def tell(self, line):
        self.process.stdin.write(f"{line}\n".encode())

    def _read(self, deadline, wanted):
        ready = select.select([self.process.stdout], [], [], max(deadline - now(), 0))[0]
        assert ready, f"the follower did not print {wanted!r}"
        line = self.process.stdout.readline().decode()
        assert line, "the follower ended"
        return line.rstrip("\n")

    def sees(self, wanted, within=PROMPT):
        """Passes over other lines."""
        deadline = now() + within
        while (self._unread.pop(0) if self._unread else self._read(deadline, wanted)) != wanted:
            pass

    def watch(self, name, *holders):
        self.tell(f"watch {name}")
        self.sees(" ".join([f"{name}:", *holders]), PATIENCE)
        return self

    def watch_among_many(self, name, *holders):
        """So many that the client relies on pushes."""
        for number in range(FEW_NAMES):
            self.watch(f"{name}-{number}")
        return self.watch(name, *holders)

    def round_trips(self):
        self.tell("trips")
        while not (line := self._read(now() + PATIENCE, "trips")).startswith("trips "):
            self._unread.append(line)
        return int(line.split()[1])

    def close(self):
        with self.process:
            self.process.stdin.close()
            try:
                assert self.process.wait(PATIENCE) == 0
            finally:
                self.process.kill()


@contextlib.contextmanager
def following():
    """Gives a function that starts a Follower."""
    with contextlib.ExitStack() as stack:
        yield lambda url: stack.enter_context(contextlib.closing(Follower(url)))


def await_quiet(*followers):
    """Waits until none of them polls."""

    def are_quiet():
        before = [follower.round_trips() for follower in followers]
        time.sleep(QUIET)
        return before == [follower.round_trips() for follower in followers]

    time.sleep(0.05)  # for the look that follows the start of tracking
    wait_until(are_quiet, "the watches to stop polling")
