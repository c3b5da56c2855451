"""ShedLock's and Spring's tables, with SQL in place of Java."""

import contextlib
import hashlib
import secrets
import time
import uuid

import pytest

from cli.shell import Shell
from harness.agent import FOREVER, assert_exclusive
from harness.follower import following
from harness.peer_tables import LAYOUTS, PeerTable
from harness.process import PATIENCE, wait_until
from harness.stores.sql import run

pytestmark = pytest.mark.only("postgres", "mariadb", "mysql")
layouts = pytest.mark.parametrize("layout", LAYOUTS)


def spring_key(name):
    return str(uuid.UUID(bytes=hashlib.md5(name.encode()).digest(), version=3))


def plant(table, name, ends_in, dated=0, region="DEFAULT"):
    """A row as Java writes it, in seconds from now. Spring 6 has only `dated`."""
    since, until = table.utc(dated), table.utc(ends_in)
    values = {
        "shedlock": f"'{name}', {until}, {since}, 'java1'",
        "spring6": f"'{spring_key(name)}', '{region}', 'java1', {since}",
        "spring7": f"'{spring_key(name)}', '{region}', 'java1', {since}, {until}",
    }
    return f"INSERT INTO {table.name} VALUES ({values[table.layout]})"


def left_ms(agent, name):
    [claim] = agent.claims(name)
    return claim.left


def assert_fails(reply, status, *words):
    assert reply.status == status, reply
    assert all(word in reply.error for word in words), reply


def warnings(agent, word):
    reply = agent.diagnose()
    assert reply.status == "OK", reply
    return [warning for warning in reply.warnings if word in warning]


@pytest.fixture
def table(store, layout):
    return PeerTable(store, layout)


@pytest.fixture
def shedlock(store):
    return PeerTable(store, "shedlock")


@layouts
def test_contenders_never_overlap_and_their_tokens_rise(table, agents):
    crowd = [agents(table.url()) for _ in range(3)]
    for agent in crowd:
        agent.send("contend", name="n", threads=2, rounds=15)
    assert len(assert_exclusive(*(agent.receive() for agent in crowd))) == 90
    assert len(table.rows()) == (table.layout == "shedlock")


@pytest.mark.xdist_group("pgbouncer")
def test_a_pooler_is_left_with_no_setting(deployments, agents):
    store = deployments("pgbouncer")
    table = PeerTable(store, "spring7", time="TIMESTAMPTZ")
    show = "SELECT current_setting('TimeZone'), current_setting('statement_timeout')"
    before = store.ask(show)
    crowd = [agents(table.url(session_zone="+05:30")) for _ in range(3)]
    for agent in crowd:
        agent.send("contend", name="n", rounds=15)
    assert len(assert_exclusive(*(agent.receive() for agent in crowd))) == 45
    assert all(store.ask(show) == before for _ in range(4))


@layouts
def test_a_take_that_arrives_late_gets_a_token_above_those_that_overtook_it(table, link, agents):
    slow, quick = agents(table.url(link, timeout="60s")), agents(table.url())
    assert slow.ping().status == "OK"
    link.cut_at(b"INSERT")
    slow.send("lock", name="n", wait=FOREVER)
    link.wait_for_fault()
    first = quick.hold("n")
    assert quick.unlock(hold=first.hold).status == "OK"
    link.heal()
    assert slow.receive().token > first.token


@layouts
@pytest.mark.parametrize("lost", [b"INSERT", b" SET "], ids=["take", "grant"])
def test_a_claim_whose_reply_was_lost_finds_its_own_row(table, link, agents, lost):
    agent = agents(table.url(link, lease="1h"))
    assert agent.ping().status == "OK"
    link.drop_reply(lost)
    held = agent.lock(name="n", wait=4000)
    link.wait_for_fault()
    assert held.status == "OK"
    assert [claim.token for claim in agent.claims("n")] == [held.token]


@layouts
def test_javas_row_is_shown_respected_and_broken(store, table, agents):
    store.ask(plant(table, "n", 60))
    agent = agents(table.url())
    assert agent.lock(name="n").status == "BUSY"
    [claim] = agent.claims("n")
    assert (claim.id, claim.token) == ("java1", 0)
    assert 30000 < claim.left <= 60000
    assert [lock.name for lock in agent.list(prefix="n").locks] == ["n"]
    stored = "n" if table.layout == "shedlock" else spring_key("n")
    assert [lock.name for lock in agent.list(prefix="").locks] == [stored]
    assert_fails(agent.revoke(name="n"), "UNSUPPORTED", "--now")
    assert agent.revoke(name="n", token=7, now=True).status == "NOT_FOUND"
    assert agent.revoke(name=stored, now=True).status == "OK"
    assert len(table.rows()) == (table.layout == "shedlock")
    assert agent.lock(name="n").status == "OK"


