"""redis_py_peer.py PORT: the calls of peer.py with redis-py's Lock, whose KIND is its timeout in
seconds, or `forever`. Also `hog KIND NAME HOLD_MS`, which retakes the lock the moment that it has
let go, until it finds it busy."""

import sys
import time
from pathlib import Path

import redis


def main():
    client = redis.Redis("127.0.0.1", int(sys.argv[1]))
    locks = {}
    print("ready", flush=True)
    for line in sys.stdin:
        call, kind, name, *rest = line.rstrip("\n").split("\t")
        timeout = None if kind == "forever" else int(kind)
        lock = locks.setdefault((kind, name), client.lock(name, timeout=timeout))
        done = True
        if call == "lock":
            done = lock.acquire(blocking_timeout=int(rest[0]) / 1000)
        elif call == "unlock":
            lock.release()
        elif call == "hog":
            while lock.acquire(blocking=False):
                time.sleep(int(rest[0]) / 1000)
                lock.release()
        else:
            counter = Path(rest[0])
            for _ in range(int(rest[1])):
                with lock:
                    value = int(counter.read_text())
                    time.sleep(0.001)
                    counter.write_text(str(value + 1))
        print("ok" if done else "busy", flush=True)


if __name__ == "__main__":
    main()
