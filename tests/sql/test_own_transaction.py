"""Rows inside the caller's transaction, which stays the caller's."""

import contextlib

import pytest

from harness.agent import FOREVER
from harness.stores.sql import run
from sql.bank import TRANSFERRED, UNTOUCHED
from sql.test_fence_check import check
from sql.test_rows import both

pytestmark = pytest.mark.stores("sql")
servers = pytest.mark.not_stores("sqlite")


@both
def test_the_update_shares_the_fate_of_the_transaction(bank, teller, optimistic):
    """The caller's line holds a lock on the payer, for its foreign key."""
    for ending, state in ("ROLLBACK", UNTOUCHED), ("COMMIT", ([900, 1100, 1000], [7, 100])):
        teller.ask("BEGIN")
        teller.ask(bank.note(1))
        transfer = bank.transfer(inside=True, optimistic=optimistic)
        assert teller.update(**transfer).status == "OK"
        assert teller.ask(f"SELECT balance FROM {bank.accounts} WHERE id = 1") == [("900",)]
        assert bank.state() == UNTOUCHED
        teller.ask(ending)
        assert bank.state() == state


def test_a_failure_undoes_its_own_work_and_the_callback_s_but_no_more(bank, teller):
    teller.ask("BEGIN")
    teller.ask(bank.note())
    teller.ask("SAVEPOINT holdfast_1")
    failing = bank.transfer(inside=True, run=bank.touch(3), insert=[bank.line(1, 0)])
    assert teller.update(**failing).status == "INVALID"
    assert teller.update(**bank.transfer(inside=True)).status == "OK"
    teller.ask("COMMIT")
    assert bank.state() == ([900, 1100, 1000], [7, 100])


@both
def test_the_callback_s_own_write_to_a_row_is_never_overwritten(bank, teller, optimistic):
    transfer = bank.transfer(inside=True, optimistic=optimistic)
    reply = teller.transact(**transfer, run=bank.touch(1))
    assert (reply.status, "'balance'" in reply.error) == ("INVALID", True), reply
    assert bank.state() == UNTOUCHED
    rename = f"UPDATE {bank.accounts} SET owner = 'eve' WHERE id = 1"
    assert teller.transact(**transfer, run=rename).status == "OK"
    assert bank.state() == TRANSFERRED


@pytest.mark.stores("mariadb", "mysql")
def test_a_lax_sql_mode_clips_no_balance_and_no_token(store, bank, teller):
    store.ask(f"ALTER TABLE {bank.accounts} MODIFY balance BIGINT UNSIGNED, MODIFY fence INT")
    teller.ask("SET sql_mode = ''")
    fenced = [bank.row(1, fence_column="fence", fence=2**40)]
    for change in {"amount": 5000}, {"rows": fenced}, {"insert": [bank.line(1, 2**40)]}:
        reply = teller.transact(**bank.transfer(inside=True, **change))
        assert (reply.status, "Out of range" in reply.error) == ("INVALID", True), reply
    assert bank.state() == UNTOUCHED


def test_a_write_that_changes_nothing_is_no_failure(bank, teller):
    """MySQL counts it as no row, on a connection with the default flags."""
    same = bank.transfer(inside=True, rows=[bank.row(1, 0)], insert=[], version_column=None)
    assert teller.transact(**same).status == "OK"


@servers
@both
def test_rows_that_were_only_read_stay_locked_until_the_commit(bank, teller, optimistic):
    teller.ask("BEGIN")
    read = bank.transfer(inside=True, optimistic=optimistic, rows=[bank.row(1)], insert=[])
    assert teller.update(**read).status == "OK"
    assert (bank.is_locked(1), bank.is_locked(2)) == (True, False)


def test_every_setting_is_as_it_was_in_the_callback_and_afterwards(store, bank, tellers):
    change, settings = {
        "postgres": (
            "SET LOCAL lock_timeout = '77s'",
            "SELECT name, setting FROM pg_settings ORDER BY name",
        ),
        "mysql": (
            "SET innodb_lock_wait_timeout = 77, sql_select_limit = 1, sql_mode = 'ANSI_QUOTES'",
            "SELECT @@innodb_lock_wait_timeout, @@lock_wait_timeout, @@autocommit, @@sql_mode,"
            " @@sql_select_limit, @@character_set_client",
        ),
        "sqlite": ("PRAGMA busy_timeout = 77000", "PRAGMA busy_timeout"),
    }[store.dialect]
    teller = tellers(nonblocking=True)
    assert check(teller, store.namespace, 1) == "OK"
    teller.ask("BEGIN")
    teller.ask(change)
    before = teller.ask(settings)
    transfer = bank.transfer(inside=True, run=settings, wait=0)
    with bank.locked(2):
        assert teller.update(**transfer).status == "BUSY"
    assert teller.ask(settings) == before
    if store.dialect == "sqlite":
        teller.ask("ROLLBACK; BEGIN")
    for more, status in ({"optimistic": True}, "OK"), ({"insert": [bank.line(1, 0)]}, "INVALID"):
        reply = teller.update(**transfer | more | {"wait": 5000})
        assert (reply.status, [tuple(row) for row in reply.rows]) == (status, before)
        assert teller.ask(settings) == before
    assert teller.fence(name=store.namespace, token=1, wait=FOREVER).status == "OK"
    assert teller.ask(settings) == before


