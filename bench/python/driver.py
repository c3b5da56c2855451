"""Answers the runner's requests, as bench/README.md describes, for redis-py's Lock. It runs only
the load of one thread, since its waiters poll and its threads share one interpreter."""

import sys
import time

import redis
import redis.utils

assert redis.utils.HIREDIS_AVAILABLE, "hiredis is not installed; scripts/bench installs it"


def load(client, ms):
    lock = client.lock("bench-0", timeout=30)
    grants, end = 0, time.monotonic() + ms / 1000
    while time.monotonic() < end:
        with lock:
            grants += 1
    return f"errors=0 in_time={grants} grants={grants}"


def main():
    opened = []
    for line in sys.stdin:
        match line.split():
            case ["open", "redis-py", url, "1"]:
                opened.append(redis.Redis.from_url(url, single_connection_client=True))
                print(f"id={len(opened) - 1}", flush=True)
            case ["load", index, ms, "1", "1", "0", "0"]:
                print(load(opened[int(index)], int(ms)), flush=True)
            case ["close"]:
                while opened:
                    opened.pop().close()
                print("open=0", flush=True)
            case _:
                sys.exit(f"unknown request: {line}")


main()
