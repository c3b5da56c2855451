"""Short tours of all that a client asks of Redis, for servers that may refuse a part of it."""

from harness import c_tests
from harness.agent import assert_exclusive
from harness.collection_command import Collections, finish

LAYOUTS = (
    "redisson",
    "redisson-fair",
    "redisson-fenced",
    "redisson-rw",
    "spring",
    "setnx",
    "shedlock",
)
READY, DELAYED, RUNNING, DEAD = range(4)


def tour_locks(agents, url, shared=False):
    """`shared` adds readers."""
    holder, waiter = agents(url), agents(url)
    assert holder.ping().status == "OK"
    held = holder.hold("n")
    waiter.send("lock", name="n", wait=60000)
    assert not waiter.has_replied(0.1)
    assert holder.renew(hold=held.hold).status == "OK"
    assert [lock.name for lock in holder.list(prefix="n").locks] == ["n"]
    assert holder.unlock(hold=held.hold).status == "OK"
    assert waiter.receive().token > held.token
    assert holder.revoke(name="n", now=True).status == "OK"
    if shared:
        readers = [(agent, agent.hold("r", shared=True)) for agent in (holder, waiter)]
        for agent, read in readers:
            assert agent.renew(hold=read.hold).status == "OK"
            assert agent.unlock(hold=read.hold).status == "OK"
    for agent in holder, waiter:
        agent.send("contend", name="c", threads=2, rounds=3, work_us=200)
    assert len(assert_exclusive(holder.receive(), waiter.receive())) == 12
    assert holder.put(key="k", value="v", fence=1).status == "OK"
    assert holder.get(key="k").value == "v"
    assert holder.put(key="k").status == "OK"


def tour_batches(url):
    name = "many_locks_in_flight_on_few_names_never_overlap"
    c_tests.run("conformance_events", name, TEST_STORE=url, TEST_FAMILY="redis")


def tour_collections(url):
    holdfast = Collections(url)
    for words, output in [
        ("queue push q b", ""),
        ("queue push q a --front", ""),
        ("list insert q 1 x", ""),
        ("list insert q 3 z", ""),
        ("list set q 1 y", ""),
        ("list range q", "a\ny\nb\nz\n"),
        ("list remove q y", ""),
        ("list remove-at q 1", ""),
        ("queue peek q", "a"),
        ("queue length q", "2\n"),
        ("queue pop q --back", "z"),
        ("queue pop q", "a"),
        ("set add s a", ""),
        ("set contains s a", ""),
        ("set members s", "a\n"),
        ("set size s", "1\n"),
        ("set remove s a", ""),
        ("map put-if-absent m k v", ""),
        ("map put m k w", ""),
        ("map get m k", "w"),
        ("map entries m", "k\tw\n"),
        ("map size m", "1\n"),
        ("map remove m k", ""),
        ("counter add i 5", "5\n"),
        ("counter compare-and-set i 5 7", ""),
        ("counter get i", "7\n"),
    ]:
        assert holdfast(*words.split()).decode() == output, words
    assert holdfast.run("queue", "pop", "q", "-w", "100ms").returncode == 75
    popping = holdfast.start("queue", "pop", "q", "--block")
    holdfast("queue", "push", "q", "late")
    assert finish(popping).stdout == b"late"


def tour_tasks(agents, url):
    producer, worker = agents(url), agents(url)
    worker.send("take", wait=60000, attempts=1)
    assert not worker.has_replied(0.1)
    assert producer.add(id="a", value="x").status == "OK"
    first = worker.receive()
    assert (first.id, first.value, first.attempt) == ("a", "x", 1)
    assert worker.renew(hold=first.hold).status == "OK"
    assert producer.add(id="a").status == "CONFLICT"
    assert producer.add(id="b", delay=1).status == "OK"
    assert producer.add(queue="later", id="c", delay=3600000).status == "OK"
    assert producer.tasks(queue="later", state=DELAYED).ids == ["c"]
    assert producer.tasks(state=RUNNING).ids == ["a"]
    assert worker.fail(hold=first.hold).status == "OK"
    assert producer.tasks(state=DEAD).ids == ["a"]
    assert producer.mend().count == 1
    assert worker.put_back(hold=worker.take().hold).status == "OK"
    assert worker.unlock(hold=worker.take(attempts=1).hold).status == "OK"
    assert producer.mend(id="a", discard=True).count == 1
    last = worker.take(wait=60000)
    assert (last.id, last.token > first.token) == ("b", True)
    assert producer.count().counts == [0, 0, 1, 0]
    assert worker.finish(hold=last.hold).status == "OK"
    assert worker.take(drain=True).status == "NOT_FOUND"


def tour_everything(agents, url_with):
    """url_with(**params) gives the URL. Each layout gets a namespace of its own."""
    tour_locks(agents, url_with(), shared=True)
    tour_batches(url_with())
    tour_collections(url_with())
    tour_tasks(agents, url_with())
    for compat in LAYOUTS:
        tour_locks(agents, url_with(compat=compat, namespace=compat), compat == "redisson-rw")
    tour_collections(url_with(compat="redisson", namespace="java"))
