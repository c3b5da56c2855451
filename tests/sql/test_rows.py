"""Locking rows of the user's own table."""

import subprocess
import time

import pytest

from harness import BIN, ROOT
from harness.agent import FOREVER
from harness.process import PATIENCE, free_port, now

pytestmark = pytest.mark.stores("sql")
both = pytest.mark.parametrize("optimistic", [False, True], ids=["pessimistic", "optimistic"])
SLACK = 3


class Table:
    """One row, with id 1 and a stock of 10."""

    def __init__(self, store):
        self.store, self.name = store, store.namespace
        binary = {"postgres": "BYTEA", "mysql": "MEDIUMBLOB", "sqlite": "BLOB"}[store.dialect]
        store.ask(
            f"CREATE TABLE {self.name} (id INT PRIMARY KEY, stock INT CHECK (stock >= 0),"
            f" note VARCHAR(200), photo {binary}, version BIGINT, fence BIGINT)"
            + (" CHARACTER SET utf8mb4" if store.dialect == "mysql" else "")
        )
        store.ask(f"INSERT INTO {self.name} (id, stock) VALUES (1, 10)")

    def row(self, optimistic=False, **more):
        """The arguments of an update."""
        usual = {"table": self.name, "key": {"id": 1}, "version_column": "version"}
        return {**usual, "optimistic": optimistic, "wait": PATIENCE * 1000, **more}

    def sale(self, optimistic=False, **more):
        return self.row(optimistic, **{"add": {"stock": -1}, **more})

    def read(self, columns="stock, version"):
        return self.store.ask(f"SELECT {columns} FROM {self.name} WHERE id = 1")[0]


@pytest.fixture
def table(store):
    return Table(store)


@pytest.fixture
def clerk(store, row_agents):
    return row_agents(store.url())


@pytest.mark.parametrize("way", ["pessimistic", "optimistic", "lock", "record"])
def test_eight_processes_sell_exactly_the_stock(store, agents, way):
    store.ask("DROP TABLE IF EXISTS inventory")
    example = (ROOT / "examples" / "inventory.c").read_text()
    for line in example.splitlines():
        if line.startswith((" *   CREATE", " *   INSERT")):
            store.ask(line.removeprefix(" *"))
    agent = agents(store.url())
    assert agent.put(key="stock/widget", value="100").status == "OK"

    command = [BIN / "inventory", way, store.url()]
    sellers = [subprocess.Popen(command, stdout=subprocess.PIPE, text=True) for _ in range(8)]
    sold = [int(seller.communicate(timeout=200)[0].split()[1]) for seller in sellers]
    assert [seller.returncode for seller in sellers] == [0] * 8
    assert sum(sold) == 100
    if way == "record":
        assert agent.get(key="stock/widget").value == "0"
    else:
        assert store.ask("SELECT stock FROM inventory") == [(0,)]


@both
def test_a_holder_paused_past_its_lease_has_its_late_write_refused(
    store, agents, table, clerk, optimistic
):
    paused, successor = agents(store.url(lease="1s")), agents(store.url())
    old = paused.hold("n", max_hold=1000).token  # frozen in a renewal, it would stall SQLite
    assert clerk.update(**table.sale(optimistic, fence_column="fence", fence=old)).status == "OK"
    paused.freeze()
    new = successor.hold("n").token
    assert clerk.update(**table.row(optimistic, fence_column="fence", fence=new)).status == "OK"

    late = clerk.update(**table.sale(optimistic, fence_column="fence", fence=old))
    assert (late.status, late.calls) == ("FENCED", 0)
    assert table.read("stock, fence") == (9, new)


@pytest.mark.parametrize("wait", [0, FOREVER])
def test_a_successor_that_comes_between_read_and_write_fences_the_write(table, clerk, wait):
    sale = table.sale(True, fence_column="fence", fence=5, pause=True, wait=wait)
    assert clerk.update(**sale).status == "PAUSED"
    table.store.ask(f"UPDATE {table.name} SET fence = 6")
    assert clerk.resume().status == "FENCED"
    assert table.read() == (10, None)


