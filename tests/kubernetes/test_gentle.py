"""What a client asks of the API server, and how it takes 429, 410 and silence."""

import json
import time

import pytest

from cli.shell import finish
from harness import c_tests
from harness.agent import FOREVER, assert_exclusive
from harness.process import now, wait_until
from kubernetes.gateway import failure

pytestmark = pytest.mark.only("kubernetes")

SLACK = 3
(CROWD,) = c_tests.names("kubernetes_crowd")


def begin_waiting(waiter, gateway):
    """Returns once it has read the Lease again, with its watch running."""
    waiter.send("lock", name="n", wait=FOREVER)
    wait_until(lambda: gateway.watches() and gateway.requests[-1].method == "GET", "a watch")


def test_a_hold_costs_three_requests_and_one_for_each_renewal_and_the_unlock(link, gateway, agents):
    agent = agents(link.url())
    held = agent.hold("n")
    assert agent.renew(hold=held.hold).status == agent.unlock(hold=held.hold).status == "OK"
    assert [it.method for it in gateway.requests] == ["GET", "POST", "PUT", "PUT", "DELETE"]
    assert link.accepted == 1


def test_a_waiter_and_a_watcher_ask_nothing_while_the_holder_renews(
    store, link, gateway, agents, shell
):
    holder, waiter = agents(store.url(lease="3s")), agents(link.url())
    held = holder.hold("n")
    begin_waiting(waiter, gateway)
    watcher = shell.start("watch", "n", "--store", link.url())
    assert watcher.stdout.readline()
    # Until its watch runs, a client reads the Lease as often as it looks.
    wait_until(lambda: len(gateway.watches()) == 2, "both watches")

    def await_renewals(count):
        goal = holder.info().renewals + count
        wait_until(lambda: holder.info().renewals >= goal, "the renewals")

    await_renewals(2)
    before = len(gateway.requests)
    await_renewals(4)
    assert gateway.requests[before:] == []
    assert len(gateway.seen("WATCH")) == 2
    assert all("fieldSelector" in watch.path for watch in gateway.watches())
    holder.unlock(hold=held.hold)
    assert waiter.receive().status == "OK"
    assert watcher.stdout.readline()


def test_waiters_for_many_names_share_one_watch_and_few_connections(store, link, gateway):
    c_tests.run_with_link("kubernetes_crowd", CROWD, store, link)
    assert 1 <= len(gateway.seen("WATCH")) <= 3


def test_nothing_is_sent_until_retry_after_has_passed(link, gateway, agents):
    gateway.intercept = (
        lambda _: (429, {"Retry-After": "2"}) if len(gateway.requests) == 1 else None
    )
    assert agents(link.url(timeout="20s")).lock(name="n").status == "OK"
    first, second, *_ = gateway.requests
    assert second.at - first.at >= 2


@pytest.mark.parametrize("code", [429, 503])
def test_a_pause_that_outlasts_the_deadline_is_an_outage_at_the_deadline(
    link, gateway, agents, code
):
    gateway.intercept = lambda _: (code, {"Retry-After": "120"})
    agent = agents(link.url())
    start = now()
    failed = agent.lock(name="n", wait=1000)
    assert failed.status == "UNAVAILABLE" and "overloaded" in failed.error
    assert 1 <= failed.at - start < 1 + SLACK
    assert len(gateway.requests) == 1


def test_a_refused_token_is_seldom_sent_again_and_a_new_one_at_once(
    store, link, gateway, agents, tmp_path
):
    (tmp_path / "token").write_text(store.token_file.read_text())
    agent = agents(link.url().replace(str(store.token_file), str(tmp_path / "token")))
    held, token = agent.hold("n"), store.new_token()
    gateway.intercept = lambda request: None if request.token == token else (401, {})
    before, start = len(gateway.requests), now()
    for _ in range(10):
        assert agent.lock(name="other").status == "DENIED"
    assert len(gateway.requests) - before <= 2 + (now() - start)
    (tmp_path / "token").write_text(token)
    assert agent.unlock(hold=held.hold).status == "OK"


