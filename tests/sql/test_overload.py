"""Waits that are shorter than the server takes to answer."""

import contextlib

import pytest

from harness.process import PATIENCE, now, wait_until
from harness.stores.sql import run

pytestmark = pytest.mark.stores("postgres", "mariadb", "mysql")


def blocked_sessions(store):
    if store.dialect == "postgres":
        return store.ask("SELECT pid FROM pg_stat_activity WHERE wait_event_type = 'Lock'")
    return store.ask(
        "SELECT id FROM information_schema.processlist WHERE info LIKE 'SELECT format%'"
    )


def test_short_waits_do_not_pile_requests_on_a_stalled_server(store, agents):
    agent = agents(store.url(lease="1h", timeout="10m"))
    agent.unlock(hold=agent.hold("n").hold)
    with store.stalled():
        for _ in range(12):
            assert agent.lock(name="n", wait=1).status == "UNAVAILABLE"
        assert 0 < len(blocked_sessions(store)) <= 9  # a full pool, and the watchdog
    assert agent.lock(name="other", wait=PATIENCE * 1000).status == "OK"


def test_a_late_reply_costs_no_connection_and_answers_no_other_request(store, link, agents):
    agents(store.url(lease="1h", timeout="10m")).hold("taken")
    agent = agents(link.url(lease="1h", timeout="10m"))
    start = now()
    assert agent.lock(name="taken").status == "BUSY"
    for number in range(8):
        with store.stalled():
            assert agent.lock(name=f"free {number}", wait=1).status == "UNAVAILABLE"
        wait_until(lambda: not blocked_sessions(store), "the late grant")
        assert agent.lock(name="taken").status == "BUSY"
    address_checks = (now() - start) // 10
    assert link.accepted <= 5 + address_checks


def test_an_idle_client_leaves_no_transaction_open_when_its_late_request_is_killed(store, agents):
    agent = agents(store.url(lease="1h", timeout="10m"))
    agent.unlock(hold=agent.hold("n").hold)
    with store.stalled():
        assert agent.lock(name="n", wait=1).status == "UNAVAILABLE"
        wait_until(lambda: len(blocked_sessions(store)) > 1, "the claim and its withdrawal")
        store.interrupt(min(blocked_sessions(store)))
    with contextlib.closing(store.connect()) as backup:  # it waits for open transactions
        if store.dialect == "postgres":
            run(backup, f"BEGIN; SET lock_timeout = '{PATIENCE}s'; LOCK holdfast_buckets")
        else:
            run(backup, f"SET lock_wait_timeout = {PATIENCE}")
            run(backup, "LOCK TABLES holdfast_buckets WRITE")
    assert agent.lock(name="n", wait=PATIENCE * 1000).status == "OK"
