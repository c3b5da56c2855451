"""The rows of the Python package, against redis-py."""

from collections.abc import Iterator

from runner.compare import rate
from runner.lines import Line
from runner.race import Entrant, Flight, Load, Workload, race
from runner.stage import Stage, redis_url


def _against(stage: Stage, work: str, load: Workload, target: str, *peers: str) -> Iterator[Line]:
    url = redis_url(stage.redis)
    ours, *others = race(stage, [Entrant(name, url, load) for name in ("holdfast-python", *peers)])
    for peer in others:
        theirs = peer.each(rate)
        yield Line(work, "grants/s", ours.each(rate), peer.label, theirs, target, role="peer")


def python_thread(stage: Stage) -> Iterator[Line]:
    yield from _against(stage, "Python on Redis, one thread", Load(), "≥ 1.3", "redis-py")


def python_tasks(stage: Stage) -> Iterator[Line]:
    work = "Python on Redis, 1,000 asyncio tasks, a name each"
    peers = "redis-asyncio", "redis-asyncio-small-pool"
    yield from _against(stage, work, Flight(1000), "≥ 3", *peers)
