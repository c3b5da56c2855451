"""Several rows, all or none: on a private connection, and inside the caller's transaction."""

import contextlib
import random
import re
import subprocess
import threading

import pytest

from harness import BIN, ROOT
from harness.agent import FOREVER
from harness.process import PATIENCE, now, wait_until
from harness.stores.sql import run
from sql.bank import TRANSFERRED, UNTOUCHED, Bank, anywhere
from sql.test_rows import SLACK, both

pytestmark = pytest.mark.stores("sql")
servers = pytest.mark.not_stores("sqlite")
two_connections = pytest.mark.not_stores("pgbouncer-1")


@anywhere
@both
def test_a_transfer_writes_both_rows_and_its_line_or_nothing(bank, teller, inside, optimistic):
    transfer = bank.transfer(inside=inside, optimistic=optimistic)
    payer, payee = transfer["rows"]
    for change, status, words in [
        ({"refuse": True}, "NOT_OWNER", "the callback ended"),
        ({"rows": [payer, bank.row(9, 100)]}, "NOT_FOUND", "with id = 9 does not exist"),
        ({"rows": [payer, bank.row(2, -1001)]}, "INVALID", "constraint"),
        ({"rows": [payer, payee | {"table": "zz_absent"}]}, "INVALID", "zz_absent"),
        ({"insert": [bank.line(1, 5), bank.line(1, 0)]}, "INVALID", "constraint"),
        ({"insert": [{"table": "absent", "values": {"a": 1}}]}, "INVALID", "absent"),
        ({"insert": [{"table": bank.ledger, "values": {}}]}, "INVALID", "from 1 to 1000 columns"),
        ({"insert": [bank.line(1, 5)] * 1001}, "INVALID", "at most 1000 rows"),
        ({"get": 2}, "INVALID", "no row 2 among 2"),
        ({"rows": []}, "INVALID", "from 1 to 1000 rows"),
        ({"rows": [bank.row(i) for i in range(1001)]}, "INVALID", "from 1 to 1000 rows"),
    ]:
        reply = teller.transact(**transfer | change)
        assert (reply.status, words in reply.error.lower()) == (status, True), reply
    assert bank.state() == UNTOUCHED
    assert teller.transact(**transfer).status == "OK"
    assert bank.state() == TRANSFERRED
    versions = bank.store.ask(f"SELECT version FROM {bank.accounts} ORDER BY id")
    assert versions == [(1,), (1,), (None,)]


@anywhere
@both
def test_a_row_that_is_named_twice_in_any_way_is_refused(bank, teller, inside, optimistic):
    schema = {"postgres": "public", "mysql": "app", "sqlite": "main"}[bank.store.dialect]
    transfer = bank.transfer(inside=inside, optimistic=optimistic)
    for again in {}, {"key": {"id": "1"}}, {"key": {"owner": "zoe"}}, {"schema": schema}:
        reply = teller.transact(**transfer | {"rows": [bank.row(1, -5), bank.row(1, 5, **again)]})
        assert (reply.status, "named twice" in reply.error) == ("INVALID", True), reply
    assert bank.state() == UNTOUCHED


@servers
@anywhere
def test_a_row_that_is_also_named_through_a_view_makes_no_money(store, bank, teller, inside):
    view = f"{bank.accounts}_view"
    store.ask(f"CREATE VIEW {view} AS SELECT id, balance FROM {bank.accounts}")
    rows = [bank.row(1, -5), bank.row(1, 5, table=view)]
    reply = teller.transact(**bank.transfer(inside=inside, rows=rows, version_column=None))
    assert (reply.status, "named twice" in reply.error) == ("INVALID", True), reply
    assert bank.state() == UNTOUCHED


