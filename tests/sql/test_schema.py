"""Creating the tables, and living with ones that others made."""

import contextlib
import re
import subprocess
from concurrent.futures import ThreadPoolExecutor

import pytest

from harness import ROOT
from harness.agent import assert_exclusive
from harness.collection_command import Collections
from harness.process import program, wait_until
from harness.stores.sql import run
from sql.test_batches import numbered
from sql.test_waiters import queue_up

pytestmark = pytest.mark.stores("sql")
direct = pytest.mark.stores("postgres", "mariadb", "mysql")


def run_script(store, script):
    """As an administrator would, with the database's own command."""
    if store.dialect == "postgres":
        command = [program("psql"), "-X", "-v", "ON_ERROR_STOP=1", store.base_url()]
    else:
        command = [program("mariadb"), "--no-defaults", "--skip-ssl", "-uroot", store.database]
        command += [f"--socket={store.server.socket}"]
    done = subprocess.run(command, input=script, capture_output=True, text=True)
    assert done.returncode == 0, done.stderr


def grant_as_documented(store, name, schema="public"):
    """Leaves out the grants on tables of a feature that nobody has used yet."""
    manual = (ROOT / "docs" / "sql.md").read_text()
    heading = {"postgres": "PostgreSQL", "mysql": "MySQL"}[store.dialect]
    grants = re.search(f"^-- {heading}\n(GRANT.*?)^(--|```)", manual, re.M | re.S)[1]
    for example, real in ("app", name), ("shop", store.database), ("locks", schema):
        grants = re.sub(rf"\b{example}\b", real, grants)
    for grant in grants.split(";")[:-1]:
        table = re.search(r"\w+\.holdfast_\w+", grant)
        if not table or store.ask(f"SELECT to_regclass('{table[0]}')") != [(None,)]:
            run_script(store, grant)


def add_user(store):
    """One who may log in and little else. Gives the name, and a URL with the password."""
    name = store.namespace
    if store.dialect == "postgres":
        store.ask(f"CREATE USER {name} PASSWORD 'hunter2'")
        store.ask("REVOKE CREATE ON SCHEMA public FROM PUBLIC")
    else:
        store.ask(f"CREATE USER {name} IDENTIFIED BY 'hunter2'")
        grant_as_documented(store, name)
    scheme, rest = store.url().split("://")
    return name, f"{scheme}://{name}:hunter2@{rest.split('@')[1]}"


def test_a_crowd_creates_the_schema_at_once_even_under_serializable(empty, configure, agents):
    if empty.dialect == "postgres":
        serializable = "SET default_transaction_isolation = serializable"
        empty.ask(f"ALTER DATABASE {empty.database} {serializable}")
    elif empty.name == "mariadb":
        configure(tx_isolation="SERIALIZABLE")
    elif empty.name == "mysql":
        configure(transaction_isolation="SERIALIZABLE")
    crowd = [agents(empty.url(timeout="60s")) for _ in range(64)]
    for agent in crowd:
        agent.send("contend", name="n", rounds=2)
    replies = [agent.receive() for agent in crowd]
    assert [failure for reply in replies for failure in reply.failures] == []
    assert len(assert_exclusive(*replies)) == 128


def begin_to_create(store, connection):
    """Takes the user lock that a client holds while it creates the schema."""
    assert run(connection, f"SELECT GET_LOCK('holdfast.{store.database}', 0)") == [(1,)]


@pytest.mark.stores("mariadb", "mysql")
def test_short_waits_leave_the_schema_to_the_client_that_is_creating_it(empty, agents):
    """If each joined in, they would hold each other up, for long where the disk is slow."""
    agent, hasty = agents(empty.url(timeout="60s")), agents(empty.url(timeout="1s"))
    with empty.connect() as creator, empty.connect() as disk, ThreadPoolExecutor(1) as pool:
        begin_to_create(empty, creator)
        run(disk, "DO GET_LOCK(DATABASE(), 0)")
        statement = pool.submit(run, creator, "DO GET_LOCK(DATABASE(), 600)")
        blocked = "SELECT 1 FROM information_schema.processlist WHERE state = 'User lock' AND id = "
        try:
            wait_until(lambda: empty.ask(f"{blocked}{creator.thread_id()}"), "a slow statement")
            replies = [agent.lock(name="n", wait=wait) for wait in (1, 2500)]
            assert [reply.status for reply in replies] == ["UNAVAILABLE"] * 2
            # One whose time ends in the middle of a query says only that it timed out.
            wait_until(lambda: "another client" in hasty.get(key="k").error, "the cause")
            assert not empty.ask("SHOW TABLES")
        finally:
            run(disk, "DO RELEASE_LOCK(DATABASE())")
        statement.result()
    agent.hold("n")


