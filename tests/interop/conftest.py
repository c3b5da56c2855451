import contextlib
from pathlib import Path

import pytest

from harness.maven import java_command
from interop.peer import Peer


@pytest.fixture(scope="session")
def _redissons():
    """A JVM is slow to start, so each serves every test that can use it."""
    with contextlib.ExitStack() as stack:
        yield {}, stack


@pytest.fixture(params=["4.8.0", "3.52.0"])
def redisson(request, store, _redissons):
    """redisson() is a peer on `store`, at each version in turn."""
    started, stack = _redissons

    def get(watchdog_ms=30000):
        cluster = store.name == "cluster"
        port = store.seeds[0].port if cluster else store.port
        arguments = ("cluster" if cluster else "single", f"redis://127.0.0.1:{port}", watchdog_ms)
        key = (request.param, *arguments)
        if key not in started:
            folder = Path(__file__).parent / "redisson"
            command = java_command(folder, "RedissonPeer", *arguments, redisson=request.param)
            started[key] = stack.enter_context(contextlib.closing(Peer(command)))
        return started[key]

    return get


@pytest.fixture(scope="session")
def shedlock():
    """One JVM for every store: each call says which. See shedlock/ShedLockPeer.java."""
    command = java_command(Path(__file__).parent / "shedlock", "ShedLockPeer")
    with contextlib.closing(Peer(command)) as peer:
        yield peer
