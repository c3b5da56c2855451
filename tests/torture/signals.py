"""Signals to `holdfast run`, its job, and the processes between them."""

import contextlib
import os
import signal
import subprocess
import time
from pathlib import Path

from harness import HOLDFAST
from harness.process import PATIENCE, now
from torture.checker import OVERRUN
from torture.clients import Client
from torture.faults import Fault
from torture.history import MS, clock

NAME = "/signalled"
FLOOD = 600

# It exits when it is told to stop, and leaves its worker behind.
SCRIPT = "sh", "-c", """trap '' USR1; trap 'exit 143' TERM; "$@" & wait $!""", "sh"


def _child(pid):
    [child] = Path(f"/proc/{pid}/task/{pid}/children").read_text().split()
    return int(child)


def _flood(holdfast):
    """The kernel merges signals that come with no pause, and on a busy machine pauses are long."""
    hurry_at = now() + 1
    for _ in range(FLOOD):
        os.kill(holdfast, signal.SIGUSR1)
        if now() < hurry_at:
            time.sleep(0.0005)
    os.kill(holdfast, signal.SIGTERM)


def _kill_both(holdfast):
    guard = _child(holdfast)
    relay = _child(guard)
    os.kill(relay, signal.SIGSTOP)  # so that it cannot act on the guard's death
    os.kill(guard, signal.SIGKILL)
    with contextlib.suppress(ProcessLookupError):  # holdfast was quicker
        os.kill(relay, signal.SIGKILL)


WAYS = {
    "term": lambda holdfast: os.kill(holdfast, signal.SIGTERM),
    "term-group": lambda holdfast: os.killpg(holdfast, signal.SIGTERM),
    "usr1-flood": _flood,
    "guard-kill": lambda holdfast: os.kill(_child(holdfast), signal.SIGKILL),
    "relay-kill": lambda holdfast: os.kill(_child(_child(holdfast)), signal.SIGKILL),
    "guard-and-relay-kill": _kill_both,
}


class _Run(Client):
    def start(self, length_ms, stubborn=0, script=()):
        run = [HOLDFAST, "run", "--store", self.url, "--wait", "2s", NAME, "--", *script]
        self._start = clock()
        self._spawn(
            [*run, *self.command, "job", "x", length_ms, stubborn],
            stdin=subprocess.DEVNULL,
            stdout=subprocess.PIPE,
            start_new_session=True,
        )
        return self

    def finish(self, kind):
        status, errors = self._reap()
        self.process.stdout.close()
        if status is not None:
            self.journal.note(kind, NAME, f"{self.name}: {errors}", self._start, status)


class SignalledJobs(Client):
    """Each fault starts a long job and a short one that waits for it, and then stops the first."""

    def _running_job(self):
        """In an outage holdfast exits without starting the job. None if that lasts."""
        script, stubborn = self.random.choice([SCRIPT, SCRIPT, ()]), self.random.randrange(2)
        deadline = now() + PATIENCE
        while now() < deadline:
            job = _Run(self.journal, self.name, self.url, env=self.env)
            job.start(OVERRUN // MS, stubborn, script)
            if job.process.stdout.readline():
                return job
            job.finish("exit")
            time.sleep(0.1)
        return None

    @contextlib.contextmanager
    def _strike(self, send):
        struck = False
        if job := self._running_job():
            successor = _Run(self.journal, f"{self.name}-next", self.url, env=self.env).start(50)
            # An outage may have ended the job meanwhile.
            with contextlib.suppress(ProcessLookupError, FileNotFoundError, ValueError):
                send(job.process.pid)
                struck = True
            successor.finish("exit")
            job.finish("stopped" if struck else "exit")
        yield lambda: struck

    def faults(self):
        return [
            Fault(kind, self.name, lambda send=send: self._strike(send), (0, 0))
            for kind, send in WAYS.items()
        ]
