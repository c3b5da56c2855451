"""The rows about task queues."""

import contextlib
import secrets
import socket
from collections.abc import Callable, Iterator

from harness import BIN
from harness.process import PATIENCE
from harness.stores.redis import RedisServer
from runner.drivers import Driver
from runner.lines import Line
from runner.stage import Stage, redis_url

THREADS = {1: "one thread", 4: "4 threads"}
WARM_UP_TASKS = 200


class Queue(Driver):
    """A process that uses a queue: a new one, unless it is named."""

    def __init__(self, library: str, url: str, threads: int = 1, name: str = ""):
        self.queue = name or f"bench-{secrets.token_hex(4)}"
        super().__init__(library, [BIN / "bench-tasks", library, url, self.queue, threads])
        self.keeps_a_backlog = False
        self.samples: list[dict] = []

    def turn_over(self, count: int) -> dict:
        """Adds that many tasks, and then finishes as many. Gives the µs that each cost."""
        cpu_us = self.cpu_us()
        added, worked = self.ask("add", count), self.ask("work", count)
        assert self.keeps_a_backlog or not worked["balance"], f"{self.name} mixed up its tasks"
        add, work = (reply["elapsed_ns"] / count / 1000 for reply in (added, worked))
        cpu = (self.cpu_us() - cpu_us) / count
        return {"add": add, "work": work, "all": add + work, "cpu": cpu}

    def costs(self, part: str = "all") -> list[float]:
        return [sample[part] for sample in self.samples]

    def rates(self) -> list[float]:
        return [1e6 / cost for cost in self.costs()]


def race(stage: Stage, *queues: Queue, most: int = 1_000_000) -> None:
    """Fills in their samples. All turn over as many tasks as the first can in half a repeat."""
    running = queues[:1] if stage.alone else queues
    for _ in range(1 if stage.smoke else 2):
        warm = [queue.turn_over(20 if stage.smoke else WARM_UP_TASKS) for queue in running]
    ms = stage.ms if stage.alone else stage.ms / 2
    count = min(max(int(ms * 1000 / warm[0]["all"]), 20), most)
    for _ in range(stage.repeats):
        for queue in running:
            queue.samples.append(queue.turn_over(count))


def _against(stage: Stage, store: str, url: str, floor: str, label: str, target: str) -> Iterator:
    for threads, who in THREADS.items():
        with Queue("holdfast", url, threads) as ours, Queue(floor, url, threads) as theirs:
            race(stage, ours, theirs)
        work = f"{store}, tasks, {who}"
        yield Line(work, "tasks/s", ours.rates(), label, theirs.rates(), target, role="floor")
        for unit, part in (
            ("µs to add", "add"),
            ("µs to take and finish", "work"),
            ("µs of client CPU a task", "cpu"),
        ):
            yield Line(work, unit, ours.costs(part), label, theirs.costs(part))


def _count_commands(server: RedisServer, act: Callable[[], object]) -> tuple[int, int]:
    """How many commands clients send during act(), and how many their scripts run, by MONITOR."""
    with contextlib.ExitStack() as stack:
        watcher, marker = (
            stack.enter_context(socket.create_connection(("127.0.0.1", server.port), PATIENCE))
            for _ in range(2)
        )
        lines = stack.enter_context(watcher.makefile("rb"))
        watcher.sendall(b"MONITOR\r\n")
        assert lines.readline() == b"+OK\r\n"
        act()
        marker.sendall(b"ECHO end\r\n")
        sent = scripted = 0
        while not (line := lines.readline()).endswith(b'"ECHO" "end"\r\n'):
            assert line, "the server hung up"
            is_scripted = line.split(maxsplit=3)[2] == b"lua]"
            sent, scripted = sent + (not is_scripted), scripted + is_scripted
    return sent, scripted


def _requests(stage: Stage) -> Iterator[Line]:
    def count(work: str, tasks: int, act: Callable[[int], object], target: str) -> Iterator[Line]:
        act(20)  # connects, and loads the scripts
        sent, scripted = _count_commands(stage.redis, lambda: act(tasks))
        yield Line(work, "requests a task", [sent / tasks], target=target, is_count=bool(target))
        yield Line(work, "commands in their scripts", [scripted / tasks], is_headline=True)

    with Queue("holdfast", redis_url(stage.redis)) as queue:
        yield from count("Redis, a worker that finds a task ready", 2000, queue.turn_over, "≤ 3.01")
    with Queue("holdfast", redis_url(stage.redis), threads=1 + 8) as queue:
        yield from count("Redis, 8 idle workers", 200, lambda n: queue.ask("trickle", n), "")


def tasks_redis(stage: Stage) -> Iterator[Line]:
    yield from _against(stage, "Redis", redis_url(stage.redis), "streams", "Streams", "≥ 0.7")
    if not stage.alone:
        yield from _requests(stage)


def tasks_postgres(stage: Stage) -> Iterator[Line]:
    url = stage.postgres.base_url()
    yield from _against(stage, "PostgreSQL", url, "skip-locked", "`SKIP LOCKED`", "≥ 0.8")
