"""Answers the runner's requests, as bench/README.md describes, for the Python package and for
redis-py's Lock. A load has one thread, since more would only share the interpreter."""

import asyncio
import functools
import sys
import time
from collections.abc import Callable
from typing import Any

import redis
import redis.asyncio
import redis.utils

import holdfast

assert redis.utils.HIREDIS_AVAILABLE, "hiredis is not installed; scripts/bench installs it"

Locker = Callable[[str], Any]  # gives a name's lock, for `with` or `async with`


def open_library(library: str, url: str, runner: asyncio.Runner) -> tuple[Locker, Callable]:
    """Gives a way to lock, and a way to close."""
    if library == "holdfast-python":
        ours = holdfast.Client(url)
        return ours.lock, ours.close
    if library == "redis-py":
        blocking = redis.Redis.from_url(url, single_connection_client=True)
        return functools.partial(blocking.lock, timeout=30), blocking.close
    pool = {
        "redis-asyncio": lambda: redis.asyncio.ConnectionPool.from_url(url),
        "redis-asyncio-small-pool": lambda: redis.asyncio.BlockingConnectionPool.from_url(
            url, max_connections=16
        ),
    }[library]()
    client = redis.asyncio.Redis.from_pool(pool)
    return functools.partial(client.lock, timeout=30), lambda: runner.run(client.aclose())


def load(lock: Locker, ms: int) -> str:
    grants, end = 0, time.monotonic() + ms / 1000
    while time.monotonic() < end:
        with lock("bench-0"):
            grants += 1
    return f"errors=0 in_time={grants} grants={grants}"


async def flight(lock: Locker, ms: int, slots: int) -> str:
    grants, start = 0, time.monotonic_ns()

    async def repeat(name: str) -> None:
        nonlocal grants
        while time.monotonic_ns() < start + ms * 10**6:
            async with lock(name):
                grants += 1

    await asyncio.gather(*(repeat(f"bench-{slot}") for slot in range(slots)))
    return f"grants={grants} elapsed_ns={time.monotonic_ns() - start}"


def main(runner: asyncio.Runner) -> None:
    opened = []
    for line in sys.stdin:
        match line.split():
            case ["open", library, url, "1"]:
                opened.append(open_library(library, url, runner))
                reply = f"id={len(opened) - 1}"
            case ["load", index, ms, "1", "1", "0", "0"]:
                reply = load(opened[int(index)][0], int(ms))
            case ["flight", index, ms, slots]:
                reply = runner.run(flight(opened[int(index)][0], int(ms), int(slots)))
            case ["close"]:
                while opened:
                    opened.pop()[1]()
                reply = "open=0"
            case _:
                sys.exit(f"unknown request: {line}")
        print(reply, flush=True)


with asyncio.Runner() as loop_runner:
    main(loop_runner)