@layouts
def test_skew_lengthens_the_leases_of_both_sides(store, table, agents):
    store.ask(plant(table, "n", -5, dated=-65))
    wary = agents(table.url(skew="10min"))
    assert wary.lock(name="n").status == "BUSY"
    assert agents(table.url()).lock(name="n").status == "OK"
    held = wary.hold("mine", lease=10000)
    assert held.remaining <= 10000 < 600000 < left_ms(wary, "mine")
    assert wary.unlock(hold=held.hold).status == "OK"
    assert wary.lock(name="mine").status == "OK"


@layouts
def test_one_lost_hold_does_not_keep_the_others_from_being_renewed(table, agents):
    agent = agents(table.url(lease="2s"))
    first = agent.lock_all(names=["a", "b", "c"], wait=FOREVER).hold
    assert agents(table.url()).revoke(name="b", now=True).status == "OK"
    assert agent.watch(hold=first + 1, wait=10000).status == "LOST"
    assert agent.watch(hold=first, wait=2000).status == "OK"
    assert agent.check(hold=first + 2).status == "OK"


def test_a_transaction_on_one_row_costs_no_other_hold(store, shedlock, agents):
    """They are most of the table, which MySQL may then scan."""
    agent = agents(shedlock.url(lease="3s"))
    holds = [agent.hold(f"n{i}").hold for i in range(20)]
    with contextlib.closing(store.connect()) as operator:
        run(operator, "BEGIN")
        run(operator, f"SELECT 1 FROM {shedlock.name} WHERE name = 'n9' FOR UPDATE")
        assert agent.watch(hold=holds[9], wait=10000).status == "LOST"
        assert agent.watch(hold=holds[0], wait=1000).status == "OK"
        assert [hold for hold in holds if agent.check(hold=hold).status != "OK"] == [holds[9]]


@layouts
def test_what_a_table_cannot_do_is_unsupported(table, agents):
    agent = agents(table.url())
    for options in {"shared": True}, {"limit": 2}, {"limit": 3, "permits": 2}:
        assert agent.lock(name="n", **options).status == "UNSUPPORTED"
    held = agent.hold("n")
    assert agent.downgrade(hold=held.hold).status == "UNSUPPORTED"
    relabelled = agent.set_label(hold=held.hold, label="é 100%")
    shedlock = table.layout == "shedlock"
    assert relabelled.status == ("OK" if shedlock else "UNSUPPORTED")
    assert agent.claims("n")[0].label == "é 100%" * shedlock
    assert agent.set_lease(hold=held.hold, lease=5000).status == "OK"
    assert left_ms(agent, "n") <= 5001


@layouts
def test_a_row_that_a_transaction_has_locked_is_never_granted(store, table, agents):
    agent = agents(table.url(timeout="2500ms" if store.dialect == "mysql" else "1s"))
    with contextlib.closing(store.connect()) as java:
        run(java, "BEGIN")
        run(java, plant(table, "n", 60))
        assert agent.lock(name="n").status == "UNAVAILABLE"
        assert agent.lock(name="other").status == "OK"
        run(java, "COMMIT")
    assert agent.lock(name="n").status == "BUSY"


@layouts
def test_rights_on_the_peers_table_are_enough(store, layout, agents, tmp_path):
    empty = store.with_new_database(tmp_path)
    table, user = PeerTable(empty, layout), f"u{secrets.token_hex(6)}"
    password = "PASSWORD" if store.dialect == "postgres" else "IDENTIFIED BY"
    empty.ask(f"CREATE USER {user} {password} 'secret'")
    empty.ask(f"GRANT SELECT ON {table.name} TO {user}")
    scheme, _, rest = table.url().partition("//")
    url = f"{scheme}//{user}:secret@{rest.partition('@')[2]}"
    assert_fails(agents(url).lock(name="n"), "DENIED", "needs SELECT, INSERT")
    empty.ask(
        f"GRANT INSERT, UPDATE{', DELETE' * (layout != 'shedlock')} ON {table.name} TO {user}"
    )
    agent = agents(url)
    held = agent.hold("n")
    assert agent.renew(hold=held.hold).status == agent.unlock(hold=held.hold).status == "OK"
    held = agent.hold("n")
    assert agent.diagnose().status == agent.revoke(name="n", now=True).status == "OK"
    assert agent.renew(hold=held.hold).status == "LOST"

    owner = agents(table.url())
    held = owner.hold("n")
    empty.ask(f"DELETE FROM {table.name}")
    assert owner.unlock(hold=held.hold).status == "LOST"
    assert owner.get(key="k").status == "NOT_FOUND"
    assert not empty.has_schema()