@pytest.mark.parametrize(("wait", "outcome"), [(0, ("CONFLICT", 1, 9)), (FOREVER, ("OK", 2, 8))])
def test_an_optimistic_update_blocks_nobody_and_starts_again_while_it_may(
    store, row_agents, table, clerk, wait, outcome
):
    assert clerk.update(**table.sale(True, pause=True, wait=wait)).status == "PAUSED"
    assert row_agents(store.url()).update(**table.sale(wait=0)).status == "OK"
    reply = clerk.resume()
    assert (reply.status, reply.calls, *table.read("stock")) == outcome


@pytest.mark.not_stores("pgbouncer-1")
@both
def test_a_locked_row_can_be_read_but_not_written(store, row_agents, table, clerk, optimistic):
    assert clerk.update(**table.sale(pause=True)).status == "PAUSED"
    other = row_agents(store.url())
    assert other.update(**table.row(True, get=["stock"])).values == [b"10".hex()]
    for wait in 0, 300:
        start = now()
        busy = other.update(**table.sale(optimistic, wait=wait))
        assert busy.status == "BUSY"
        assert wait / 1000 <= now() - start < wait / 1000 + 1 + SLACK
    assert f"'{table.name}' with id = 1 is locked" in busy.error

    other.send("update", **table.sale(optimistic, wait=FOREVER))
    assert not other.has_replied(1.2)
    assert clerk.resume().status == other.receive().status == "OK"
    assert table.read() == (8, 2)


def test_a_wait_for_a_row_can_be_cancelled_and_a_dead_holder_writes_nothing(
    store, row_agents, table, clerk
):
    assert clerk.update(**table.sale(pause=True)).status == "PAUSED"
    other = row_agents(store.url())
    other.send("update", **table.sale(wait=FOREVER))
    time.sleep(0.2)
    other.cancel()
    assert other.receive().status == "CANCELLED"
    clerk.kill()
    assert row_agents(store.url()).update(**table.sale()).status == "OK"
    assert table.read() == (9, 1)


@both
def test_nulls_text_and_bytes_come_back_as_they_were_written(table, clerk, optimistic):
    note = "锁 🔒 '); DROP TABLE x; -- \\ \" ` $1 ? {begin} %s"
    for text, photo in (note, bytes(range(256)) * 2048), ("", b""), (None, None):
        binary = None if photo is None else {"hex": photo.hex()}
        written = clerk.update(**table.row(optimistic, set={"note": text, "photo": binary}))
        assert written.status == "OK"
        assert table.read("note, photo, stock") == (text, photo, 10)
        assert clerk.update(**table.row(optimistic, get=["note", "photo"])).values == [
            text if text is None else text.encode().hex(),
            photo if photo is None else photo.hex(),
        ]
    assert table.read("version") == (3,)


@both
def test_odd_names_and_a_composite_key_pick_one_row(store, clerk, optimistic):
    def quoted(name):
        mark = "`" if store.dialect == "mysql" else '"'
        return mark + name.replace(mark, mark * 2) + mark

    name, odd = f'{store.namespace} `"; --', "a `b\" $1 ? ':x' {end}"
    binary = {"postgres": "BYTEA", "mysql": "VARBINARY(9)", "sqlite": "BLOB"}[store.dialect]
    columns = f"{quoted('order')} INT, {quoted(odd)} {binary}, c VARCHAR(9), n INT, v INT"
    store.ask(f"CREATE TABLE {quoted(name)} ({columns})")
    for order, key, c in (1, "a\0b", "NULL"), (1, "a", "NULL"), (2, "a\0b", "NULL"), (1, "a\0b", 1):
        store.ask(f"INSERT INTO {quoted(name)} VALUES ({order}, {store.literal(key)}, {c}, 0, 0)")
    schema = {"postgres": "public", "mysql": "app", "sqlite": "main"}[store.dialect]
    update = {"schema": schema, "table": name, "optimistic": optimistic, "version_column": "v"}

    key = {"order": 1, odd: {"hex": b"a\0b".hex()}, "c": None}
    assert clerk.update(**update, key=key, add={"n": 7}).status == "OK"
    several = clerk.update(**update, key={"order": 1}, add={"n": 1})
    assert (several.status, "more than one row" in several.error) == ("INVALID", True)
    changed = store.ask(f"SELECT * FROM {quoted(name)} WHERE n <> 0")
    assert changed == [(1, b"a\0b", None, 7, 1)]


