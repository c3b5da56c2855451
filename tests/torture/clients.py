"""The processes under test: C workers, and loops of `holdfast run`."""

import contextlib
import glob
import os
import random
import select
import signal
import subprocess
import tempfile
import threading
from pathlib import Path

from harness import BIN, HOLDFAST
from harness.process import PATIENCE
from torture.history import clock

WORKER = BIN / "torture-worker"

# As in worker/mix.c: each name, and the mode of most claims on it. Curator's names must be paths.
NAMES = {
    "/mutex-a": "x",
    "/mutex-b": "x",
    "/rw": "s0",
    "/pool": "s3",
    "/slow-mutex": "x",
    "/slow-pool": "s3",
    "/jobs": "x",
}


class WallClock:
    """A wall clock that can be stepped. Processes started with `env` follow within a second."""

    def __init__(self, path):
        self._path = path
        self.set("+0")
        self.env = {
            "LD_PRELOAD": glob.glob("/usr/lib/*/faketime/libfaketimeMT.so.1")[0],
            "FAKETIME_TIMESTAMP_FILE": str(path),
            "FAKETIME_CACHE_DURATION": "1",
            "FAKETIME_DONT_FAKE_MONOTONIC": "1",
            "NO_FAKE_STAT": "1",
        }

    def set(self, offset):
        draft = self._path.with_suffix(".new")
        draft.write_text(f"{offset}\n")
        draft.replace(self._path)

    @staticmethod
    def tidy_after(pid):
        """libfaketime leaves these behind when it is killed."""
        for name in f"faketime_shm_{pid}", f"sem.faketime_sem_{pid}":
            Path("/dev/shm", name).unlink(missing_ok=True)


class Client:
    """Has kill(), start(), pause(), resume() and close(); maybe a `link`, and a `wall_clock`."""

    def __init__(self, journal, name, url, seed=0, link=None, wall_clock=None, env=None):
        self.journal, self.name, self.url = journal, name, url
        self.link, self.wall_clock = link, wall_clock
        self.random = random.Random(f"{seed} {name}")
        self.env = {**os.environ, **(wall_clock.env if wall_clock else {}), **(env or {})}
        self.command = [WORKER, journal.folder, name, url]
        self.process = None
        self.awake = threading.Lock()  # held by a storm for as long as it is killed or paused

    def mode_of(self, name):
        """A layout that lacks the name's mode has it as a mutex."""
        mode = NAMES[name]
        return mode if mode in self.env.get("TORTURE_SHARED_MODES", mode) else "x"

    def _spawn(self, command, **popen):
        self._errors = tempfile.TemporaryFile()  # noqa: SIM115 (closed by _reap())
        self.process = subprocess.Popen(
            [str(word) for word in command], env=self.env, stderr=self._errors, **popen
        )

    def _reap(self):
        """Gives the exit status, or None from a process that would not end, and its stderr."""
        try:
            status = self.process.wait(PATIENCE)
        except subprocess.TimeoutExpired:
            self.journal.note("stuck", self.name, "it did not exit")
            self.process.kill()
            self.process.wait()
            status = None
        if self.wall_clock:
            self.wall_clock.tidy_after(self.process.pid)
        with self._errors:
            self._errors.seek(0)
            return status, self._errors.read(2000).decode(errors="replace")


class Worker(Client):
    def __init__(self, *arguments, threads=0, **options):
        super().__init__(*arguments, **options)
        self.threads = threads

    def start(self):
        command = [*self.command, self.threads, self.random.randrange(1 << 24)]
        self._spawn(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE, bufsize=0)
        return self

    def ask(self, command):
        """The status in words, or "" from a worker that is dead or stuck."""
        with contextlib.suppress(BrokenPipeError):
            self.process.stdin.write(f"{command}\n".encode())
        poller = select.poll()
        poller.register(self.process.stdout, select.POLLIN)
        if poller.poll(PATIENCE * 1000):
            return self.process.stdout.readline().decode().strip()
        self.journal.note("stuck", self.name, f"no answer to: {command}")
        self.kill()
        self.start()
        return ""

    def lock(self, name, wait, mode="x"):
        return self.ask(f"lock {name} {mode} {int(wait * 1000)}") == "ok"

    def pause(self):
        self.process.send_signal(signal.SIGSTOP)

    def resume(self):
        self.process.send_signal(signal.SIGCONT)

    def kill(self):
        self.process.kill()
        self._finish(-signal.SIGKILL)

    def close(self):
        if self.process:
            self.resume()
            self._finish(0)

    def _finish(self, expected):
        self.process.stdin.close()
        status, errors = self._reap()
        self.process.stdout.close()
        self.process = None
        if errors or status not in (expected, None):
            self.journal.note("crash", self.name, f"status {status}: {errors}")


class Jobs(Client):
    """Runs one job after another. Faults strike `holdfast`, and leave its guard to stop the job."""

    def __init__(self, *arguments, **options):
        super().__init__(*arguments, **options)
        self._gate = threading.Lock()  # held during a fault, so that no other job starts
        self._stopping = False
        self._thread = None

    def start(self):
        if self._thread:
            self._gate.release()
        else:
            self._thread = threading.Thread(target=self._loop, daemon=True)
            self._thread.start()
        return self

    def _signal(self, number):
        if self.process:
            self.process.send_signal(number)

    def pause(self):
        self._gate.acquire()
        self._signal(signal.SIGSTOP)

    def resume(self):
        self._signal(signal.SIGCONT)
        self._gate.release()

    def kill(self):
        self._gate.acquire()
        self._signal(signal.SIGKILL)

    def close(self):
        self._stopping = True
        if self._thread:
            self._thread.join()

    def _next_job(self):
        name = self.random.choice(["/jobs"] * len(NAMES) + list(NAMES))
        mode = self.mode_of(name)
        longest_ms = {"/jobs": 3000, "/slow-mutex": 500, "/slow-pool": 1500}.get(name, 10)
        flags = {"x": [], "s0": ["--shared"]}.get(mode, ["--limit", mode[1:]])
        run = [HOLDFAST, "run", "--store", self.url, "--wait", "2s", *flags, name, "--"]
        job = ["job", mode, self.random.randrange(longest_ms), self.random.randrange(2)]
        return name, [*run, *self.command, *job]

    def _let_run(self):
        """A job ends by itself."""

    def _note_exit(self, name, errors, start, status):
        self.journal.note("exit", name, f"{self.name}: {errors}", start, status)

    def _loop(self):
        while not self._stopping:
            name, command = self._next_job()
            start = clock()
            with self._gate:
                nothing = subprocess.DEVNULL
                self._spawn(command, stdin=nothing, stdout=nothing, start_new_session=True)
            self._let_run()
            status, errors = self._reap()
            if status not in (-signal.SIGKILL, None):
                self._note_exit(name, errors, start, status)
            if status:
                threading.Event().wait(0.1)
