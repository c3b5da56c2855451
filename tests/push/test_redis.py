"""Redis pushes the changes of a watched lock. harness/follower.py says how these tell."""

import pytest

from harness.follower import FEW_NAMES, await_quiet
from harness.process import PATIENCE, wait_until
from harness.stores.redis import servers_of
from harness.tour import LAYOUTS
from redis_ha.test_acl import add_user, as_user, assert_nothing_refused


def tracking_clients(store):
    return [
        (node, client["id"])
        for node in servers_of(store)
        for client in node.ask("CLIENT LIST")
        if "t" in client["flags"]
    ]


def come_and_go(holder, follower, name="n"):
    for label in "first", "second":
        held = holder.hold(name, label=label)
        follower.sees(f"{name}: {label}")
        holder.unlock(hold=held.hold)
        follower.sees(f"{name}:")


@pytest.mark.only("redis")
def test_every_layout_pushes_each_change_of_its_holders(store, followers, agents):
    urls = {"native": store.url(), **{compat: store.url(compat=compat) for compat in LAYOUTS}}
    watching = {name: followers(url).watch_among_many(name) for name, url in urls.items()}
    await_quiet(*watching.values())
    store.server.ask("SET", f"{store.namespace}:setnx", "anybody", "PX", 60000)
    watching["setnx"].sees("setnx: peer")
    store.server.ask("DEL", f"{store.namespace}:setnx")
    watching["setnx"].sees("setnx:")
    for name, follower in watching.items():
        come_and_go(agents(urls[name]), follower, name)
        holder = followers(urls[name])
        holder.tell(f"lock {name}")
        holder.sees("locked")
        follower.sees(f"{name}: lock")
        holder.tell("label 10.0.0.7")
        follower.sees(f"{name}: 10.0.0.7")
    await_quiet(*watching.values())


@pytest.mark.only("redis", "redis-tls")
def test_tracking_outlasts_a_flush_and_a_lost_connection_and_ends_with_the_watch(
    store, followers, agents
):
    follower, holder = followers(store.url()).watch_among_many("n"), agents(store.url())
    holder.hold("n", label="flushed")
    follower.sees("n: flushed")
    [(server, first)] = wait_until(lambda: tracking_clients(store), "tracking")
    server.ask("FLUSHALL")
    follower.sees("n:")
    server.ask("CLIENT", "KILL", "ID", first)
    holder = agents(store.url())
    come_and_go(holder, follower)
    await_quiet(follower)
    come_and_go(holder, follower)
    for _ in range(FEW_NAMES + 1):
        follower.tell("unwatch")
    wait_until(lambda: not tracking_clients(store), "the connection to close")


@pytest.mark.only("cluster")
def test_tracking_follows_a_slot_that_moves_while_the_lock_is_free(store, followers, agents):
    holder = agents(store.url())
    held = holder.hold("n")
    slot = store.slot("n")
    holder.unlock(hold=held.hold)
    follower, home = followers(store.url()).watch_among_many("n"), store.primary(slot)
    await_quiet(follower)
    store.reshard(slot)
    try:
        come_and_go(holder, follower)
        await_quiet(follower)
        come_and_go(holder, follower)
    finally:
        store.reshard(slot, home)


@pytest.mark.only("sentinel", "cluster")
def test_tracking_follows_a_failover(store, followers, agents):
    holder = agents(store.url())
    held = holder.hold("n", label="before")
    slot = [store.slot("n")] if hasattr(store, "slot") else []
    follower = followers(store.url()).watch("n", "before")
    wait_until(lambda: tracking_clients(store), "tracking")
    new = store.failover(*slot)
    wait_until(lambda: new in dict(tracking_clients(store)), "tracking on the new primary")
    holder.unlock(hold=held.hold)
    follower.sees("n:", PATIENCE)


@pytest.mark.only("redis")
def test_the_documented_acl_allows_tracking_and_one_without_it_is_asked_once(
    store, followers, agents
):
    url, holder = as_user(store.url()), agents(store.url())
    add_user(store, store.namespace)
    allowed = followers(url).watch("n")
    wait_until(lambda: tracking_clients(store), "tracking")
    allowed.close()
    assert_nothing_refused(store)

    add_user(store, store.namespace, "-client")
    follower = followers(url).watch("n").watch("other")
    held = holder.hold("n", label="polled")
    follower.sees("n: polled")
    holder.unlock(hold=held.hold)
    follower.sees("n:")
    assert [(entry["object"], entry["count"]) for entry in store.server.ask("ACL LOG")] == [
        ("client|tracking", 1)
    ]
