"""Several seats of a limit in one hold."""

import threading
from concurrent.futures import ThreadPoolExecutor

import pytest

from harness.agent import FOREVER, assert_exclusive
from harness.process import wait_until

# One of each implementation.
ONE_OF_EACH = "redis", "zookeeper", "etcd", "sqlite", "postgres", "mariadb", "mysql"


def seats(agent, name="n"):
    """The permits of each claim, negative for a waiter."""
    return [claim.permits if claim.held else -claim.permits for claim in agent.claims(name)]


def await_seats(agent, *expected):
    wait_until(lambda: seats(agent) == list(expected), f"the claims to be {expected}")


def granted(agent):
    reply = agent.receive()
    assert reply.status == "OK", reply
    return reply


def unlock(agent, held):
    assert agent.unlock(hold=held.hold).status == "OK"


def granted_after(holder, held, waiter):
    unlock(holder, held)
    return granted(waiter)


def remove_first_seat(store, operator, claim):
    """As an operator with an earlier release might."""
    if store.family == "zookeeper":
        with store.server.client() as tree:
            lock = f"/{store.namespace}/n"
            [node] = [
                node
                for node in tree.get_children(lock)
                if node.replace("-", "").startswith(
                    f"_c_ffffffff{claim.permits - 1:02x}{claim.id[10:]}"
                )
            ]
            tree.delete(f"{lock}/{node}")
    elif store.family == "etcd":  # where one key has them all
        store.etcdctl("del", f"{store.namespace}/lock/n/{claim.id}")
    else:
        first = claim.token - (claim.permits - 1)
        assert operator.revoke(name="n", token=first, now=True).status == "OK"


@pytest.mark.needs("shared")
def test_seats_are_taken_all_or_none_and_in_order(store, agents, api):
    a, b, c = (agents(store.url()) for _ in range(3))
    first = a.hold("n", limit=5, permits=3)
    assert [claim.token for claim in b.claims("n")] == [first.token]
    assert b.lock(name="n", limit=5, permits=3).status == "BUSY"
    assert b.lock(name="n", limit=6, permits=3).status == "INVALID"
    assert b.lock(name="n").status == "BUSY"
    assert seats(a) == [3]
    second = b.hold("n", limit=5, permits=2, wait=0)
    assert c.lock(name="n", limit=5).status == "BUSY"
    unlock(b, second)

    # A wait that ends gives back the two seats that it had reserved.
    assert b.lock(name="n", limit=5, permits=4, wait=50).status == "BUSY"
    await_seats(a, 3)

    # A small claim does not overtake a large one, though it would fit.
    b.send("lock", name="n", limit=5, permits=5, wait=FOREVER)
    await_seats(a, 3, -5)
    assert c.lock(name="n", limit=5).status == "BUSY"
    c.send("lock", name="n", limit=5, wait=FOREVER)
    await_seats(a, 3, -5, -1)
    unlock(a, first)
    second = granted(b)
    assert second.token > first.token
    assert seats(a) == [5, -1]
    unlock(b, second)
    third = granted(c)

    # Taking one seat at a time would leave the last of them behind the exclusive claim.
    a.send("lock", name="n", limit=5, permits=5, wait=FOREVER)
    await_seats(c, 1, -5)
    b.send("lock", name="n", wait=FOREVER)
    await_seats(c, 1, -5, -1)
    unlock(c, third)
    first = granted(a)
    unlock(a, first)
    second = granted(b)
    assert a.lock(name="n", limit=5, permits=2).status == "BUSY"
    a.send("lock", name="n", limit=5, permits=2, wait=FOREVER)
    await_seats(c, 1, -2)
    unlock(b, second)
    unlock(a, granted(a))
    assert seats(c) == []


@pytest.mark.only(*ONE_OF_EACH)
def test_a_mixed_crowd_never_overbooks(store, agents):
    limit, rounds = 5, 6
    taken, counting = [], threading.Lock()

    def work(permits):
        agent = crowd[permits]
        for _ in range(rounds):
            held = agent.hold("n", limit=limit if permits else 0, permits=permits)
            with counting:
                taken.append(permits or limit)
                assert sum(taken) <= limit, taken
            assert agent.renew(hold=held.hold).status == "OK"
            with counting:
                taken.remove(permits or limit)
            unlock(agent, held)

    crowd = [agents(store.url()) for _ in range(limit)]  # the first is exclusive
    with ThreadPoolExecutor(len(crowd)) as pool:
        list(pool.map(work, range(len(crowd))))
    assert seats(crowd[0]) == []


@pytest.mark.only(*ONE_OF_EACH)
def test_a_hold_is_lost_with_any_seat_and_broken_as_a_whole(store, agents):
    holder, operator = agents(store.url()), agents(store.url())
    held = holder.hold("n", limit=4, permits=3)
    remove_first_seat(store, operator, operator.claims("n")[0])
    assert holder.renew(hold=held.hold).status == "LOST"
    assert holder.unlock(hold=held.hold).status == "LOST"
    await_seats(operator)

    held = holder.hold("n", limit=4, permits=3)
    remove_first_seat(store, operator, operator.claims("n")[0])
    assert holder.unlock(hold=held.hold).status == "LOST"
    await_seats(operator)

    neighbour = operator.hold("n", limit=4)
    held = holder.hold("n", limit=4, permits=3)
    assert operator.revoke(name="n", token=held.token, now=True).status == "OK"
    assert [claim.token for claim in operator.claims("n")] == [neighbour.token]
    assert holder.unlock(hold=held.hold).status == "LOST"

    # A waiter that has lost a reserved seat does not take the grant of its last for the whole.
    holder.send("lock", name="n", limit=4, permits=4, wait=FOREVER)
    await_seats(operator, 1, -4)
    queued = operator.claims("n")[1]
    remove_first_seat(store, operator, queued)
    held = granted_after(operator, neighbour, holder)
    assert held.token > queued.token
    assert seats(operator) == [4]


