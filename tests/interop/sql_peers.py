"""What the tests of ShedLock's and Spring's tables share."""

from harness.process import PATIENCE


def assert_each_blocks_the_other(peer, kind, agent, name):
    assert peer.call("lock", kind, name, 0) == "ok"
    assert agent.lock(name=name).status == "BUSY"
    agent.send("lock", name=name, wait=PATIENCE * 1000)
    assert peer.call("unlock", kind, name) == "ok"
    held = agent.receive()
    assert held.status == "OK"
    assert peer.call("lock", kind, name, 0) == "busy"
    assert agent.renew(hold=held.hold).status == "OK"
    assert peer.call("lock", kind, name, 0) == "busy"
    assert agent.unlock(hold=held.hold).status == "OK"
    assert peer.call("lock", kind, name, 5000) == "ok"
    assert peer.call("unlock", kind, name) == "ok"
