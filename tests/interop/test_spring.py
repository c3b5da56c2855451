"""Spring Integration's RedisLockRegistry, in both its modes."""

import contextlib
from pathlib import Path

import pytest

from harness.maven import java_command
from harness.process import wait_until
from interop.peer import Peer, assert_no_update_is_lost
from interop.redis_peers import WAIT_MS, assert_each_blocks_the_other, url

pytestmark = pytest.mark.only("redis")

REGISTRY = "shop"
modes = pytest.mark.parametrize("mode", ["SPIN_LOCK", "PUB_SUB_LOCK"])


@pytest.fixture(scope="module")
def spring(deployments):
    port = deployments("redis").port
    command = java_command(Path(__file__).parent / "spring", "SpringPeer", port, REGISTRY)
    with contextlib.closing(Peer(command)) as peer:
        yield peer


@pytest.fixture
def agent(store, agents):
    return agents(url(store, "spring", namespace=REGISTRY))


@modes
def test_no_update_is_lost(store, spring, agent, tmp_path, mode):
    assert_no_update_is_lost(spring, mode, agent, store.namespace, tmp_path / "counter")


@modes
def test_each_side_blocks_and_wakes_the_other(store, spring, agent, mode):
    assert_each_blocks_the_other(spring, mode, agent, f"{store.namespace} é/1")


def test_holdfast_listens_where_spring_announces(store, spring, agent):
    name = store.namespace
    with store.server.client(decode_responses=True) as client, client.pubsub() as listener:
        assert spring.call("lock", "PUB_SUB_LOCK", name, 0) == "ok"
        agent.send("lock", name=name, wait=WAIT_MS)
        [channel] = wait_until(lambda: client.pubsub_channels(f"*{name}"), "a subscription")
        listener.subscribe(channel)
        assert listener.get_message(timeout=30)["type"] == "subscribe"
        spring.call("unlock", "PUB_SUB_LOCK", name)
        assert listener.get_message(timeout=30)["data"] == f"{REGISTRY}:{name}"
    assert agent.receive().status == "OK"


def test_a_peer_that_takes_the_lock_straight_back_does_not_starve_holdfast(store, spring, agent):
    spring.send("hog", "SPIN_LOCK", store.namespace, 100)
    wait_until(lambda: agent.claims(store.namespace), "the peer to start")
    agent.hold(store.namespace)
    assert spring.receive() == "ok"


def test_spring_s_hold_is_listed_and_can_be_broken(store, spring, agent):
    name = store.namespace
    assert spring.call("lock", "SPIN_LOCK", name, 0) == "ok"
    [lock] = agent.list(prefix=name).locks
    assert (lock.name, len(lock.claims[0].id)) == (name, 36)
    assert agent.revoke(name=name, now=True).status == "OK"
    assert agent.lock(name=name).status == "OK"
