"""The processes that do the locking, and the libraries that each of them has."""

import os
import select
import subprocess
import sys
from pathlib import Path
from typing import NamedTuple

from harness import BIN, ROOT, maven
from harness.process import PATIENCE, open_files, program

JAVA_FLAGS = ("-Xms1g", "-Xmx1g", "-XX:+UseParallelGC", "-XX:+AlwaysPreTouch")


class Library(NamedTuple):
    label: str
    process: str  # libraries share one only if they share code, so that none spoils another's JIT
    is_floor: bool = False
    async_api_of: str = ""  # the driver's name for the library, if this one does not block

    @property
    def is_java(self):
        return self.process not in ("c", "go", "python")


LIBRARIES = {
    "holdfast": Library("holdfast", "c"),
    "no-lock": Library("no lock", "c"),
    "floor": Library("hiredis", "c", is_floor=True),
    "floor-pipelined": Library("hiredis, pipelined", "c", is_floor=True, async_api_of="floor"),
    "lease-row": Library("lease row", "c", is_floor=True),
    "lease-row-lazy": Library("lease row, lazy release", "c", is_floor=True),
    "rueidislock": Library("rueidislock", "go"),
    "redsync": Library("redsync", "go"),
    "redislock": Library("redislock", "go"),
    "redislock-pipelined": Library("redislock, pipelined", "go"),
    "clientv3": Library("clientv3", "go"),
    "holdfast-python": Library("holdfast for Python", "python"),
    "redis-py": Library("redis-py", "python"),
    "redis-asyncio": Library("redis.asyncio", "python"),
    "redis-asyncio-small-pool": Library("redis.asyncio, pool of 16", "python"),
    "redisson": Library("Redisson", "redisson"),
    "redisson-lease": Library("Redisson, no watchdog", "redisson"),
    "redisson-small-pool": Library("Redisson, pool of 16", "redisson"),
    "redisson-fair": Library("Redisson, fair lock", "redisson"),
    "redisson-async": Library("Redisson async", "redisson", async_api_of="redisson"),
    "redisson-async-lease": Library(
        "Redisson async, no watchdog", "redisson", async_api_of="redisson-lease"
    ),
    "spring-spin": Library("Spring, spin", "spring-redis"),
    "spring-pubsub": Library("Spring, pub/sub", "spring-redis"),
    "spring-jdbc": Library("Spring JDBC", "spring-jdbc"),
    "curator": Library("Curator", "curator"),
}

GO_PEERS = ("rueidislock", "redsync", "redislock", "redislock-pipelined")
REDISSON = ("redisson", "redisson-lease")
REDISSON_ASYNC = ("redisson-async", "redisson-async-lease")
SPRING = ("spring-spin", "spring-pubsub")


def parse(reply):
    return {key: int(value) for key, value in (word.split("=") for word in reply.split())}


def run_once(*command):
    """Runs a program that prints one reply."""
    words = [str(word) for word in command]
    return parse(subprocess.run(words, stdout=subprocess.PIPE, text=True, check=True).stdout)


def _command(process):
    if process == "c":
        return [BIN / "bench-driver"]
    if process == "go":
        built = ROOT / "build/bench/go-driver"
        subprocess.run([program("go"), "-C", ROOT / "bench/go", "build", "-o", built], check=True)
        return [built]
    if process == "python":
        return [sys.executable, ROOT / "bench/python/driver.py"]
    return maven.java_command(ROOT / "bench/java", "Driver", flags=JAVA_FLAGS)


class Driver:
    """A context manager. Without a command, `name` is a process of LIBRARIES."""

    def __init__(self, name: str, command: list | None = None):
        self.name = name
        words = [str(word) for word in command or _command(name)]
        pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE}
        self._process = subprocess.Popen(words, text=True, **pipes)

    def ask(self, *words):
        request = " ".join(map(str, words))
        print(request, file=self._process.stdin, flush=True)
        ready, _, _ = select.select([self._process.stdout], [], [], 2 * PATIENCE)
        reply = ready and self._process.stdout.readline()
        assert reply, f"the {self.name} driver did not answer: {request}"
        return parse(reply)

    def cpu_us(self) -> float:
        fields = Path(f"/proc/{self._process.pid}/stat").read_text().rpartition(")")[2].split()
        return (int(fields[11]) + int(fields[12])) * 1e6 / os.sysconf("SC_CLK_TCK")

    def sockets(self) -> int:
        return sum(file.startswith("socket:") for file in open_files(self._process.pid))

    def __enter__(self) -> "Driver":
        return self

    def __exit__(self, *_: object) -> None:
        self._process.kill()
        self._process.wait()