def test_a_trigger_s_write_to_another_of_the_rows_is_not_lost(store, bank, teller):
    fees = f"{bank.accounts}_fees"
    store.ask(f"CREATE TABLE {fees} AS SELECT id, balance FROM {bank.accounts}")
    body = f"BEGIN UPDATE {fees} SET balance = balance + 1;"
    if store.dialect == "postgres":
        store.ask(
            f"CREATE FUNCTION {fees}() RETURNS trigger LANGUAGE plpgsql AS '{body} RETURN NEW; END'"
        )
    action = f"EXECUTE FUNCTION {fees}()" if store.dialect == "postgres" else f"{body} END"
    store.ask(f"CREATE TRIGGER {fees} AFTER UPDATE ON {bank.accounts} FOR EACH ROW {action}")
    rows = [bank.row(1, -5), bank.row(1, 5, table=fees)]
    reply = teller.update(**bank.transfer(rows=rows, version_column=None))
    assert (reply.status, "'balance'" in reply.error) == ("INVALID", True), reply
    assert bank.state() == UNTOUCHED


def test_rows_of_several_tables_have_their_own_versions_and_fences(store, bank, teller):
    """The two rows read alike, which must not be taken for one that is named twice."""
    twin = f"{bank.accounts}_twin"
    store.ask(f"CREATE TABLE {twin} AS SELECT * FROM {bank.accounts}")

    def pay(token):
        payer = bank.row(1, -100, fence_column="fence", fence=token)
        return teller.update(
            **bank.transfer(rows=[payer, bank.row(1, 100, table=twin, version_column="")])
        )

    assert pay(5).status == "OK"
    assert pay(4).status == "FENCED"
    read = "SELECT balance, version, fence FROM {} WHERE id = 1"
    assert store.ask(read.format(bank.accounts)) == [(900, 1, 5)]
    assert store.ask(read.format(twin)) == [(1100, None, None)]


@servers
@anywhere
def test_rows_are_locked_in_one_order_however_they_are_listed_or_spelt(bank, teller, inside):
    """While it waits for 10, it must have 2, although "10" is the lesser text."""
    bank.store.ask(f"UPDATE {bank.accounts} SET id = 10 WHERE id = 3")
    for payer, payee in (10, 2), ("10", "2"), (10, " +02"):
        if inside:
            teller.ask("BEGIN")
        with bank.locked(10):
            teller.send("update", **bank.transfer(payer, payee, inside=inside, insert=[]))
            bank.await_lock(2)
        assert teller.receive().status == "OK"
        if inside:
            teller.ask("COMMIT")
    assert bank.state() == ([1000, 1300, 700], [])


@servers
@anywhere
@pytest.mark.parametrize(("wait", "outcome"), [(0, ("CONFLICT", 1)), (FOREVER, ("OK", 2))])
def test_an_optimistic_update_checks_a_row_that_it_only_read(bank, teller, inside, wait, outcome):
    if inside:
        teller.ask("BEGIN")
    rows = [bank.row(1, -100), bank.row(2)]
    update = bank.transfer(rows=rows, inside=inside, optimistic=True, pause=True, wait=wait)
    assert teller.update(**update).status == "PAUSED"
    bank.store.ask(bank.touch(2))
    reply = teller.resume()
    assert (reply.status, reply.calls) == outcome
    if inside:
        teller.ask("COMMIT")
    assert bank.state() == (([900, 1001, 1000], [100]) if wait else ([1000, 1001, 1000], []))


@anywhere
@both
def test_a_wait_for_a_row_ends_on_time(bank, teller, inside, optimistic):
    """A second too long would be the server's own limit. The best of a few allows for load."""

    def lateness(wait, **update):
        start = now()
        transfer = bank.transfer(inside=inside, optimistic=optimistic, wait=wait, **update)
        reply = teller.transact(**transfer)
        late = now() - start - wait / 1000
        assert (reply.status, late >= 0) == ("BUSY", True)
        assert re.search("with id = [12] is locked", reply.error)
        return late

    with bank.locked(2):
        assert any(lateness(0) < 0.7 for _ in range(5 * SLACK))
        lone = {"rows": [bank.row(2, 1)], "insert": []}
        assert any(lateness(150, **lone) < 0.7 for _ in range(5 * SLACK))
    assert bank.state() == UNTOUCHED


