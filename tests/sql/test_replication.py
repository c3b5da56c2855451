"""What a synchronous replica has not confirmed does not count."""

import contextlib
import subprocess
import time
from concurrent.futures import ThreadPoolExecutor

import pytest

from harness import BIN
from harness.agent import FOREVER, queue_behind
from harness.process import PATIENCE, wait_until
from harness.stores.postgres import Bouncer
from sql.test_batches import numbered
from sql.test_rows import Table
from sql.test_shutdown import shut_down
from sql.test_waiters import queue_up

pytestmark = pytest.mark.only("postgres", "mariadb", "mysql")
semi_synchronous = pytest.mark.only("mariadb", "mysql")


def settings_warned_of(agent):
    """Leaves out the warning of dumps, which depends on the tables that other tests have made."""
    return [warning for warning in agent.diagnose().warnings if "mysqldump" not in warning]


@pytest.fixture(autouse=True)
def _schema(pair, agents):
    assert agents(pair.primary.url(timeout="60s")).ping().status == "OK"


@pytest.fixture
def url(store, pair):
    """Oracle's MySQL waits on after KILL QUERY, so there a request ends at its timeout."""
    timeout = "2s" if store.name == "mysql" else "30s"
    return lambda **params: pair.primary.url(**{"lease": "1h", "timeout": timeout, **params})


@pytest.fixture
def semi_sync(pair):
    """semi_sync(NAME=VALUE, ...) changes the primary's settings until the test ends."""
    with contextlib.ExitStack() as stack:

        def change(prefix=f"{pair.primary_prefix}_", **settings):
            for name, value in settings.items():
                [(before,)] = pair.ask(f"SELECT @@global.{prefix}{name}")
                stack.callback(pair.ask, f"SET GLOBAL {prefix}{name} = {before!r}")
                pair.ask(f"SET GLOBAL {prefix}{name} = {value!r}")

        yield change


@contextlib.contextmanager
def silent_replica(pair):
    pair.replica.server.freeze()
    try:
        yield
    finally:
        pair.replica.server.thaw()
    wait_until(lambda: not pair.waiting(), "the replica to catch up")


def interrupted(pair, agent, call, kill=False, **arguments):
    """Makes a call, ending each of its waits for the replica."""
    agent.send(call, **arguments)
    interrupt = pair.kill_queries if kill else pair.cancel_queries
    wait_until(lambda: interrupt(pair.waiting()) or agent.has_replied(), "an answer")
    return agent.receive()


def assert_nothing_counts(pair, agent, kill=False):
    """A request that is sent again finds its change already made."""
    held = agent.hold("held")
    agent.hold("broken")
    assert agent.set_label(hold=held.hold).status == "OK"  # creates the routine
    with silent_replica(pair):
        for call, arguments, status in [
            ("put", {"key": "k", "value": "v"}, "IN_DOUBT"),
            *[("get", {"key": "k", "fence": 7}, "UNAVAILABLE")] * 2,
            *[("revoke", {"name": "broken"}, "UNAVAILABLE")] * 2,
            ("lock", {"name": "free"}, "UNAVAILABLE"),
            ("renew", {"hold": held.hold}, "UNAVAILABLE"),
            ("downgrade", {"hold": held.hold}, "IN_DOUBT"),
        ]:
            reply = interrupted(pair, agent, call, kill, **arguments)
            assert reply.status == status, (call, reply)
    wait_until(lambda: agent.renew(hold=held.hold).status == "OK", "a renewal")
    agent.hold("free")


@pytest.mark.parametrize("kill", [False, True], ids=["cancelled", "killed"])
def test_a_write_whose_wait_is_ended_does_not_count(pair, url, agents, kill):
    assert_nothing_counts(pair, agents(url()), kill)


@semi_synchronous
def test_nor_does_it_at_after_commit(pair, url, semi_sync, agents):
    semi_sync(wait_point="AFTER_COMMIT")
    assert_nothing_counts(pair, agents(url()))


@pytest.mark.only("postgres")
@pytest.mark.parametrize("commit", ["local", "off"])
def test_nor_does_it_whatever_the_sessions_settings(pair, url, agents, commit):
    agent = agents(url(options=f"-csynchronous_commit={commit} -cclient_min_messages=error"))
    assert_nothing_counts(pair, agent)
    [warning] = agent.diagnose().warnings
    assert warning.startswith(f"synchronous_commit is {commit}")


