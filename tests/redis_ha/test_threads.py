"""Many threads on few connections."""

import contextlib
import subprocess

import pytest

from harness import BIN
from harness.process import PATIENCE
from harness.stores.redis import Redis


def round_trips(*arguments):
    command = [BIN / "redis_threads", *map(str, arguments)]
    done = subprocess.run(command, capture_output=True, text=True, timeout=PATIENCE)
    assert (done.returncode, done.stderr) == (0, "")
    return int(done.stdout)


def test_threads_share_a_few_connections_by_batching(running, tmp_path):
    store = running(Redis(tmp_path))
    with contextlib.closing(store.link()) as link, store.server.client() as client:
        link.reply_delay = 0.005
        before = client.info("stats")["total_connections_received"]
        requests = 64 * 20 * 2
        assert round_trips(link.url(), 20) < requests / 4
        assert client.info("stats")["total_connections_received"] - before <= 8


@pytest.mark.stores("redis")
def test_a_cancelled_thread_does_not_fail_those_that_share_its_batch(link):
    link.reply_delay = 0.002
    round_trips(link.url(timeout="30s"), 30, "impatient")
