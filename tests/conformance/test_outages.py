"""The promises when the store or the way to it fails."""

import socket
import time

import pytest

from harness.agent import FOREVER, queue_behind
from harness.process import free_port, now, wait_until
from harness.queueing import store_has

pytestmark = pytest.mark.usefixtures("api")

SLACK = 3
over_tcp = pytest.mark.not_stores("sqlite")


def warmed(agent):
    """Leaves nothing for the next request to do first, such as connecting or loading a script.

    The names are those that the tests use, since a Cluster has a server for each.
    """
    for name in "n", "contested":
        assert agent.unlock(hold=agent.hold(name).hold).status == "OK"
    if store_has("records"):
        assert agent.put(key="warm", value="").status == "OK"
        assert agent.get(key="k").status == "NOT_FOUND"
    return agent


def test_a_holder_that_is_cut_off_knows_before_its_successor_starts(store, link, agents):
    holder, successor = agents(link.url(lease="2s")), agents(store.url())
    held = holder.hold("n")
    successor.send("lock", name="n", wait=FOREVER)
    successor.await_place(2, holder, "n")
    link.cut()
    loss = holder.watch(hold=held.hold, wait=60000)
    assert loss.status == "LOST"
    if link.cuts_everyone:
        link.heal()
    granted = successor.receive()
    assert granted.status == "OK"
    assert 0 < loss.held_at < granted.at

    link.heal()
    assert holder.check(hold=held.hold).status == "LOST"
    assert holder.unlock(hold=held.hold).status == "LOST"
    assert successor.unlock(hold=granted.hold).status == "OK"
    assert holder.hold("n").token > granted.token


def test_callbacks_that_unlock_do_not_make_the_next_warnings_late(store, link, agents):
    holder = agents(link.url(lease="3s"))
    lasting = [holder.hold(f"lasting{i}", owner=7, lease=60000).hold for i in range(4)]
    for i in range(20):
        holder.hold(f"n{i}", lease=3000, on_lost_unlock=lasting[i % 4])
    link.cut()
    last_deadline = now() + 3
    wait_until(lambda: len(holder.warned().times) == 20, "every warning")
    assert max(holder.warned().times) < last_deadline + SLACK
    link.heal()
    assert agents(store.url()).lock(name="n19", wait=30000).status == "OK"


def test_unlocking_holds_that_ran_out_does_not_wait_for_the_store(store, link, agents):
    holder = agents(link.url(lease="3s"))
    holds = [holder.hold(f"n{i}").hold for i in range(20)]
    link.cut()
    assert {holder.watch(hold=hold, wait=60000).status for hold in holds} == {"LOST"}
    start = now()
    assert {holder.unlock(hold=hold).status for hold in holds} == {"LOST"}
    assert now() - start < SLACK
    link.heal()
    assert agents(store.url()).lock(name="n19", wait=30000).status == "OK"


@pytest.mark.only("redis")
def test_many_tries_under_one_key_all_hear_busy_over_a_slow_link(store, link, agents):
    agents(store.url()).hold("n")
    client = agents(link.url(timeout="3s"))
    link.reply_delay = 0.2
    tries = client.contend(name="n", threads=32, owner=7, nonblock=True)
    assert tries.failures == ["the lock 'n' is busy"] * 32


@over_tcp
def test_a_claim_that_never_left_is_not_withdrawn(store, api, link, agents):
    agent = warmed(agents(link.url()))
    link.refusing = True
    link.reset()
    assert agent.ping().status == "UNAVAILABLE"
    assert agent.lock(name="never-sent", wait=1).status == "UNAVAILABLE"
    link.drop_request(b"never-sent")
    link.refusing = False
    wait_until(lambda: agent.ping().status == "OK", "a connection")
    agent.close()  # which sends the withdrawals that are still due
    assert agents(store.url()).claims("never-sent") == []
    # A batch has a deadline of its own, so it may yet connect and send the claim.
    assert link.faults == 0 or api != "blocking"


def test_a_short_outage_across_a_renewal_loses_nothing(store, link, agents):
    holder = agents(link.url(lease="6s"))
    held = holder.hold("n")
    time.sleep(1.5)
    link.cut()
    time.sleep(1)
    link.heal()
    assert holder.watch(hold=held.hold, wait=4500).status == "OK"
    assert agents(store.url()).lock(name="n").status == "BUSY"


