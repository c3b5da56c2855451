import contextlib
import time

import pytest

from harness.agent import assert_exclusive
from harness.process import now, wait_until
from redis_ha.family import Family
from redis_ha.loop import Loop


@pytest.fixture
def running():
    """running(x) starts a server or a deployment of the test's own, and ends it afterwards."""
    with contextlib.ExitStack() as stack:

        def run(it):
            stack.callback(getattr(it, "stop", None) or it.kill)
            it.start()
            return it

        yield run


@pytest.fixture
def families(tmp_path, running):
    """families(*config) starts a Family."""
    with contextlib.ExitStack() as stack:
        yield lambda *config: Family(tmp_path, running, stack, *config)


@pytest.fixture
def family(families):
    return families()


@pytest.fixture
def loops():
    """loops(url) starts a Loop."""
    with contextlib.ExitStack() as stack:

        def start(url):
            loop = Loop(url)
            stack.callback(loop.kill)
            return loop

        yield start


class Crowd:
    """Three processes of two threads each, which take the lock "n" in turn without a pause."""

    def __init__(self, agents, url):
        self._workers = [agents(url) for _ in range(3)]
        self._observer = agents(url)
        self._recoveries = []
        for worker in self._workers:
            worker.send("contend", name="n", threads=2, work_us=3000)
        self.wait_for_work()

    def wait_for_work(self):
        """Waits until every worker has been seen to hold the lock."""
        unseen = {worker.process.pid for worker in self._workers}

        def all_seen():
            for lock in self._observer.inspect(name="n").locks:
                unseen.difference_update(claim.pid for claim in lock.claims if claim.held)
            return not unseen

        wait_until(all_seen, "every worker to get the lock", timeout=20)

    def recovered(self):
        """Notes that the store can acknowledge writes again."""
        self._recoveries.append(now())
        self.wait_for_work()

    def finish(self):
        """Checks for overlaps, falling tokens, and work that took more than 2 s to resume."""
        time.sleep(0.1)
        for worker in self._workers:
            worker.cancel()
        replies = [worker.receive() for worker in self._workers]
        assert [reply.failures for reply in replies] == [[]] * 3
        holds = assert_exclusive(*replies)
        for recovery in self._recoveries:
            assert next(hold.start for hold in holds if hold.start > recovery) - recovery < 2


@pytest.fixture
def crowd(agents):
    return lambda url: Crowd(agents, url)
