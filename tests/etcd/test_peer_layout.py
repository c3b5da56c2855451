"""compat=etcd beside keys that etcdctl plants. tests/interop has the real recipes."""

import pytest

from harness.agent import FOREVER, assert_exclusive
from harness.follower import following

pytestmark = pytest.mark.only("etcd")


def plant(store, name, value=""):
    """Joins the queue as concurrency.Mutex does, and returns the key and its lease."""
    lease = f"{store.server.json('lease', 'grant', 60)['ID']:x}"
    key = f"{store.namespace}/{name}/{lease}"
    store.etcdctl("put", "--lease", lease, key, value)
    return key, lease


@pytest.mark.not_stores("etcds")
def test_a_claim_is_a_leased_key_under_the_name_whose_revision_is_the_token(store, agents):
    name = f"/{store.namespace}/orders"
    held = agents(f"{store.base_url()}?compat=etcd").hold(name)
    [pair] = store.server.json("get", "--prefix", f"{name}/")["kvs"]
    assert (pair["create_revision"], pair["lease"] > 0) == (held.token, True)


def test_threads_of_one_client_never_share_a_key(store, agents):
    agent = agents(store.url(compat="etcd"))
    assert len(assert_exclusive(agent.contend(name="n", threads=4, rounds=10))) == 40


def test_a_peer_is_waited_for_shown_and_broken_only_at_once(store, agents):
    operator, waiter = (agents(store.url(compat="etcd")) for _ in range(2))
    _, lease = plant(store, "n", "10.0.0.1:80")
    [peer] = operator.claims("n")
    assert (peer.id, peer.label, peer.held) == (lease, "10.0.0.1:80", True)
    assert waiter.lock(name="n").status == "BUSY"
    waiter.send("lock", name="n", wait=FOREVER)
    assert operator.revoke(name="n", token=peer.token).status == "UNSUPPORTED"
    assert operator.revoke(name="n", token=peer.token, now=True).status == "OK"
    assert waiter.receive().token > peer.token


def test_a_holder_of_a_longer_name_blocks_as_it_does_the_peer(store, agents):
    agent = agents(store.url(compat="etcd"))
    plant(store, "a/b")
    assert agent.lock(name="a").status == "BUSY"
    assert agent.lock(name="a/c").status == "OK"


def test_a_watch_follows_the_proposal_of_the_leader(store):
    key, lease = plant(store, "leader", "one")
    plant(store, "leader", "next")
    with following() as followers:
        follower = followers(store.url(compat="etcd")).watch_among_many("leader", "one")
        store.etcdctl("put", "--lease", lease, key, "two")
        follower.sees("leader: two")
        store.etcdctl("lease", "revoke", lease)
        follower.sees("leader: next")


def test_the_applications_keys_are_neither_listed_shown_nor_broken(store, agents):
    agent = agents(store.url(compat="etcd"))
    _, lease = plant(store, "lock")
    store.etcdctl("put", f"{store.namespace}/config/password", "secret")
    store.etcdctl("put", "--lease", lease, f"{store.namespace}/services/web1", "secret")
    assert [lock.name for lock in agent.list().locks] == ["lock"]
    for name in "config", "services":
        [claim] = agent.claims(name)
        assert claim.label == ""
        refused = agent.revoke(name=name, token=claim.token, now=True)
        assert (refused.status, "may be data" in refused.error) == ("INVALID", True)
        assert agent.lock(name=name).status == "BUSY"
    assert len(store.residue()) == 3


def test_only_exclusive_holds_are_offered(store, agents):
    agent = agents(store.url(compat="etcd"))
    for options in {"shared": True}, {"limit": 2}, {"limit": 4, "permits": 2}:
        assert agent.lock(name="n", **options).status == "UNSUPPORTED"
    held = agent.hold("n")
    assert agent.downgrade(hold=held.hold).status == "UNSUPPORTED"
    assert agents(store.url(compat="etcd")).lock(name="n").status == "BUSY"
    assert "it has etcd" in agents(store.url(compat="curator")).opened.error
