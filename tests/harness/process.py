"""Ports, clocks and server processes."""

import collections
import contextlib
import os
import random
import shutil
import signal
import socket
import subprocess
import time
from pathlib import Path

# A limit that only a broken product reaches, however busy the machine is.
PATIENCE = 60

_reservations = {}
_retired = collections.deque()


def now():
    """Seconds on the clock that the library and the agent use."""
    return time.clock_gettime(time.CLOCK_BOOTTIME)


def wait_until(condition, what, timeout=PATIENCE):
    """Polls until condition() is truthy, and returns that value."""
    deadline = now() + timeout
    while not (value := condition()):
        assert now() < deadline, f"timed out waiting for {what}"
        time.sleep(0.02)
    return value


def await_stop(process):
    """After SIGSTOP, a child's other threads run on until one of them takes the signal."""
    os.waitid(os.P_PID, process.pid, os.WSTOPPED | os.WEXITED | os.WNOWAIT)


def open_files(pid):
    """What each of a process's descriptors leads to: a path, or a kind such as "socket:[7]"."""
    found = []
    for descriptor in Path(f"/proc/{pid}/fd").iterdir():
        with contextlib.suppress(FileNotFoundError):  # it has just been closed
            found.append(os.readlink(descriptor))
    return found


def free_port():
    """A port that stays ours, even while nothing listens on it.

    It lies below the range that the kernel gives to outgoing connections, and an abstract socket
    reserves it against other test processes.
    """
    while True:
        port = random.SystemRandom().randrange(12000, 32000)
        reservation = socket.socket(socket.AF_UNIX)
        try:
            reservation.bind(f"\0holdfast-test-port-{port}")
            with socket.socket() as probe:
                # A child that another thread is starting keeps the probe open until its exec,
                # which must not stop the server from binding.
                probe.setsockopt(socket.SOL_SOCKET, socket.SO_REUSEADDR, 1)
                probe.bind(("127.0.0.1", port))
        except OSError:
            reservation.close()
            continue
        _reservations[port] = reservation
        return port


def retire_port(port):
    """Gives up a free_port(), though not at once, since a client may still be trying it.

    Each reservation is a descriptor, and select() refuses those past 1023.
    """
    if port in _reservations:
        _retired.append(_reservations.pop(port))
    if len(_retired) > 100:
        _retired.popleft().close()


def program(name, *folders):
    """The path of a program. A missing one fails the test; nothing is skipped."""
    path = shutil.which(name, path=os.pathsep.join([*map(str, folders), os.environ["PATH"]]))
    assert path, f"{name} is not installed; scripts/test installs it"
    return path


class Server:
    """A server in its own process group, with its output in `log`."""

    def __init__(self, command, log, ready, **popen):
        self.command, self.log, self.ready, self.popen = command, log, ready, popen
        self.process = None

    @property
    def running(self):
        return self.process is not None and self.process.poll() is None

    def start(self, wait=True):
        """Starts it unless it is running, and waits until ready() says so."""
        if not self.running:
            with open(self.log, "ab") as log:
                self.process = subprocess.Popen(
                    [str(word) for word in self.command],
                    stdin=subprocess.DEVNULL,
                    stdout=log,
                    stderr=log,
                    start_new_session=True,
                    **self.popen,
                )
        if wait:
            wait_until(self._is_ready, f"{self.command[0]} (see {self.log})")
        return self

    def _is_ready(self):
        assert self.running, f"{self.command[0]} exited:\n{self.log.read_text()[-2000:]}"
        return self.ready()

    def kill(self, how=signal.SIGKILL):
        if self.running:
            os.killpg(self.process.pid, how)
            self.process.wait(PATIENCE)

    def freeze(self):
        os.killpg(self.process.pid, signal.SIGSTOP)
        await_stop(self.process)

    def thaw(self):
        os.killpg(self.process.pid, signal.SIGCONT)
