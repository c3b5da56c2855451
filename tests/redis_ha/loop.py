"""The other end of loop.c: a process with many locks in flight, named n0, n1 and so on."""

import collections
import queue
import subprocess
import threading

from harness import BIN
from harness.process import PATIENCE

Event = collections.namedtuple("Event", "kind status token message")


class Loop:
    def __init__(self, url):
        self._process = subprocess.Popen(
            [BIN / "redis_loop", url], stdin=subprocess.PIPE, stdout=subprocess.PIPE, text=True
        )
        self._lines = queue.Queue()
        self._reader = threading.Thread(
            target=lambda: [*map(self._lines.put, self._process.stdout)]
        )
        self._reader.start()

    def start(self, count, first=0, wait=0, limit=0, names=1 << 20):
        print("lock", first, count, wait, limit, names, file=self._process.stdin, flush=True)

    def events(self, count):
        """The next events, by the number of their request."""
        found = {}
        for _ in range(count):
            kind, number, status, token, message = self._lines.get(timeout=PATIENCE).split(" ", 4)
            assert int(number) not in found, (found[int(number)], kind, status, message)
            found[int(number)] = Event(kind, status, int(token), message.strip())
        return found

    def is_quiet(self):
        return self._lines.empty()

    def lock(self, count, **options):
        self.start(count, **options)
        return self.events(count)

    def hold(self, count, **options):
        events = self.lock(count, **options)
        assert failures(events) == {}
        return events

    def unlock(self, count, first=0):
        print("unlock", first, count, file=self._process.stdin, flush=True)
        return self.events(count)

    def kill(self):
        self._process.kill()
        self._process.wait()
        self._reader.join()
        self._process.stdin.close()
        self._process.stdout.close()


def failures(events):
    return {number: event.status for number, event in events.items() if event.status != "OK"}


def lock_key(namespace, number):
    digest = 2166136261
    for byte in b"n%d" % number:
        digest = (digest ^ byte) * 16777619 % 2**32
    return f"{namespace}:{{{(digest ^ digest >> 16) % 256:02x}}}:lock:n{number}"


def counter_key(namespace, number):
    return lock_key(namespace, number).partition("lock:")[0] + "counter"