def test_a_missing_table_or_column_is_named_and_not_created(store, shedlock, agents):
    missing = agents(shedlock.url(table="absent"))
    for reply in missing.lock(name="n", wait=FOREVER), missing.ping(), missing.list(prefix=""):
        assert_fails(reply, "INVALID", "absent", "does not create ShedLock's table")
    assert_fails(agents(store.url(compat="spring")).ping(), "INVALID", "Spring's table", "prefix=")
    other = agents(shedlock.url(columns="name,until,locked_at,locked_by"))
    assert_fails(other.lock(name="n"), "INVALID", "no column until")
    swapped = agents(shedlock.url(columns="name,lock_until,locked_by,name"))
    assert_fails(swapped.lock(name="n"), "INVALID", "not a timestamp")


@pytest.mark.only("postgres")
@pytest.mark.parametrize(
    ("params", "words"),
    [
        ({"compat": "redisson"}, "shedlock and spring"),
        ({"compat": "shedlock"}, "needs peer_time=db"),
        *[({"compat": "shedlock", "peer_time": z}, "peer_time=") for z in ("CET", "+15:00", "a/'")],
        *[({"compat": "shedlock", "table": t}, "table=") for t in ("a b", "a.b.c", '"a', "t" * 65)],
        ({"compat": "shedlock", "columns": "a,b,c"}, "four names"),
        ({"compat": "shedlock", "peer_time": "db", "region": "r"}, "region"),
        ({"compat": "spring", "prefix": "a;"}, "prefix="),
        ({"compat": "spring", "ttl": "0"}, "ttl="),
        ({"compat": "spring", "skew": "2h"}, "skew="),
        ({"compat": "spring", "session_zone": "GMT+2"}, "session_zone="),
        ({"compat": "spring", "at_least": "1s"}, "compat=shedlock"),
    ],
)
def test_a_bad_url_is_refused_with_its_cause(store, agents, params, words):
    assert_fails(agents(store.url(**params)).opened, "INVALID", words)


def test_names_of_tables_and_columns_mean_what_they_do_in_javas_sql(store, agents):
    schema, quote = store.namespace, '"' if store.dialect == "postgres" else "`"
    name, owner = f"{schema}.{quote}Job Locks{quote}", f"{quote}By{quote}"
    store.ask(f"CREATE SCHEMA {schema}")
    columns = f"N VARCHAR(20) PRIMARY KEY, U TIMESTAMP, A TIMESTAMP, {owner} CHAR(50)"
    store.ask(f"CREATE TABLE {name} ({columns})")
    url = store.url(compat="shedlock", peer_time="db", table=name, columns=f"n,U,a,{owner}")
    agent = agents(url)
    held = agent.hold("it's {a} \\ $1 é", label="x" * 200)
    assert store.ask(f"SELECT n FROM {name}") == [("it's {a} \\ $1 é",)]
    assert agent.renew(hold=held.hold).status == agent.unlock(hold=held.hold).status == "OK"


def test_a_name_is_compared_as_its_column_does_and_is_never_cut_short(store, shedlock, agents):
    first, second = agents(shedlock.url()), agents(shedlock.url())
    first.hold("job")
    assert second.lock(name="JOB").status == ("BUSY" if store.dialect == "mysql" else "OK")
    first.hold("é" * 64)
    assert_fails(second.lock(name="é" * 65), "INVALID", "65 characters", "takes 64")
    spring = PeerTable(store, "spring7", prefix=f"{store.namespace}_s")
    assert_fails(agents(spring.url(region="r" * 101)).lock(name="n"), "INVALID", "region")


