"""A server that talks nonsense gets an error: no crash, no grant, and no unbounded memory."""

import itertools
import random

import pytest

pytestmark = [pytest.mark.not_stores("sqlite"), pytest.mark.usefixtures("api")]

MEGABYTE = 1 << 20

# How each protocol announces more than anyone should read.
ENORMOUS = {
    "redis": [b"$2000000000\r\n", b"*2000000000\r\n", b"*1\r\n" * 5000, b"+"],
    "zookeeper": [b"\x7f\xff\xff\x00"],
    "etcd": [b"\xff\xff\xff\x00\x00\x00\x00\x00\x01"],
    "kubernetes": [
        b"HTTP/1.1 200 OK\r\nContent-Length: 2000000000\r\n\r\n",
        b"HTTP/1.1 200 OK\r\nX: ",
    ],
    "sql": [b"D\x7f\xff\xff\x00", b"\xff\xff\xff\x01"],
}


@pytest.mark.parametrize("warm", [False, True], ids=["greeting", "later"])
def test_random_replies_are_an_error_and_the_client_recovers(link, agents, warm):
    # ZooKeeper's driver asks for whatever size it reads, and copes with a refusal.
    env = dict.fromkeys(["ASAN_OPTIONS", "TSAN_OPTIONS"], "allocator_may_return_null=1")
    agent = agents(link.url(timeout="500ms", lease="2s"), env=env)
    dice = random.Random(warm)
    for attempt in range(4):
        if warm:
            link.heal()
            agent.unlock(hold=agent.hold(f"warm{attempt}").hold)
        link.garble(lambda: [dice.randbytes(dice.choice([1, 5, 60, 5000]))])
        failed = agent.lock(name=f"n{attempt}")
        assert failed.status not in ("OK", "BUSY")
        assert failed.error.isprintable()
    link.heal()
    assert agents(link.url()).ping().status == "OK"
    if warm:
        agent.hold("after")


def test_an_enormous_reply_is_not_read_to_its_end(store, link, agents):
    for start in ENORMOUS[store.family]:
        link.heal()
        agent = agents(link.url(timeout="4s"))
        agent.unlock(hold=agent.hold("warm").hold)
        fillers = []  # one for each connection, since a client may try again or elsewhere

        def enormous(start=start, fillers=fillers):
            filler = itertools.repeat(b"\xff" * MEGABYTE, 300)
            fillers.append(filler)
            return itertools.chain([start], filler)

        link.garble(enormous)
        read = agent.inspect(name="n") if "records" in store.lacks else agent.get(key="k")
        assert read.status not in ("OK", "NOT_FOUND")
        if store.family != "zookeeper":  # whose driver owns the socket, and allows 2 GiB
            assert min(sum(1 for _ in filler) for filler in list(fillers)) > 100, start
        link.heal()


@pytest.mark.needs("records")
def test_a_reply_that_breaks_off_is_asked_for_again(store, link, agents):
    agent = agents(link.url())
    value = "x" * 5000
    assert agent.put(key="k", value=value).status == "OK"
    in_hex = store.family == "sql" and store.dialect == "postgres"
    link.break_reply(before=b"78" * 20 if in_hex else b"x" * 20)
    read = agent.get(key="k")
    assert (read.status, read.value, link.faults) == ("OK", value, 1), read.error
