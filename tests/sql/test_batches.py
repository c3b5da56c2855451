"""Many claims and releases in one transaction."""

import contextlib
import itertools

import pytest

from harness.agent import FOREVER
from harness.stores.sql import run

pytestmark = pytest.mark.stores("sqlite", "postgres", "pgbouncer", "pgbouncer-1")
postgres = pytest.mark.only("postgres")


def numbered(count, prefix="n"):
    return [f"{prefix}{number}" for number in range(count)]


def bucket(name):
    """As hfi_bucket()."""
    value = 2166136261
    for byte in name.encode():
        value = (value ^ byte) * 16777619 % 2**32
    return (value ^ value >> 16) % 256


def test_a_crowd_shares_requests_and_each_lock_is_its_own(empty, crowds):
    names = [*numbered(500), "it's", "a\\", "{end}", "$1", "'); --", "锁", "N1", "n1 ", "x" * 255]
    first, second = crowds(empty.url(timeout="60s")), crowds(empty.url(timeout="60s"))
    first.hold_all(names)  # which also creates the tables
    assert sorted(empty.residue()) == sorted(name.encode() for name in names)

    before = second.ping().round_trips
    free = numbered(500, "free")
    second.start(names=[*itertools.chain(*zip(names, free, strict=False))])
    outcomes = dict.fromkeys(names[:500], "BUSY") | dict.fromkeys(free, "OK")
    assert second.outcomes(1000) == outcomes
    second.unlock_all()
    assert second.ping().round_trips - before < 1500 / 4
    first.unlock_all()
    assert empty.residue() == []


def test_claims_of_one_name_in_a_batch_keep_to_its_limit(store, crowds):
    crowd = crowds(store.url(timeout="60s"))
    crowd.start(names=["pool"] * 150, shared=True, limit=70)
    statuses = [event.status for event in crowd.collect(count=150).events]
    assert (statuses.count("OK"), statuses.count("BUSY")) == (70, 80)


def test_a_bad_name_fails_alone(empty, agents, crowds):
    agents(empty.url(timeout="60s")).hold("n77", limit=2)
    bad = f"name = {empty.literal('n150')}"
    if empty.dialect == "postgres":
        empty.ask(f"ALTER TABLE holdfast_claims ADD CONSTRAINT banned CHECK (NOT {bad})")
    else:
        refuse = "BEGIN SELECT RAISE(ABORT, 'banned'); END"
        empty.ask(f"CREATE TRIGGER t BEFORE INSERT ON holdfast_claims WHEN NEW.{bad} {refuse}")
    crowd = crowds(empty.url(timeout="60s"))
    crowd.start(names=numbered(200), wait=FOREVER, shared=True, limit=3)
    failures = {e.name: e for e in crowd.collect(count=200).events if e.status != "OK"}
    assert {name: event.status for name, event in failures.items()} == {
        "n77": "INVALID",
        "n150": "INVALID",
    }
    assert "a limit of 2" in failures["n77"].error
    assert "banned" in failures["n150"].error
    assert len(empty.residue()) == 199


@postgres
@pytest.mark.parametrize("table", ["buckets", "claims"])
def test_a_name_whose_row_stays_locked_holds_up_no_other(store, crowds, table):
    names = [name for name in numbered(200) if name == "n150" or bucket(name) != bucket("n150")]
    others = dict.fromkeys(set(names) - {"n150"}, "OK")
    crowd = crowds(store.url(timeout="60s"))
    crowd.hold_all(names)
    row = {"buckets": f"bucket = {bucket('n150')}", "claims": f"name = {store.literal('n150')}"}
    with contextlib.closing(store.connect()) as connection:
        run(connection, "BEGIN")
        run(connection, f"SELECT 1 FROM holdfast_{table} WHERE {row[table]} FOR UPDATE")
        crowd.leave()
        assert crowd.outcomes(len(others), ms=8000) == others
        crowd.start(names=names, wait=FOREVER)
        assert crowd.outcomes(len(others), ms=8000) == others
    events = crowd.collect(count=2).events
    assert sorted((event.kind, event.name, event.status) for event in events) == [
        ("lock", "n150", "OK"),
        ("unlock", "n150", "OK"),
    ]


