"""What is particular to task queues on SQL."""

import contextlib
import secrets
import socket
import time

import pymysql
import pytest

from harness.process import PATIENCE, wait_until
from harness.stores.sql import run
from sql.bank import WAIT
from sql.test_replication import interrupted, silent_replica
from sql.test_schema import add_user, direct, grant_as_documented, run_script
from sql.worker import DEAD, DELAYED, READY

pytestmark = pytest.mark.only("sqlite", "postgres", "mariadb", "mysql")
on_a_server = pytest.mark.only("postgres", "mariadb", "mysql")
FAR_US = 4 * 10**15


def ours(store):
    return f"space = {store.literal(store.namespace)}"


def clients(store, idle):
    rows = store.ask(f"SELECT id FROM holdfast_task_clients WHERE {ours(store)} AND idle = {idle}")
    return [name if isinstance(name, str) else name.decode() for (name,) in rows]


def plant_clients(store, ids, idle, expires):
    queue = f"{store.literal(store.namespace)}, {store.literal('q')}"
    rows = ", ".join(f"({queue}, {idle}, '{name}', 0, 0, {expires})" for name in ids)
    store.ask(f"INSERT INTO holdfast_task_clients VALUES {rows}")


def plant_tasks(store, ids, state, due=0):
    def row(name):
        texts = f"{store.namespace}\tq\t{name}", store.namespace, "q", name, ""
        return f"({', '.join(map(store.literal, texts))}, 0, {state}, {due}, 0, 0)"

    store.ask(
        "INSERT INTO holdfast_tasks"
        " (path, space, queue, id, value, bucket, state, due, added, size)"
        f" VALUES {', '.join(map(row, ids))}"
    )


@contextlib.contextmanager
def listening(store, client):
    """Gives a function that waits for the id of the next of that client's claims to be woken."""
    if store.dialect == "sqlite":
        with socket.socket(socket.AF_UNIX, socket.SOCK_DGRAM) as receiver:
            receiver.bind(f"\0holdfast-{client}")
            receiver.settimeout(PATIENCE)
            yield lambda: receiver.recv(32).decode()
        return
    with contextlib.closing(store.connect()) as connection:
        heard = []
        connection.add_notify_handler(lambda note: heard.append(note.payload[:32]))
        run(connection, f"LISTEN holdfast_{client}")

        def next_woken():
            wait_until(lambda: run(connection, "SELECT 1") and heard, "a notification")
            return heard.pop(0)

        yield next_woken


@pytest.mark.only("sqlite", "postgres")
def test_each_task_that_becomes_ready_wakes_one_idle_claim(store, workers):
    worker = workers()
    worker.bury("dead")
    client = secrets.token_hex(8)
    claims = [f"{client}{number:016}" for number in range(6)]
    plant_clients(store, claims, idle=1, expires=FAR_US)
    with listening(store, client) as next_woken:
        for act in (
            lambda: worker.must_add("a"),
            lambda: worker.must_add("soon", delay=900),
            lambda: (worker.must_take(), worker.put_back()),
            worker.retry,
        ):
            worker.must_add(secrets.token_hex(4), delay=3_600_000)
            act()
            assert next_woken() == claims.pop(0)
            assert sorted(clients(store, idle=1)) == claims
        if store.dialect == "postgres":
            worker.ask("BEGIN")
            worker.must_add("inside", inside=True)
            worker.ask("COMMIT")
            assert next_woken() == claims[0]


@pytest.mark.only("sqlite", "postgres")
def test_a_claim_is_idle_only_while_it_waits(store, workers):
    adder, worker = workers(), workers()
    assert adder.counts() == [0, 0, 0, 0]
    for end, status in (lambda: adder.must_add("a"), "OK"), (worker.cancel, "CANCELLED"):
        worker.send("take", wait=PATIENCE * 1000)
        wait_until(lambda: clients(store, idle=1), "the claim to be idle")
        end()
        assert worker.receive().status == status
        wait_until(lambda: not clients(store, idle=1), "its row to go")


