"""redsync's Mutex, which on each of its servers is a plain SET NX PX key."""

import contextlib

import pytest

from harness.go import go_command
from harness.stores.redis import RedisServer
from interop.peer import Peer, assert_no_update_is_lost
from interop.redis_peers import assert_each_blocks_the_other, url

pytestmark = pytest.mark.only("redis")

EXPIRY_MS = 60000


def redsync(*servers):
    addresses = [f"127.0.0.1:{server.port}" for server in servers]
    return contextlib.closing(Peer(go_command("redsync", *addresses)))


@pytest.fixture
def peer(store):
    with redsync(store.server) as made:
        yield made


@pytest.fixture
def agent(store, agents):
    return agents(url(store, "setnx"))


def test_no_update_is_lost(store, peer, agent, tmp_path):
    assert_no_update_is_lost(peer, EXPIRY_MS, agent, store.namespace, tmp_path / "counter")


def test_each_side_blocks_the_other(store, peer, agent):
    assert_each_blocks_the_other(peer, EXPIRY_MS, agent, f"{store.namespace} é/1")


def test_its_hold_is_listed_and_once_broken_cannot_touch_the_next(store, peer, agent):
    name = store.namespace
    assert peer.call("lock", EXPIRY_MS, name, 0) == "ok"
    assert name in [lock.name for lock in agent.list().locks]
    assert agent.revoke(name=name, now=True).status == "OK"
    held = agent.hold(name)
    assert [peer.call(call, EXPIRY_MS, name) for call in ("extend", "unlock")] == ["lost"] * 2
    assert agent.renew(hold=held.hold).status == "OK"


def test_holdfast_on_one_of_three_servers_does_not_exclude_it(store, agent, tmp_path):
    with contextlib.ExitStack() as stack:
        others = [RedisServer(tmp_path / name) for name in "ab"]
        for server in others:
            stack.callback(server.kill)
            server.start()
        peer = stack.enter_context(redsync(store.server, *others))
        agent.hold(store.namespace)
        assert peer.call("lock", EXPIRY_MS, store.namespace, 0) == "ok"
