"""Every store grants in the order of one small model, over random sequences of operations."""

import random
from dataclasses import dataclass

import pytest

from harness.agent import FOREVER, Agent
from harness.process import wait_until


@dataclass
class Claim:
    agent: Agent
    shared: bool
    limit: int
    granted: object = None  # the agent's reply


def is_granted(claim, ahead):
    """The whole rule."""
    if not claim.shared:
        return not ahead
    return all(other.shared for other in ahead) and (not claim.limit or len(ahead) < claim.limit)


class Run:
    def __init__(self, observer, api):
        self.observer, self.api = observer, api
        self.queue = []
        self.highest = self.highest_exclusive = 0

    def ask(self, claim, wait):
        claim.agent.send("lock", name="n", shared=claim.shared, limit=claim.limit, wait=wait)
        if claim.shared and any(c.shared and c.limit != claim.limit for c in self.queue):
            assert claim.agent.receive().status == "INVALID"
            self.await_withdrawal()
        elif wait or is_granted(claim, self.queue):
            self.queue.append(claim)
        else:
            assert claim.agent.receive().status == "BUSY"

    def leave(self, claim):
        self.queue.remove(claim)
        if claim.granted:
            assert claim.agent.unlock(hold=claim.granted.hold).status == "OK"
        else:
            claim.agent.cancel()
            assert claim.agent.receive().status == "CANCELLED"
            self.await_withdrawal()

    def await_withdrawal(self):
        """An event does not wait for it. On ZooKeeper even a claim that is refused has a node."""
        if self.api != "blocking":
            wait_until(lambda: len(self.observer.claims("n")) <= len(self.queue), "it to leave", 3)

    def check(self):
        for place, claim in enumerate(self.queue):
            if not claim.granted and is_granted(claim, self.queue[:place]):
                self.accept_grant(claim)
        holders = {c.agent.process.pid for c in self.queue if c.granted}
        waiters = [c for c in self.queue if not c.granted]
        wait_until(lambda: len(self.observer.claims("n")) >= len(self.queue), "the claim to queue")
        stored = self.observer.claims("n")
        assert {c.pid for c in stored if c.held} == holders
        assert [c.pid for c in stored if not c.held] == [c.agent.process.pid for c in waiters]
        assert not any(c.agent.has_replied() for c in waiters)

    def accept_grant(self, claim):
        claim.granted = claim.agent.receive()
        assert claim.granted.status == "OK"
        token = claim.granted.token
        assert token > (self.highest_exclusive if claim.shared else self.highest)
        self.highest = max(self.highest, token)
        if not claim.shared:
            self.highest_exclusive = token


@pytest.mark.parametrize(("seed", "limit"), [(1, 0), (2, 2), (3, 3)])
@pytest.mark.needs("shared", "queue")
def test_grants_follow_the_model(store, api, agents, seed, limit):
    dice = random.Random(seed)
    crowd = [agents(store.url()) for _ in range(6)]
    run = Run(agents(store.url()), api)
    for _ in range(120):
        agent = dice.choice(crowd)
        claim = next((claim for claim in run.queue if claim.agent is agent), None)
        if claim and (claim.granted or dice.random() < 0.3):
            run.leave(claim)
        elif not claim:
            shared = dice.random() < 0.75
            asked = (limit if dice.random() < 0.9 else limit + 1) if shared else 0
            run.ask(Claim(agent, shared, asked), wait=dice.choice([0, FOREVER, FOREVER]))
        run.check()