def test_senders_and_idle_claims_that_expired_are_swept(empty, workers):
    workers(empty.url(timeout="60s")).must_add("a")
    [sender] = clients(empty, idle=0)
    for idle in 0, 1:
        plant_clients(empty, [f"{number:032}" for number in range(50)], idle, expires=1)
    assert workers(empty.url()).work() == "a"
    assert clients(empty, idle=0) + clients(empty, idle=1) == [sender]


def test_more_tasks_than_a_request_handles_are_listed_retried_and_made_ready(store, workers):
    worker = workers(store.url(timeout="60s"))
    assert worker.counts() == [0, 0, 0, 0]
    dead, due, later = ([f"{kind}{number}" for number in range(600)] for kind in "abc")
    plant_tasks(store, dead, DEAD)
    plant_tasks(store, due, DELAYED, due=1)
    plant_tasks(store, later, DELAYED, due=FAR_US)
    assert worker.counts() == [600, 600, 0, 600]
    assert worker.work() == due.pop(0)
    stored = store.ask(f"SELECT COUNT(*) FROM holdfast_tasks WHERE {ours(store)} AND state = 0")
    assert stored == [(255,)]
    assert worker.list(state=DELAYED).ids == later
    assert worker.list(state=DEAD).ids == dead
    assert worker.retry().status == "OK"
    assert worker.list(state=READY).ids == dead + due


@pytest.mark.only("postgres")
def test_a_busy_worker_misses_no_task_behind_its_place(store, workers):
    adder, slow, worker = workers(), workers(), workers()
    adder.ask("BEGIN")
    adder.must_add("committed late", inside=True)
    slow.must_add("put back")
    slow.must_take()
    plant_tasks(store, [str(number) for number in range(330)], READY)
    assert [worker.work() for _ in range(320)] == [str(number) for number in range(320)]
    slow.put_back()
    assert worker.work() == "put back"
    assert [worker.work() for _ in range(10)] == [str(number) for number in range(320, 330)]
    adder.ask("COMMIT")
    assert worker.take().id == "committed late"


@pytest.mark.stores("postgres", "pgbouncer")
def test_a_busy_client_leaves_nothing_in_a_pooler_and_outlives_its_routines(empty, workers):
    worker = workers(empty.url(timeout="60s"))
    for _ in "at first", "after a drop":
        for number in range(15):
            worker.must_add(str(number))
            assert worker.work() == str(number)
        empty.ask("DROP FUNCTION holdfast_v1_task_add, holdfast_v1_task_take")
    assert worker.ask("SELECT name FROM pg_prepared_statements") == []
    assert worker.ask("SHOW statement_timeout") == [("0",)]


@direct
def test_a_take_passes_over_a_task_that_another_has_locked(store, workers):
    worker = workers()
    worker.must_add("a", "b")
    worker.ask("BEGIN")
    path = store.literal(f"{store.namespace}\tq\ta")
    worker.ask(f"SELECT 1 FROM holdfast_tasks WHERE path = {path} FOR UPDATE")
    assert worker.work() == "b"
    assert worker.counts() == [1, 0, 0, 0]
    worker.ask("ROLLBACK")
    assert worker.work() == "a"


def blocked_sessions(store):
    """Those that wait for a bucket, or for another request of their claim."""
    query = (
        "SELECT pid FROM pg_stat_activity WHERE datname = current_database()"
        " AND wait_event_type = 'Lock'"
        if store.dialect == "postgres"
        else "SELECT id FROM information_schema.processlist WHERE db = DATABASE()"
        " AND (state = 'User lock' OR info LIKE 'UPDATE holdfast_buckets%')"
    )
    return set(store.ask(query))


def await_resend(store):
    wait_until(lambda: len(blocked_sessions(store)) >= 2, "a take and its resend to wait")


