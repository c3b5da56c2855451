"""Acknowledgement by replicas, with replication running through a proxy that can be cut."""

import subprocess
import time

import pytest

from harness import HOLDFAST
from harness.agent import FOREVER, queue_behind
from harness.process import PATIENCE, wait_until
from harness.proxy import Proxy
from redis_ha.family import promote, url


def test_a_grant_that_a_promoted_replica_never_saw_was_never_reported(family, agents):
    replica = family.add_replica()
    agent = agents(url(family.primary))
    safe = agent.hold("safe")
    replica.wire.cut()
    refused = agent.lock(name="unsafe")
    assert refused.status == "UNAVAILABLE"
    assert "only 0 of 1 replicas acknowledged" in refused.error

    promote(replica)
    rival = agents(url(replica))
    assert rival.lock(name="unsafe").status == "OK"
    assert [claim.token for claim in rival.claims("safe")] == [safe.token]


def test_with_acknowledgement_off_a_forgotten_hold_is_reported_by_its_next_renewal(family, agents):
    replica = family.add_replica()
    agent = agents(url(family.primary, "replicas=0"))
    assert any("every replica" in warning for warning in agent.diagnose().warnings)
    replica.wire.cut()
    held = agent.hold("n")
    promote(replica)
    assert agents(url(replica)).hold("n").token > held.token

    # The address that the holder knows now leads to the promoted replica's data.
    family.primary.ask("REPLICAOF", "127.0.0.1", replica.port)
    wait_until(lambda: family.primary.info()["master_link_status"] == "up", "the data to arrive")
    promote(family.primary)
    assert agent.renew(hold=held.hold).status == "LOST"


def test_a_renewal_that_is_not_acknowledged_extends_nothing(family, agents):
    replica = family.add_replica()
    holder, successor = agents(url(family.primary, "lease=2s&replicas=1")), agents(url(replica))
    held = holder.hold("n")
    replica.wire.cut()
    promote(replica)
    successor.send("lock", name="n", wait=FOREVER)
    loss = holder.watch(hold=held.hold, wait=20000)
    assert loss.status == "LOST"
    granted = successor.receive()
    assert loss.held_at < granted.at
    assert granted.token > held.token


def test_a_downgrade_that_is_not_acknowledged_is_in_doubt(family, agents):
    replica = family.add_replica()
    holder = agents(url(family.primary, "replicas=1&timeout=1s"))
    held = holder.hold("n")
    replica.wire.cut()
    assert holder.downgrade(hold=held.hold).status == "IN_DOUBT"
    replica.wire.heal()


def test_a_grant_heard_by_message_is_confirmed_with_the_replicas(family, agents):
    replica = family.add_replica()
    holder, waiter = agents(url(family.primary, "replicas=0")), agents(url(family.primary))
    held = holder.hold("n")
    waiter.send("lock", name="n", wait=FOREVER)
    wait_until(lambda: family.primary.ask("PUBSUB", "CHANNELS", "holdfast:*"), "the subscription")
    time.sleep(0.2)  # for the resend that follows it
    replica.wire.cut()
    assert holder.unlock(hold=held.hold).status == "OK"
    assert not waiter.has_replied(1.5)
    replica.wire.heal()
    assert waiter.receive().status == "OK"


def test_replicas_sets_how_many_must_acknowledge(family, agents):
    family.add_replica()
    family.add_replica().wire.cut()
    crowd = {
        query: agents(url(family.primary, f"timeout=1500ms&{query}"))
        for query in ["replicas=1", "replicas=2", "replicas=3", ""]
    }
    for query, agent in crowd.items():
        agent.send("lock", name=f"n{query}")
    assert [agent.receive().status for agent in crowd.values()] == ["OK"] + ["UNAVAILABLE"] * 3


def test_a_replica_that_joins_later_is_waited_for(family, agents):
    agent = agents(url(family.primary, "timeout=1s"))
    agent.hold("before")
    replica = family.add_replica()
    time.sleep(1)  # replicas are counted once a second
    replica.wire.cut()
    assert agent.lock(name="after").status == "UNAVAILABLE"


def test_a_replica_that_has_left_is_waited_for_only_if_it_was_counted_in(family, agents):
    replica = family.add_replica()
    lenient, strict = agents(url(family.primary)), agents(url(family.primary, "replicas=1"))
    lenient.hold("a")
    replica.kill()
    wait_until(lambda: family.primary.online_replicas() == 0, "the replica to leave")
    assert lenient.lock(name="b").status == "OK"
    assert strict.lock(name="c").status == "UNAVAILABLE"


