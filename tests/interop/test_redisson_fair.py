"""RFairLock's queue. test_redisson.py has what it shares with Redisson's other locks."""

import time

import pytest

from harness.agent import FOREVER
from harness.process import wait_until
from interop.redis_peers import WAIT_MS, url

pytestmark = [pytest.mark.stores("redis"), pytest.mark.not_stores("sentinel")]

LOCK = -1  # the wait of lock(), which counts as 5 minutes in the queue

# Far less than Redisson would sleep if nothing woke it.
SOON = 20


class Line:
    """Waiters of both kinds on one lock. Each writes its word down when its turn comes."""

    def __init__(self, store, peer, agents, turns):
        self.name, self.peer, self.turns = store.namespace, peer, turns
        self.agent = lambda **params: agents(url(store, "redisson-fair", **params))
        self.viewer = self.agent()
        turns.write_text("")

    def waiters(self):
        return [claim for claim in self.viewer.claims(self.name) if not claim.held]

    def _join(self, start):
        before = {claim.id for claim in self.waiters()}
        start()
        wait_until(lambda: {claim.id for claim in self.waiters()} - before, "the waiter to queue")

    def java(self, word, wait=LOCK):
        self._join(lambda: self.peer.call("turn", "fair", self.name, wait, self.turns, word))

    def holdfast(self, **params):
        agent = self.agent(**params)
        self._join(lambda: agent.send("lock", name=self.name, wait=FOREVER, label="in line"))
        return agent

    def served(self):
        return self.turns.read_text().split()

    def serve(self, agent, word):
        granted = agent.receive(SOON)
        with self.turns.open("a") as turns:
            print(word, file=turns)
        assert agent.unlock(hold=granted.hold).status == "OK"

    def assert_served(self, *words):
        wait_until(lambda: len(self.served()) >= len(words), "every turn", SOON)
        assert self.served() == list(words)


@pytest.fixture
def line(store, redisson, agents, tmp_path):
    return Line(store, redisson(), agents, tmp_path / "turns")


@pytest.mark.parametrize("holder", ["redisson", "holdfast"])
def test_both_kinds_are_served_in_order_of_arrival(line, holder):
    """Each grant to Java lowers the deadlines behind it by that waiter's whole wait."""
    if holder == "redisson":
        assert line.peer.call("lock", "fair", line.name, 0) == "ok"
    else:
        held = line.viewer.hold(line.name)
    line.java("j1")
    first = line.holdfast()
    line.java("j2", WAIT_MS)
    line.java("j3")
    second, third = line.holdfast(), line.holdfast()
    line.java("j4")
    pids = [0, first.process.pid, 0, 0, second.process.pid, third.process.pid, 0]
    assert [claim.pid for claim in line.waiters()] == pids
    assert line.waiters()[1].label == "in line"

    if holder == "redisson":
        assert line.peer.call("unlock", "fair", line.name) == "ok"
    else:
        assert line.viewer.unlock(hold=held.hold).status == "OK"
    for agent, word in (first, "h1"), (second, "h2"), (third, "h3"):
        line.serve(agent, word)
    line.assert_served("j1", "h1", "j2", "j3", "h2", "h3", "j4")


def test_waiters_that_give_up_leave_the_rest_in_order(line):
    held = line.viewer.hold(line.name, lease=600_000)
    line.java("j1")
    leaving = line.holdfast()
    line.java("j2")
    leaving.cancel()
    assert leaving.receive().status == "CANCELLED"
    wait_until(lambda: len(line.waiters()) == 2, "holdfast to leave")
    line.java("gave-up", 2000)
    staying = line.holdfast()
    line.java("j3")
    wait_until(lambda: len(line.waiters()) == 4, "Java to leave")
    assert line.viewer.unlock(hold=held.hold).status == "OK"
    line.serve(staying, "holdfast")
    line.assert_served("j1", "j2", "holdfast", "j3")


def test_a_waiter_that_dies_just_before_its_turn_delays_java_by_its_own_lease(line):
    held = line.viewer.hold(line.name, lease=600_000)
    dead = line.holdfast(lease="2s")
    line.java("java")
    dead.kill()
    assert line.viewer.unlock(hold=held.hold).status == "OK"
    line.assert_served("java")


@pytest.mark.only("redis")
def test_java_alone_gets_past_a_waiter_that_died_behind_java(store, redisson, agents, tmp_path):
    """No holdfast process is left to tidy up, so only the dead waiter's deadline lets Java by."""
    line = Line(store, redisson(watchdog_ms=3000), agents, tmp_path / "turns")
    assert line.peer.call("lock", "fair", line.name, 0) == "ok"
    line.java("ahead")
    dead = line.holdfast(lease="2s")
    line.java("behind")
    dead.kill()
    assert line.peer.call("unlock", "fair", line.name) == "ok"
    line.assert_served("ahead", "behind")


def test_a_java_waiter_that_outlives_its_deadline_keeps_its_place(store, line):
    held = line.viewer.hold(line.name, lease=600_000)
    line.java("java")
    [waiter] = line.waiters()
    behind = line.holdfast()
    deadlines = f"redisson_lock_timeout:{{{line.name}}}"
    nodes = store.primaries() if store.name == "cluster" else [store.server]
    [node] = [node for node in nodes if node.ask("KEYS", deadlines)]
    node.ask("ZADD", deadlines, 1, waiter.id)  # as after a hold of many minutes
    assert line.viewer.unlock(hold=held.hold).status == "OK"
    line.serve(behind, "holdfast")
    line.assert_served("java", "holdfast")


@pytest.mark.parametrize(("compat", "how"), [("redisson", "unlock"), ("redisson-fenced", "break")])
def test_the_plain_layouts_wake_a_fair_waiter(store, line, agents, compat, how):
    holder = agents(url(store, compat))
    held = holder.hold(line.name, lease=600_000)
    line.java("java")
    time.sleep(0.3)  # for Java to subscribe, ask again, and go to sleep
    assert line.served() == []
    if how == "unlock":
        assert holder.unlock(hold=held.hold).status == "OK"
    else:
        assert holder.revoke(name=line.name, now=True).status == "OK"
    line.assert_served("java")
