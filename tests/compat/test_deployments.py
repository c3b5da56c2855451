"""The layouts of other libraries on every kind of Redis."""

import pytest

from harness.agent import assert_exclusive

pytestmark = pytest.mark.stores("redis")


@pytest.mark.parametrize("compat", ["redisson", "redisson-fenced", "redisson-rw", "spring"])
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
    assert store.residue() == []
