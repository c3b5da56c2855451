"""examples/leader.c, as three replicas."""

import signal
import threading

import pytest

from harness.process import PATIENCE, wait_until


class Replica:
    def __init__(self, shell, address):
        self.process = shell.spawn("leader", "n", address, stderr=None)
        self.lines = []
        threading.Thread(target=self._read, daemon=True).start()
        wait_until(lambda: self._stands(shell.json("status", "n")), "it to stand")

    def _stands(self, lock):
        return self.process.pid in [claim["pid"] for claim in lock["holders"] + lock["waiters"]]

    def _read(self):
        for line in self.process.stdout:
            self.lines.append(line)

    def expect(self, start):
        """Takes the first line that starts so, and gives the rest of it."""
        wait_until(lambda: any(line.startswith(start) for line in self.lines), f"'{start}'")
        line = next(line for line in self.lines if line.startswith(start))
        self.lines.remove(line)
        return line.removeprefix(start).strip()


@pytest.mark.only("redis")
def test_replicas_follow_the_leader_through_a_step_down_and_a_pause(store, shell):
    shell.env["HOLDFAST_STORE"] = store.url(lease="60s")
    first, second, third = (Replica(shell, f"host:{port}") for port in (1, 2, 3))
    first_term = int(first.expect("leading in term"))
    assert first.expect("batch") == "1"
    assert [second.expect("following"), third.expect("following")] == ["host:1"] * 2

    first.process.terminate()
    assert first.expect("stepping down:") == "asked to stop"
    assert first.process.wait(PATIENCE) == 0
    assert int(second.expect("leading in term")) > first_term
    assert third.expect("following") == "host:2"

    # With its next renewal far off, only the fence can stop it.
    wait_until(lambda: shell.json("status", "n")["holders"][0]["lease_left_ms"] > 9000, "a renewal")
    second.expect("batch")
    second.process.send_signal(signal.SIGSTOP)
    wait_until(lambda: shell.watch(second.process.pid).stopped, "it to pause")
    shell.ok("break", "-q", "n", "--force", "--now")
    third.expect("leading in term")
    second.process.send_signal(signal.SIGCONT)
    assert "later token" in second.expect("stepping down:")
    assert second.expect("following") == "host:3"
    assert int(third.expect("batch")) > 1
