"""KILL QUERY at any moment. Either server can answer it as if it had found nothing."""

import contextlib
import threading
from concurrent.futures import ThreadPoolExecutor

import pymysql
import pytest

from harness import c_tests
from harness.collection_command import Collections
from harness.stores.sql import run
from sql.test_schema import run_script

PROGRAM = "killed_queries"


def _kill_queries(store, stop):
    """Gives how many it killed."""
    sessions = f"SELECT id FROM information_schema.processlist WHERE db = '{store.database}'"
    killed = 0
    with store.server.connect() as admin:
        while not stop.is_set():
            for (session,) in run(admin, sessions):
                with contextlib.suppress(pymysql.MySQLError):  # it has gone
                    for _ in range(3):
                        stop.wait(0.002)
                        run(admin, f"KILL QUERY {session}")
                        killed += 1
    return killed


def _add_dead_tasks(store):
    """Through the library, making these would take far longer than the storm lasts."""
    store.ask(
        "INSERT INTO holdfast_tasks"
        " (path, space, queue, id, bucket, state, due, added, size, value)"
        " SELECT CONCAT_WS('\t', space, queue, id), space, queue, id, 0, 3, 0, 0, 0, ''"
        f" FROM (SELECT '{store.namespace}' AS space, b.bucket % 4 AS id,"
        "   CONCAT('/n', 8 * a.bucket + b.bucket DIV 4) AS queue"
        "   FROM holdfast_buckets AS a JOIN holdfast_buckets AS b ON b.bucket < 32) AS dead"
    )


@pytest.mark.only("mariadb", "mysql")
@pytest.mark.parametrize("name", c_tests.names(PROGRAM))
def test_no_answer_is_wrong(empty, name):
    run_script(empty, Collections(empty.url())("schema").decode())
    if name == "every_dead_task_is_retried":
        _add_dead_tasks(empty)
    stop = threading.Event()
    with ThreadPoolExecutor(1) as pool:
        killing = pool.submit(_kill_queries, empty, stop)
        try:
            c_tests.run(PROGRAM, name, TEST_STORE=empty.url())
        finally:
            stop.set()
    assert killing.result() > 0
