"""The rows of the Python package, against redis-py."""

from collections.abc import Iterator

from runner.compare import compare
from runner.lines import Line
from runner.race import Entrant, Flight, Load, Workload, race
from runner.stage import Stage, redis_url

OURS = "holdfast-python"


def _against(stage: Stage, work: str, load: Workload, target: str, *peers: str) -> Iterator[Line]:
    url = redis_url(stage.redis)
    entrants = {library: Entrant(library, url, load) for library in (OURS, *peers)}
    race(stage, list(entrants.values()))
    yield from compare(work, entrants, dict.fromkeys(peers, target), own_library=OURS)


def python_thread(stage: Stage) -> Iterator[Line]:
    yield from _against(stage, "Python on Redis, one thread", Load(), "≥ 1.3", "redis-py")


def python_tasks(stage: Stage) -> Iterator[Line]:
    work = "Python on Redis, 1,000 asyncio tasks, a name each"
    peers = "redis-asyncio", "redis-asyncio-small-pool"
    yield from _against(stage, work, Flight(1000), "≥ 3", *peers)