@on_a_server
def test_a_slow_take_and_its_resend_get_one_task(empty, workers):
    worker = workers(empty.url(timeout="60s"))
    worker.must_add("a", "b")
    with empty.stalled():
        worker.send("take", wait=WAIT)
        await_resend(empty)
    assert worker.receive().id == "a"
    assert worker.finish().status == "OK"
    assert worker.counts() == [1, 0, 0, 0]


@on_a_server
def test_a_take_that_waits_longer_than_its_lease_costs_no_attempt(empty, workers):
    worker = workers(empty.url(timeout="60s"))
    worker.must_add("a")
    with empty.stalled():
        worker.send("take", wait=WAIT, lease=2000)
        wait_until(lambda: blocked_sessions(empty), "the take to wait")
        time.sleep(2)
    assert worker.receive().attempt == 1


@on_a_server
def test_a_take_that_outlasts_its_caller_leaves_the_task_ready(empty, workers):
    with contextlib.closing(empty.link()) as link:
        worker = workers(link.url(timeout="60s"), connected_to=empty.url())
        worker.must_add("a")
        with empty.stalled():
            worker.send("take")
            await_resend(empty)
            takes = blocked_sessions(empty)
            link.reset()
            assert worker.receive().status == "UNAVAILABLE"
            wait_until(lambda: blocked_sessions(empty) - takes, "the withdrawal to wait")
        assert worker.must_take().attempt == 1


@pytest.mark.only("mariadb", "mysql")
def test_a_take_that_fails_or_succeeds_keeps_no_user_lock(empty, workers):
    worker = workers(empty.url(timeout="60s"))
    worker.must_add("a")
    claim = secrets.token_hex(16)

    def take(lease):
        arguments = f"'{empty.namespace}', 'q', '{claim}', {lease}, 5, 0, 0, 0, 0, 0, 0, '', '', 1"
        return run(connection, f"CALL holdfast_v1_task_take({arguments})")

    is_free = f"SELECT IS_FREE_LOCK('holdfast.take.{claim}')"
    with contextlib.closing(empty.connect()) as connection:
        with pytest.raises(pymysql.MySQLError, match="out of range"):
            take(lease=2**63 - 1)
        assert empty.ask(is_free) == [(1,)]
        assert take(lease=10**7)[0][1] == b"ok"
        assert empty.ask(is_free) == [(1,)]


@pytest.mark.only("postgres")
def test_takes_that_wait_for_their_table_leave_the_connections_of_locks_free(empty, workers):
    worker = workers(empty.url(timeout="60s"))
    assert worker.take().status == "BUSY"

    def blocked():
        return empty.ask(
            "SELECT pid, query_start FROM pg_stat_activity"
            " WHERE datname = current_database() AND wait_event = 'relation' ORDER BY pid"
        )

    with contextlib.closing(empty.connect()) as connection:
        run(connection, "BEGIN")
        run(connection, "LOCK holdfast_tasks")  # as VACUUM FULL does
        for _ in range(4):
            assert worker.start_take().status == "OK"
        wait_until(lambda: len(blocked()) == 4, "the takes to wait")
        takes = blocked()
        assert worker.lock().status == "OK"
        assert blocked() == takes


def test_the_tokens_of_an_id_rise_though_the_clock_has_gone_back(empty, workers):
    worker = workers(empty.url(timeout="60s"))
    worker.must_add("a")
    empty.ask(f"UPDATE holdfast_buckets SET counter = {FAR_US}")
    first = worker.must_take().token
    worker.finish()
    worker.must_add("a")
    assert worker.must_take().token > first > FAR_US


