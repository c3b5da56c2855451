"""The row about how soon a watch sees a change, and what it costs while there is none."""

from collections.abc import Iterator
from pathlib import Path

from harness import BIN
from runner.drivers import Driver
from runner.lines import Line
from runner.stage import Stage, redis_url


def _cpu_ns(pid: int) -> int:
    """Of a PostgreSQL server's present processes, which have one thread each."""
    pids = [pid, *Path(f"/proc/{pid}/task/{pid}/children").read_text().split()]
    return sum(int(Path(f"/proc/{one}/schedstat").read_text().split()[0]) for one in pids)


def _measure(stage: Stage, name: str, url: str, target_ms: int, server_pid=None) -> Iterator[Line]:
    changes, idle_ms = (2, 200) if stage.smoke else (60, 5000)
    with Driver("watching", [BIN / "bench-watch", url]) as driver:
        seen = driver.ask(f"change {changes}")
        before = _cpu_ns(server_pid) if server_pid else 0
        idle = driver.ask(f"idle {idle_ms}")
        server_ns = _cpu_ns(server_pid) - before if server_pid else 0

    work = f"{name}, one watched name"
    yield Line(work, "ms to see a change, p99", [seen["p99_ns"] / 1e6], target=f"≤ {target_ms}")
    figures = {
        "ms, median": seen["p50_ns"] / 1e6,
        "round trips/s while idle": idle["round_trips"] * 1000 / idle_ms,
        "% of a client core": idle["cpu_ns"] / idle_ms / 1e4,
    }
    if server_pid:
        figures["% of a server core"] = server_ns / idle_ms / 1e4
    for unit, value in figures.items():
        yield Line(work, unit, [value], is_headline=True)


def watch(stage: Stage) -> Iterator[Line]:
    postgres = stage.postgres
    yield from _measure(stage, "Redis", redis_url(stage.redis), 100)
    yield from _measure(stage, "ZooKeeper", stage.zookeeper.base_url(), 100)
    yield from _measure(stage, "SQLite", stage.sqlite_url, 100)
    yield from _measure(stage, "PostgreSQL", postgres.base_url(), 100, postgres.server.process.pid)
    yield from _measure(stage, "MariaDB", stage.mariadb.base_url(), 1000)
