"""Pops that wait on one Redis queue, and what a push then costs the server."""

import contextlib
import re
import subprocess

from harness import BIN, HOLDFAST
from harness.process import PATIENCE, wait_until

WATCHERS = 2  # of the pops, the number that block on the queue itself


class IdlePops(contextlib.ExitStack):
    """`servers` are all that could have the queue."""

    def __init__(self, servers, url, queue):
        super().__init__()
        self.url, self.queue = url, queue
        self.processes = []
        self._admins = [self.enter_context(server.client()) for server in servers]
        self._await_blocked(0)  # those of an earlier test may not be gone yet

    def _await_blocked(self, count):
        def blocked():
            return sum(admin.info("clients")["blocked_clients"] for admin in self._admins)

        wait_until(lambda: blocked() == count, f"{count} blocked pops")
        self._blocked = count

    def _start(self, commands, pops):
        for command in commands:
            self.processes.append(
                self.enter_context(subprocess.Popen(command, stdout=subprocess.PIPE))
            )
            self.callback(self.processes[-1].kill)
        self._await_blocked(self._blocked + pops)
        return self.processes[-len(commands) :]

    def start_processes(self, count, wait="600s", program=HOLDFAST):
        command = [program, "--store", self.url, "queue", "pop", self.queue, "-w", wait]
        return self._start([command] * count, count)

    def start_threads(self, count):
        return self._start([[BIN / "poppers", self.url, self.queue, str(count)]], count)

    def cost_of_a_push(self, key):
        """The commands that a single server runs, in scripts or not, from a push until the other
        pops are at rest again. One that blocks counts once."""
        [admin] = self._admins

        def commands():
            stats = admin.info("commandstats").items()
            return sum(it["calls"] for name, it in stats if not re.search("_info|_client", name))

        def is_at_rest():
            blocked = [client["cmd"] for client in admin.client_list() if "b" in client["flags"]]
            return len(blocked) == self._blocked and blocked.count("blmove") >= WATCHERS

        before = commands()
        admin.rpush(key, "x")
        self._blocked -= 1
        wait_until(is_at_rest, "the other pops to block")
        return commands() - before

    def popped(self):
        """All that they printed, once they have ended."""
        return b"".join(one.communicate(timeout=PATIENCE)[0] for one in self.processes)