def test_an_unacknowledged_record_is_in_doubt_and_reads_go_on(family, agents):
    replica = family.add_replica()
    agent = agents(url(family.primary))
    replica.wire.cut()
    assert agent.put(key="k", value="v").status == "IN_DOUBT"
    assert agent.get(key="k").value == "v"
    assert agent.get(key="k", fence=7).status == "UNAVAILABLE"


def test_a_read_only_replica_grants_nothing(family, agents):
    agent = agents(url(family.add_replica()))
    refused = agent.lock(name="n")
    assert (refused.status, "read-only replica" in refused.error) == ("UNAVAILABLE", True)
    assert any("read-only replica" in warning for warning in agent.diagnose().warnings)


def test_a_user_who_may_not_wait_is_refused_before_anything_is_written(family, agents):
    family.primary.ask("ACL", "SETUSER", "app", "on", ">pw", "~*", "+@all", "-wait")
    assert agents(url(family.primary, login="app:pw@")).lock(name="a").status == "OK"
    family.add_replica()
    refused = agents(url(family.primary, login="app:pw@")).lock(name="b")
    assert (refused.status, "+wait" in refused.error) == ("DENIED", True)
    assert not family.primary.ask("KEYS", "*:lock:b")


class OtherWords(Proxy):
    """Refuses WAIT as a proxy might."""

    def edit_reply(self, data):
        return data.replace(b"ERR unknown command", b"ERR your account has no support for")


@pytest.mark.parametrize(
    ("config", "kind", "status"),
    [
        ('rename-command WAIT ""', Proxy, 64),
        ('rename-command WAIT ""', OtherWords, 64),
        ("user default on nopass ~* &* +@all -wait", Proxy, 77),
    ],
)
def test_without_wait_the_command_says_at_once_what_to_set(families, config, kind, status):
    family = families(config)
    family.server(f"replicaof 127.0.0.1 {family.primary.port}")
    wait_until(family.primary.online_replicas, "the replica")
    address = family.proxy(kind)

    def holdfast(query, words):
        command = [HOLDFAST, "--store", url(address, query), *words.split()]
        return subprocess.run(command, capture_output=True, timeout=PATIENCE, check=False)

    for query, words in [
        ("", "run n true"),
        ("compat=setnx", "run n true"),
        ("", "queue push q x"),
    ]:
        refused = holdfast(query, words)
        assert (refused.returncode, b"set replicas=0" in refused.stderr) == (status, True)
        assert family.primary.ask("KEYS", "*") == []
    assert holdfast("replicas=0", "run n true").returncode == 0


def test_a_waiter_whose_user_loses_wait_is_told_so(family, agents):
    family.add_replica()
    _, store = family.add_sentinel()  # so that no new connection finds it out
    holder, waiter = agents(store), agents(store)
    holder.hold("n")
    queue_behind(holder, "n", [waiter])
    family.primary.ask("ACL", "SETUSER", "default", "-wait")
    refused = waiter.receive()
    assert (refused.status, "+wait" in refused.error) == ("DENIED", True)


@pytest.mark.parametrize("replicas", [0, 1])
def test_lock_and_unlock_are_one_round_trip_each(family, agents, replicas):
    for _ in range(replicas):
        family.add_replica()
    agent = agents(url(family.primary))
    agent.unlock(hold=agent.hold("n").hold)
    family.primary.ask("CONFIG", "RESETSTAT")
    before = agent.info().round_trips
    for _ in range(20):
        agent.unlock(hold=agent.hold("n").hold)
    assert agent.info().round_trips - before == 40
    assert ("cmdstat_wait" in family.primary.info("commandstats")) == bool(replicas)


@pytest.mark.parametrize("layout", ["", "compat=redisson", "compat=setnx"])
def test_a_wait_that_an_operator_ends_confirms_nothing(family, agents, layout):
    replica = family.add_replica()
    agent = agents(url(family.primary, f"timeout=1s&{layout}"))
    held = agent.hold("held")
    replica.wire.cut()
    for n, ending in enumerate(["UNBLOCK {} TIMEOUT", "UNBLOCK {} ERROR", "KILL ID {}"]):
        for call, arguments in {"lock": {"name": f"n{n}"}, "renew": {"hold": held.hold}}.items():
            agent.send(call, **arguments)
            wait_until(lambda ending=ending: end_a_wait(family.primary, ending), "a WAIT to end")
            while not agent.has_replied():
                end_a_wait(family.primary, ending)
            assert agent.receive().status == "UNAVAILABLE"


def end_a_wait(server, ending):
    with server.client() as client:
        waiting = [it["id"] for it in client.client_list() if "b" in it["flags"]]
        return any(client.execute_command("CLIENT", *ending.format(i).split()) for i in waiting)
