"""Redis behind Sentinel."""

import pytest

from harness.agent import FOREVER
from harness.process import free_port, now, wait_until
from harness.stores.redis_sentinel import Sentinel

pytestmark = pytest.mark.stores("sentinel")


def wait_for_replica(primary):
    def acknowledged():
        with primary.client(single_connection_client=True) as client:
            return client.incr("probe") and client.wait(1, 50)

    wait_until(acknowledged, "a replica to acknowledge")


@pytest.mark.parametrize("fault", ["kill", "freeze", "failover"])
def test_workers_run_through_a_failover(store, crowd, fault):
    workers = crowd(store.url())
    old = store.primary()
    getattr(store if fault == "failover" else old, fault)()
    wait_for_replica(store.primary(other_than=old))
    workers.recovered()
    store.start()  # the old primary comes back believing that it still is one
    workers.recovered()
    workers.finish()


def test_a_hold_and_its_queue_outlast_a_failover(store, agents):
    holder, waiter = agents(store.url()), agents(store.url())
    held = holder.hold("n")
    waiter.send("lock", name="n", wait=FOREVER)
    wait_until(lambda: len(holder.claims("n")) == 2, "the claim to queue")
    old = store.primary()
    old.kill()
    new = store.primary(other_than=old)
    wait_until(lambda: holder.renew(hold=held.hold).status == "OK", "a renewal on the new primary")
    assert [claim.token for claim in holder.claims("n") if claim.held] == [held.token]
    assert not waiter.has_replied()
    wait_until(lambda: new.ask("PUBSUB", "CHANNELS", f"{store.namespace}:*"), "a subscription")
    assert holder.unlock(hold=held.hold).status == "OK"
    assert waiter.receive().token > held.token


def test_dead_and_silent_sentinels_are_passed_over_and_a_known_primary_needs_none(store, agents):
    dead, silent, last = store.sentinels
    dead.kill()
    silent.freeze()
    agent = agents(store.url())
    assert agent.lock(name="a").status == "OK"
    last.kill()
    store.primaries()[0].ask("CLIENT", "KILL", "TYPE", "normal")
    assert agent.lock(name="b").status == "OK"
    assert agents(store.url(timeout="1s")).lock(name="c", wait=FOREVER).status == "UNAVAILABLE"


def test_a_sentinel_that_names_a_replica_is_not_believed(store, agents):
    sentinel, replica = store.sentinels[0], store.replicas(store.primary())[0]
    sentinel.ask("SENTINEL", "MONITOR", "stale", "127.0.0.1", replica.port, 2)
    try:
        agent = agents(f"redis+sentinel://127.0.0.1:{sentinel.port}/stale")
        for refused in agent.lock(name="n"), agent.get(key="k"):
            assert refused.status == "UNAVAILABLE"
            assert f"{replica.port}: the server is not the primary" in refused.error
    finally:
        sentinel.ask("SENTINEL", "REMOVE", "stale")


def test_a_primary_cut_off_from_its_replicas_grants_nothing(store, agents):
    primary = store.primary()
    replicas = store.replicas(primary)
    try:
        for replica in replicas:
            replica.cut_replication()
        wait_until(lambda: primary.online_replicas() == 0, "the primary to be alone")
        refused = agents(store.url()).lock(name="a")
        assert refused.status == "UNAVAILABLE"
        assert "replicas acknowledged" in refused.error
        assert any("nothing is granted" in w for w in agents(store.url()).diagnose().warnings)
        assert agents(store.url(replicas=0)).lock(name="b").status == "OK"
    finally:
        for replica in replicas:
            replica.heal_replication()


def test_a_dead_replica_is_not_waited_for(store, agents):
    agent = agents(store.url())
    held = agent.hold("a")
    store.replicas(store.primary())[0].kill()
    killed = now()
    assert agent.hold("b").at - killed < 5
    assert agent.renew(hold=held.hold).status == "OK"


def test_a_url_that_mixes_up_the_servers_is_refused_with_the_mend(store, agents):
    sentinel, primary = store.sentinels[0].port, store.primary().port
    for url, words in {
        f"redis+sentinel://127.0.0.1:{sentinel}/typo": "no primary named 'typo'",
        f"redis+sentinel://127.0.0.1:{primary}/locks": "not a Sentinel",
        f"redis://127.0.0.1:{sentinel}": "write redis+sentinel://",
        f"redis://{store.hosts(None)}": "write redis+sentinel://",
        f"redis://127.0.0.1:{primary},127.0.0.1:{free_port()}": "not in one",
    }.items():
        refused = agents(url).lock(name="n", wait=FOREVER)
        assert (refused.status, words in refused.error) == ("INVALID", True), refused


@pytest.mark.usefixtures("store")
def test_sentinels_have_credentials_of_their_own(running, agents, tmp_path):
    guarded = running(Sentinel(tmp_path, password="data-pw", sentinel_password="watch-pw"))
    for sentinel in guarded.sentinels:
        sentinel.ask("ACL", "SETUSER", "finder", "on", ">finder-pw", "+sentinel")

    def lock(password, query):
        url = f"redis+sentinel://:{password}@{guarded.hosts(None)}/locks/3?{query}"
        return agents(url).lock(name="n")

    assert lock("data-pw", "sentinel_password=watch-pw").status == "OK"
    assert lock("data-pw", "sentinel_user=finder&sentinel_password=finder-pw").status == "BUSY"
    assert "db3" in guarded.primary().info("keyspace")
    for password, query, sentinels_fault in [
        ("data-pw", "", True),
        ("data-pw", "sentinel_password=data-pw", True),
        ("watch-pw", "sentinel_password=watch-pw", False),
    ]:
        refused = lock(password, query)
        assert refused.status == "DENIED"
        assert ("sentinel_password=" in refused.error) == sentinels_fault
        assert "-pw" not in refused.error
