"""How long a call blocks, and what a waiter keeps, when requests get no answer."""

import time

import pytest

from harness.agent import queue_behind
from harness.process import now

pytestmark = pytest.mark.usefixtures("api")

SLACK = 3


def test_a_try_a_short_wait_and_an_unlock_end_within_their_stated_bounds(store, link, agents):
    trying, unlocking = (agents(link.url(timeout="1s")) for _ in range(2))
    waiting = agents(link.url(timeout="100s"))
    for agent in trying, waiting:
        assert agent.unlock(hold=agent.hold("n").hold).status == "OK"
    held = unlocking.hold("held")
    link.cut()
    start = now()
    trying.send("lock", name="n", wait=0)
    waiting.send("lock", name="n", wait=1)
    unlocking.send("unlock", hold=held.hold)
    for agent, bound in (trying, 1), (waiting, 0.501), (unlocking, 1):
        failed = agent.receive()
        assert failed.status == "UNAVAILABLE"
        assert failed.at - start < bound + SLACK
    link.heal()


@pytest.mark.only("redis", "postgres", "mariadb", "etcd")
def test_one_lost_request_does_not_cost_a_waiter_its_place(store, link, agents):
    holder, waiter, later = agents(store.url()), agents(link.url()), agents(store.url())
    held = holder.hold("contested")
    queue_behind(holder, "contested", [waiter, later])
    queue = [claim.id for claim in holder.claims("contested")]
    time.sleep(0.3)  # for the requests that follow a first claim, such as a subscription
    link.swallow_request(b"contested")
    link.wait_for_fault()
    time.sleep(5.2)  # a waiting claim's lease
    assert [claim.id for claim in holder.claims("contested")] == queue
    holder.unlock(hold=held.hold)
    assert waiter.receive().status == "OK"
    assert not later.has_replied()
