"""kazoo_peer.py HOSTS: the calls of peer.py on kazoo's locks, set up as docs/zookeeper.md says."""

import functools
import sys
import time
from pathlib import Path

from kazoo.client import KazooClient
from kazoo.exceptions import LockTimeout
from kazoo.recipe.lock import Lock, ReadLock, WriteLock


class CuratorMutex(Lock):
    _NODE_NAME = "-lock-"
    _EXCLUDE_NAMES = ["-lock-"]


KINDS = {
    "unaware": Lock,
    "mutex": functools.partial(Lock, extra_lock_patterns=["-lock-"]),
    "renamed": CuratorMutex,
    "read": functools.partial(ReadLock, extra_lock_patterns=["__WRIT__"]),
    "write": functools.partial(WriteLock, extra_lock_patterns=["__WRIT__", "__READ__"]),
}

client = KazooClient(sys.argv[1], timeout=60)


@functools.cache
def recipe(kind, path):
    return KINDS[kind](client, path, identifier="a kazoo peer")


def lock(held, wait_ms):
    try:
        return held.acquire(blocking=wait_ms != "0", timeout=int(wait_ms) / 1000)
    except LockTimeout:
        return False


def count(held, counter, rounds):
    for _ in range(int(rounds)):
        with held:
            value = int(Path(counter).read_text())
            time.sleep(0.001)
            Path(counter).write_text(str(value + 1))
    return True


CALLS = {"lock": lock, "unlock": Lock.release, "count": count}

client.start(60)
print("ready", flush=True)
for line in sys.stdin:
    call, kind, path, *rest = line.rstrip("\n").split("\t")
    print("ok" if CALLS[call](recipe(kind, path), *rest) else "busy", flush=True)
client.stop()
