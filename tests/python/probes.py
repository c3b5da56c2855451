"""What others see of a lock."""

import asyncio
import json
import subprocess

import pytest

import holdfast
from harness import HOLDFAST
from harness.process import PATIENCE, wait_until

# The rules are in C, and tested there on every deployment. The package meets each driver once.
on_each_driver = pytest.mark.only("sqlite", "redis", "postgres", "mariadb", "zookeeper")
on_one_store = pytest.mark.only("redis")


def is_free(client, name):
    try:
        with client.lock(name, wait=0, reentrant=False):
            return True
    except holdfast.Busy:
        return False


def command(store, subcommand, *words):
    line = [HOLDFAST, subcommand, "--store", store.url(), *words]
    return subprocess.run(line, capture_output=True, text=True, timeout=PATIENCE).stdout


def waiters(store, name):
    return len(json.loads(command(store, "status", "--json", name))["waiters"])


def await_waiters(store, name, count):
    wait_until(lambda: waiters(store, name) == count, f"{count} waiting")


def break_now(store, name):
    command(store, "break", "--force", "--now", name)


def run(coroutine):
    """asyncio.run(), which also fails on an error that the loop would only log."""
    errors = []

    async def main():
        asyncio.get_running_loop().set_exception_handler(lambda _, error: errors.append(error))
        async with asyncio.timeout(PATIENCE):
            return await coroutine

    result = asyncio.run(main())
    assert errors == []
    return result
