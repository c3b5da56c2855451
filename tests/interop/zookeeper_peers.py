"""What the tests of Curator and kazoo have in common."""

from harness.agent import FOREVER
from harness.process import wait_until


def assert_each_blocks_the_other(peer, kind, peer_name, agent, name, shared=False):
    """A try fails, and a waiter gets the lock on its release and no sooner, in both directions."""
    assert peer.call("lock", kind, peer_name, 60000) == "ok"
    assert agent.lock(name=name, shared=shared).status == "BUSY"
    agent.send("lock", name=name, shared=shared, wait=FOREVER)
    assert not agent.has_replied(0.3)
    assert peer.call("unlock", kind, peer_name) == "ok"
    held = agent.receive()
    assert held.status == "OK"

    assert peer.call("lock", kind, peer_name, 200) == "busy"
    wait_until(lambda: len(agent.claims(name)) == 1, "the peer to withdraw")
    peer.send("lock", kind, peer_name, 60000)
    wait_until(lambda: len(agent.claims(name)) == 2, "the peer to queue")
    assert not peer.has_replied(0.3)
    assert agent.unlock(hold=held.hold).status == "OK"
    assert peer.receive() == "ok"
    assert peer.call("unlock", kind, peer_name) == "ok"


def assert_readers_share(peer, agent, name):
    assert peer.call("lock", "read", name, 60000) == "ok"
    held = agent.hold(name, shared=True)
    assert peer.call("unlock", "read", name) == "ok"
    assert peer.call("lock", "read", name, 60000) == "ok"
    assert [claim.held for claim in agent.claims(name)] == [True, True]
    assert peer.call("unlock", "read", name) == "ok"
    assert agent.unlock(hold=held.hold).status == "OK"
