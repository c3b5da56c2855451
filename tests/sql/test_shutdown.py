"""hf_shutdown() ends calls that wait on the database, and leaves the holds to be unlocked."""

import contextlib

import pytest

from harness.agent import FOREVER
from harness.process import PATIENCE, now
from harness.stores.sql import run
from sql.test_rows import SLACK, Table, both

pytestmark = pytest.mark.stores("sql")
servers = pytest.mark.not_stores("sqlite")


def shut_down(agent):
    """Ends the call that was sent, which must be waiting, and gives its status."""
    assert not agent.has_replied(0.3)
    start = now()
    agent.shut_down()
    reply = agent.receive()
    assert now() - start < SLACK
    return reply.status


def assert_only_the_hold_works(store, agent):
    assert agent.put(key="later").status == "CANCELLED"
    assert agent.renew().status == "OK"
    assert agent.unlock().status == "OK"
    assert b"n" not in store.residue()
    assert b"later" not in store.residue()


@pytest.fixture
def holder(store, row_agents):
    agent = row_agents(store.url(timeout=f"{PATIENCE}s", lease="1h"))
    assert agent.lock(name="n").status == "OK"
    return agent


@both
def test_it_ends_a_wait_for_a_row(store, row_agents, holder, optimistic):
    table = Table(store)
    other = row_agents(store.url())
    assert other.update(**table.sale(pause=True)).status == "PAUSED"
    holder.send("update", **table.sale(optimistic, wait=FOREVER))
    # On PostgreSQL, an optimistic update waits inside the statement that writes.
    in_doubt = {"IN_DOUBT"} if optimistic and store.dialect == "postgres" else set()
    assert shut_down(holder) in {"CANCELLED"} | in_doubt
    assert other.resume().status == "OK"
    assert holder.update(**table.sale()).status == "CANCELLED"
    assert other.update(**table.sale()).status == "OK"
    assert table.read() == (8, 2)
    assert_only_the_hold_works(store, holder)


@both
def test_an_update_whose_callback_it_interrupts_writes_nothing(
    store, row_agents, holder, optimistic
):
    table = Table(store)
    assert holder.update(**table.sale(optimistic, pause=True)).status == "PAUSED"
    assert holder.shutdown().status == "CANCELLED"
    assert row_agents(store.url()).update(**table.sale()).status == "OK"
    assert table.read() == (9, 1)
    assert_only_the_hold_works(store, holder)


@servers
def test_it_does_not_wait_for_a_silent_server_to_roll_back(store, link, row_agents):
    table = Table(store)
    agent = row_agents(link.url(timeout=f"{PATIENCE}s"))
    assert agent.update(**table.sale(pause=True, refuse=True)).status == "PAUSED"
    link.swallow_request(b"ROLLBACK")
    agent.send("resume")
    link.wait_for_fault()
    assert shut_down(agent) == "BUSY"  # the callback's own status
    assert row_agents(store.url()).update(**table.sale()).status == "OK"


def test_it_ends_a_write_of_a_record_that_waits_for_its_bucket(store, holder):
    with contextlib.closing(store.connect()) as connection:
        run(connection, "BEGIN")
        run(connection, "UPDATE holdfast_buckets SET counter = counter + 1")
        holder.send("put", key="k")
        assert shut_down(holder) == ("CANCELLED" if store.dialect == "sqlite" else "IN_DOUBT")
    assert_only_the_hold_works(store, holder)