@pytest.mark.only("mariadb", "mysql")
def test_a_name_outside_its_columns_character_set_is_refused(store, shedlock, agents):
    store.ask(f"ALTER TABLE {shedlock.name} CONVERT TO CHARSET latin1")
    agent = agents(shedlock.url())
    assert_fails(agent.lock(name="锁"), "INVALID", "cannot store")
    agent.hold("é", label="锁")
    assert (shedlock.rows("name"), agent.claims("é")[0].label) == ([("é",)], "锁")


def test_a_listing_goes_through_every_page(store, shedlock, agents):
    names = [f"{'aB'[i % 2]}{i}" for i in range(1100)]
    rows = (f"('{name}', {shedlock.utc(600)}, {shedlock.utc()}, 'java1')" for name in names)
    store.ask(f"INSERT INTO {shedlock.name} VALUES {', '.join(rows)}")
    store.ask(plant(shedlock, "a-free", -1))
    listed = [lock.name for lock in agents(shedlock.url()).list(prefix="a").locks]
    assert sorted(listed) == sorted(names[::2])


def test_at_least_outlasts_a_renewal_a_shorter_lease_and_a_release(shedlock, agents):
    agent, other = agents(shedlock.url(at_least="10min", lease="5s")), agents(shedlock.url())
    held = agent.hold("n")
    assert held.remaining <= 5000
    for call, arguments in ("renew", {}), ("set_lease", {"lease": 2000}), ("unlock", {}):
        assert getattr(agent, call)(hold=held.hold, **arguments).status == "OK"
        assert 540000 < left_ms(other, "n") <= 600002
    assert agent.lock(name="n").status == other.lock(name="n").status == "BUSY"
    assert other.revoke(name="n", now=True).status == "OK"
    assert other.lock(name="n").status == "OK"


def test_at_least_counts_from_the_grant_and_outlasts_a_crash(shedlock, agents):
    url = shedlock.url(at_least="2s")
    crashing, ending, successor = agents(url), agents(url), agents(shedlock.url())
    crashed, ended = crashing.hold("crashed", lease=500), ending.hold("ended", lease=3600000)
    crashing.kill()
    time.sleep(1)
    assert ending.unlock(hold=ended.hold).status == "OK"
    assert all(claim.left <= 1002 for claim in successor.claims("ended"))
    assert successor.hold("crashed").token - crashed.token >= 2_000_000
    assert successor.hold("ended").token - ended.token >= 2_000_000


@pytest.mark.parametrize("key", [(), ("--id", "key")], ids=["handle", "id"])
def test_a_release_by_another_process_keeps_at_least(shedlock, tmp_path, key):
    shell = Shell(tmp_path, shedlock.url())
    with shell.cleanup:
        taking = "--store", shedlock.url(at_least="10min")
        handle = shell.ok("acquire", *taking, *key, "--lease", "1h", "n").strip()
        shell.ok("release", handle)
        assert shell.run("renew", handle).returncode == 125
        assert shell.run("acquire", "-n", *key, "--lease", "1h", "n").returncode == 75
        assert "kept for at_least" in shell.run("status", "n").stdout


@layouts
def test_a_column_of_whole_seconds_shortens_no_lease(store, layout, agents):
    table = PeerTable(store, layout, time="TIMESTAMP(0)")
    agent = agents(table.url())
    column = "lock_until" if layout == "shedlock" else "CREATED_DATE"
    for name in "abc":
        [(least,)] = store.ask(f"SELECT {table.utc(30)}")
        held = agent.hold(name, lease=30000)
        assert max(table.rows(column))[0] >= least
        assert agent.unlock(hold=held.hold).status == "OK"
        assert not agent.claims(name)
        time.sleep(0.2)  # so that some are rounded each way


@pytest.mark.parametrize(("zone", "hours"), [("UTC", 0), ("+05:30", 5.5), ("-08:00", -8)])
def test_times_are_written_in_javas_zone(store, shedlock, agents, zone, hours):
    agents(shedlock.url(peer_time=zone)).hold("n", lease=60000)
    [(now,)], [(until,)] = store.ask(f"SELECT {shedlock.utc()}"), shedlock.rows("lock_until")
    assert 30 < (until - now).total_seconds() - hours * 3600 <= 61.1


def test_a_named_zone_is_the_servers_to_know(store, shedlock, agents):
    unknown = agents(shedlock.url(peer_time="Mars/Olympus"))
    assert_fails(unknown.lock(name="n"), "INVALID", "Mars/Olympus")
    assert shedlock.rows() == []


