"""What is particular to collections on SQL. tests/collections has their behaviour."""

import contextlib
import re
import subprocess
from pathlib import Path
from types import SimpleNamespace

import pytest

from harness import c_tests
from harness.collection_command import Collections, finish
from harness.process import now, program, wait_until
from harness.stores.sql import run
from harness.stores.sql_user import SqlUser
from harness.tour import tour_collections
from sql.test_replication import semi_sync, silent_replica  # noqa: F401 (a fixture)
from sql.test_schema import add_user, grant_as_documented, run_script

pytestmark = pytest.mark.only("sqlite", "postgres", "mariadb", "mysql")
servers = pytest.mark.not_stores("sqlite")

TABLES = "holdfast_collections", "holdfast_elements", "holdfast_entries"
SPACING = 2**20


@pytest.fixture
def holdfast(empty):
    return Collections(empty.url(timeout="60s"))


def play(holdfast, *lines):
    return [holdfast(*line.split()) for line in lines]


def test_emptied_collections_leave_no_row(empty, holdfast):
    play(holdfast, "queue push q a", "list append q b", "set add s a", "map put m k v")
    play(holdfast, "queue pop q", "list remove q b", "set remove s a", "map remove m k")
    for refused in "list insert q 1 a", "counter compare-and-set n 1 2", "queue pop q":
        assert holdfast.run(*refused.split()).returncode in (1, 75)
    assert [empty.ask(f"SELECT * FROM {table}") for table in TABLES] == [[], [], []]


def test_namespaces_and_names_that_differ_in_case_or_need_quoting_are_apart(store):
    names = "n", "N", "n ", "n'); --", "n\\", "{n}$1:n", "ñ"
    one, other = Collections(store.url()), Collections(store.url(namespace=f"{store.namespace}2"))
    for name in names:
        one("map", "put", name, name, name)
    for name in names:
        assert one("map", "get", name, name) == name.encode()
    assert other("map", "size", "n") == b"0\n"


@servers
def test_a_user_who_may_not_create_tables_works_once_the_printed_schema_is_run(empty, holdfast):
    holdfast("record", "put", "k", "v")
    name, url = add_user(empty)
    if empty.dialect == "postgres":
        empty.ask(f"GRANT SELECT ON holdfast_buckets TO {name}")
        empty.ask(f"ALTER ROLE {name} SET bytea_output = 'escape'")
    refused = Collections(url).run("queue", "push", "q", "a")
    assert (refused.returncode, "`holdfast schema`" in refused.stderr) == (77, True)

    run_script(empty, holdfast("schema").decode())
    if empty.dialect == "postgres":
        grant_as_documented(empty, name)
    tour_collections(url)


@pytest.mark.parametrize("statement", ["DELETE FROM", "DROP TABLE"])
@pytest.mark.parametrize("table", TABLES[:2])
def test_a_queue_works_on_after_one_of_its_tables_is_emptied(empty, holdfast, statement, table):
    play(holdfast, "queue push q a", "queue push q b")
    empty.ask(f"{statement} {table}")
    assert holdfast.run("queue", "pop", "q").returncode == 1
    assert play(holdfast, "queue length q", "queue push q c", "queue pop q") == [b"0\n", b"", b"c"]


@pytest.mark.stores("sqlite")
def test_a_client_that_uses_locks_and_collections_gets_over_a_truncated_file(empty):
    name = "beside_locks_a_truncated_file_is_opened_again_by_either"
    c_tests.run("collections", name, TEST_STORE=empty.url(), TEST_FILE=str(empty.path))


@servers
def test_doctor_warns_of_a_table_of_collections_that_was_made_unsafe(empty, holdfast, agents):
    play(holdfast, "queue push q a")
    change = "SET UNLOGGED" if empty.dialect == "postgres" else "ENGINE = MyISAM"
    empty.ask(f"ALTER TABLE holdfast_elements {change}")
    [warning] = agents(empty.url()).diagnose().warnings
    assert ("unlogged" if empty.dialect == "postgres" else "InnoDB") in warning


@servers
def test_a_collection_and_a_lock_do_not_wait_for_each_other(empty, holdfast):
    play(holdfast, "counter add n")
    with empty.stalled():
        assert play(holdfast, "counter add n") == [b"2\n"]
    with contextlib.closing(empty.connect()) as admin:
        run(admin, "BEGIN")
        run(admin, "SELECT 1 FROM holdfast_collections FOR UPDATE")
        assert play(holdfast, "counter get n", "run -n n true") == [b"2\n", b""]


