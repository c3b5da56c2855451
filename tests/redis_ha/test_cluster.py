"""Redis Cluster."""

import contextlib
import statistics
import time

import pytest
from redis.crc import key_slot

from harness.agent import FOREVER
from harness.process import wait_until
from redis_ha.loop import failures, lock_key

pytestmark = pytest.mark.stores("cluster")


def slot_of(store, agent, name):
    held = agent.hold(name)
    slot = store.slot(name)
    assert agent.unlock(hold=held.hold).status == "OK"
    return slot


def name_on_each_primary(store, agent):
    names = {}
    for i in range(100):
        names.setdefault(store.primary(slot_of(store, agent, f"n{i}")), f"n{i}")
        if len(names) == 3:
            return names
    raise AssertionError("the names are not spread over the primaries")


@pytest.mark.parametrize("fault", ["kill", "freeze", "failover"])
def test_workers_run_through_a_resharding_and_a_failover(store, agents, crowd, fault):
    slot = slot_of(store, agents(store.url()), "n")
    workers = crowd(store.url())
    for _ in range(3):
        with store.migrating(slot) as move_keys:
            time.sleep(0.05)
            move_keys()
            time.sleep(0.05)
        workers.recovered()
    store.start()
    old = store.primary(slot)
    if fault == "failover":
        store.failover(slot)
    else:
        getattr(old, fault)()
        store.primary(slot, other_than=old)
    workers.recovered()
    store.start()
    workers.recovered()
    workers.finish()


@pytest.mark.parametrize("queued", [False, True], ids=["alone", "queued"])
def test_a_hold_is_kept_at_every_stage_of_its_slots_migration(store, agents, queued):
    holder, rival = agents(store.url()), agents(store.url(timeout="500ms"))
    held = holder.hold("n")
    slot = store.slot("n")
    if queued:  # a waiter that dies makes the next renewal rebuild the queue
        dead = agents(store.url(lease="1s"))
        dead.send("lock", name="n", wait=FOREVER)
        wait_until(lambda: len(holder.claims("n")) == 2, "the claim to queue")

    def still_held():
        assert holder.renew(hold=held.hold).status == "OK"
        refused = rival.lock(name="n")
        assert refused.status in ("BUSY", "UNAVAILABLE")
        assert [claim.token for claim in holder.claims("n")] == [held.token]
        return refused

    source = store.primary(slot)
    with store.migrating(slot) as move_keys:
        if queued:
            dead.kill()
            wait_until(lambda: len(holder.claims("n")) == 1, "the waiter to expire")
        still_held()
        move_keys()
        source.ask("CONFIG", "RESETSTAT")
        still_held()
        assert "errorstat_ASK" in source.info("errorstats")
    assert still_held().status == "BUSY"
    assert holder.unlock(hold=held.hold).status == "OK"
    assert rival.hold("n").token > held.token


def test_a_try_waits_out_a_migration_that_has_parted_its_keys(store, agents):
    agent = agents(store.url(timeout="30s"))
    slot = slot_of(store, agent, "n")  # its counter stays, and the lock is absent
    source = store.primary(slot)
    source.ask("CONFIG", "RESETSTAT")
    with store.migrating(slot):
        agent.send("lock", name="n")
        wait_until(lambda: "errorstat_TRYAGAIN" in source.info("errorstats"), "a refusal")
    assert agent.receive().status == "OK"


def test_any_one_node_leads_to_every_lock(store, agents):
    holder = agents(store.url())
    names = sorted(f"n{i}" for i in range(30))
    for name in names:
        holder.hold(name)
    assert all(node.ask("KEYS", f"{store.namespace}:*:lock:*") for node in store.primaries())
    for node in store.nodes:
        url = store.url(port=node.port)
        assert sorted(lock.name for lock in agents(url).list(prefix="n").locks) == names
        rival = agents(url)
        assert {rival.lock(name=name).status for name in names} == {"BUSY"}


def test_a_client_that_knows_the_slots_is_not_redirected(store, agents):
    for node in store.nodes:
        node.ask("CONFIG", "RESETSTAT")
    agent = agents(store.url())
    for i in range(300):
        agent.unlock(hold=agent.hold(f"n{i}").hold)
    assert not any("errorstat_MOVED" in node.info("errorstats") for node in store.nodes)


@pytest.mark.parametrize("layout", [{}, {"compat": "redisson"}], ids=["native", "redisson"])
def test_a_waiter_is_woken_whichever_node_has_the_lock(store, agents, layout):
    names = name_on_each_primary(store, agents(store.url())).values()
    holder, waiter = agents(store.url(**layout)), agents(store.url(**layout))

    def handover(name):
        held = holder.hold(name)
        waiter.send("lock", name=name, wait=FOREVER)
        time.sleep(0.15)  # its next resend is now most of a second away
        released = holder.unlock(hold=held.hold)
        granted = waiter.receive()
        waiter.unlock(hold=granted.hold)
        return granted.at - released.at

    for name in names:
        assert statistics.median(handover(name) for _ in range(3)) < 0.5


