"""What the tests of the Redis peers share."""

from urllib.parse import urlencode

from harness.process import PATIENCE, now, wait_until

WAIT_MS = PATIENCE * 1000


def url(store, compat, **params):
    """With no namespace, as a user would write it. A test's names are its own all the same."""
    return f"{store.base_url()}?{urlencode({'compat': compat, **params})}"


def assert_each_blocks_the_other(peer, kind, agent, name, shared=False):
    held = agent.hold(name, shared=shared)
    assert peer.call("lock", kind, name, 0) == "busy"
    peer.send("lock", kind, name, WAIT_MS)
    assert not peer.has_replied(0.3)
    assert agent.unlock(hold=held.hold).status == "OK"
    # Far less than the peer would sleep if nothing woke it.
    assert peer.receive(timeout=15) == "ok"

    assert agent.lock(name=name, shared=shared).status == "BUSY"
    agent.send("lock", name=name, shared=shared, wait=WAIT_MS)
    assert not agent.has_replied(0.3)
    assert peer.call("unlock", kind, name) == "ok"
    granted = agent.receive()
    assert granted.token > held.token
    assert agent.unlock(hold=granted.hold).status == "OK"


def assert_release_is_heard(peer, kind, agent, name, shared=False):
    """With no message a waiter asks again after a second, or polls. A busy machine can hide a
    message's effect but never fake it, so one quick grant in two requests is proof."""

    def heard():
        assert peer.call("lock", kind, name, WAIT_MS) == "ok"
        requests, asked = agent.info().round_trips, now()
        agent.send("lock", name=name, shared=shared, wait=WAIT_MS)
        assert not agent.has_replied(0.3)
        assert peer.call("unlock", kind, name) == "ok"
        granted = agent.receive()
        requests = agent.info().round_trips - requests
        assert agent.unlock(hold=granted.hold).status == "OK"
        return granted.at - asked < 0.9 and 2 <= requests <= 4

    wait_until(heard, "a release to wake the waiter")
