"""The layouts of other libraries on every kind of Redis."""

import time

import pytest
from redis.crc import key_slot

from harness.agent import assert_exclusive, queue_behind
from harness.tour import tour_locks

pytestmark = pytest.mark.stores("redis")


@pytest.mark.parametrize(
    "compat", ["redisson", "redisson-fair", "redisson-fenced", "redisson-rw", "spring"]
)
def test_contending_processes_never_overlap(store, agents, compat):
    crowd = [agents(store.url(compat=compat)) for _ in range(3)]
    for agent in crowd:
        agent.send("contend", name="n", threads=3, rounds=10, work_us=200)
    assert len(assert_exclusive(*[agent.receive() for agent in crowd])) == 90
    assert store.residue() == []


@pytest.mark.parametrize("compat", ["redisson-rw", "setnx"])
def test_locks_on_every_server_are_renewed_listed_and_broken(store, agents, compat):
    holder, operator = (agents(store.url(compat=compat)) for _ in range(2))
    names = ["a{tag}b", *"abcdefgh"]
    holds = [holder.hold(name, shared=compat == "redisson-rw") for name in names]
    assert {holder.renew(hold=held.hold).status for held in holds} == {"OK"}
    assert {lock.name for lock in operator.list().locks} == set(names)
    assert {operator.revoke(name=name, now=True).status for name in names} == {"OK"}
    assert {holder.renew(hold=held.hold).status for held in holds} == {"LOST"}
    assert [key.rpartition(b"}:")[2] for key in store.residue()] == [b"record:holdfast/breaks"]


@pytest.mark.stores("cluster")
def test_a_reader_whose_lease_key_has_yet_to_migrate_is_not_taken_for_dead(store, agents):
    staying, leaving, writer = (
        agents(store.url(compat="redisson-rw", timeout="1s")) for _ in range(3)
    )
    kept, left = staying.hold("n", shared=True), leaving.hold("n", shared=True)
    key = f"{store.namespace}:n"
    slot = key_slot(key.encode())
    source = store.primary(slot)
    target = next(node for node in store.primaries() if node is not source)
    [lease_key] = source.ask("KEYS", f"*{key}* {left.token} *")
    with store.migrating(slot, target):
        place = "127.0.0.1", target.port, "", source.database
        source.ask("MIGRATE", *place, 30000, "KEYS", key, lease_key)
        leaving.unlock(hold=left.hold)
    assert writer.lock(name="n", wait=500).status == "BUSY"
    assert staying.renew(hold=kept.hold).status == "OK"


@pytest.mark.stores("cluster")
@pytest.mark.parametrize("compat", ["redisson-fair", "redisson-fenced", "redisson-rw", "setnx"])
def test_contenders_follow_their_lock_from_node_to_node(store, agents, compat):
    crowd = [agents(store.url(compat=compat, lease="5s")) for _ in range(3)]
    for agent in crowd:
        agent.unlock(hold=agent.hold("n").hold)
        agent.send("contend", name="n", work_us=500)
    for _ in range(3):
        with store.migrating(key_slot(f"{store.namespace}:n".encode())) as move_keys:
            time.sleep(0.1)
            move_keys()
    for agent in crowd:
        agent.cancel()
    replies = [agent.receive() for agent in crowd]
    assert [reply.failures for reply in replies] == [[], [], []]
    assert_exclusive(*replies)


def test_a_registry_key_may_have_a_hash_tag(store, agents):
    registry = f"{store.namespace}{{tag}}"
    tour_locks(agents, store.url(compat="spring", namespace=registry))
    agents(store.url(compat="spring", namespace=registry)).hold("orders")
    assert (
        agents(store.url(compat="setnx", namespace=registry)).lock(name="orders").status == "BUSY"
    )
    nodes = store.primaries() if hasattr(store, "primaries") else [store.server]
    assert sum(len(node.ask("KEYS", f"{registry}:orders")) for node in nodes) == 1


@pytest.mark.only("redis")
def test_other_braces_in_a_namespace_are_refused(store, agents):
    """They would put a lock and its counter in different slots."""
    urls = [store.url(compat="spring", namespace=n) for n in ("a{", "a}", "a{}", "}a{", "{a}{b}")]
    for url in *urls, store.url(namespace="a{b}"):
        opened = agents(url).opened
        assert (opened.status, "braces" in opened.error) == ("INVALID", True)


def test_keys_with_stray_braces_do_not_spoil_a_listing_of_fair_locks(store, agents):
    agents(store.url(compat="redisson")).hold("a}b")
    holder, waiter = (agents(store.url(compat="redisson-fair")) for _ in range(2))
    holder.hold("n")
    queue_behind(holder, "n", [waiter])
    assert {lock.name: len(lock.claims) for lock in holder.list().locks} == {"a}b": 1, "n": 2}