@pytest.mark.stores("mariadb", "mysql")
def test_short_waits_create_the_schema_behind_a_client_that_froze_while_creating_it(empty, agents):
    agent = agents(empty.url())
    with empty.connect() as creator:
        begin_to_create(empty, creator)
        wait_until(lambda: agent.lock(name="n", wait=900).status == "OK", "a grant")


@direct
def test_a_user_who_may_not_create_tables_works_once_the_printed_schema_is_run(
    empty, agents, row_agents
):
    name, url = add_user(empty)
    agent = agents(url)
    refused = agent.lock(name="n")
    assert refused.status == "DENIED"
    assert "`holdfast schema`" in refused.error

    script = row_agents(empty.url(port=1)).schema().sql
    run_script(empty, script)
    if empty.dialect == "postgres":
        grant_as_documented(empty, name)
    held = agent.hold("n")
    run_script(empty, script)
    assert agent.renew(hold=held.hold).status == "OK"
    assert agent.downgrade(hold=held.hold).status == "OK"
    assert agent.put(key="k", value="v").status == "OK"
    assert len(agent.claims("n")) == 1
    assert agent.diagnose().warnings == []
    assert agent.unlock(hold=held.hold).status == "OK"


@direct
def test_such_a_user_needs_nothing_more_for_a_crowd(empty, agents, crowds):
    assert agents(empty.url(timeout="60s")).ping().status == "OK"
    name, url = add_user(empty)
    if empty.dialect == "postgres":
        grant_as_documented(empty, name)
    holders, waiters = crowds(url), crowds(f"{url}&lease=2s")
    holders.hold_all(numbered(50))
    places = queue_up(empty, waiters, numbered(50))
    assert waiters.outcomes(1, ms=2200) == {}
    holders.unlock_all()
    assert sorted((event.name, event.token) for event in waiters.collect(count=50).events) == places


@direct
def test_a_wrong_password_or_database_is_named_and_the_password_is_not(empty, agents):
    _, url = add_user(empty)
    refused = agents(url.replace("hunter2", "hunter3")).lock(name="n", wait=60000)
    assert refused.status == "DENIED"
    assert "password" in refused.error
    assert "hunter" not in refused.error

    unknown = agents(empty.url().replace(empty.database, "absent")).lock(name="n", wait=60000)
    assert unknown.status == "INVALID"
    assert "absent" in unknown.error.split(": ", 1)[1]


@pytest.mark.stores("mariadb", "mysql")
def test_a_locked_account_is_denied(empty, agents):
    name, url = add_user(empty)
    empty.ask(f"ALTER USER {name} ACCOUNT LOCK")
    assert agents(url).lock(name="n").status == "DENIED"


@direct
@pytest.mark.parametrize("table", ["buckets", "claims", "records"])
def test_doctor_warns_of_a_table_that_was_made_unsafe(empty, agents, table):
    agent = agents(empty.url(timeout="60s"))
    assert agent.ping().status == "OK"
    change = "SET UNLOGGED" if empty.dialect == "postgres" else "ENGINE = MyISAM"
    empty.ask(f"ALTER TABLE holdfast_{table} {change}")
    [warning] = agent.diagnose().warnings
    assert ("unlogged" if empty.dialect == "postgres" else "InnoDB") in warning


def test_a_newer_schema_is_refused_and_left_alone(empty, agents):
    agent = agents(empty.url())
    agent.unlock(hold=agent.hold("n").hold)
    empty.ask("UPDATE holdfast_buckets SET format = 2")
    for _ in "with its tables", "without them":
        for reply in agent.lock(name="n"), agent.get(key="k"), agent.list(), agent.ping():
            assert reply.status == "UNSUPPORTED"
            assert "version 2" in reply.error
        empty.ask("DROP TABLE IF EXISTS holdfast_records")
    assert not empty.has_schema()


def test_tables_that_were_dropped_come_back_and_the_holder_is_told(empty, agents):
    agent = agents(empty.url())
    held = agent.hold("n")
    for table in "buckets", "claims", "records":
        empty.ask(f"DROP TABLE holdfast_{table}")
    assert agent.renew(hold=held.hold).status == "LOST"
    assert agents(empty.url()).hold("n").token > held.token


@direct
def test_the_printed_schema_runs_again_without_waiting_for_writers(empty):
    """While it waited, it would keep everyone else from writing, and so from renewing."""
    script = Collections(empty.url())("schema").decode()
    run_script(empty, script)
    postgres = empty.dialect == "postgres"
    impatient = "SET lock_timeout = 5000;" if postgres else "SET lock_wait_timeout = 5;"
    with contextlib.closing(empty.connect()) as writer:
        run(writer, "BEGIN")
        for table in re.findall(r"CREATE TABLE IF NOT EXISTS (\w+)", script):
            if table != "holdfast_buckets":
                run(writer, f"DELETE FROM {table}")
        run_script(empty, f"{impatient}\n{script}")