@pytest.mark.only("mariadb")
@pytest.mark.parametrize("change", [3600, -3600], ids=["forward", "back"])
def test_a_lease_is_whole_on_both_sides_of_a_change_of_the_clocks(store, shedlock, agents, change):
    """In a zone of the test's own, whose clocks show UTC for another ten minutes."""
    zone, number = f"Test/{store.namespace}", secrets.randbelow(2**30) + 1
    for statement in [
        f"time_zone VALUES ({number}, 'N')",
        f"time_zone_name VALUES ('{zone}', {number})",
        f"time_zone_transition_type VALUES ({number}, 0, 0, 0, 'A')",
        f"time_zone_transition_type VALUES ({number}, 1, {change}, 1, 'B')",
        f"time_zone_transition VALUES ({number}, 1, 0), ({number}, UNIX_TIMESTAMP() + 600, 1)",
    ]:
        store.ask(f"INSERT INTO mysql.{statement}")
    agent = agents(shedlock.url(peer_time=zone, skew=0))
    agent.hold("n", lease=1200000)
    [(now,)], [(until,)] = store.ask(f"SELECT {shedlock.utc()}"), shedlock.rows("lock_until")
    assert 1100 < (until - now).total_seconds() - max(change, 0) <= 1200.1
    assert warnings(agent, "clocks go back")


@pytest.mark.only("postgres")
def test_a_column_with_a_zone_needs_javas_session_zone_only_if_that_counts(store, agents):
    table = PeerTable(store, "shedlock", time="TIMESTAMPTZ")
    ahead = "ROUND(date_part('epoch', locked_at - now()) / 3600)"
    assert_fails(agents(table.url()).lock(name="n"), "INVALID", "session_zone=")
    agents(table.url(session_zone="Asia/Tokyo")).hold("a")
    agents(table.url(peer_time="+03:00", options="-cTimeZone=America/Lima")).hold("b")
    assert sorted(table.rows(f"name, {ahead}")) == [("a", -9), ("b", 0)]
    store.ask(f"UPDATE {table.name} SET lock_until = 'infinity', locked_by = 'operator'")
    assert agents(table.url(peer_time="UTC")).lock(name="b").status == "BUSY"


@pytest.mark.only("mariadb", "mysql")
def test_a_timestamp_is_read_in_javas_session_zone(store, shedlock, agents):
    with contextlib.closing(store.connect()) as java:
        run(java, "SET time_zone = '+09:00'")
        run(java, plant(shedlock, "n", 60))
    assert agents(shedlock.url(session_zone="+09:00")).lock(name="n").status == "BUSY"


def test_a_row_from_another_zone_is_an_error(store, shedlock, agents):
    agent = agents(shedlock.url())
    store.ask(plant(shedlock, "sound", 60))
    assert not warnings(agent, "ahead of the server")
    store.ask(plant(shedlock, "n", 7260, dated=7200))
    assert_fails(agent.lock(name="n"), "INVALID", "120 minutes ahead", "peer_time=")
    assert warnings(agent, "ahead of the server")


@pytest.mark.parametrize("zone", ["+02:00", "-02:00"])
def test_a_hold_of_holdfasts_from_another_zone_is_an_error(shedlock, agents, zone):
    agents(shedlock.url(peer_time=zone)).hold("n")
    assert_fails(agents(shedlock.url()).lock(name="n"), "INVALID", "120 minutes", "peer_time=")


def test_a_hold_that_is_dated_an_hour_ahead_is_only_busy(shedlock, agents):
    """As is any that was granted in the hour that the session's clocks skip."""
    agents(shedlock.url(peer_time="+01:00")).hold("n")
    assert agents(shedlock.url()).lock(name="n").status == "BUSY"


@pytest.mark.only("mariadb", "mysql")
def test_a_session_in_a_new_zone_does_not_take_a_live_hold(shedlock, agents):
    """As after SET GLOBAL time_zone, which moves each TIMESTAMP for new sessions alone."""
    agents(shedlock.url(session_zone="+02:00")).hold("n")
    assert_fails(agents(shedlock.url(session_zone="UTC")).lock(name="n"), "INVALID", "time_zone")


