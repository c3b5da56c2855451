"""Task queues through failovers, restarts and migrations."""

import pytest
from redis.crc import key_slot

from harness.agent import FOREVER
from harness.process import wait_until
from harness.stores.redis import RedisServer
from redis_ha.family import promote, url


def slot_of(store):
    [key] = [key for key in store.residue() if key.endswith(b":tasks:q")]
    return key_slot(key)


def test_what_a_promoted_replica_never_saw_was_never_reported(family, agents):
    replica = family.add_replica()
    producer, worker = agents(url(family.primary, "timeout=1500ms")), agents(url(family.primary))
    for name in "running", "ready":
        assert producer.add(id=name).status == "OK"
    running = worker.take()
    replica.wire.cut()
    producer.send("add", id="unsafe")
    refused = worker.take()
    assert (refused.status, "replicas" in refused.error) == ("UNAVAILABLE", True), refused
    assert producer.receive().status == "IN_DOUBT"  # even when it is repeated

    promote(replica)
    successor = agents(url(replica))
    assert successor.count().counts == [1, 0, 1, 0]
    task = successor.take()
    assert (running.id, task.id, task.attempt) == ("running", "ready", 1)


def test_an_add_that_the_replica_acknowledges_late_is_added_once(family, agents):
    replica = family.add_replica()
    producer = agents(url(family.primary, "timeout=5s"))
    producer.add(id="first")
    replica.wire.cut()
    family.primary.ask("CONFIG", "RESETSTAT")
    producer.send("add", id="second")

    def sent():
        with family.primary.client() as client:
            return client.info("commandstats").get("cmdstat_evalsha", {"calls": 0})["calls"]

    wait_until(lambda: sent() > 1, "the add to be repeated")
    replica.wire.heal()
    assert producer.receive().status == "OK"
    promote(replica)
    assert agents(url(replica)).tasks().ids == ["first", "second"]


def test_restart_wait_withholds_deliveries_and_no_add(running, agents, tmp_path):
    agent = agents(url(running(RedisServer(tmp_path)), "restart_wait=1h"))
    assert agent.add().status == "OK"
    refused = agent.take()
    assert (refused.status, "restart_wait=" in refused.error) == ("UNAVAILABLE", True)
    assert agent.count().counts == [1, 0, 0, 0]


def test_a_synced_log_keeps_tasks_and_deliveries_through_a_crash(running, agents, tmp_path):
    server = running(RedisServer(tmp_path, "--appendonly", "yes", "--appendfsync", "always"))
    agent = agents(url(server))
    agent.add()
    agent.finish(hold=agent.take().hold)  # the keys now expire
    agent.add(id="running"), agent.add(id="ready")
    task = agent.take()
    assert agent.diagnose().warnings == []
    server.kill()
    server.start()
    assert [server.ask("PTTL", key) for key in server.ask("KEYS", "*:q")] == [-1, -1]
    assert agent.finish(hold=task.hold).status == "OK"
    assert agent.take().id == "ready"


@pytest.mark.only("sentinel", "cluster")
def test_tasks_and_workers_outlast_a_failover(store, agents):
    holder, idle = agents(store.url()), agents(store.url())
    holder.add(id="running")
    task = holder.take()
    idle.send("take", wait=FOREVER)
    where = [slot_of(store)] if hasattr(store, "slot") else []
    old = store.primary(*where)
    old.kill()
    store.primary(*where, other_than=old)
    store.start()
    wait_until(lambda: holder.renew(hold=task.hold).status == "OK", "a renewal on the new primary")
    assert not idle.has_replied()
    assert holder.put_back(hold=task.hold).status == "OK"
    again = idle.receive()
    assert (again.id, again.attempt, again.token > task.token) == ("running", 1, True)


@pytest.mark.only("cluster")
def test_a_queue_works_at_every_stage_of_its_slots_migration(store, agents):
    agent = agents(store.url())

    def turn_over():
        assert agent.add(id="a").status == "OK"
        task = agent.take()
        assert agent.renew(hold=task.hold).status == agent.finish(hold=task.hold).status == "OK"

    turn_over()
    with store.migrating(slot_of(store)) as move_keys:
        turn_over()
        move_keys()
        turn_over()
    turn_over()