@pytest.mark.only("postgres")
def test_a_wait_behind_another_waiter_ends_on_time(store, bank, teller):
    """When the first leaves, the server starts the second's lock_timeout again."""
    waiters = f"SELECT 1 FROM pg_locks WHERE locktype = 'tuple' AND relation = '{bank.accounts}'"
    waiters += "::regclass"

    def wait_first():
        timed_out = pytest.raises(Exception, match="lock timeout")
        with contextlib.closing(store.connect()) as connection, timed_out:
            run(connection, f"SET lock_timeout = 1400; {bank.touch(1)}")

    def lateness():
        first = threading.Thread(target=wait_first)
        first.start()
        wait_until(lambda: store.ask(waiters) or not first.is_alive(), "the first to wait")
        start = now()
        assert teller.transact(**bank.transfer(inside=True, wait=1500)).status == "BUSY"
        first.join()
        return now() - start - 1.5

    with bank.locked(1):
        assert any(lateness() < 0.6 for _ in range(SLACK))


@servers
@anywhere
def test_a_wait_of_an_insert_ends_too(bank, teller, inside):
    with contextlib.closing(bank.store.connect()) as connection:
        run(connection, "BEGIN")
        run(connection, f"SELECT 1 FROM {bank.accounts} WHERE id = 3 FOR UPDATE")
        start = now()
        reply = teller.transact(**bank.transfer(inside=inside, insert=[bank.line(3, 1)], wait=50))
    assert (reply.status, "a row that the update" in reply.error) == ("BUSY", True)
    assert now() - start < 20  # the server's own limit is 50 s, or none
    assert bank.state() == UNTOUCHED


@pytest.mark.stores("postgres", "pgbouncer")
@anywhere
def test_a_locked_row_can_still_get_a_child(bank, teller, inside):
    if inside:
        teller.ask("BEGIN")
    assert teller.update(**bank.transfer(inside=inside, pause=True)).status == "PAUSED"
    bank.store.ask(f"SET lock_timeout = '{SLACK}s'; {bank.note(1)}")
    assert bank.is_locked(1)
    assert teller.resume().status == "OK"


@pytest.mark.stores("mariadb", "mysql")
@anywhere
def test_a_table_that_cannot_roll_back_is_refused(store, bank, teller, inside):
    old = f"{bank.accounts}_old"
    store.ask(f"CREATE TABLE {old} ENGINE = MyISAM AS SELECT * FROM {bank.accounts}")
    transfer = bank.transfer(inside=inside)
    assert teller.transact(**transfer).status == "OK"
    for change in (
        {"rows": [bank.row(1, -5), bank.row(2, 5, table=old)]},
        {"insert": [{"table": old, "values": {"id": 9, "balance": 1}}]},
    ):
        reply = teller.transact(**transfer | change)
        assert (reply.status, f"'{old}' uses the engine MyISAM" in reply.error) == ("INVALID", True)
    assert bank.state() == TRANSFERRED
    assert store.ask(f"SELECT SUM(balance) FROM {old}") == [(3000,)]

    lone = bank.transfer(rows=[bank.row(1, 5, table=old)], insert=[], optimistic=True)
    assert teller.update(**lone).status == "OK"


@pytest.mark.stores("mariadb", "mysql")
def test_a_write_that_cannot_roll_back_is_not_repeated_when_its_reply_is_lost(
    store, link, bank, tellers
):
    old = f"{bank.accounts}_old"
    store.ask(f"CREATE TABLE {old} ENGINE = MyISAM AS SELECT * FROM {bank.accounts}")
    teller, balance = tellers(link.url()), b"money"
    link.drop_reply(balance)
    rows = [bank.row(1, int.from_bytes(balance, "little") - 1000, table=old)]
    reply = teller.update(**bank.transfer(rows=rows, insert=[], optimistic=True))
    assert (reply.status, reply.calls) == ("IN_DOUBT", 1)
    assert store.ask(f"SELECT version FROM {old} WHERE id = 1") == [(1,)]


@two_connections
@both
def test_an_exception_rolls_back_and_frees_the_rows(bank, teller, tellers, optimistic):
    """More often than the client has connections."""
    for _ in range(10):
        assert teller.throw_at_row(table=bank.accounts).threw
        assert teller.update(**bank.transfer(optimistic=optimistic, throws=True)).threw
    assert tellers().update(**bank.transfer()).status == "OK"

    teller.ask("BEGIN")
    teller.ask(bank.note())
    thrown = bank.transfer(inside=True, optimistic=optimistic, throws=True, run=bank.note(1))
    assert teller.update(**thrown).threw
    teller.ask("COMMIT")
    assert bank.state() == ([900, 1100, 1000], [7, 100])


