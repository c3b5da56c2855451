"""Many waiters in one client, which are kept alive and looked at together."""

import contextlib

import pytest

from harness.agent import FOREVER
from harness.process import wait_until
from harness.stores.sql import run
from sql.test_batches import bucket, numbered

pytestmark = pytest.mark.stores("sql")


def rows(store, which="TRUE"):
    """The tokens of the claims on the store, by name."""
    ours = f"space = {store.literal(store.namespace)} AND {which}"
    found = store.ask(f"SELECT name, token FROM holdfast_claims WHERE {ours}")
    return sorted((bytes(name).decode(), token) for name, token in found)


def queue_up(store, crowd, names, **options):
    """Gives the places of all who then wait."""
    count = len(rows(store, "granted IS NULL")) + len(names)
    assert crowd.start(names=names, wait=FOREVER, **options).status == "OK"
    wait_until(lambda: len(rows(store, "granted IS NULL")) == count, "the claims to queue")
    return rows(store, "granted IS NULL")


def test_a_thousand_waiters_keep_their_places_on_twenty_requests_a_second(store, crowds):
    names = numbered(1000)
    waiters = crowds(store.url())
    assert waiters.ping().status == "OK"
    space, nobody = store.literal(store.namespace), store.literal("nobody")
    holds = [
        f"({space}, {store.literal(name)}, 1, 'id', 0, 0, 1, 1, {2**62}, 0, {nobody}, 1, {nobody})"
        for name in names
    ]
    store.ask(f"INSERT INTO holdfast_claims VALUES {', '.join(holds)}")
    places = queue_up(store, waiters, names)
    start = waiters.collect(count=1, ms=2000)  # in which polling slows down
    end = waiters.collect(count=1, ms=4000)  # which takes them past their first lease
    assert start.events == end.events == []
    assert end.round_trips - start.round_trips <= 20 * (end.at - start.at)
    assert rows(store, "granted IS NULL") == places

    forget = f"DELETE FROM holdfast_claims WHERE space = {space}"
    store.ask(f"{forget} AND name = {store.literal('n7')} AND token = 1")
    [granted] = waiters.collect(count=1).events
    assert (granted.name, granted.token) == ("n7", dict(places)["n7"])
    waiters.kill()
    store.ask(forget)


def test_each_waiter_in_a_crowd_notices_what_became_of_its_own_queue(store, crowds):
    holders, waiters = crowds(store.url(lease="1h")), crowds(store.url())
    holders.hold_all(numbered(40))
    holders.hold_all(["seats"] * 2, shared=True, limit=2)
    queue_up(store, waiters, ["seats"] * 3, shared=True, limit=2)
    queue_up(store, waiters, ["n0"], shared=True)
    places = queue_up(store, waiters, numbered(40)[1:])
    assert waiters.outcomes(1, ms=300) == {}

    def change(how, name, token):
        ours = f"space = {store.literal(store.namespace)} AND name = {store.literal(name)}"
        store.ask(f"{how} WHERE {ours} AND token = {token}")

    # None of these wakes anybody.
    held, waiting = dict(rows(store, "granted IS NOT NULL")), dict(places)
    for name in "n0", "n1", "seats":
        change("DELETE FROM holdfast_claims", name, held[name])
    change("UPDATE holdfast_claims SET expires = 1", "n2", held["n2"])
    change("DELETE FROM holdfast_claims", "n3", waiting["n3"])
    assert waiters.outcomes(4) == dict.fromkeys(["n0", "n1", "n2", "seats"], "OK")
    wait_until(lambda: "n3" in dict(rows(store, "granted IS NULL")), "a new claim")
    assert waiters.outcomes(1, ms=300) == {}
    assert len(set(places) & set(rows(store, "granted IS NULL"))) == len(places) - 5


@pytest.mark.only("postgres", "mariadb", "mysql")
def test_a_waiter_whose_row_stays_locked_holds_up_no_other_name(store, crowds):
    names = numbered(40)
    holders, waiters = crowds(store.url(lease="1h")), crowds(store.url())
    holders.hold_all(names)
    places = dict(queue_up(store, waiters, names))
    last = max(names, key=bucket)  # so that a renewal comes to it with all the others locked
    others = dict.fromkeys(set(names) - {last}, "OK")
    row = f"space = {store.literal(store.namespace)} AND name = {store.literal(last)}"
    with contextlib.closing(store.connect()) as connection:
        run(connection, "BEGIN")
        run(connection, f"DELETE FROM holdfast_claims WHERE {row} AND token = {places[last]}")
        assert waiters.outcomes(1, ms=3200) == {}  # by when they have needed a renewal
        assert holders.outcomes(holders.leave(but=last).count) == others
        assert waiters.outcomes(len(others), ms=4000) == others
