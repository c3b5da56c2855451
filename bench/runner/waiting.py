"""The rows about what idle waiters cost. One process holds every name, and another waits for each.
The holder's lease is too long to need a renewal, so what the server counts is the waiters'."""

import contextlib
import re
import time
from collections import Counter
from collections.abc import Callable, Iterator

from harness import BIN
from harness.process import wait_until
from harness.stores.sql import run
from runner.drivers import Driver
from runner.lines import Line
from runner.race import redis_counters
from runner.stage import Stage, redis_url


def _await_all(side: Driver, state: str, count: int) -> None:
    wait_until(lambda: side.ask("status")[state] == count, f"{count} {side.name} to be {state}")


def _measure(stage: Stage, url: str, count: int, counters: Callable[[], Counter]) -> dict:
    """The waiters' status in the steady state, and how much each counter then grows a second."""
    # Together they outlast a waiter's lease of 5 s, so one that is not kept alive loses its place.
    settle_s, window_s = (2, 4) if stage.smoke else (3, stage.alone or 10)
    with contextlib.ExitStack() as stack:
        holder_url = f"{url}{'&' if '?' in url else '?'}lease=3600s"
        holder = stack.enter_context(Driver("holding", [BIN / "bench-waiting", holder_url, count]))
        holder.ask("lock")
        _await_all(holder, "granted", count)
        waiter = stack.enter_context(Driver("waiting", [BIN / "bench-waiting", url, count]))
        waiter.ask("lock")
        wait_until(lambda: holder.ask("inspect")["queued"] == count, "every waiter to queue")
        time.sleep(settle_s)

        first, before, start = waiter.ask("status"), counters(), time.monotonic()
        time.sleep(window_s)
        last, after, seconds = waiter.ask("status"), counters(), time.monotonic() - start

        displaced = count - holder.ask("inspect")["same"]
        assert waiter.ask("status")["granted"] == 0, "a waiter was granted a lock that is held"
        holder.ask("unlock")
        _await_all(holder, "unlocked", count)
        _await_all(waiter, "granted", count)
        waiter.ask("unlock")
        _await_all(waiter, "unlocked", count)

    before["round_trips"], after["round_trips"] = first["round_trips"], last["round_trips"]
    rates = {name: (after[name] - before[name]) / seconds for name in after}
    return {**last, **rates, "displaced": displaced}


def _lines(work: str, sample: dict, target: str) -> Iterator[Line]:
    yield Line(work, "requests/s", [sample["commands"]], target=target, is_count=True)
    yield Line(work, "round trips/s, by the client's count", [sample["round_trips"]])
    yield Line(work, "that lost their place", [sample["displaced"]], target="≤ 0", is_count=True)


def waiting(stage: Stage) -> Iterator[Line]:
    count = 10000
    with stage.redis.client(single_connection_client=True) as watcher:
        sample = _measure(stage, redis_url(stage.redis), count, lambda: redis_counters(watcher))
    work = f"Redis, {count:,} waiting, a name each"
    yield from _lines(work, sample, "≤ 100")
    for unit, value, target, is_count in (
        ("of a server core", sample["server_cpu_us"] / 1e6, "≤ 0.1", False),
        ("threads", sample["threads"], "≤ 4", True),
        ("bytes each", sample["bytes"] / count, "≤ 1024", False),
    ):
        yield Line(work, unit, [value], target=target, is_count=is_count, is_headline=True)


def _on_database(stage: Stage, name: str, url: str, requests: Callable[[], int]) -> Iterator[Line]:
    count = 250 if stage.smoke else 1000
    sample = _measure(stage, url, count, lambda: Counter(commands=requests()))
    yield from _lines(f"{name}, {count:,} waiting, a name each", sample, "≤ 20")


def waiting_postgres(stage: Stage) -> Iterator[Line]:
    """Statements are counted in the server's log, since its statistics lag by seconds."""
    server = stage.postgres.server

    def statements() -> int:
        return len(re.findall(rb"LOG:  (?:statement:|execute) ", server.log.read_bytes()))

    server.set("log_parameter_max_length", "0")
    server.set("log_statement", "all")
    yield from _on_database(stage, "PostgreSQL", stage.postgres.base_url(), statements)
    assert statements() > 0, "the server logged no statement"
    server.set("log_statement", "none")


def waiting_mariadb(stage: Stage) -> Iterator[Line]:
    with stage.mariadb.connect() as watcher:

        def statements() -> int:
            return int(run(watcher, "SHOW GLOBAL STATUS LIKE 'Questions'")[0][1])

        yield from _on_database(stage, "MariaDB", stage.mariadb.base_url(), statements)