@pytest.mark.only("postgres")
def test_nor_does_it_through_a_pooler(pair, url, agents):
    bouncer = Bouncer(pair.primary.folder / "bouncer", pair.primary.server, 2).start()
    try:
        assert_nothing_counts(pair, agents(url(port=bouncer.port)))
    finally:
        bouncer.kill()


@pytest.mark.only("postgres")
def test_a_statement_timeout_does_not_turn_the_wait_into_a_grant(pair, url, agents):
    agent = agents(url(options="-cstatement_timeout=300", timeout="1s"))
    with silent_replica(pair):
        assert agent.lock(name="n").status == "UNAVAILABLE"


@pytest.mark.parametrize("optimistic", [False, True], ids=["pessimistic", "optimistic"])
def test_an_update_of_a_row_is_in_doubt(pair, url, row_agents, optimistic):
    table = Table(pair.primary)
    quiet = {"options": "-cclient_min_messages=error"} if pair.dialect == "postgres" else {}
    clerk = row_agents(url(**quiet))
    with silent_replica(pair):
        assert interrupted(pair, clerk, "update", **table.sale(optimistic)).status == "IN_DOUBT"
    assert clerk.update(**table.sale(optimistic)).status == "OK"
    assert table.read("stock") == (8,)


@pytest.mark.only("postgres", "mariadb")
def test_a_job_does_not_start_on_a_period_that_only_the_primary_has_as_used(pair, url, tmp_path):
    with contextlib.closing(pair.link()) as link:
        command = [BIN / "holdfast", "run", "--store", url(port=link.port), "--once-per", "1d"]
        command += ["n", "touch", "ran"]
        link.cut_at(b"once1".hex().encode())  # the write that uses the period
        with subprocess.Popen(command, cwd=tmp_path, stderr=subprocess.PIPE, text=True) as job:
            link.wait_for_fault()
            with silent_replica(pair):
                link.heal()
                wait_until(
                    lambda: pair.cancel_queries(pair.waiting()) or job.poll() is not None, "the end"
                )
            assert "may now count as used" in job.stderr.read()
    assert not (tmp_path / "ran").exists()


@pytest.mark.only("mariadb")
def test_a_grant_does_not_count_if_the_leader_of_its_group_commit_is_killed(
    pair, url, semi_sync, agents
):
    table, agent = Table(pair.primary), agents(url())
    assert agent.ping().status == "OK"
    semi_sync("binlog_commit_wait_", count=2, usec=PATIENCE * 10**6)
    with ThreadPoolExecutor() as threads, silent_replica(pair):
        threads.submit(pair.ask, f"UPDATE {table.name} SET stock = 0")
        leader = "SELECT id FROM information_schema.processlist WHERE info LIKE 'UPDATE t%'"
        [(session,)] = wait_until(lambda: pair.ask(leader), "the leader")
        time.sleep(0.2)
        agent.send("lock", name="n")
        wait_until(pair.waiting, "the group to wait")
        semi_sync("binlog_commit_wait_", count=0)
        pair.cancel_queries([session])
        assert not agent.has_replied(0.5)
    assert agent.receive().status == "OK"


def queue_behind_a_holder(pair, holder, waiter):
    held = holder.hold("n")
    queue_behind(holder, "n", [waiter])
    if pair.dialect == "postgres":
        listeners = "SELECT 1 FROM pg_stat_activity WHERE query LIKE 'LISTEN %'"
        wait_until(lambda: pair.ask(listeners), "the listener")
    return held


@contextlib.contextmanager
def no_replica_yet(pair):
    """A client that connects meanwhile takes a while to learn that the server has one."""
    pair.wait_for_replica(False)
    try:
        yield
    finally:
        pair.wait_for_replica(True)


def test_a_handover_does_not_count_until_the_replica_has_it(pair, url, agents):
    holder, waiter = agents(url()), agents(url())
    held = queue_behind_a_holder(pair, holder, waiter)
    with silent_replica(pair):
        holder.send("unlock", hold=held.hold)
        assert not waiter.has_replied(0.7)
    assert waiter.receive().status == "OK"


