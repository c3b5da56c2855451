"""ShedLock's JdbcTemplateLockProvider."""

import contextlib
import itertools
import time
from pathlib import Path

import pytest

from cli.shell import Shell
from harness.maven import TEST_FLAGS, java_command
from harness.peer_tables import PeerTable
from harness.process import wait_until
from interop.peer import Peer, assert_no_update_is_lost
from interop.sql_peers import assert_each_blocks_the_other

pytestmark = pytest.mark.only("postgres", "mariadb", "mysql")


@pytest.fixture(scope="session")
def shedlock():
    """Its zone is nine hours from the servers', so that a time in the wrong one shows."""
    flags = *TEST_FLAGS, "-Duser.timezone=Asia/Tokyo"
    command = java_command(Path(__file__).parent / "shedlock", "ShedLockPeer", flags=flags)
    with contextlib.closing(Peer(command)) as peer:
        yield peer


@pytest.fixture
def table(store):
    return PeerTable(store, "shedlock")


def provider(table, time="db", **more):
    settings = {"provider": "jdbc", "url": table.jdbc_url(), "table": table.name, "time": time}
    return " ".join(f"{key}={value}" for key, value in {**settings, **more}.items())


def test_no_update_is_lost(table, shedlock, agents, tmp_path):
    agent = agents(table.url())
    assert_no_update_is_lost(shedlock, provider(table), agent, "n", tmp_path / "counter", rounds=5)


@pytest.mark.parametrize("zoned", [False, True], ids=["plain", "zoned"])
@pytest.mark.parametrize(
    ("java", "peer_time"), [("db", "db"), ("jvm", "+09:00"), ("America/Lima", "-05:00")]
)
def test_each_side_blocks_the_other(store, shedlock, agents, java, peer_time, zoned):
    postgres = store.dialect == "postgres"
    types = ("TIMESTAMP", "TIMESTAMPTZ") if postgres else ("DATETIME(3)", "TIMESTAMP(3)")
    table = PeerTable(store, "shedlock", time=types[zoned])
    session_zone = "Asia/Tokyo" if postgres and zoned else None
    agent = agents(table.url(peer_time=peer_time, session_zone=session_zone, skew="100ms"))
    assert_each_blocks_the_other(shedlock, provider(table, java), agent, "nightly é/1")


def test_a_jvm_that_writes_in_another_zone_is_noticed(table, shedlock, agents):
    assert shedlock.call("lock", provider(table, "jvm"), "n", 0) == "ok"
    reply = agents(table.url()).lock(name="n")
    assert (reply.status, "540 minutes ahead" in reply.error) == ("INVALID", True)


def test_each_side_honours_the_others_least_time(table, shedlock, agents):
    agent, kind = agents(table.url(at_least="1min")), provider(table, atLeast=60000)
    assert shedlock.call("lock", kind, "java", 0) == shedlock.call("unlock", kind, "java") == "ok"
    assert agent.lock(name="java").status == "BUSY"
    assert agent.unlock(hold=agent.hold("cron").hold).status == "OK"
    assert shedlock.call("lock", kind, "cron", 0) == "busy"


def test_a_jvm_gets_the_lock_again_after_a_break_and_leaves_a_successor_alone(
    table, shedlock, agents
):
    agent, kind = agents(table.url()), provider(table)
    for late, answer in ("unlock", "ok"), ("extend", "lost"):
        assert shedlock.call("lock", kind, "n", 5000) == "ok"
        assert agent.revoke(name="n", now=True).status == "OK"
        held = agent.hold("n", wait=0)
        assert shedlock.call(late, kind, "n") == answer
        assert agent.renew(hold=held.hold).status == "OK"
        assert agent.revoke(name="n", now=True).status == "OK"
        assert agent.unlock(hold=held.hold).status == "LOST"
    assert shedlock.call("lock", kind, "n", 5000) == "ok"


def test_a_scheduled_job_moves_to_cron_and_back_with_no_double_run(table, shedlock, tmp_path):
    """The recipe of docs/sql-peers.md, with a period of a second. A run is dated in its job, which
    may start late, so the times of the grants are read from the table."""
    kind = provider(table, atLeast=900)
    shell = Shell(tmp_path, table.url(at_least="900ms"))
    grants = record_grants(table)

    def cron():
        time.sleep(1 - time.time() % 1)
        done = shell.run("run", "-n", "-q", "-E", 0, "report", "-c", "echo cron >> runs")
        assert (done.returncode, done.stderr) == (0, "")

    def await_run(who, tick=lambda: None):
        before = len(shell.lines("runs"))
        wait_until(lambda: tick() or who in " ".join(shell.lines("runs")[before:]), f"{who} to run")

    def both():
        for _ in range(2):
            cron()

    with shell.cleanup:
        assert shedlock.call("schedule", kind, "report", tmp_path / "runs") == "ok"
        await_run("java")
        both()
        assert shedlock.call("unschedule", kind, "report") == "ok"
        await_run("cron", cron)
        assert shedlock.call("schedule", kind, "report", tmp_path / "runs") == "ok"
        both()
        await_run("java")
        assert shedlock.call("unschedule", kind, "report") == "ok"
    times = grants()
    assert len(times) >= len(shell.lines("runs")) >= 3
    assert all((b - a).total_seconds() > 0.89 for a, b in itertools.pairwise(times)), times


def record_grants(table):
    """Gives a function that gives each locked_at that a holder has written, in order."""
    log, ask = f"{table.name}_log", table.store.ask
    ask(f"CREATE TABLE {log} (locked_at TIMESTAMP(3))")
    note = f"INSERT INTO {log} SELECT NEW.locked_at WHERE SUBSTR(NEW.locked_by, 36, 1) <> 'p'"
    if table.store.dialect == "postgres":
        body = f"BEGIN {note}; RETURN NULL; END"
        ask(f"CREATE FUNCTION {log}() RETURNS trigger LANGUAGE plpgsql AS $${body}$$")
        note = f"EXECUTE FUNCTION {log}()"
    for event in "INSERT", "UPDATE":
        ask(f"CREATE TRIGGER {log}_{event} AFTER {event} ON {table.name} FOR EACH ROW {note}")
    return lambda: [at for (at,) in ask(f"SELECT DISTINCT locked_at FROM {log} ORDER BY 1")]
