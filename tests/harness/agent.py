"""A separate process that calls the C API on request; tests/agent/agent.c lists the calls."""

import itertools
import json
import os
import re
import select
import signal
import subprocess
import tempfile
from types import SimpleNamespace

from harness import BIN
from harness.process import PATIENCE, await_stop
from harness.queueing import wait_until_queued

FOREVER = 2**63 - 1


class Agent:
    """agent.lock(name="a", wait=100) makes a call; send() and receive() are its two halves.

    A reply has `status` ("OK", "BUSY", ...), `error`, the call's own fields, and `at`, the time at
    which it returned.
    """

    program = "agent"

    def __init__(self, url, env=None):
        self._stderr = tempfile.TemporaryFile()  # noqa: SIM115 (closed by close())
        self._killed = False
        self._buffer = b""
        self.process = subprocess.Popen(
            [BIN / self.program, url],
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            stderr=self._stderr,
            bufsize=0,
            env={**os.environ, **(env or {})},
        )
        self.opened = self.receive()

    def send(self, call, **arguments):
        self.process.stdin.write(json.dumps({"call": call, **arguments}).encode() + b"\n")

    def has_replied(self, timeout=0):
        poller = select.poll()
        poller.register(self.process.stdout, select.POLLIN)
        return b"\n" in self._buffer or bool(poller.poll(timeout * 1000))

    def receive(self, timeout=PATIENCE):
        while b"\n" not in self._buffer:
            assert self.has_replied(timeout), "the agent did not answer"
            data = os.read(self.process.stdout.fileno(), 1 << 20)
            assert data, f"the agent died:\n{self._errors()}"
            self._buffer += data
        line, self._buffer = self._buffer.split(b"\n", 1)
        return json.loads(line, object_hook=lambda fields: SimpleNamespace(**fields))

    def __getattr__(self, call):
        def make(**arguments):
            self.send(call, **arguments)
            return self.receive()

        return make

    def hold(self, name, **options):
        """Takes a lock that must be granted."""
        reply = self.lock(name=name, **{"wait": PATIENCE * 1000, **options})
        assert reply.status == "OK", reply
        return reply

    def claims(self, name):
        reply = self.inspect(name=name)
        assert reply.status in ("OK", "NOT_FOUND"), reply
        return reply.locks[0].claims if reply.locks else []

    def await_place(self, place, observer, name):
        """Returns once this agent waits for the lock, as the last of that many claims."""
        wait_until_queued(self.process.pid, lambda: len(observer.claims(name)) == place)

    def cancel(self):
        """Ends the call in progress from a signal handler."""
        self.process.send_signal(signal.SIGUSR1)

    def freeze(self):
        self.process.send_signal(signal.SIGSTOP)
        await_stop(self.process)

    def thaw(self):
        self.process.send_signal(signal.SIGCONT)

    def kill(self):
        self._killed = True
        self.process.kill()
        self.process.wait()

    def close(self):
        """Closes the client. The library must have printed nothing, and the sanitizers neither."""
        if self._stderr.closed:
            return
        self.thaw()
        self.cancel()
        self.process.stdin.close()
        try:
            status = self.process.wait(PATIENCE)
            assert self._errors() == "", self._errors()
            assert status == 0 or self._killed
        finally:
            self.kill()
            self.process.stdout.close()
            self._stderr.close()

    def _errors(self):
        self._stderr.seek(0)
        text = self._stderr.read().decode(errors="replace")
        # Said only where a test has let the sanitizer refuse an allocation as malloc() would.
        return re.sub(r"==\d+==WARNING: \w+Sanitizer failed to allocate \w+ bytes\n", "", text)


def queue_behind(holder, name, waiters):
    """Has each of the waiters ask for the lock, and returns once they are queued in that order."""
    for place, waiter in enumerate(waiters, 2):
        waiter.send("lock", name=name, wait=FOREVER)
        waiter.await_place(place, holder, name)


def assert_exclusive(*replies):
    """Checks the ledgers of `contend` calls for P1 and P3, and returns the holds in order."""
    holds = sorted((hold for reply in replies for hold in reply.holds), key=lambda hold: hold.start)
    assert holds, "nobody was granted the lock"
    for earlier, later in itertools.pairwise(holds):
        assert earlier.end <= later.start, f"overlap: {earlier} and {later}"
        assert earlier.token < later.token, f"tokens out of order: {earlier} and {later}"
    return holds