@pytest.mark.only("postgres")
def test_a_waiter_takes_no_grant_by_message_on_a_lease_that_was_not_confirmed(pair, url, agents):
    holder, waiter = agents(url()), agents(url())
    with no_replica_yet(pair):
        held = queue_behind_a_holder(pair, holder, waiter)
    with silent_replica(pair):
        pair.cancel_queries(wait_until(pair.waiting, "the waiter to extend its lease"))
        time.sleep(0.3)  # in which it asks again, and only reads
        holder.send("unlock", hold=held.hold)
        assert not waiter.has_replied(0.7)
    assert waiter.receive().status == "OK"


@pytest.mark.only("postgres")
def test_nor_does_a_crowd_of_waiters(pair, url, crowds):
    holders, waiters = crowds(url()), crowds(url())
    with no_replica_yet(pair):
        holders.hold_all(numbered(40))
        queue_up(pair, waiters, numbered(40))
        assert waiters.outcomes(1, ms=300) == {}
    leases = (
        f"SELECT MIN(expires) FROM holdfast_claims WHERE space = {pair.literal(pair.namespace)}"
    )
    with silent_replica(pair):
        [(before,)] = pair.ask("SELECT MAX(expires) FROM holdfast_claims WHERE granted IS NULL")

        def all_extended():
            pair.cancel_queries(pair.waiting())
            return pair.ask(leases)[0][0] > before

        wait_until(all_extended, "the waiters to extend their leases")
        time.sleep(0.3)  # in which they ask again, and only read
        holders.leave()
        assert waiters.outcomes(1, ms=700) == {}
    assert waiters.outcomes(40) == dict.fromkeys(numbered(40), "OK")


@pytest.mark.only("postgres")
def test_a_batch_that_was_not_confirmed_grants_nothing(pair, url, crowds):
    """A try that finds its lock busy needs no replica, but the grants beside it do."""
    names = numbered(400)
    busy = [name for number, name in enumerate(names) if number % 8]
    crowds(url()).hold_all(busy)
    crowd = crowds(url())
    with silent_replica(pair):
        crowd.start(names=names)
        events = interrupted(pair, crowd, "collect", count=len(names)).events
    outcomes = {event.name: event.status for event in events}
    assert {outcomes[name] for name in set(names) - set(busy)} == {"UNAVAILABLE"}
    assert {outcomes[name] for name in busy} <= {"BUSY", "UNAVAILABLE"}


@pytest.mark.only("postgres", "mariadb")
def test_a_shutdown_leaves_a_commit_that_waits_for_the_replica_in_doubt(pair, url, row_agents):
    table = Table(pair.primary)
    clerk = row_agents(url())
    with silent_replica(pair):
        clerk.send("update", **table.sale())
        wait_until(pair.waiting, "the commit to wait")
        assert shut_down(clerk) == "IN_DOUBT"
    assert table.read("stock") == (9,)


def test_a_cancelled_wait_and_a_failover_make_one_holder(pair, url, agents):
    first = agents(pair.url(lease="1h", timeout="3s"))
    assert first.ping().status == "OK"
    pair.stop_replica()
    if pair.dialect == "postgres":
        wait_until(lambda: not pair.ask("SELECT 1 FROM pg_stat_replication"), "the standby to go")
        assert "no synchronous standby" in agents(url()).diagnose().warnings[0]
    first.send("lock", name="n", wait=FOREVER)
    pair.cancel_queries(wait_until(pair.waiting, "the claim to wait"))
    assert not first.has_replied(0.5)
    pair.promote()
    assert first.receive().status == "OK"
    assert agents(url()).lock(name="n").status == "BUSY"


@pytest.mark.stores("postgres")
def test_a_hold_outlasts_the_promotion_of_a_standby_that_had_yet_to_replay_it(pair, agents):
    holder = agents(pair.url(lease="1h"))
    wait_until(pair.replica.has_schema, "the standby to catch up")
    pair.replica.ask("SELECT pg_wal_replay_pause()")
    holder.unlock(hold=holder.hold("n").hold)
    held = holder.hold("n")
    pair.ask("VACUUM")  # its replay waits for the queries that are running on the standby
    assert holder.renew(hold=held.hold).status == "OK"
    assert pair.replica.residue() == []
    pair.promote()
    assert agents(pair.url()).lock(name="n").status == "BUSY"
    assert holder.unlock(hold=held.hold).status == "OK"