@direct
def test_a_user_with_the_documented_rights_can_do_everything(empty, workers, row_agents):
    name, url = add_user(empty)
    worker = workers(url)
    refused = worker.add(id="a")
    assert refused.status == "DENIED"
    assert "`holdfast schema`" in refused.error

    run_script(empty, row_agents(empty.url(port=1)).schema().sql)
    if empty.dialect == "postgres":
        grant_as_documented(empty, name)
    worker.bury("a")
    worker.ask("BEGIN")
    worker.must_add("b", inside=True)
    worker.ask("COMMIT")
    assert worker.retry().status == "OK"
    assert worker.list(state=READY).ids == ["a", "b"]
    worker.must_take()
    assert worker.renew().status == "OK"
    assert worker.work() == "b"
    assert worker.take(wait=100).status == "BUSY"


@pytest.mark.only("postgres", "mariadb")
def test_nothing_counts_that_a_synchronous_replica_lacks(pair, workers):
    quiet = "-csynchronous_commit=off -cclient_min_messages=error"
    options = {"options": quiet} if pair.dialect == "postgres" else {}
    worker = workers(pair.primary.url(timeout="60s", **options))
    for number in range(15):  # after which its calls are prepared
        worker.must_add(str(number))
        worker.work()
    adder = workers(pair.primary.url(timeout="60s", **options))
    adder.must_add("a", "b", "c")
    worker.must_take()
    written = set()

    def was_resent():
        pair.cancel_queries(pair.waiting())
        written.update(
            pair.ask(f"SELECT SUM(expires) FROM holdfast_task_clients WHERE {ours(pair)}")
        )
        return len(written) > 3 or adder.has_replied()

    with silent_replica(pair):
        # The add is sent again, and finds itself done. That must wait for the replica too.
        adder.send("add", id="d")
        wait_until(was_resent, "the add to be sent again")
        assert not adder.has_replied()
    assert adder.receive().status == "OK"
    with silent_replica(pair):
        for call in "renew", "take", "finish":
            assert interrupted(pair, worker, call).status == "UNAVAILABLE", call


@pytest.mark.only("sqlite")
def test_after_a_reboot_running_tasks_return_and_delays_go_on(empty, workers):
    before = workers(empty.url())
    before.must_add("last", "running")
    before.must_add("later", delay=864_000_000)
    before.must_take(lease=3_600_000, attempts=1)
    before.must_take(lease=3_600_000)
    before.kill()
    # As if the host had been up for a year longer. A delay is on the wall clock.
    year = 365 * 86400 * 10**6
    empty.ask(
        f"UPDATE holdfast_tasks SET due = due + {year}, renewed = renewed + {year} WHERE state = 2"
    )
    [(days,)] = empty.ask(
        "SELECT (due / 1e6 - strftime('%s', 'now')) / 86400 FROM holdfast_tasks WHERE state = 1"
    )
    assert 9.9 < days < 10.1

    after = workers(empty.url())
    assert after.counts() == [1, 1, 0, 1]
    after.ask("BEGIN")
    after.must_add("last", inside=True)
    after.ask("ROLLBACK")
    task = after.take()
    assert (task.id, task.attempt) == ("running", 2)
    assert after.counts() == [0, 1, 1, 1]


@pytest.mark.only("sqlite")
def test_a_file_that_is_removed_under_a_worker_gives_no_task_until_it_has_left(empty, workers):
    holder = workers(empty.url())
    holder.must_add("a")
    holder.must_take(lease=3_600_000)
    for suffix in "", "-wal", "-shm":
        empty.path.with_name(empty.path.name + suffix).unlink()
    newcomer = workers(empty.url())
    newcomer.must_add("a")
    refused = newcomer.take()
    assert refused.status == "UNAVAILABLE"
    assert "removed or replaced" in refused.error
    assert holder.finish().status == "LOST"
    assert newcomer.work() == "a"


@on_a_server
def test_a_long_value_that_breaks_off_is_read_again(store, link, workers):
    worker = workers(link.url(), connected_to=store.url())
    value = "x" * 5000
    worker.must_add("a", value=value)
    link.break_reply(before=b"78" * 20 if store.dialect == "postgres" else b"x" * 20)
    task = worker.must_take()
    assert (task.value, task.attempt, link.faults) == (value, 1, 1)
