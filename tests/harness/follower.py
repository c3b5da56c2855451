"""Drives push/follower.c, and tells a change that was pushed from one that was polled for.

A client that watches many names looks unprompted every 0.5 s while it polls, and every 5 s while
the store pushes. So the store pushes if the client is quiet for longer than the first, and sees
changes sooner than the second.
"""

import contextlib
import time

from harness.process import PATIENCE, now, wait_until
from harness.program import Program

QUIET = 0.6
PROMPT = 4
FEW_NAMES = 10


class Follower(Program):
    def __init__(self, url):
        super().__init__("push_follower", url)
        self._unread = []

    def tell(self, line):
        self.process.stdin.write(f"{line}\n".encode())

    def _read(self, deadline, wanted):
        return self.read(max(deadline - now(), 0), repr(wanted))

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
