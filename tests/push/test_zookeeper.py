"""ZooKeeper pushes the changes of a watched lock. harness/follower.py says how these tell."""

import pytest

from harness.follower import await_quiet
from harness.process import PATIENCE, wait_until

pytestmark = pytest.mark.only("zookeeper")


def watched_paths(store):
    """Those with a watch on their data or existence."""
    return {line for line in store.server.ask("wchp").splitlines() if store.namespace in line}


def test_every_layout_pushes_each_change_and_watchers_do_not_wake_each_other(
    store, followers, agents
):
    urls = {"n": store.url(), "/a": store.url(compat="curator")}
    urls["/b/c"] = store.url(compat="curator-rw")
    watching = {
        name: [followers(url).watch_among_many(name) for _ in range(2)]
        for name, url in urls.items()
    }

    def all_see(name, holders):
        for follower in watching[name]:
            follower.sees(f"{name}:{holders}")

    for name, url in urls.items():
        passer_by, holder = agents(url), followers(url)
        held = passer_by.hold(name, label="first")  # this makes the lock's node
        all_see(name, " first")
        passer_by.unlock(hold=held.hold)
        all_see(name, "")
        holder.tell(f"lock {name}")
        holder.sees("locked")
        all_see(name, " lock")
        for label in "10.0.0.7", "10.0.0.8":
            holder.tell(f"label {label}")
            all_see(name, f" {label}")
    await_quiet(*(follower for pair in watching.values() for follower in pair))


def test_a_peer_is_seen_after_the_node_was_removed_and_after_a_session_expired(
    store, link, followers
):
    follower = followers(link.url(compat="curator", lease="1s")).watch_among_many("/a")
    path = f"/{store.namespace}/a"
    with store.server.client() as peer:

        def peer_comes_and_goes():
            with peer.Lock(path, "kazoo"):
                follower.sees("/a: kazoo")
            follower.sees("/a:")
            peer.delete(path)

        peer_comes_and_goes()
        wait_until(lambda: path in watched_paths(store), "a watch on the absent node")
        follower.tell("lock /session")
        follower.sees("locked")
        link.cut()
        wait_until(lambda: not peer.exists(f"/{store.namespace}/session"), "the session to expire")
        link.heal()
        wait_until(lambda: path in watched_paths(store), "the new session's watch")
        peer_comes_and_goes()


def test_a_watch_that_ends_is_taken_off_the_server_and_spares_a_waiter_s(store, followers, agents):
    holders = [agents(store.url()) for _ in range(2)]
    held = [holder.hold("seats", limit=2, label="x") for holder in holders]
    follower = followers(store.url())
    for _ in range(5):  # so many that they rely on their watches
        follower.tell("seat seats")
    wait_until(lambda: len(holders[0].claims("seats")) == 7, "the waiters")
    locks = {f"/{store.namespace}/{name}" for name in ("seats", "absent")}
    for name, *labels in ("seats", "x", "x"), ("absent",):
        follower.watch(name, *labels)
        assert f"/{store.namespace}/{name}" in watched_paths(store)
        follower.tell("unwatch")
    wait_until(lambda: not locks & watched_paths(store), "the watches to be removed")
    holders[0].unlock(hold=held[0].hold)
    follower.sees("locked", PATIENCE)