def test_a_cancel_ends_a_pause(link, gateway, agents):
    gateway.intercept = lambda _: (429, {"Retry-After": "50"})
    agent = agents(link.url(timeout="100s"))
    agent.send("lock", name="n")
    wait_until(lambda: gateway.requests, "the request")
    agent.cancel()
    assert agent.receive(timeout=20).status == "CANCELLED"


def test_a_watch_that_ends_is_resumed_and_after_410_is_begun_afresh(store, link, gateway, agents):
    holder, waiter = agents(store.url()), agents(link.url(timeout="100s"))
    held = holder.hold("n")
    begin_waiting(waiter, gateway)

    def replace_next_event(replacement):
        count = len(gateway.watches())
        edits = [replacement]
        gateway.edit_event = lambda line: edits.pop() if edits and b"MODIFIED" in line else line
        holder.renew(hold=held.hold)
        wait_until(lambda: len(gateway.watches()) > count, "another watch")
        return len([request for request in gateway.requests if "limit=1" in request.path])

    assert replace_next_event(None) == 1, "lists, which a fresh watch begins with"
    gone = json.dumps({"type": "ERROR", "object": failure(410)}).encode() + b"\n"
    assert replace_next_event(gone) == 2
    released = holder.unlock(hold=held.hold)
    assert waiter.receive().at - released.at < SLACK


def test_a_watch_that_falls_silent_costs_two_timeouts(store, link, gateway, agents):
    holder, waiter = agents(store.url(lease="1h")), agents(link.url(timeout="2s"))
    held = holder.hold("n")
    gateway.edit_event = lambda _: b""
    begin_waiting(waiter, gateway)
    time.sleep(0.3)  # for the reply to that read
    released = holder.unlock(hold=held.hold)
    assert waiter.receive().at - released.at < 4 + 1 + SLACK


def test_a_watch_that_falls_silent_does_not_show_a_live_hold_as_over(
    store, link, gateway, agents, shell
):
    holder = agents(store.url(lease="2s"))
    holder.hold("n")
    gateway.edit_event = lambda _: b""
    watcher = shell.start("watch", "n", "--store", link.url(timeout="100s"))
    wait_until(gateway.watches, "a watch")
    before = holder.info().renewals
    wait_until(lambda: holder.info().renewals >= before + 6, "more than a lease")
    watcher.terminate()
    assert len(finish(watcher).stdout.splitlines()) == 1


def test_a_wait_whose_way_is_cut_while_it_watches_is_an_outage(store, link, gateway, agents):
    agents(store.url()).hold("n")
    waiter = agents(link.url(timeout="100s"))
    waiter.send("lock", name="n", wait=4000)
    wait_until(gateway.watches, "a watch")
    link.cut()
    assert waiter.receive().status == "UNAVAILABLE"
    link.heal()


def test_a_grant_whose_reply_is_lost_is_found_again(store, link, agents):
    agent = agents(link.url())
    link.drop_reply(b"holderIdentity")
    held = agent.hold("n")
    assert link.faults == 1
    assert [claim.token for claim in agent.claims("n")] == [held.token]
    assert agent.unlock(hold=held.hold).status == "OK"
    assert store.residue() == []


def test_a_late_grant_or_renewal_does_not_bring_a_lease_back(store, link, agents):
    agent = agents(link.url())
    link.hold_request(b"holderIdentity")
    held = agent.hold("n")
    link.hold_request(b"holderIdentity")
    agent.renew(hold=held.hold)
    assert link.faults == 2
    assert agent.unlock(hold=held.hold).status == "OK"
    link.deliver_late()
    assert store.residue() == []


def test_a_crowd_of_clients_never_overlaps_and_leaves_nothing(store, agents):
    crowd = [agents(store.url()) for _ in range(4)]
    for agent in crowd:
        agent.send("contend", name="n", threads=2, rounds=8, work_us=15000)
    assert len(assert_exclusive(*[agent.receive() for agent in crowd])) == 64
    assert store.residue() == []
