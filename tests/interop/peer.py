"""A peer library in a process of its own, and the proof that it shares a lock with holdfast.

A peer reads calls, one to a line with tabs between the words, and answers each with one line. It
first says `ready`, and exits at the end of its input. Every peer has at least:

    lock KIND NAME WAIT_MS        -> ok, or busy
    unlock KIND NAME              -> ok
    count KIND NAME FILE ROUNDS   -> ok, having added one to FILE's number under each of the holds
"""

import os
import select
import subprocess
import tempfile
import time

from harness.process import PATIENCE, now


class Peer:
    """peer.call("lock", "mutex", "/a", 0) makes a call; send() and receive() are its halves."""

    def __init__(self, command):
        self._stderr = tempfile.TemporaryFile()  # noqa: SIM115 (closed by close())
        self._buffer = b""
        self.process = subprocess.Popen(
            command, stdin=subprocess.PIPE, stdout=subprocess.PIPE, stderr=self._stderr, bufsize=0
        )
        assert self.receive() == "ready"

    def send(self, *words):
        self.process.stdin.write("\t".join(map(str, words)).encode() + b"\n")

    def has_replied(self, timeout=0):
        return b"\n" in self._buffer or bool(
            select.select([self.process.stdout], [], [], timeout)[0]
        )

    def receive(self, timeout=PATIENCE):
        while b"\n" not in self._buffer:
            assert self.has_replied(timeout), "the peer did not answer"
            data = os.read(self.process.stdout.fileno(), 1 << 20)
            assert data, f"the peer died:\n{self._errors()}"
            self._buffer += data
        line, self._buffer = self._buffer.split(b"\n", 1)
        return line.decode()

    def call(self, *words):
        self.send(*words)
        return self.receive()

    def close(self):
        self.process.kill()
        self.process.communicate()
        self._stderr.close()

    def _errors(self):
        self._stderr.seek(0)
        return self._stderr.read().decode(errors="replace")[-4000:]


def add_one(counter):
    """Slowly, so that two who did it at once would lose an update."""
    value = int(counter.read_text()) + 1
    time.sleep(0.001)
    counter.write_text(str(value))
    return value


def assert_no_update_is_lost(peer, kind, agent, name, counter, rounds=50, peer_name=None):
    """Both sides add to an unprotected file, until the lock has often passed between them."""
    counter.write_text("0")
    total = last = handovers = 0
    deadline = now() + PATIENCE
    while handovers < 10:
        assert now() < deadline, "the two never worked at the same time"
        peer.send("count", kind, peer_name or name, counter, rounds)
        total += rounds
        while not peer.has_replied():
            held = agent.hold(name)
            handovers += int(counter.read_text()) != last
            last = add_one(counter)
            total += 1
            assert agent.unlock(hold=held.hold).status == "OK"
        assert peer.receive() == "ok"
    assert int(counter.read_text()) == total