def test_a_connection_that_cannot_be_used_is_refused(store, bank, teller):
    def refusal(**more):
        replies = (
            teller.update(**bank.transfer(inside=True, **more)),
            teller.fence(name="n", token=1, **more),
        )
        assert len({(reply.status, reply.error, reply.calls) for reply in replies}) == 1
        return f"{replies[0].status}: {replies[0].error}"

    assert refusal().startswith("INVALID: your connection is not in a transaction")
    assert refusal(bad="null") == "INVALID: your connection is NULL"
    assert refusal(bad="driver").startswith("INVALID: your connection names no driver")
    assert "Oracle's libmysqlclient" in refusal(bad="oracle")
    teller.ask("BEGIN")
    if store.dialect == "postgres":
        teller.sql(sql="SELECT 1 / 0")
        assert refusal().startswith("ABORTED: your transaction has already failed")
    teller.start(sql=f"{bank.note()} RETURNING 1" if store.dialect == "sqlite" else "SELECT 1")
    assert refusal().startswith("INVALID: your connection is in the middle of a statement")
    assert bank.state() == UNTOUCHED


@pytest.mark.stores("mariadb", "mysql")
def test_with_autocommit_off_there_is_always_a_transaction(bank, teller):
    teller.ask("SET autocommit = 0")
    assert teller.update(**bank.transfer(inside=True)).status == "OK"
    assert bank.state() == UNTOUCHED
    teller.ask("COMMIT")
    assert bank.state() == TRANSFERRED


@servers
def test_a_read_only_transaction_is_denied_and_lives_on(bank, teller):
    teller.ask("START TRANSACTION READ ONLY")
    assert teller.update(**bank.transfer(inside=True)).status == "DENIED"
    assert teller.ask("SELECT 1") == [("1",)]


def test_nothing_is_written_once_the_callback_has_ended_the_transaction(bank, teller):
    for ending in "ROLLBACK", "COMMIT":
        teller.ask("BEGIN")
        reply = teller.update(**bank.transfer(inside=True, run=ending))
        assert (reply.status, "the callback ended your" in reply.error) == ("ABORTED", True)
    assert bank.state() == UNTOUCHED


@both
def test_an_old_snapshot_never_loses_another_s_write(store, bank, teller, optimistic):
    """MySQL locks the latest version of a row. The others can only start again."""
    teller.ask("BEGIN ISOLATION LEVEL REPEATABLE READ" if store.dialect == "postgres" else "BEGIN")
    teller.ask(f"SELECT * FROM {bank.accounts}")
    store.ask(bank.touch(2))
    transfer = bank.transfer(inside=True, optimistic=optimistic, wait=FOREVER)
    reply = teller.update(**transfer)
    if store.dialect != "mysql":
        assert (reply.status, "start again" in reply.error) == ("ABORTED", True)
        teller.ask("ROLLBACK; BEGIN")
        reply = teller.update(**transfer)
    assert reply.status == "OK"
    teller.ask("COMMIT")
    assert bank.state() == ([900, 1101, 1000], [100])


@servers
@pytest.mark.not_stores("pgbouncer-1")
def test_a_deadlock_with_the_caller_s_earlier_locks_aborts_one_side(bank, tellers):
    first, second = tellers(), tellers()
    for teller, mine in (first, 1), (second, 2):
        teller.ask("BEGIN")
        teller.ask(bank.touch(mine))
    for teller, other in (first, 2), (second, 1):
        rows = [bank.row(other, 100)]
        update = bank.transfer(inside=True, rows=rows, insert=[], wait=FOREVER, cancellable=True)
        teller.send("update", **update)

    waiting, statuses = [first, second], []
    for _ in range(6000):
        for teller in [teller for teller in waiting if teller.has_replied(0.01)]:
            waiting.remove(teller)
            statuses.append(teller.receive().status)
            teller.ask("COMMIT" if statuses[-1] == "OK" else "ROLLBACK")
    assert sorted(statuses) == ["ABORTED", "OK"]
    assert bank.state()[0] in ([1001, 1100, 1000], [1100, 1001, 1000])


@servers
def test_a_lost_connection_aborts(link, bank, tellers):
    teller = tellers(link.url())
    teller.ask("BEGIN")
    link.drop_reply(bank.ledger.encode())
    reply = teller.update(**bank.transfer(inside=True))
    assert (reply.status, reply.calls) == ("ABORTED", 1)
    assert teller.update(**bank.transfer(inside=True)).status == "ABORTED"
    assert bank.state() == UNTOUCHED


def test_a_wait_can_be_cancelled_and_the_transaction_lives_on(bank, teller):
    teller.ask("BEGIN")
    with bank.locked(2):
        teller.send("update", **bank.transfer(inside=True, wait=FOREVER, cancellable=True))
        assert not teller.has_replied(0.2)
        teller.cancel()
        assert teller.receive().status == "CANCELLED"
    teller.ask(bank.note())
    teller.ask("COMMIT")
    assert bank.state() == ([1000, 1000, 1000], [7])


@pytest.mark.stores("postgres", "mariadb", "mysql")
def test_a_wait_for_a_locked_table_ends(store, bank, teller):
    with contextlib.closing(store.connect()) as connection:
        run(connection, "BEGIN")
        run(connection, f"LOCK TABLE {bank.accounts}{' WRITE' * (store.dialect == 'mysql')}")
        for inside in True, False:
            assert teller.transact(**bank.transfer(inside=inside, wait=100)).status == "BUSY"
