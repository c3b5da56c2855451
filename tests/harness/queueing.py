"""Knowing that a process has found a lock busy, and waits for it."""

import os
from pathlib import Path

from harness.process import open_files, wait_until


def store_has(feature):
    """Of the test's `store`."""
    return feature not in os.environ.get("TEST_LACKS", "").split()


def connections(pid):
    """How many TCP sockets it has."""
    tables = (Path(f"/proc/{pid}/net", table).read_text() for table in ("tcp", "tcp6"))
    sockets = {f"socket:[{row.split()[9]}]" for text in tables for row in text.splitlines()[1:]}
    return len(sockets & {*open_files(pid)})


def wait_until_queued(pid, is_shown):
    """A store without a queue shows no waiter, but one opens a second connection to be woken."""
    if store_has("queue"):
        wait_until(is_shown, "the claim to queue")
    else:
        wait_until(lambda: connections(pid) > 1, "the waiter to listen")
