"""The rows with 1,000 locks under way at once, each on a name of its own."""

from collections.abc import Iterator

from runner.compare import compare, cpu_costs, per_grant, race_on_redis, rate
from runner.drivers import GO_PEERS, REDISSON_ASYNC
from runner.lines import Line
from runner.race import Entrant, Flight, Load, race
from runner.stage import Stage, redis_url

COUNT = 1000


def _round_trips(work: str, entrant: Entrant, target: str) -> Line:
    """Without batches there would be two or more."""
    counts = entrant.each(per_grant("round_trips"))
    return Line(work, "round trips a grant", counts, target=target, is_count=True)


def in_flight(stage: Stage) -> Iterator[Line]:
    work = f"Redis, one thread, {COUNT:,} in flight"
    targets = {
        **dict.fromkeys(GO_PEERS, "≥ 2"),
        **dict.fromkeys(REDISSON_ASYNC, "≥ 5"),
        "floor-pipelined": "≥ 0.7",
    }
    entrants = race_on_redis(stage, stage.redis, Flight(COUNT), targets)
    yield from compare(work, entrants, targets)
    yield from cpu_costs(work, entrants["holdfast"])
    yield _round_trips(work, entrants["holdfast"], "< 1")


def many_threads(stage: Stage) -> Iterator[Line]:
    work = f"Redis, {COUNT:,} threads, a name each"
    many, few = (Entrant("holdfast", redis_url(stage.redis), Load(n, n)) for n in (COUNT, 64))
    race(stage, [many, few], redis=stage.redis)
    yield Line(work, "grants/s", many.each(rate), "64 threads", few.each(rate), "≥ 0.9")
    yield from cpu_costs(work, many)
    yield Line(work, "connections", [many.connections], target="≤ 8", is_count=True)


def _against_one_at_a_time(stage: Stage, store: str, url: str) -> Iterator[Line]:
    work = f"{store}, one thread, {COUNT:,} in flight"
    many, one = race(stage, [Entrant("holdfast", url, load) for load in (Flight(COUNT), Load())])
    yield Line(work, "grants/s", many.each(rate), "one at a time", one.each(rate), "≥ 3")
    yield from cpu_costs(work, many)
    yield _round_trips(work, many, "< 1")


def in_flight_cluster(stage: Stage) -> Iterator[Line]:
    yield from _against_one_at_a_time(stage, "Redis Cluster of 3", redis_url(stage.cluster[0]))


def in_flight_postgres(stage: Stage) -> Iterator[Line]:
    yield from _against_one_at_a_time(stage, "PostgreSQL", stage.postgres.base_url())


def in_flight_sqlite(stage: Stage) -> Iterator[Line]:
    yield from _against_one_at_a_time(stage, "SQLite", stage.sqlite_url)
