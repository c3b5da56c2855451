"""A store refuses what it declares that it lacks, and nothing else."""

from harness.process import wait_until


def answer(store, feature):
    return "UNSUPPORTED" if feature in store.lacks else "OK"


def test_shared_holds(store, agents):
    agent = agents(store.url())
    assert agent.lock(name="readers", shared=True).status == answer(store, "shared")
    assert agent.lock(name="seats", limit=3).status == answer(store, "shared")
    assert agent.lock(name="permits", limit=3, permits=2).status == answer(store, "shared")
    if "shared" in store.lacks:
        assert agent.downgrade(hold=agent.hold("writer").hold).status == "UNSUPPORTED"
        assert agents(store.url()).lock(name="writer").status == "BUSY"


def test_records(store, agents):
    agent = agents(store.url())
    assert agent.put(key="k", value="v", expected=-1).status == answer(store, "records")
    assert agent.get(key="k").status == answer(store, "records")


def test_tasks(store, agents):
    assert agents(store.url()).add(value="v").status == answer(store, "tasks")


def test_the_queue(store, agents):
    """Without one, a waiter is served all the same, but nobody else sees it."""
    holder, waiter = agents(store.url()), agents(store.url())
    held = holder.hold("n")
    waiter.send("lock", name="n", wait=60_000)
    if "queue" in store.lacks:
        assert not waiter.has_replied(1)
        assert len(holder.claims("n")) == 1
    else:
        wait_until(lambda: len(holder.claims("n")) == 2, "the claim to queue")
    holder.unlock(hold=held.hold)
    assert waiter.receive().status == "OK"
