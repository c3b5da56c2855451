"""The rows about the cost of a task while many others are queued."""

import contextlib
from collections.abc import Iterator

from harness.stores.redis import RedisServer
from harness.stores.sql import SqlStore
from harness.stores.sqlite import Sqlite
from runner.lines import Line
from runner.stage import Stage, redis_url
from runner.tasks import Queue, race

ORIGINALS = 1000  # tasks that holdfast adds to a SQL queue, of which the rest are copies
COPIES_AT_ONCE = 50  # of each, in a statement that must end before its connection times out


def _depths(stage: Stage) -> tuple[int, int]:
    return (2 * ORIGINALS, ORIGINALS) if stage.smoke else (1_000_000, 10_000)


def _compare(stage: Stage, name: str, urls: list[str], fill) -> Iterator[Line]:
    """Each depth has a store of its own. fill(index, depth, filler) must queue that many."""
    depths = _depths(stage)
    with contextlib.ExitStack() as stack:
        deep, shallow = queues = [stack.enter_context(Queue("holdfast", url)) for url in urls]
        for index, (queue, depth) in enumerate(zip(queues, depths, strict=True)):
            queue.keeps_a_backlog = True
            with Queue("holdfast", urls[index], threads=8, name=queue.queue) as filler:
                fill(index, depth, filler)
        race(stage, deep, shallow, most=depths[1] // 10)
        for queue, depth in zip(queues, depths, strict=True):
            assert queue.ask("count")["ready"] == depth, "the queue is not as deep as it should be"
    work, against = f"{name}, one thread, {depths[0]:,} queued", f"{depths[1]:,} queued"
    yield Line(work, "µs a task", deep.costs(), against, shallow.costs(), "≤ 1.25")
    for unit, part in ("µs to add", "add"), ("µs to take and finish", "work"):
        yield Line(work, unit, deep.costs(part), against, shallow.costs(part))


def backlog_redis(stage: Stage) -> Iterator[Line]:
    def fill(_: int, depth: int, filler: Queue) -> None:
        for done in range(0, depth, 100_000):
            filler.ask("add", min(depth - done, 100_000))

    with contextlib.ExitStack() as stack:
        servers = [RedisServer(stage.folder / f"backlog-{depth}") for depth in _depths(stage)]
        for server in servers:
            stack.callback(server.kill)
            server.start()
        yield from _compare(stage, "Redis", [redis_url(server) for server in servers], fill)


def _copy_tasks(store: SqlStore, times: int) -> None:
    """Each copy has its original's id with a number after it."""
    with contextlib.closing(store.connect()) as connection:
        cursor = connection.cursor()
        cursor.execute("SELECT * FROM holdfast_tasks LIMIT 0")
        columns = [name for name, *_ in cursor.description if name != "number"]
    longer = {
        "postgres": "{} || convert_to(n::text, 'UTF8')",
        "mysql": "CONCAT({}, n)",
        "sqlite": "CAST({} || n AS BLOB)",
    }[store.dialect]
    values = [longer.format(name) if name in ("id", "path") else name for name in columns]
    store.ask("CREATE TABLE originals AS SELECT * FROM holdfast_tasks")
    for first in range(1, times + 1, COPIES_AT_ONCE):
        last = min(first + COPIES_AT_ONCE - 1, times)
        store.ask(
            f"INSERT INTO holdfast_tasks ({', '.join(columns)}) WITH RECURSIVE copies (n) AS"
            f" (SELECT {first} UNION ALL SELECT n + 1 FROM copies WHERE n < {last})"
            f" SELECT {', '.join(values)} FROM copies CROSS JOIN originals"
        )


def _on_sql(stage: Stage, name: str, store: SqlStore) -> Iterator[Line]:
    stores = []
    for depth in _depths(stage):
        folder = stage.folder / f"backlog-{name}-{depth}"
        folder.mkdir()
        stores.append(store.with_new_database(folder))

    def fill(index: int, depth: int, filler: Queue) -> None:
        originals = depth // 100 if stage.smoke else ORIGINALS
        filler.ask("add", originals)
        _copy_tasks(stores[index], depth // originals - 1)

    yield from _compare(stage, name, [one.base_url() for one in stores], fill)


def backlog_postgres(stage: Stage) -> Iterator[Line]:
    yield from _on_sql(stage, "PostgreSQL", stage.postgres)


def backlog_mariadb(stage: Stage) -> Iterator[Line]:
    yield from _on_sql(stage, "MariaDB", stage.mariadb)


def backlog_sqlite(stage: Stage) -> Iterator[Line]:
    yield from _on_sql(stage, "SQLite", Sqlite(stage.folder))
