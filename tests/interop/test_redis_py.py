"""redis-py's Lock, which is a plain SET NX PX key."""

import contextlib
import sys
from pathlib import Path

import pytest

from harness.process import wait_until
from interop.peer import Peer, assert_no_update_is_lost
from interop.redis_peers import assert_each_blocks_the_other, url

pytestmark = pytest.mark.only("redis")


@pytest.fixture
def peer(store):
    command = [sys.executable, Path(__file__).parent / "redis_py_peer.py", str(store.port)]
    with contextlib.closing(Peer(command)) as made:
        yield made


@pytest.fixture
def agent(store, agents):
    return agents(url(store, "setnx"))


def test_no_update_is_lost(store, peer, agent, tmp_path):
    assert_no_update_is_lost(peer, 60, agent, store.namespace, tmp_path / "counter")


@pytest.mark.parametrize("timeout", [60, "forever"])
def test_each_side_blocks_the_other(store, peer, agent, timeout):
    assert_each_blocks_the_other(peer, timeout, agent, f"{store.namespace} é/1")


def test_a_peer_that_takes_the_lock_straight_back_does_not_starve_holdfast(store, peer, agent):
    peer.send("hog", 60, store.namespace, 100)
    wait_until(lambda: agent.claims(store.namespace), "the peer to start")
    agent.hold(store.namespace)
    assert peer.receive() == "ok"


def test_a_hold_that_never_expires_is_listed_and_can_be_broken(store, peer, agent):
    name = store.namespace
    assert peer.call("lock", "forever", name, 0) == "ok"
    [lock] = agent.list(prefix=name).locks
    assert (lock.name, lock.claims[0].left) == (name, -1)
    assert agent.revoke(name=name, now=True).status == "OK"
    assert agent.lock(name=name).status == "OK"
