"""The processes that do the locking, and the libraries that each of them has."""

import select
import subprocess
import sys
from typing import NamedTuple

from harness import BIN, ROOT, maven
from harness.process import PATIENCE

JAVA_FLAGS = ("-Xms1g", "-Xmx1g", "-XX:+UseParallelGC", "-XX:+AlwaysPreTouch")


class Library(NamedTuple):
    label: str
    process: str  # libraries share one only if they share code, so that none spoils another's JIT

    @property
    def is_java(self):
        return self.process not in ("c", "python")


LIBRARIES = {
    "holdfast": Library("holdfast", "c"),
    "no-lock": Library("no lock", "c"),
    "floor": Library("hiredis floor", "c"),
    "lease-row": Library("lease row", "c"),
    "lease-row-lazy": Library("lease row, lazy release", "c"),
    "redis-py": Library("redis-py", "python"),
    "redisson": Library("Redisson", "redisson"),
    "redisson-lease": Library("Redisson, no watchdog", "redisson"),
    "redisson-small-pool": Library("Redisson, pool of 16", "redisson"),
    "redisson-fair": Library("Redisson, fair lock", "redisson"),
    "spring-spin": Library("Spring, spin", "spring-redis"),
    "spring-pubsub": Library("Spring, pub/sub", "spring-redis"),
    "spring-jdbc": Library("Spring JDBC", "spring-jdbc"),
    "curator": Library("Curator", "curator"),
}


def parse(reply):
    return {key: int(value) for key, value in (word.split("=") for word in reply.split())}


def run_once(*command):
    """Runs a program that prints one reply."""
    words = [str(word) for word in command]
    return parse(subprocess.run(words, stdout=subprocess.PIPE, text=True, check=True).stdout)


def _command(process):
    if process == "c":
        return [BIN / "bench-driver"]
    if process == "python":
        return [sys.executable, ROOT / "bench/python/driver.py"]
    return maven.java_command(ROOT / "bench/java", "Driver", flags=JAVA_FLAGS)


class Driver:
    def __init__(self, process):
        self.name = process
        self._process = subprocess.Popen(
            _command(process), stdin=subprocess.PIPE, stdout=subprocess.PIPE, text=True
        )

    def ask(self, *words):
        request = " ".join(map(str, words))
        print(request, file=self._process.stdin, flush=True)
        ready, _, _ = select.select([self._process.stdout], [], [], 2 * PATIENCE)
        reply = ready and self._process.stdout.readline()
        assert reply, f"the {self.name} driver did not answer: {request}"
        return parse(reply)

    def stop(self):
        self._process.kill()
        self._process.wait()