def test_a_sharded_subscription_follows_its_slot(store, agents):
    holder, waiter = (agents(store.url(compat="redisson")) for _ in range(2))
    holder.hold("n")
    waiter.send("lock", name="n", wait=FOREVER)
    channel = f"redisson_lock__channel:{{{store.namespace}:n}}"
    slot = store.nodes[0].report("CLUSTER", "KEYSLOT", channel)
    for _ in range(2):
        wait_until(
            lambda: store.primary(slot).report("PUBSUB", "SHARDNUMSUB", channel)[1] == 1,
            "a subscription on the slot's node",
        )
        store.reshard(slot)


@contextlib.contextmanager
def frozen(store, silent):
    for node in store.nodes:  # so that it stays the primary, and the rest stay up
        node.ask("CONFIG", "SET", "cluster-node-timeout", 60000)
    silent.freeze()
    try:
        yield
    finally:
        silent.thaw()
        for node in store.nodes:
            node.ask("CONFIG", "SET", "cluster-node-timeout", store.node_timeout_ms)


def numbers_on(store, node):
    keys = node.ask("KEYS", f"{store.namespace}:*:lock:*")
    return {int(key.rpartition(b":n")[2]) for key in keys}


def test_a_frozen_shard_costs_no_hold_and_no_claim_on_the_others(store, loops):
    count, loop = 3000, loops(store.url(lease="3s"))
    loop.hold(count, wait=30000)
    silent, healthy, _ = store.primaries()
    doomed = numbers_on(store, silent)
    slots = {key_slot(lock_key(store.namespace, i).encode()) for i in doomed}
    fresh = range(count, count + 300)
    stuck = {i for i in fresh if key_slot(lock_key(store.namespace, i).encode()) in slots}
    with frozen(store, silent):
        healthy.ask("CLIENT", "KILL", "TYPE", "normal")  # so that its route is asked for again
        loop.start(len(fresh), first=count, wait=60000)
        events = loop.events(len(fresh) - len(stuck) + len(doomed))
        assert {i for i, event in events.items() if event.kind == "lost"} == doomed
        assert {i for i, event in events.items() if event.status == "OK"} == set(fresh) - stuck
        time.sleep(1.5)
        assert loop.is_quiet()


def test_grants_are_heard_on_another_node_while_one_is_frozen(store, agents):
    holder, waiter = agents(store.url()), agents(store.url())
    names = name_on_each_primary(store, holder)

    def listening(nodes):
        pattern = f"{store.namespace}:wake:*"
        return next((node for node in nodes if node.ask("PUBSUB", "CHANNELS", pattern)), None)

    holds = {node: holder.hold(name) for node, name in names.items()}
    first = next(iter(names))
    assert waiter.lock(name=names[first], wait=100).status == "BUSY"
    silent = wait_until(lambda: listening(names), "a subscription")
    healthy = [node for node in names if node is not silent]
    with frozen(store, silent):
        waiter.send("lock", name=names[healthy[0]], wait=FOREVER)
        wait_until(lambda: listening(healthy), "the subscription to move")
        holder.unlock(hold=holds[healthy[0]].hold)
        assert waiter.receive().status == "OK"


def test_a_migrating_slot_holds_up_no_other_name_in_a_batch(store, loops):
    count, loop = 600, loops(store.url(port=store.nodes[0].port))
    loop.hold(count, wait=30000)
    slots = [key_slot(lock_key(store.namespace, i).encode()) for i in range(count)]
    slot = statistics.mode(slots)
    moving = {i for i in range(count) if slots[i] == slot}
    with store.migrating(slot):
        assert failures(loop.unlock(count)) == {}
        loop.start(count, wait=60000)
        assert failures(loop.events(count - len(moving))) == {}
        assert loop.is_quiet()
    events = loop.events(len(moving))
    assert (set(events), failures(events)) == (moving, {})


def test_a_primary_cut_off_from_its_replica_grants_nothing(store, agents):
    primary = store.primary(slot_of(store, agents(store.url()), "n"))
    [replica] = store.replicas(primary)
    try:
        replica.cut_replication()
        wait_until(lambda: primary.online_replicas() == 0, "the primary to be alone")
        refused = agents(store.url()).lock(name="n")
        assert refused.status == "UNAVAILABLE"
        assert "0 of 1 replicas" in refused.error
    finally:
        replica.heal_replication()


def test_each_warning_comes_once_from_whichever_primary_deserves_it(store, agents):
    last = store.primaries()[-1]
    last.ask("CONFIG", "SET", "maxmemory-policy", "allkeys-lru")
    try:
        warnings = agents(store.url(replicas=0)).diagnose().warnings
    finally:
        last.ask("CONFIG", "SET", "maxmemory-policy", "noeviction")
    assert len(warnings) == 3
    for warning, words in zip(warnings, ["eviction", "persistence", "acknowledged"], strict=True):
        assert words in warning
