"""The Kubernetes store, against client-go's leader election."""

import contextlib
import time

import pytest

from harness.agent import FOREVER
from harness.go import go_command
from harness.process import now
from interop.peer import Peer, assert_no_update_is_lost

pytestmark = pytest.mark.only("kubernetes")

LEASE_S = 60
IDENTITY = "a-go-controller"


@pytest.fixture
def peer(store):
    arguments = f"https://127.0.0.1:{store.port}", store.space, store.token_file, store.ca
    with contextlib.closing(Peer(go_command("leaderelection", *arguments))) as started:
        yield started


@pytest.fixture
def name(store):
    return f"{store.namespace}.example.com"


def test_client_go_and_holdfast_block_and_follow_each_other(store, peer, agents, name):
    agent = agents(store.base_url())
    first = agent.hold(name)
    assert peer.call("lock", LEASE_S, name, 0) == "busy"
    assert peer.call("holder", LEASE_S, name) in store.kubectl("get", "lease", name).split()
    peer.send("lock", LEASE_S, name, 30000)
    assert agent.unlock(hold=first.hold).status == "OK"
    assert peer.receive() == "ok"

    assert agent.lock(name=name).status == "BUSY"
    [claim] = agent.claims(name)
    assert IDENTITY in (claim.host, claim.label)
    transitions = store.lease(name)["spec"]["leaseTransitions"]
    agent.send("lock", name=name, wait=30000)
    assert not agent.has_replied(0.5)
    assert peer.call("unlock", LEASE_S, name) == "ok"
    assert agent.receive().token > first.token
    assert store.lease(name)["spec"]["leaseTransitions"] == transitions + 1


def test_client_go_and_holdfast_lose_no_update(store, peer, agents, name, tmp_path):
    agent = agents(store.base_url())
    assert_no_update_is_lost(peer, LEASE_S, agent, name, tmp_path / "counter", rounds=5)


def test_a_renewing_leader_keeps_holdfast_out_until_it_dies(store, peer, agents, name):
    agent = agents(store.base_url())
    assert peer.call("lock", 4, name, 30000) == "ok"
    agent.send("lock", name=name, wait=FOREVER)
    assert not agent.has_replied(6)
    assert peer.call("leads", 4, name) == "ok"
    peer.process.kill()
    assert agent.receive().status == "OK"


def test_a_renewed_hold_keeps_client_go_out_until_its_holder_dies(store, peer, agents, name):
    agent = agents(f"{store.base_url()}&lease=2s")
    held = agent.hold(name)
    peer.send("lock", 2, name, 60000)
    assert not peer.has_replied(5)
    assert agent.check(hold=held.hold).status == "OK"
    agent.kill()
    assert peer.receive() == "ok"


@pytest.mark.parametrize("lease", ["2s", "2500ms"])
def test_a_holder_that_is_cut_off_knows_before_client_go_leads(
    store, link, peer, agents, name, lease
):
    """client-go sees no change in two renewals within one second, so it counts from the first."""
    agent = agents(link.url(namespace="holdfast", lease=lease))
    held = agent.hold(name)
    peer.send("lock", 2, name, 60000)
    time.sleep(1 - time.time() % 1)
    for pause in 0, 0, 0.8:  # the first reply tells the client that the server's second has begun
        time.sleep(pause)
        assert agent.renew(hold=held.hold).status == "OK"
    link.cut()
    agent.send("watch", hold=held.hold, wait=60000)
    assert peer.receive() == "ok"
    elected_at, loss = now(), agent.receive()
    assert loss.status == "LOST"
    assert 0 < loss.held_at < elected_at
    link.heal()
    assert agent.unlock(hold=held.hold).status == "LOST"
    assert peer.call("holder", 2, name) == IDENTITY
