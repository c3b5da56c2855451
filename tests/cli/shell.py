"""A user at a shell: runs the command, and watches the processes that it starts."""

import contextlib
import ctypes
import json
import os
import select
import signal
import subprocess
from pathlib import Path

from harness import BIN
from harness.process import PATIENCE, wait_until
from harness.queueing import wait_until_queued

# Shell text for jobs. HOLD runs until Shell.let_go().
HOLD = "while [ ! -e go ]; do sleep 0.05; done"
# Ignores TERM, as do its two children. One is in a session of its own, and its parent has exited.
STUBBORN_TREE = """
    trap '' TERM
    (setsid sleep 600 & echo $! > orphan)
    sleep 600 & echo $! > child
    echo $$ > job
    wait
"""
TREE = ("job", "child", "orphan")
# Fails if a process of that tree still exists.
TREE_IS_DEAD = " && ".join(f"! kill -0 $(cat {name}) 2>/dev/null" for name in TREE)
# Runs a program as a container's PID 1.
UNSHARE = ("unshare", "--map-root-user", "--pid", "--fork", "--kill-child", "--mount-proc")


def children(pid):
    lists = Path(f"/proc/{pid}/task").glob("*/children")
    return {int(child) for path in lists for child in path.read_text().split()}


class Process:
    """Holds a pidfd, so that a reused pid is never mistaken for it."""

    def __init__(self, pid):
        self.pid = pid
        self._fd = os.pidfd_open(pid)

    @property
    def alive(self):
        return not select.select([self._fd], [], [], 0)[0]

    @property
    def stopped(self):
        return self._stat()[0] == "T"

    @property
    def parent(self):
        return int(self._stat()[1])

    @property
    def name(self):
        return Path(f"/proc/{self.pid}/comm").read_text().strip()

    def has_pending(self, number):
        status = Path(f"/proc/{self.pid}/status").read_text()
        return bool(int(status.partition("ShdPnd:")[2].split()[0], 16) & 1 << (number - 1))

    def _stat(self):
        return Path(f"/proc/{self.pid}/stat").read_text().rpartition(")")[2].split()

    def send(self, how):
        signal.pidfd_send_signal(self._fd, how)

    @contextlib.contextmanager
    def held(self):
        """Keeps it from running, as a busy machine may. Unlike SIGSTOP, this outlasts a SIGCONT."""
        seize, interrupt, detach = 0x4206, 0x4207, 17
        ptrace = ctypes.CDLL(None).ptrace
        assert ptrace(seize, self.pid, None, None) == ptrace(interrupt, self.pid, None, None) == 0
        os.waitpid(self.pid, 0)
        try:
            yield
        finally:
            ptrace(detach, self.pid, None, None)

    def close(self):
        with contextlib.suppress(ProcessLookupError):
            self.send(signal.SIGKILL)
        os.close(self._fd)


class Shell:
    def __init__(self, folder, url):
        self.folder = folder
        self.env = {**os.environ, "PATH": f"{BIN}:{os.environ['PATH']}", "HOLDFAST_STORE": url}
        self.env.pop("NO_COLOR", None)
        self.cleanup = contextlib.ExitStack()

    def spawn(self, *words, env=None, **options):
        """Starts any program in a session of its own. None in `env` unsets a variable."""
        env = {
            name: value for name, value in {**self.env, **(env or {})}.items() if value is not None
        }
        pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "stderr": subprocess.PIPE}
        process = subprocess.Popen(
            [word if isinstance(word, bytes) else str(word) for word in words],
            **{"start_new_session": True, "text": True, **pipes, **options},
            cwd=self.folder,
            env=env,
        )
        self.cleanup.enter_context(process)
        self.cleanup.callback(process.kill)
        return process

    def start(self, *words, **options):
        return self.spawn("holdfast", *words, **options)

    def run(self, *words, input=None, **options):
        return finish(self.start(*words, **options), input)

    def sh(self, text, **options):
        return finish(self.spawn("bash", "-c", text, **options))

    def ok(self, *words, **options):
        """The output of a command that must succeed with nothing on stderr."""
        done = self.run(*words, **options)
        assert (done.returncode, done.stderr or None) == (0, None)
        return done.stdout

    def json(self, *words):
        return json.loads(self.run(*words, "--json").stdout)

    def hold(self, *words, **options):
        """Starts `run WORDS` with a job that lasts until let_go(), and waits for it to start."""
        holder = self.start("run", *words, "-c", f"echo; {HOLD}", **options)
        assert holder.stdout.readline() == "\n", holder.stderr.read()
        return holder

    def let_go(self):
        (self.folder / "go").touch()

    def queue(self, name, *words, **options):
        """Starts `run NAME WORDS`, and waits until it is in the queue."""
        waiter = self.start("run", name, *words, **options)
        wait_until_queued(
            waiter.pid,
            lambda: waiter.pid in [claim["pid"] for claim in self.json("status", name)["waiters"]],
        )
        return waiter

    def is_free(self, name):
        return self.run("status", name).stdout == f"{name} is free\n"

    def exists(self, name):
        return (self.folder / name).exists()

    def lines(self, name):
        """The whole lines of a file that a job writes."""
        return (self.folder / name).read_text().split("\n")[:-1] if self.exists(name) else []

    def wait_for(self, name, count=1):
        wait_until(lambda: len(self.lines(name)) >= count, f"line {count} of '{name}'")
        return self.lines(name)

    def watch(self, pid):
        """A process that this test started, directly or not. It is killed when the test ends."""
        return self.cleanup.enter_context(contextlib.closing(Process(pid)))

    def process(self, name):
        """The process that writes its pid to this file."""
        return self.watch(int(self.wait_for(name)[0]))

    def guardians(self, job):
        """The relay, the guard and the holdfast process above a job."""
        found = [job]
        for _ in range(3):
            found.append(self.watch(found[-1].parent))
        return found[1:]

    def tree(self):
        return [self.process(name) for name in TREE]


def finish(process, input=None):
    stdout, stderr = process.communicate(input, timeout=PATIENCE)
    return subprocess.CompletedProcess(process.args, process.returncode, stdout, stderr)


def assert_fails(done, status, *words):
    """A failure is its own status and one line that names the cause."""
    assert done.returncode == status, done.stderr
    assert done.stderr.startswith("holdfast: ") and done.stderr.count("\n") == 1, done.stderr
    for word in words:
        assert word in done.stderr


def wait_for_death(processes):
    wait_until(lambda: not any(process.alive for process in processes), "the job to die")
