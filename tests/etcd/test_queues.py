"""Waiting and watching, on etcd's watches."""

import time

import pytest

from harness.agent import FOREVER, assert_exclusive, queue_behind
from harness.follower import await_quiet, following
from harness.process import now, wait_until

pytestmark = pytest.mark.only("etcd")


def watchers(store):
    return store.server.metric("etcd_debugging_mvcc_watcher_total")


def test_a_handover_needs_no_request_of_the_waiter(store, link, agents):
    holder, waiter = agents(store.url()), agents(link.url())
    held = holder.hold("n")
    wait_until(lambda: watchers(store) == 0, "the watches of earlier tests to end")
    queue_behind(holder, "n", [waiter])
    wait_until(lambda: watchers(store) == 1, "the watch")
    # Right after a resend, the next is a second away.
    seen = link.requests
    wait_until(lambda: link.requests > seen, "a resend")
    holder.claims("n")
    link.cut_requests()
    holder.unlock(hold=held.hold)
    assert waiter.receive(timeout=20).status == "OK"
    link.heal()
    wait_until(lambda: watchers(store) == 0, "the watch to end")


def test_a_long_queue_is_served_in_order_although_waiters_leave(store, agents):
    """Far back, a waiter follows only the claim ahead of it."""
    holder, *waiters = (agents(store.url()) for _ in range(38))
    held = holder.hold("n")
    queue_behind(holder, "n", waiters)
    for leaver in waiters.pop(35), waiters.pop(3):
        leaver.cancel()
        assert leaver.receive().status == "CANCELLED"
    for place, waiter in enumerate(waiters):
        assert not any(later.has_replied() for later in waiters[place:])
        assert holder.unlock(hold=held.hold).status == "OK"
        holder, held = waiter, waiter.receive()


def test_clients_that_contend_keep_one_stream_each(store, agents):
    def streams():
        return store.server.metric("grpc_server_started_total", 'grpc_method="Watch"')

    before, crowd = streams(), [agents(store.url()) for _ in range(4)]
    for agent in crowd:
        agent.send("contend", name="n", threads=1, rounds=40, work_us=200)
    assert len(assert_exclusive(*[agent.receive() for agent in crowd])) == 160
    assert 1 <= streams() - before <= len(crowd)


def test_a_waiter_and_a_watch_catch_up_with_changes_that_were_compacted(store, link, agents):
    holder, waiter = agents(store.url()), agents(link.url())
    held, watched = holder.hold("n"), holder.hold("watched", label="first")
    queue_behind(holder, "n", [waiter])
    with following() as followers:
        follower = followers(link.url()).watch_among_many("watched", "first")
        await_quiet(follower)
        link.refusing = True
        link.reset()
        holder.unlock(hold=held.hold)
        holder.set_label(hold=watched.hold, label="second")
        revision = store.server.json("put", "later", "")["header"]["revision"]
        store.etcdctl("compact", "--physical", revision)
        link.heal()
        assert waiter.receive().status == "OK"
        follower.sees("watched: second")
        await_quiet(follower)
        holder.set_label(hold=watched.hold, label="third")
        follower.sees("watched: third")


@pytest.mark.not_stores("etcds")
def test_names_with_slashes_are_escaped_and_a_root_comes_first(store, agents):
    base = store.base_url()
    rooted = agents(store.url().replace(base, f"{base}/apps/shop"))
    rooted.hold("a/b%")
    assert rooted.lock(name="a").status == agents(store.url()).lock(name="a/b%").status == "OK"
    keys = store.server.keys(f"/apps/shop/{store.namespace}/lock/")
    assert [key.split(b"/")[5] for key in keys] == [b"a%2Fb%25", b"a"]
    assert sorted(lock.name for lock in rooted.list().locks) == ["a", "a/b%"]


def test_a_key_that_holdfast_cannot_read_blocks_the_lock(store, agents):
    agent, key = agents(store.url()), f"{store.namespace}/lock/n/x"
    store.etcdctl("put", key, "holdfast2 s 0 1 live 1 1 host user label")
    assert agent.lock(name="n", shared=True).status == "BUSY"
    agent.send("lock", name="n", shared=True, wait=FOREVER)
    store.etcdctl("del", key)
    assert agent.receive().status == "OK"


def test_a_holds_age_counts_from_its_grant_however_it_came(store, agents):
    first, second, third = (agents(store.url()) for _ in range(3))
    held = first.hold("n", limit=2)
    second.hold("n", limit=2)
    third.send("lock", name="n", limit=2, wait=FOREVER)
    wait_until(lambda: len(first.claims("n")) == 3, "the claim to queue")
    time.sleep(0.5)
    assert first.claims("n")[1].held_ms >= 500
    released = now()
    first.unlock(hold=held.hold)
    assert third.renew(hold=third.receive().hold).status == "OK"
    assert first.claims("n")[1].held_ms <= (now() - released) * 1000 + 1