@pytest.mark.only("redis")
def test_one_silent_connection_does_not_lose_a_hold_granted_meanwhile(link, agents):
    agent = warmed(agents(link.url(timeout="20s")))
    agent.hold("stalled", lease=60000)
    link.swallow_request(b"stalled")
    link.reset()
    assert agent.ping().status == "OK"  # a reconnect renews at once
    link.wait_for_fault()
    assert agent.watch(hold=agent.hold("brief", lease=3000).hold, wait=3500).status == "OK"


@pytest.mark.only("redis")
def test_one_silent_connection_does_not_lose_a_hold_further_down_the_schedule(link, agents):
    agent = warmed(agents(link.url(timeout="20s")))
    start = now()
    agent.hold("stalled", lease=12000)
    link.swallow_request(b"stalled")
    time.sleep(0.45)
    agent.hold("next", lease=12000)
    time.sleep(max(0, start + 3.9 - now()))
    brief = agent.hold("brief", lease=2400)
    assert agent.watch(hold=brief.hold, wait=3000).status == "OK"
    assert link.faults == 1


@pytest.mark.only("redis")
def test_a_store_that_has_become_slow_still_renews(link, agents):
    agent = warmed(agents(link.url(lease="15s", timeout="20s", replicas=0)))
    held = agent.hold("n")
    assert agent.renew(hold=held.hold).status == "OK"
    link.reply_delay = 1.1
    wait_until(lambda: agent.info().renewals > 1, "a renewal")
    link.heal()
    assert agent.check(hold=held.hold).status == "OK"


def test_an_outage_is_waited_out_and_then_reported_as_one_never_as_busy(store, link, agents):
    holder, waiter = agents(store.url()), warmed(agents(link.url(timeout="2s")))
    held = holder.hold("n")
    link.cut()
    start = now()
    failed = waiter.lock(name="n", wait=2500)
    assert failed.status == "UNAVAILABLE"
    assert 2.5 <= failed.at - start < 2.5 + SLACK

    waiter.send("lock", name="n", wait=FOREVER)
    time.sleep(0.3)
    link.heal()
    holder.unlock(hold=held.hold)
    assert waiter.receive().status == "OK"


def test_cancel_and_close_do_not_wait_for_a_silent_store(link, agents):
    agent = warmed(agents(link.url(timeout="100s")))
    link.cut()
    agent.send("lock", name="n", wait=FOREVER)
    time.sleep(0.3)
    agent.cancel()
    assert agent.receive(timeout=20).status == "CANCELLED"
    start = now()
    agent.close()
    assert now() - start < 20


def test_a_siblings_old_answer_does_not_make_an_outage_busy(store, link, agents):
    holder, agent = agents(store.url()), agents(link.url(timeout="100s"))
    holder.hold("n")
    agent.wait_aside(name="n")
    agent.await_place(2, holder, "n")
    assert agent.lock(name="n", wait=300).status == "BUSY"
    link.cut()
    assert agent.lock(name="n", wait=2500).status == "UNAVAILABLE"


def test_a_wait_for_several_names_is_not_drawn_out_by_giving_them_back(store, link, agents):
    holder, agent = agents(store.url()), agents(link.url(timeout="10s"))
    holder.hold("z")
    agent.send("lock_all", names=[*"abcdefgh", "z"], wait=FOREVER)
    agent.await_place(2, holder, "z")
    link.cut()
    start = now()
    agent.cancel()
    cancelled = agent.receive()
    assert cancelled.status == "CANCELLED"
    assert cancelled.at - start < 0.5 + SLACK
    link.heal()
    assert holder.lock_all(names=[*"abcdefgh"], wait=15000).status == "OK"


@pytest.mark.stores("redis")
def test_a_name_tried_after_the_deadline_gets_a_moment_and_not_a_timeout(link, agents):
    agent = warmed(agents(link.url(timeout="10s")))
    link.reply_delay = 0.05
    link.swallow_request(b"second")
    start = now()
    failed = agent.lock_all(names=["first", "second"], wait=20)
    assert failed.status == "UNAVAILABLE"
    assert failed.at - start < 0.5 + SLACK


def test_unlocking_several_names_in_an_outage_costs_one_timeout(store, link, agents):
    agent = agents(link.url(timeout="2s"))
    held = agent.lock_all(names=[*"abcdefgh"], wait=FOREVER)
    link.cut()
    start = now()
    failed = agent.unlock_all(hold=held.hold, count=8)
    assert failed.status == "UNAVAILABLE"
    assert failed.at - start < 2 + SLACK
    link.heal()
    assert agents(store.url()).lock_all(names=[*"abcdefgh"], wait=15000).status == "OK"