@pytest.mark.only(*ONE_OF_EACH)
def test_a_killed_waiter_gives_up_the_seats_that_it_reserved(store, agents):
    holder, doomed = agents(store.url()), agents(store.url(lease="1s"))
    holder.hold("n", limit=3)
    doomed.send("lock", name="n", limit=3, permits=3, lease=500, wait=FOREVER)
    await_seats(holder, 1, -3)
    doomed.kill()
    holder.hold("n", limit=3, permits=2, owner=1)
    assert seats(holder) == [1, 2]


@pytest.mark.only("redis", "sqlite", "postgres", "mariadb", "mysql")
def test_every_seat_is_kept_alive_in_a_crowd_and_when_granted(store, agents):
    """A listing shows the shortest lease of any seat."""
    holder, waiter = agents(store.url()), agents(store.url())
    held = holder.hold("n", limit=3)
    crowd = 6  # enough for a client's ordinary waiters to be polled together
    waiter.send("contend", name="n", threads=crowd, rounds=1, limit=3, permits=3)
    await_seats(holder, 1, *[-3] * crowd)
    looks = [holder.claims("n")[1]]

    def has_been_extended():
        looks.append(holder.claims("n")[1])
        return looks[-1].left > looks[-2].left + 100

    wait_until(has_been_extended, "the waiter to extend every seat")
    assert {(look.token, look.permits) for look in looks} == {(looks[0].token, 3)}
    unlock(holder, held)
    holds = assert_exclusive(waiter.receive())
    assert (len(holds), holds[0].token) == (crowd, looks[0].token)

    held = holder.hold("n", limit=3)
    waiter.send("lock", name="n", limit=3, permits=3, lease=60_000, wait=FOREVER)
    await_seats(holder, 1, -3)
    granted_after(holder, held, waiter)
    assert holder.claims("n")[0].left > 30_000


@pytest.mark.only("redis", "zookeeper", "postgres", "etcd")
def test_a_claim_whose_reply_is_lost_takes_its_seats_once(store, link, agents):
    agent = agents(link.url())
    unlock(agent, agent.hold("n", limit=9, permits=2))
    link.drop_reply(b"" if store.family == "sql" else b"marked")
    held = agent.hold("n", limit=9, permits=3, label="marked")
    link.wait_for_fault()
    assert seats(agent) == [3]
    unlock(agent, held)
    assert seats(agent) == []


@pytest.mark.only("redis", "zookeeper", "sqlite", "etcd")
def test_more_seats_than_a_batch_holds_are_renewed_and_released(store, agents):
    url = store.url(lease="2s")
    holder, operator = agents(url), agents(store.url())
    names = [f"n{number}" for number in range(5)]
    reply = holder.lock_all(names=names, limit=64, permits=64, wait=FOREVER)
    assert reply.status == "OK"
    plain = holder.hold("plain")
    wait_until(lambda: holder.info().renewals >= len(names) + 1, "a renewal of each")
    assert [seats(operator, name) for name in names] == [[64]] * len(names)
    assert (holder.check(hold=plain.hold).status, holder.info().losses) == ("OK", 0)
    holder.close()
    assert operator.list(prefix="n").locks == []


@pytest.mark.only("sqlite")
def test_impossible_permits_are_refused(store, agents):
    agent = agents(store.url())
    for options, words in [
        ({"permits": 3}, ["3", "limit"]),
        ({"permits": 3, "shared": True}, ["3", "limit"]),
        ({"permits": 5, "limit": 4}, ["5", "4"]),
        ({"permits": 65, "limit": 100}, ["65", "64"]),
        ({"permits": -1, "limit": 4}, ["-1"]),
    ]:
        reply = agent.lock(name="n", wait=FOREVER, **options)
        assert reply.status == "INVALID" and all(word in reply.error for word in words), reply

    held = agent.hold("n", limit=9, permits=3)
    for permits in 0, 3:
        assert agent.hold("n", limit=9, permits=permits).token == held.token
    reply = agent.lock(name="n", limit=9, permits=4)
    assert reply.status == "INVALID" and "4 permits" in reply.error
    assert seats(agent) == [3]
    exclusive = agent.hold("x")
    assert agent.hold("x", limit=9, permits=4).token == exclusive.token


@pytest.mark.only("redis", "zookeeper")
def test_a_peers_layout_refuses_permits(store, agents):
    agent = agents(store.url(compat="redisson-rw" if store.family == "redis" else "curator-rw"))
    assert agent.lock(name="/n", limit=4, permits=2).status == "UNSUPPORTED"