@both
def test_a_failure_names_its_cause_and_leaves_the_row_unchanged_and_unlocked(
    store, row_agents, table, clerk, optimistic
):
    for change, status, words in [
        ({"refuse": True}, "BUSY", "the callback ended"),
        ({"key": {"id": 2}}, "NOT_FOUND", f"'{table.name}' with id = 2 does not exist"),
        ({"table": "absent"}, "INVALID", "absent"),
        ({"key": {"absent": 1}}, "INVALID", "absent"),
        ({"get": ["absent"]}, "INVALID", "no column 'absent'"),
        ({"set": {"absent": 1}}, "INVALID", "no column 'absent'"),
        ({"version_column": "absent"}, "INVALID", "no column 'absent'"),
        ({"fence_column": "absent", "fence": 1}, "INVALID", "no column 'absent'"),
        ({"fence": 1}, "INVALID", "go together"),
        ({"optimistic": True, "version_column": None}, "INVALID", "needs a version column"),
        ({"key": {}}, "INVALID", "from 1 to 32"),
        ({"set": {"version": 1}}, "INVALID", "holdfast's to set"),
        ({"add": {"note": 1}}, "INVALID", "'note' is NULL"),
        ({"set": {"note": "a\0b"}}, "INVALID", "has a NUL"),
        ({"set": {"note": "x" * (512 * 1024 + 1)}}, "INVALID", "512 KiB"),
        ({"add": {"stock": -11}}, "INVALID", "constraint"),
    ]:
        reply = clerk.update(**table.sale(optimistic) | change)
        assert (reply.status, words.lower() in reply.error.lower()) == (status, True), reply
        assert reply.calls <= 1
    injected = clerk.update(**table.sale(optimistic, key={"id": "1 OR 1 = 1"}))
    assert injected.status in ("INVALID", "NOT_FOUND")
    assert row_agents(store.url()).update(**table.sale(wait=0)).status == "OK"
    assert table.read() == (9, 1)


@pytest.mark.not_stores("sqlite")
@both
def test_a_commit_whose_reply_was_lost_is_in_doubt_and_not_repeated(
    link, row_agents, table, optimistic
):
    clerk = row_agents(link.url())
    commits_alone = optimistic and table.store.dialect == "postgres"
    link.drop_reply(b"precious" if commits_alone else b"COMMIT")
    reply = clerk.update(**table.sale(optimistic, set={"note": "precious"}))
    assert (reply.status, reply.calls) == ("IN_DOUBT", 1)
    assert table.read() == (9, 1)


@pytest.mark.not_stores("sqlite")
def test_a_connection_lost_before_the_commit_only_means_starting_again(link, row_agents, table):
    clerk = row_agents(link.url())
    link.drop_reply(b"precious")
    reply = clerk.update(**table.sale(set={"note": "precious"}))
    assert (reply.status, reply.calls) == ("OK", 2)
    assert table.read() == (9, 1)


@pytest.mark.stores("sqlite")
def test_a_store_that_is_not_a_database_has_no_rows(store, row_agents, table):
    refused = row_agents(f"redis://127.0.0.1:{free_port()}").update(**table.sale())
    assert (refused.status, "only a SQL store" in refused.error) == ("UNSUPPORTED", True)