@servers
def test_writes_that_wait_for_a_collection_take_no_connection_from_locks(empty):
    with contextlib.closing(empty.connect()) as admin:
        run(admin, "BEGIN")
        row_lock = SimpleNamespace(
            url=empty.url,
            cut=lambda: run(admin, "SELECT 1 FROM holdfast_collections FOR UPDATE"),
            heal=lambda: run(admin, "ROLLBACK"),
        )
        name = "beside_locks_writes_that_wait_for_a_collection_take_no_connection_from_locks"
        c_tests.run_with_link("collections", name, empty, row_lock)


@servers
def test_more_pops_can_wait_than_the_server_has_connections(store, link):
    holdfast, names = Collections(store.url()), [f"queue{i}" for i in range(6)]
    holdfast("queue", "length", "q")
    as_user = Collections(SqlUser(store, 4).url(port=link.port))
    with contextlib.ExitStack() as stack:
        waiters = []
        for name in names:
            link.cut_at(name.encode().hex().encode())  # only a poll has the name in hex
            waiters.append(stack.enter_context(as_user.start("queue", "pop", name, "--block")))
            stack.callback(waiters[-1].kill)
            link.wait_for_fault(len(waiters))
            link.heal()
        for name in names:
            holdfast("queue", "push", name, name)
        assert [finish(waiter).stdout.decode() for waiter in waiters] == names


@servers
def test_a_write_that_no_replica_confirmed_is_in_doubt_even_when_it_is_repeated(store, pair):
    holdfast = Collections(pair.primary.url(timeout="60s"))
    holdfast("set", "size", "s")
    with silent_replica(pair):
        for _ in "new", "already a member":
            adder = holdfast.start("set", "add", "s", "a")
            wait_until(lambda p=adder: pair.waiting() or p.poll() is not None, "the commit")
            pair.kill_queries(pair.waiting())
            if store.name == "mysql":  # which waits on, with the row locked
                adder.kill()
                assert finish(adder).returncode != 0
                break
            assert finish(adder).returncode == 74
            wait_until(lambda: not pair.waiting(), "the session to end")


@servers
def test_a_pop_is_not_dropped_for_want_of_a_replica(pair, request):
    holdfast = Collections(pair.primary.url(timeout="60s"))
    holdfast("queue", "push", "q", "a")
    if pair.dialect == "mysql":
        request.getfixturevalue("semi_sync")(timeout=50)
    with silent_replica(pair):
        assert holdfast("queue", "pop", "q") == b"a"
    wait_until(lambda: holdfast.run("counter", "add", "n").returncode == 0, "confirmed commits")


def grow(store, holdfast, count):
    """Makes the list `l` and the set `s` that long, by adding rows to one that holdfast wrote."""
    play(holdfast, "list append l a", "set add s a")
    digits = " UNION ALL ".join(f"SELECT {digit} AS d" for digit in range(10))
    places = range(len(str(count - 1)))
    tables = ", ".join(f"({digits}) AS t{i}" for i in places)
    numbers = f"(SELECT {' + '.join(f'{10**i} * t{i}.d' for i in places)} AS n FROM {tables})"
    rows = f"FROM holdfast_collections, {numbers} AS numbers WHERE n > 0 AND n < {count}"
    wide = "CAST(n AS BIGINT)" if store.dialect == "postgres" else "n"
    store.ask(
        f"INSERT INTO holdfast_elements SELECT id, {wide} * {SPACING}, n, name {rows}"
        " AND kind = 'list' ORDER BY n"
    )
    store.ask(
        f"INSERT INTO holdfast_entries SELECT id, n, 0, name, name {rows}"
        " AND kind = 'set' ORDER BY n"
    )
    store.ask(f"UPDATE holdfast_collections SET number = {count}, back = {(count - 1) * SPACING}")


def reads(store):
    """How much has been read so far: in pages, or on MySQL in rows."""
    if store.dialect == "sqlite":  # the count includes that of children which have ended
        return int(re.search(r"syscr: (\d+)", Path("/proc/self/io").read_text())[1])
    if store.dialect == "mysql":
        return sum(int(n) for _, n in store.ask("SHOW GLOBAL STATUS LIKE 'Handler_read%'"))
    ours = "application_name = 'holdfast' AND datname = current_database()"
    wait_until(lambda: not store.ask(f"SELECT 1 FROM pg_stat_activity WHERE {ours}"), "logouts")
    pages = "heap_blks_read + heap_blks_hit + idx_blks_read + idx_blks_hit"
    return store.ask(f"SELECT SUM({pages}) FROM pg_statio_user_tables")[0][0]