@pytest.mark.only("pgbouncer")
def test_an_exception_from_another_callback_costs_no_connection(teller):
    """A pooler always deserves a warning."""
    for _ in range(10):
        assert teller.throw_at_warning().threw
    assert teller.put().status == "OK"
    assert teller.throw_at_record().threw


def create_the_example_s_tables(store):
    store.ask("DROP TABLE IF EXISTS ledger")
    store.ask("DROP TABLE IF EXISTS accounts")
    example = (ROOT / "examples" / "transfer.c").read_text()
    for statement in "".join(re.findall(r"^ \*  (.*)", example, re.M)).split(";")[:-1]:
        store.ask(statement)


def transfer_inside_until(stop, teller, dice, made):
    """In the example's tables. The teller dies with its last transfer written but uncommitted."""
    while True:
        payer, payee = dice.sample(range(1, 6), 2)
        amount = dice.randint(1, 20)
        teller.ask("BEGIN")
        reply = teller.update(
            rows=[
                {"table": "accounts", "key": {"id": account}, "add": {"balance": change}}
                for account, change in ((payer, -amount), (payee, amount))
            ],
            insert=[
                {"table": "ledger", "values": {"payer": payer, "payee": payee, "amount": amount}}
            ],
            version_column="version",
            optimistic=dice.random() < 0.5,
            inside=True,
            wait=FOREVER,
        )
        made.append(reply.status)
        if stop.is_set():
            teller.kill()
            return
        teller.ask("COMMIT")
        stop.wait(0.005)  # as the file's lock has no queue, a tight loop would starve the others


def test_sixteen_processes_transfer_at_random_and_some_are_killed_midway(store, tellers):
    create_the_example_s_tables(store)

    def start(number, count):
        way = ("pessimistic", "optimistic")[number % 2]
        command = [BIN / "transfer", way, str(count), store.url(timeout=f"{PATIENCE}s")]
        process = stack.enter_context(subprocess.Popen(command, stdout=subprocess.PIPE, text=True))
        stack.callback(process.kill)
        return process

    def lines():
        return store.ask("SELECT COUNT(*) FROM ledger")[0][0]

    stop, statuses = threading.Event(), []
    threads = [
        threading.Thread(
            target=transfer_inside_until, args=(stop, tellers(), random.Random(seed), statuses)
        )
        for seed in range(4)
    ]
    with contextlib.ExitStack() as stack:
        for thread in threads:
            thread.start()
            stack.callback(thread.join)
        stack.callback(stop.set)
        doomed = [start(number, 100_000) for number in range(6)]
        survivors = [start(number, 25) for number in range(6)]
        for process in doomed:
            enough = lines() + 30
            wait_until(lambda enough=enough: lines() >= enough, "more transfers")
            assert process.poll() is None
            process.kill()
        stop.set()
        made = sum(int(process.communicate(timeout=200)[0].split()[1]) for process in survivors)
        assert [process.returncode for process in survivors] == [0] * 6

    assert set(statuses) == {"OK"}
    ledger = store.ask("SELECT payer, payee, amount FROM ledger")
    assert len(ledger) >= made + len(statuses) - len(threads) and made > 0
    expected = dict.fromkeys(range(1, 6), 1000)
    for payer, payee, amount in ledger:
        expected[payer] -= amount
        expected[payee] += amount
    balances = dict(store.ask("SELECT id, balance FROM accounts"))
    assert sum(balances.values()) == 5000
    assert balances == expected


@servers
def test_a_commit_of_several_rows_whose_reply_was_lost_is_in_doubt(store, link, tellers):
    bank, teller = Bank(store), tellers(link.url())
    link.drop_reply(b"COMMIT")
    reply = teller.update(**bank.transfer())
    assert (reply.status, reply.calls) == ("IN_DOUBT", 1)
    assert bank.state() == TRANSFERRED
