"""hf_fence_check(), which fences any statements of the caller's transaction."""

import pytest

from harness.agent import FOREVER
from sql.bank import UNTOUCHED, WAIT, Bank
from sql.test_schema import add_user, grant_as_documented, run_script
from sql.test_tls import make_certificate, start_with_tls

pytestmark = pytest.mark.stores("sql")
direct = pytest.mark.only("postgres", "mariadb", "mysql")


def check(teller, name, token, ending="COMMIT"):
    """A transaction that only checks."""
    teller.ask("BEGIN")
    status = teller.fence(name=name, token=token, wait=WAIT).status
    teller.ask(ending)
    return status


def test_a_late_holder_s_transaction_is_refused(store, agents, bank, teller):
    locker, name = agents(store.url()), f"{store.namespace} 锁 '); --"
    old = locker.hold(name)
    assert check(teller, name, old.token) == "OK"
    locker.unlock(hold=old.hold)
    new = locker.hold(name).token
    assert check(teller, name, new, "ROLLBACK") == check(teller, name, old.token) == "OK"
    assert check(teller, name, new) == check(teller, name, new) == "OK"
    assert check(teller, name.upper(), 1) == "OK"

    teller.ask("BEGIN")
    teller.ask(bank.note())
    late = teller.fence(name=name, token=old.token, wait=WAIT)
    assert (late.status, f"than {old.token}" in late.error) == ("FENCED", True)
    assert teller.ask(f"SELECT amount FROM {bank.ledger}") == [("7",)]
    for bad in {"name": "", "token": 1}, {"name": "n" * 256, "token": 1}, {"name": "n", "token": 0}:
        assert teller.fence(**bad).status == "INVALID"


@pytest.mark.not_stores("pgbouncer-1")
def test_a_check_holds_until_the_commit(store, bank, tellers):
    holder, successor, name = tellers(), tellers(), store.namespace
    assert check(holder, name, 5) == "OK"
    holder.ask("BEGIN")
    assert holder.fence(name=name, token=5, wait=WAIT).status == "OK"
    holder.ask(bank.note())

    successor.ask("BEGIN")
    busy = successor.fence(name=name, token=6, wait=50)
    assert (busy.status, f"the fence of '{name}' is locked" in busy.error) == ("BUSY", True)
    successor.send("fence", name=name, token=6, wait=FOREVER)
    assert not successor.has_replied(0.2)
    holder.ask("COMMIT")
    assert successor.receive().status == "OK"
    assert successor.ask(f"SELECT amount FROM {bank.ledger}") == [("7",)]
    successor.ask("COMMIT")
    assert check(holder, name, 5) == "FENCED"


@pytest.mark.not_stores("pgbouncer-1")
def test_an_old_snapshot_hides_no_later_token(store, tellers):
    holder, name = tellers(), store.namespace
    if store.dialect == "sqlite":
        store.ask("PRAGMA journal_mode = WAL")  # or the reader would block the writer
    assert check(holder, name, 5) == "OK"
    holder.ask("BEGIN ISOLATION LEVEL REPEATABLE READ" if store.dialect == "postgres" else "BEGIN")
    holder.ask("SELECT COUNT(*) FROM holdfast_fences")
    assert check(tellers(), name, 6) == "OK"
    late = holder.fence(name=name, token=5, wait=WAIT)
    assert late.status == ("FENCED" if store.dialect == "mysql" else "ABORTED")


@pytest.mark.not_stores("pgbouncer", "pgbouncer-1")
def test_the_first_check_creates_the_table_and_commits_nothing(empty, tellers):
    bank, teller = Bank(empty), tellers(empty.url())
    teller.ask("BEGIN")
    teller.ask(bank.note())
    assert teller.fence(name="n", token=5, wait=WAIT).status == "OK"
    teller.ask("ROLLBACK")
    assert bank.state() == UNTOUCHED
    assert [check(teller, "n", token) for token in (4, 3)] == ["OK", "FENCED"]

    empty.ask("DROP TABLE holdfast_fences")
    teller.ask("BEGIN")
    teller.ask(f"SELECT * FROM {bank.accounts}")
    first = teller.fence(name="n", token=3, wait=WAIT)
    # InnoDB hides a table from a snapshot that is older.
    assert first.status == ("ABORTED" if empty.dialect == "mysql" else "OK")
    teller.ask("ROLLBACK")
    assert check(teller, "n", 3) == "OK"


@pytest.mark.not_stores("pgbouncer", "pgbouncer-1")
def test_a_crowd_makes_its_first_checks_at_once(empty, tellers):
    crowd = [tellers(empty.url()) for _ in range(6)]
    for number, teller in enumerate(crowd):
        teller.ask("BEGIN")
        teller.send("fence", name=f"n{number}", token=1, wait=FOREVER)
        teller.send("sql", sql="COMMIT")
    assert [teller.receive().error for teller in crowd] == [""] * 6
    assert [teller.receive().rows for teller in crowd] == [[]] * 6
    assert empty.ask("SELECT COUNT(*) FROM holdfast_fences") == [(6,)]


@direct
def test_a_user_who_may_not_create_it_works_once_the_printed_schema_is_run(
    empty, tellers, row_agents
):
    name, url = add_user(empty)
    teller = tellers(url)
    teller.ask("BEGIN")
    refused = teller.fence(name="n", token=1, wait=WAIT)
    assert (refused.status, "`holdfast schema`" in refused.error) == ("DENIED", True)
    teller.ask("COMMIT")
    run_script(empty, row_agents(empty.url()).schema().sql)
    grant_as_documented(empty, name)
    assert check(teller, "n", 1) == "OK"


@pytest.mark.only("postgres")
def test_the_table_goes_beside_holdfast_s_others(empty, agents, tellers):
    agents(empty.url()).hold("n")
    empty.ask("CREATE SCHEMA tenant")
    teller = tellers(empty.url())
    teller.ask("SET search_path = tenant, public")
    assert check(teller, "n", 1) == "OK"
    assert empty.ask("SELECT token FROM public.holdfast_fences") == [(1,)]


@pytest.mark.only("mariadb")
def test_the_connection_that_creates_the_table_is_encrypted_too(store, servers, tellers, tmp_path):
    certificate, key = make_certificate(tmp_path, "server")
    secure = start_with_tls(store, servers, certificate, key)
    name, url = add_user(secure)
    secure.ask(f"GRANT CREATE ON {secure.database}.* TO {name} REQUIRE SSL")
    assert check(tellers(url, ca=str(certificate)), "n", 1) == "OK"