def test_doctor_warns_of_a_table_that_can_lose_a_grant(store, shedlock, agents):
    agent = agents(shedlock.url())
    assert not warnings(agent, "the table of locks")
    change = "SET UNLOGGED" if store.dialect == "postgres" else "DROP PRIMARY KEY"
    store.ask(f"ALTER TABLE {shedlock.name} {change}")
    assert warnings(agent, "the table of locks")


@pytest.mark.only("postgres")
def test_springs_keys_are_hashes_within_a_region(store, agents):
    table = PeerTable(store, "spring7")
    agent, plain = agents(table.url(region="shop")), str(uuid.uuid4())
    names = ["foo", "é", plain[:-1], *("x" * size for size in (55, 56, 63, 64, 119, 120, 255))]
    for name in *names, plain.upper():
        agent.hold(name)
    keys = [*map(spring_key, names), plain]
    assert sorted(table.rows("LOCK_KEY, REGION")) == sorted((key, "shop") for key in keys)
    assert agents(table.url()).lock(name="foo").status == "OK"


def test_spring_6_needs_its_time_to_live(store, agents):
    table = PeerTable(store, "spring6")
    assert_fails(agents(table.url(ttl=None)).lock(name="n"), "INVALID", "Spring 6", "ttl=")
    store.ask(plant(table, "n", 0, dated=-30))
    right, wrong = agents(table.url()), agents(table.url(ttl="10s"))
    assert right.lock(name="n").status == "BUSY"
    assert not warnings(right, "older than ttl=")
    assert warnings(wrong, "older than ttl=")


def test_a_holder_follows_its_table_from_spring_6_to_7(store, agents):
    table = PeerTable(store, "spring6")
    agent = agents(table.url())
    held = agent.hold("mine")
    store.ask(plant(table, "six", 0))
    kind = "TIMESTAMP" if store.dialect == "postgres" else "DATETIME(6)"
    store.ask(f"ALTER TABLE {table.name} ADD EXPIRED_AFTER {kind}")

    def is_written():
        assert agent.renew(hold=held.hold).status == "OK"
        return store.ask(f"SELECT 1 FROM {table.name} WHERE EXPIRED_AFTER > {table.utc()}")

    wait_until(is_written, "the new column to be used")
    assert agent.lock(name="six").status == "BUSY"


def test_the_first_write_after_a_change_of_version_suits_the_table(store, agents):
    table = PeerTable(store, "spring6")
    agent = agents(table.url())
    assert agent.ping().status == "OK"
    kind = "TIMESTAMP" if store.dialect == "postgres" else "DATETIME(6)"
    store.ask(f"ALTER TABLE {table.name} ADD EXPIRED_AFTER {kind} NOT NULL")
    held = agent.hold("n")
    assert store.ask(f"SELECT 1 FROM {table.name} WHERE EXPIRED_AFTER > {table.utc()}")
    store.ask(f"ALTER TABLE {table.name} DROP EXPIRED_AFTER")
    assert agent.unlock(hold=held.hold).status == "OK"


def test_a_nested_run_reenters_only_on_the_same_table(store, shedlock, tmp_path):
    other = PeerTable(store, "shedlock", prefix=f"{store.namespace}_other")
    store.ask(plant(other, "n", 60))
    shell = Shell(tmp_path, shedlock.url())
    with shell.cleanup:
        inner = "holdfast", "run", "-n", "--store"
        shell.ok("run", "n", "--", *inner, shedlock.url(), "n", "true")
        for namespace, status in (store.namespace, 125), ("other", 75):
            url = other.url(namespace=namespace)
            assert shell.run("run", "n", "--", *inner, url, "n", "true").returncode == status


@layouts
def test_a_watch_follows_javas_row(store, table, tmp_path):
    shell = Shell(tmp_path, table.url())
    with shell.cleanup:
        watch = shell.start("watch", "--json", "n")
        assert "java1" not in watch.stdout.readline()
        store.ask(plant(table, "n", 60))
        assert "java1" in watch.stdout.readline()


def test_a_watch_of_several_names_finds_each_as_its_column_does(store, shedlock):
    store.ask(plant(shedlock, "job", 60))
    with following() as follow:
        follower = follow(shedlock.url()).watch("job", "peer").watch("idle").watch("x" * 65)
        follower.watch("JOB", *["peer"] * (store.dialect == "mysql"))
        store.ask(plant(shedlock, "idle", 60))
        follower.sees("idle: peer", PATIENCE)
