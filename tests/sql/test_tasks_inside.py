"""Adding a task in the caller's transaction."""

import pytest

from harness.process import wait_until
from sql.test_schema import direct

pytestmark = pytest.mark.stores("sql")
not_behind_one = pytest.mark.not_stores("pgbouncer-1")
SNAPSHOT = {
    "postgres": "BEGIN ISOLATION LEVEL REPEATABLE READ",
    "mysql": "START TRANSACTION WITH CONSISTENT SNAPSHOT",
    "sqlite": "BEGIN",
}


@not_behind_one
def test_a_task_exists_if_and_only_if_the_transaction_commits(workers):
    adder, worker = workers(), workers()
    assert worker.counts() == [0, 0, 0, 0]
    value = "'\\\0{x}$1" * 65_536
    for end, counts in ("ROLLBACK", [0, 0, 0, 0]), ("COMMIT", [1, 1, 0, 0]):
        adder.ask("BEGIN")
        adder.must_add("now", value=value, inside=True)
        adder.must_add("later", value="", delay=3_600_000, inside=True)
        assert worker.counts() == [0, 0, 0, 0]
        adder.ask(end)
        assert worker.counts() == counts
    assert worker.must_take().value == value

    refused = adder.add(id="outside", inside=True)
    assert refused.status == "INVALID"
    assert "not in a transaction" in refused.error


@not_behind_one
def test_a_duplicate_leaves_the_transaction_alive_and_a_dead_task_is_replaced(store, workers):
    adder, worker = workers(), workers()
    worker.bury("dead")
    for end, counts in ("ROLLBACK", [1, 0, 0, 1]), ("COMMIT", [3, 0, 0, 0]):
        adder.ask(SNAPSHOT[store.dialect])
        if store.dialect != "sqlite":
            adder.ask("SELECT COUNT(*) FROM holdfast_buckets")
        worker.add(id="queued")  # the first time, after the snapshot
        adder.must_add("new", inside=True)
        assert adder.add(id="queued", inside=True).status == "CONFLICT"
        assert adder.add(id="new", inside=True).status == "CONFLICT"
        adder.must_add("dead", inside=True)
        adder.ask(end)
        assert worker.counts() == counts


@pytest.mark.only("sqlite", "postgres", "mariadb", "mysql")
def test_a_task_whose_last_lease_has_run_out_is_replaced(workers):
    adder, worker = workers(), workers()
    worker.must_add("a")
    worker.must_take(attempts=1, lease=2000)
    adder.ask("BEGIN")
    assert adder.add(id="a", inside=True).status == "CONFLICT"
    adder.ask("COMMIT")
    worker.kill()
    wait_until(lambda: adder.counts() == [0, 0, 0, 1], "the lease to end")
    adder.ask("BEGIN")
    adder.must_add("a", inside=True)
    adder.ask("COMMIT")
    assert adder.must_take().attempt == 1


@direct
def test_an_open_transaction_with_adds_blocks_nobody(store, workers, agents):
    adder, worker = workers(), workers()
    worker.must_add("m")
    assert worker.work() == "m"
    worker.must_add("running")
    worker.must_take()
    adder.ask(SNAPSHOT[store.dialect])
    adder.must_add("m", inside=True)
    assert adder.add(id="running", inside=True).status == "CONFLICT"

    assert worker.renew().status == "OK"
    assert worker.finish().status == "OK"
    worker.must_add("l", "n", "running")
    assert [worker.work() for _ in range(3)] == ["l", "n", "running"]
    agents(store.url()).hold("m")
    assert worker.take(wait=50).status == "BUSY"
    worker.send("take", wait=60_000)
    adder.ask("COMMIT")
    assert worker.receive().id == "m"


@pytest.mark.only("sqlite", "postgres", "mariadb", "mysql")
def test_the_first_add_creates_the_tables_though_the_transaction_has_written(empty, workers):
    empty.ask("CREATE TABLE orders (id INT)")
    adder = workers(empty.url(timeout="60s"))
    adder.ask(SNAPSHOT[empty.dialect])
    adder.ask("INSERT INTO orders VALUES (1)")
    adder.must_add("a", inside=True)
    assert adder.add(id="a", inside=True).status == "CONFLICT"
    adder.ask("ROLLBACK")
    assert empty.ask("SELECT * FROM orders") == []
    assert adder.counts() == [0, 0, 0, 0]


@pytest.mark.only("sqlite", "postgres", "mariadb", "mysql")
def test_a_connection_to_another_database_is_refused(store, empty, workers):
    adder = workers(connected_to=empty.url())
    for _ in "without holdfast's tables", "with them":
        adder.ask("BEGIN")
        refused = adder.add(id="a", inside=True)
        assert refused.status == "INVALID"
        assert "same database" in refused.error
        adder.ask("COMMIT")
        assert workers(empty.url(timeout="60s")).counts() == [0, 0, 0, 0]


@pytest.mark.only("postgres")
def test_a_connection_to_another_schema_is_refused(empty, workers):
    empty.ask("CREATE SCHEMA other")
    adder = workers(empty.url(timeout="60s"))
    other = workers(empty.url(timeout="60s", options="-csearch_path=other"))
    assert other.counts() == [0, 0, 0, 0]
    adder.ask("BEGIN")
    adder.ask("SET LOCAL search_path = other, public")
    assert adder.add(id="a", inside=True).status == "INVALID"
    adder.ask("COMMIT")
    assert other.counts() == [0, 0, 0, 0]


@pytest.mark.only("postgres")
def test_the_same_database_is_recognised_whatever_the_session_prints(workers):
    adder = workers()
    adder.ask("BEGIN")
    adder.ask("SET LOCAL extra_float_digits = -9")
    adder.must_add("a", inside=True)
    adder.ask("COMMIT")
    assert adder.work() == "a"


@pytest.mark.only("sqlite")
def test_a_task_never_goes_to_an_attached_file(store, empty, workers):
    other, adder = workers(), workers(empty.url())
    assert other.counts() == [0, 0, 0, 0]
    adder.ask(f"ATTACH '{store.path}' AS other")
    adder.ask("BEGIN")
    adder.must_add("a", inside=True)
    adder.ask("COMMIT")
    assert other.counts() == [0, 0, 0, 0]
    assert adder.work() == "a"