@semi_synchronous
def test_nothing_is_granted_or_renewed_while_replication_has_fallen_back(
    pair, url, semi_sync, agents
):
    holder = agents(url())
    held = holder.hold("held")
    with silent_replica(pair):
        semi_sync(timeout=100)
        for reply in agents(url()).lock(name="n"), holder.renew(hold=held.hold):
            assert (reply.status, "fallen back" in reply.error) == ("UNAVAILABLE", True)
        assert "fallen back" in settings_warned_of(agents(url()))[0]
    wait_until(lambda: holder.renew(hold=held.hold).status == "OK", "replication to resume")


@semi_synchronous
@pytest.mark.parametrize("fallen_back", [False, True], ids=["falling back", "fallen back"])
def test_flush_status_does_not_hide_an_unconfirmed_grant(pair, url, semi_sync, agents, fallen_back):
    """The client last saw one unacknowledged commit. After the flush, its own makes one again."""
    commit = "UPDATE holdfast_buckets SET counter = counter + 1 WHERE bucket = 0"
    semi_sync(timeout=100)
    with contextlib.ExitStack() as silence:
        silence.enter_context(silent_replica(pair))
        pair.ask("FLUSH STATUS")
        pair.ask(commit)
        if not fallen_back:
            silence.close()
            status = f"SHOW GLOBAL STATUS LIKE '{pair.primary_prefix}_status'"
            wait_until(lambda: pair.ask(status)[0][1] == "ON", "replication to resume")
            semi_sync(timeout=PATIENCE * 1000)
            pair.ask(commit)
            semi_sync(timeout=100)
            silence.enter_context(silent_replica(pair))
        agent = agents(url())
        assert agent.ping().status == "OK"
        pair.ask("FLUSH STATUS")
        assert agent.lock(name="n").status == "UNAVAILABLE"
    wait_until(lambda: agent.lock(name="other").status == "OK", "a grant")


@semi_synchronous
def test_a_client_notices_that_semi_synchronous_replication_was_turned_on(pair, url, agents):
    with no_replica_yet(pair):
        agent = agents(url(lease="2s"))
        assert agent.ping().status == "OK"
    time.sleep(0.5)
    with silent_replica(pair):
        assert interrupted(pair, agent, "lock", name="n").status == "UNAVAILABLE"


@semi_synchronous
def test_doctor_names_each_weak_setting(store, pair, url, semi_sync, agents):
    agent = agents(url())
    assert settings_warned_of(agent) == []
    no_replica = "wait_no_replica" if store.name == "mysql" else "wait_no_slave"
    weak = {"wait_point": "AFTER_COMMIT", "timeout": 10000, no_replica: 0}
    semi_sync(**weak)
    for name, warning in zip(weak, settings_warned_of(agent), strict=True):
        assert f"{pair.primary_prefix}_{name}" in warning


@semi_synchronous
def test_doctor_warns_of_a_binary_log_that_is_unsafe_or_unusable(pair, url, semi_sync, agents):
    semi_sync("", sync_binlog=0, binlog_format="STATEMENT")
    warnings = settings_warned_of(agents(url()))
    assert [warning.split()[0] for warning in warnings] == ["sync_binlog", "binlog_format"]


@semi_synchronous
def test_doctor_warns_of_sessions_that_are_not_logged(store, pair, semi_sync, agents):
    pair.ask(f"CREATE USER {store.namespace}")
    right = "SESSION_VARIABLES_ADMIN" if store.name == "mysql" else "BINLOG ADMIN"
    pair.ask(f"GRANT SELECT, {right} ON *.* TO {store.namespace}")
    semi_sync("", init_connect="SET sql_log_bin = 0")
    [warning] = settings_warned_of(agents(pair.primary.url().replace("root", store.namespace)))
    assert "sql_log_bin" in warning


def test_a_confirmed_lock_is_still_one_message(pair, agents):
    with contextlib.closing(pair.link()) as link:
        agent = agents(link.url(lease="1h"))
        agent.hold("warm")
        before = link.requests
        agent.hold("n")
        assert link.requests == before + 1
