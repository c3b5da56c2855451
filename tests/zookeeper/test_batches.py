"""Faults that strike one claim among many. crowd.c has the rest."""

import os
import signal
import socket
import time

import pytest
from kazoo.security import make_acl

from harness.process import await_stop, wait_until
from harness.stores.zookeeper import children

pytestmark = pytest.mark.stores("zookeeper")

NAMES = [f"n{number}" for number in range(50)]


def results(locker, count):
    return dict(locker.read().split(": ", 1) for _ in range(count))


def test_a_name_that_the_server_refuses_fails_no_other(store, tree, programs):
    tree.create(f"/{store.namespace}/n20", ephemeral=True, makepath=True)
    tree.create(f"/{store.namespace}/n30", acl=[make_acl("world", "anyone", read=True)])
    got = results(programs("zookeeper_locker", store.url(), *NAMES), len(NAMES))
    assert "no children for ephemerals" in got.pop("n20")
    assert "no permission" in got.pop("n30")
    assert set(got.values()) == {"held"}


def test_a_batch_whose_replies_were_lost_leaves_one_node_for_each_claim(
    store, link, tree, programs
):
    tree.create(f"/{store.namespace}")
    link.drop_reply(b"/n25/_c_")
    got = results(programs("zookeeper_locker", link.url(), *NAMES), len(NAMES))
    assert link.faults == 1
    assert got == dict.fromkeys(NAMES, "held")
    assert [len(children(tree, f"/{store.namespace}/{name}")) for name in NAMES] == [1] * len(NAMES)


@pytest.fixture
def holder(store, agents):
    """It holds every name, in order, so that a hold's number is that of its name."""
    agent = agents(store.url())
    for name in NAMES:
        agent.hold(name)
    return agent


def wait_for_waiters(holder):
    wait_until(lambda: all(len(lock.claims) == 2 for lock in holder.list().locks), "the waiters")


def test_a_waiter_in_a_crowd_whose_node_was_deleted_is_not_granted(
    store, holder, tree, agents, programs
):
    locker = programs("zookeeper_locker", store.url(), *NAMES)
    wait_for_waiters(holder)
    time.sleep(2)  # for the waiters' own resends to give way to those of the crowd
    lock = f"/{store.namespace}/n0"
    tree.delete(f"{lock}/{max(children(tree, lock), key=lambda node: node[-10:])}")
    rival = agents(store.url())
    rival.send("lock", name="n0", wait=60000)
    wait_until(lambda: len(children(tree, lock)) >= 2, "the rival to queue")

    holder.unlock(hold=0)
    granted = rival.receive()
    assert granted.status == "OK"
    assert not locker.has_printed(0.5)
    rival.unlock(hold=granted.hold)
    assert locker.read() == "n0: held"


def test_a_crowd_of_waiters_queues_again_after_its_session_expires(
    store, holder, link, tree, programs
):
    locker = programs("zookeeper_locker", link.url(lease="2s"), *NAMES)
    wait_for_waiters(holder)
    link.cut()
    wait_until(lambda: len(children(tree, f"/{store.namespace}/n0")) == 1, "the session to expire")
    link.heal()
    wait_for_waiters(holder)
    assert not locker.has_printed(0)
    for number in range(len(NAMES)):
        holder.unlock(hold=number)
    assert results(locker, len(NAMES)) == dict.fromkeys(NAMES, "held")


def test_a_client_closes_cleanly_while_it_still_marks_its_grants(holder, link, programs):
    """A holder rewrites its node 50 ms after a wait, which here is while its release is on the
    way. libzookeeper leaks what is unanswered at its close, which AddressSanitizer reports."""
    locker = programs("zookeeper_locker", link.url(), *NAMES)
    wait_for_waiters(holder)
    time.sleep(0.5)  # for the watches to be set
    pid = locker.process.pid
    for thread in os.listdir(f"/proc/{pid}/task"):  # the leak is a race, which one core loses
        os.sched_setaffinity(int(thread), [min(os.sched_getaffinity(0))])
    os.kill(pid, signal.SIGSTOP)
    await_stop(locker.process)
    holder.close()
    time.sleep(0.2)  # for the grants to pass the proxy
    link.delay_replies(0.2)
    link.swallow_request(socket.gethostname().encode())
    os.kill(pid, signal.SIGCONT)
    assert results(locker, len(NAMES)) == dict.fromkeys(NAMES, "held")
    locker.close()