def test_no_common_call_reads_more_of_a_long_collection_and_a_visit_reads_it_once(empty, holdfast):
    """On PostgreSQL the statistics say that the tables are empty, and half the rows are dead."""
    count = 60_000
    play(holdfast, "list length l")
    if empty.dialect == "postgres":
        for table in TABLES:
            empty.ask(f"ALTER TABLE {table} SET (autovacuum_enabled = off)")
        empty.ask("VACUUM ANALYZE")
    grow(empty, holdfast, count)
    front = count // 2 * SPACING
    empty.ask(f"DELETE FROM holdfast_elements WHERE place < {front}")
    empty.ask(
        f"UPDATE holdfast_collections SET front = {front}, number = {count // 2}"
        " WHERE kind = 'list'"
    )

    def cost(line):
        before = reads(empty)
        output = holdfast(*line.split())
        return reads(empty) - before, output

    for line in [
        *(f"queue {verb}" for verb in ("push l x", "push l x --front", "pop l", "pop l --back")),
        *(f"queue {verb}" for verb in ("peek l", "peek l --back", "length l")),
        *(f"set {verb}" for verb in ("add s x", "contains s x", "remove s x", "size s")),
        "list insert l -1 x",
        "list remove-at l 1",
    ]:
        assert cost(line)[0] < (1000 if empty.dialect == "mysql" else 150), line
    for line, length in ("list range l", count // 2), ("set members s", count):
        read, output = cost(line)
        assert output.count(b"\n") == length
        assert read < length * (6 if empty.dialect == "mysql" else 0.2), line


@servers
def test_a_pop_that_rests_until_its_deadline_takes_what_came_meanwhile(store, link):
    holdfast = Collections(store.url())
    holdfast("queue", "length", "q")
    resting = Collections(SqlUser(store, 2).url(port=link.port))
    for wait in 1, 2, 4, 8, 16:
        queue, deadline = f"queue{wait}", now() + wait
        link.cut_at(queue.encode().hex().encode())  # only a poll has the name in hex
        waiter = resting.start("queue", "pop", queue, "-w", f"{wait}s")
        link.wait_for_fault(wait.bit_length())
        link.heal()
        holdfast("queue", "push", queue, "a")
        in_time = now() < deadline
        done = finish(waiter)
        if in_time:
            break
    assert (done.stderr, done.stdout) == ("", b"a")


def test_a_crowd_that_is_first_to_use_collections_loses_and_doubles_nothing(empty, holdfast):
    numbers = [str(number) for number in range(8)]
    pops = [holdfast.start("queue", "pop", "q", "-w", "120s") for _ in numbers]
    writes = [
        holdfast.start(*words, number)
        for number in numbers
        for words in (("queue", "push", "q"), ("counter", "add", "n"))
    ]
    assert [finish(write).stderr for write in writes] == [""] * len(writes)
    assert sorted(finish(pop).stdout.decode() for pop in pops) == numbers
    assert play(holdfast, "queue length q", "counter get n") == [b"0\n", b"28\n"]


@servers
def test_collections_outlast_a_dump_and_its_restore(empty, holdfast):
    """The dump of MariaDB and MySQL leaves out the routines."""
    value = bytes(range(256))
    for words in "queue push q", "set add s", "map put m k":
        holdfast(*words.split(), "-", stdin=value)
    play(holdfast, "queue push q b", "counter set n 7")
    if empty.dialect == "postgres":
        dump = [program("pg_dump"), "--clean", empty.base_url()]
        restore = [program("psql"), "-X", "-v", "ON_ERROR_STOP=1", empty.base_url()]
    else:
        login = ["--no-defaults", "--skip-ssl", "-uroot", f"--socket={empty.server.socket}"]
        dump = [program("mariadb-dump"), *login, empty.database]
        restore = [program("mariadb"), *login, empty.database]
    script = subprocess.check_output(dump)
    play(holdfast, "queue pop q", "counter add n")
    if empty.dialect == "mysql":
        empty.ask("DROP PROCEDURE holdfast_v1_list")
    subprocess.run(restore, input=script, check=True)
    lines = "queue pop q", "queue pop q", "map get m k", "set members s -z", "counter add n"
    assert play(holdfast, *lines) == [value, b"b", value, value + b"\0", b"8\n"]