@over_tcp
def test_unlock_reports_a_store_that_is_down(store, agents):
    agent = agents(store.url(timeout="2s"))
    held = agent.hold("n")
    store.stop()
    assert agent.unlock(hold=held.hold).status == "UNAVAILABLE"
    assert agent.unlock(hold=held.hold).status == "NOT_OWNER"


@over_tcp
def test_a_store_that_was_never_reached_is_reported_within_the_timeout(store, agents):
    closed = agents(store.url(port=free_port(), timeout="1s"))
    assert closed.opened.status == "OK"
    assert closed.lock(name="n", wait=FOREVER).status == "UNAVAILABLE"

    port = free_port()
    with socket.create_server(("127.0.0.1", port)):
        silent = agents(store.url(port=port, timeout="1s"))
        start = now()
        failed = silent.contend(name="n", threads=8, rounds=1)
        assert len(failed.failures) == 8
        assert all(str(port) in failure for failure in failed.failures)
        assert failed.at - start < 1 + SLACK


@over_tcp
def test_time_left_counts_from_the_request_not_the_reply(link, agents):
    agent = warmed(agents(link.url(lease="20s")))
    link.reply_delay = 0.8
    assert agent.hold("n").remaining < 20000 - 800
    link.heal()


@over_tcp
@pytest.mark.parametrize("fault", ["drop_request", "drop_reply"])
def test_a_lost_claim_or_grant_ends_in_one_hold_of_depth_one(store, link, agents, fault):
    agent, other = warmed(agents(link.url())), agents(store.url())
    getattr(link, fault)(b"contested")
    held = agent.hold("contested")
    assert link.faults == 1
    assert len(other.claims("contested")) == 1
    assert agent.unlock(hold=held.hold).status == "OK"
    assert other.lock(name="contested").status == "OK"


@over_tcp
@pytest.mark.parametrize("fault", ["drop_request", "drop_reply"])
def test_a_lost_release_or_its_reply_is_still_a_release(store, link, agents, fault):
    agent = warmed(agents(link.url()))
    held = agent.hold("contested")
    getattr(link, fault)(b"contested")
    assert agent.unlock(hold=held.hold).status == "OK"
    assert link.faults == 1
    assert agents(store.url()).lock(name="contested").status == "OK"


@over_tcp
def test_a_release_that_arrives_late_does_not_touch_the_next_hold(store, link, agents):
    agent = warmed(agents(link.url()))
    first = agent.hold("contested")
    link.hold_request(b"contested")
    agent.unlock(hold=first.hold)
    assert link.faults == 1
    second = agent.hold("contested")
    link.deliver_late()
    assert agent.renew(hold=second.hold).status == "OK"
    assert agents(store.url()).lock(name="contested").status == "BUSY"


@over_tcp
def test_a_release_that_failed_is_finished_in_the_background(store, link, agents):
    agent = agents(link.url(lease="60s", timeout="1s"))
    held = agent.hold("n")
    link.refusing = True
    link.reset()
    assert agent.unlock(hold=held.hold).status == "UNAVAILABLE"
    link.heal()
    assert agents(store.url()).lock(name="n", wait=30000).status == "OK"


@over_tcp
@pytest.mark.needs("queue")
def test_a_waiter_whose_connections_break_keeps_its_place(store, link, agents):
    holder, waiter, later = agents(store.url()), agents(link.url()), agents(store.url())
    held = holder.hold("n")
    queue_behind(holder, "n", [waiter, later])
    link.reset()
    released = holder.unlock(hold=held.hold)
    granted = waiter.receive()
    assert granted.status == "OK"
    assert granted.at - released.at < 1 + SLACK
    assert not later.has_replied()


@over_tcp
@pytest.mark.needs("records")
def test_a_write_whose_reply_was_lost_is_in_doubt_and_not_repeated(store, link, agents):
    agent = warmed(agents(link.url()))
    link.drop_reply(b"precious")
    assert agent.put(key="k", value="precious", expected=0).status == "IN_DOUBT"
    assert agents(store.url()).get(key="k").value == "precious"


@pytest.mark.not_stores("zookeeper", "etcd")
def test_tokens_rise_across_a_store_that_came_back_empty(store, agents):
    before = agents(store.url())
    old = before.hold("n")
    before.kill()
    store.wipe()
    assert agents(store.url()).hold("n").token > old.token