def test_two_crowds_in_opposite_orders_take_turns_without_deadlock(empty, crowds):
    names, rounds = numbered(300), 4
    both = [crowds(empty.url(timeout="60s")) for _ in range(2)]
    assert [crowd.ping().status for crowd in both] == ["OK", "OK"]
    for crowd, order in zip(both, (names, names[::-1]), strict=True):
        crowd.send("contend", names=order, rounds=rounds, wait=FOREVER)
    replies = [crowd.receive() for crowd in both]
    assert [(reply.status, reply.failures) for reply in replies] == [("OK", [])] * 2
    holds = sorted((hold.name, hold.at, hold.token) for reply in replies for hold in reply.holds)
    assert len(holds) == 2 * rounds * len(names)
    for earlier, later in itertools.pairwise(holds):
        assert earlier[0] != later[0] or earlier[2] < later[2]
    assert empty.residue() == []
    if empty.dialect == "postgres":
        assert "deadlock detected" not in (empty.folder / "log").read_text()


def test_a_batch_refuses_a_newer_schema_and_mends_lost_buckets(empty, crowds):
    crowd = crowds(empty.url(timeout="60s"))
    assert crowd.ping().status == "OK"
    empty.ask("DELETE FROM holdfast_buckets WHERE bucket > 100")
    crowd.hold_all(numbered(100))
    crowd.unlock_all()
    empty.ask("UPDATE holdfast_buckets SET format = 2")
    crowd.start(names=numbered(100), wait=FOREVER)
    assert crowd.outcomes(100) == dict.fromkeys(numbered(100), "UNSUPPORTED")
    assert empty.residue() == []


def test_batches_sweep_the_rows_of_dead_clients(empty, crowds):
    dead, living = crowds(empty.url(timeout="60s")), crowds(empty.url(timeout="60s"))
    dead.hold_all(numbered(300, "dead"))
    dead.kill()
    empty.ask("UPDATE holdfast_claims SET expires = 1")
    assert living.contend(names=numbered(300), rounds=2).failures == []
    assert empty.residue() == []


@pytest.mark.only("sqlite")
def test_holds_from_a_batch_keep_newcomers_out_of_a_replaced_file(empty, crowds):
    crowd, newcomers = crowds(empty.url(lease="1h")), crowds(empty.url())
    crowd.hold_all(numbered(100))
    # Leaves only the last, which was not alone in its transaction.
    crowd.leave(but="n99")
    assert set(crowd.outcomes(99).values()) == {"OK"}
    for path in empty.path.parent.glob(f"{empty.path.name}*"):
        path.unlink()
    newcomers.start(names=numbered(100))
    assert newcomers.outcomes(100) == dict.fromkeys(numbered(100), "UNAVAILABLE")
    crowd.close()
    newcomers.hold_all(numbered(100))


@postgres
def test_many_names_whose_claims_stay_locked_hold_up_no_other(store, crowds):
    names = list({bucket(name): name for name in numbered(1000)}.values())  # a bucket each
    blocked = names[5::6]
    others = dict.fromkeys(set(names) - set(blocked), "OK")
    crowd = crowds(store.url(timeout="60s"))
    crowd.hold_all(names)
    rows = f"name IN ({', '.join(map(store.literal, blocked))})"
    with contextlib.closing(store.connect()) as connection:
        run(connection, "BEGIN")
        run(connection, f"DELETE FROM holdfast_claims WHERE {rows}")
        crowd.leave()
        assert crowd.outcomes(len(others), ms=5000) == others
    assert crowd.outcomes(len(blocked)) == dict.fromkeys(blocked, "OK")
