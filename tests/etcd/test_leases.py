"""One lease serves many holds, and yet each hold ends by itself."""

import re
from types import SimpleNamespace

import pytest

from harness import c_tests
from harness.agent import FOREVER
from harness.process import now, wait_until

pytestmark = pytest.mark.only("etcd")

SLACK = 3
MANY = "ten_thousand_holds_are_renewed_and_listed"


def calls(store, method):
    return store.server.metric("grpc_server_started_total", f'grpc_method="{method}"')


def stored(store, name):
    """The one key of a name, with its lease."""
    prefix = f"{store.namespace}/lock/{name}/"
    [key] = store.server.keys(prefix)
    [pair] = store.server.json("get", key.decode())["kvs"]
    return SimpleNamespace(key=key.decode(), lease=f"{pair['lease']:x}")


@pytest.mark.parametrize("name", [name for name in c_tests.names("etcd_leases") if name != MANY])
def test_in_one_process(store, name):
    c_tests.run("etcd_leases", name, TEST_STORE=store.url(), TEST_FAMILY=store.family)


def test_ten_thousand_holds_cost_a_few_keep_alives(store):
    methods = "LeaseKeepAlive", "LeaseGrant", "Txn"
    marks = []

    def mark():
        counts = {method: calls(store, method) for method in methods}
        marks.append({**counts, "revision": store.server.json("get", "k")["header"]["revision"]})

    c_tests.run_with_link("etcd_leases", MANY, store, SimpleNamespace(mark=mark, url=store.url))
    used = {what: marks[1][what] - marks[0][what] for what in marks[0]}
    assert 1 <= used["LeaseKeepAlive"] <= 30, used
    assert used["LeaseGrant"] == 0
    assert used["Txn"] <= 200
    assert used["revision"] < 10  # the leases of earlier tests may end meanwhile


def test_an_uncontended_grant_is_two_writes_and_no_read(store, agents):
    agent = agents(store.url())
    agent.unlock(hold=agent.hold("n").hold)
    expected = {"Txn": 20, "DeleteRange": 20, "Range": 0, "LeaseGrant": 0, "Watch": 0}
    before = {method: calls(store, method) for method in expected}
    for _ in range(20):
        agent.unlock(hold=agent.hold("n").hold)
    assert {method: calls(store, method) - before[method] for method in expected} == expected


def test_a_deleted_key_is_reported_by_the_next_renewal_and_spares_its_neighbour(store, agents):
    agent = agents(store.url())
    deleted, overwritten, spared = (agent.hold(name) for name in "abc")
    assert stored(store, "a").lease == stored(store, "c").lease
    store.etcdctl("del", stored(store, "a").key)
    store.etcdctl("put", stored(store, "b").key, "the operator's")
    assert agent.renew(hold=deleted.hold).status == "LOST"
    assert agent.renew(hold=overwritten.hold).status == "LOST"
    assert agent.renew(hold=spared.hold).status == "OK"


def test_a_revoked_lease_loses_its_holds_and_the_client_goes_on(store, agents):
    agent = agents(store.url())
    holds = [agent.hold(name) for name in "ab"]
    store.etcdctl("lease", "revoke", stored(store, "a").lease)
    later = agent.lock(name="c")
    assert [agent.renew(hold=held.hold).status for held in holds] == ["LOST", "LOST"]
    assert (later.status, agent.renew(hold=later.hold).status) == ("OK", "OK")


def test_a_waiter_whose_key_is_deleted_queues_again(store, agents):
    holder, waiter = agents(store.url()), agents(store.url())
    held = holder.hold("n")
    waiter.send("lock", name="n", wait=FOREVER)
    wait_until(lambda: len(holder.claims("n")) == 2, "the claim to queue")
    first = holder.claims("n")[1]
    store.etcdctl("del", "--prefix", f"{store.namespace}/lock/n/")
    assert waiter.receive().token > first.token
    assert holder.renew(hold=held.hold).status == "LOST"


@pytest.mark.parametrize("ending", ["max_hold", "broken"])
def test_a_hold_that_has_ended_does_not_live_on_through_its_neighbour(store, agents, ending):
    holder, successor = agents(store.url(lease="2s")), agents(store.url())
    neighbour = holder.hold("neighbour")
    held = holder.hold("n", max_hold=2000 if ending == "max_hold" else 0)
    assert stored(store, "n").lease == stored(store, "neighbour").lease
    if ending == "broken":
        assert successor.revoke(name="n", token=held.token).status == "OK"
    ended = now()
    assert successor.hold("n").at - ended < 2 + SLACK
    assert holder.check(hold=held.hold).status == "LOST"
    assert holder.renew(hold=neighbour.hold).status == "OK"


def test_a_claim_that_arrives_after_its_release_is_kept_alive_by_nobody(store, link, agents):
    agent, other = agents(link.url(lease="3s")), agents(store.url())
    neighbour = agent.hold("neighbour")
    link.hold_request(b"contested")
    assert agent.unlock(hold=agent.hold("contested").hold).status == "OK"
    link.deliver_late()
    wait_until(lambda: other.claims("contested"), "the late claim to arrive")
    assert other.lock(name="contested", wait=(3 + SLACK) * 1000).status == "OK"
    assert agent.renew(hold=neighbour.hold).status == "OK"


def granted_s(store, name):
    return store.server.json("lease", "timetolive", stored(store, name).lease)["granted-ttl"]


def test_a_late_move_to_the_lease_for_waiting_does_not_shorten_the_hold(store, link, agents):
    holder, waiter = agents(store.url()), agents(link.url(lease="60s"))
    held = holder.hold("n")
    assert waiter.ping().status == "OK"
    link.refusing = True
    link.hold_request(b"holdfast1 s 0 1 live 0 ")
    waiter.send("lock", name="n", shared=True, wait=FOREVER)
    link.wait_for_fault()
    holder.unlock(hold=held.hold)
    link.heal()
    assert waiter.receive().status == "OK"
    link.deliver_late()
    store.etcdctl("put", "after the late request", "")
    assert granted_s(store, "n") == 60


def test_a_lease_is_not_believed_to_have_more_left_than_its_length(store, link, agents):
    """Before 3.4.32 and 3.5.14, etcd can say 292 years while its leader changes."""
    agent = agents(link.url())
    held = agent.hold("n", lease=3_600_000)
    assert agent.set_lease(hold=held.hold, lease=200_000).status == "OK"
    # In the reply, this makes the TTL 16383 where the granted TTL is 200.
    link.edit_reply = lambda data: re.sub(b"\x18.\x01(?= \xc8\x01)", b"\x18\xff\x7f", data)
    assert agent.renew(hold=held.hold).status == "OK"
    assert granted_s(store, "n") == 3600


@pytest.mark.parametrize(("lease", "granted"), [(500, 2), (2500, 3), (3000, 3)])
def test_a_lease_is_rounded_up_on_the_server_and_not_for_its_holder(store, agents, lease, granted):
    agent = agents(store.url())
    assert agent.hold("n", lease=lease).remaining < lease
    assert granted_s(store, "n") == granted


def test_a_new_lease_that_may_yet_arrive_is_in_doubt(link, agents):
    agent = agents(link.url())
    held = agent.hold("n")
    link.hold_request(b"holdfast1")
    assert agent.set_lease(hold=held.hold, lease=5000).status == "IN_DOUBT"


def test_an_own_lease_ends_with_its_hold(store, agents):
    agent = agents(store.url())
    held = agent.hold("n")
    leases = []
    for ms in 3_600_000, 7_200_000:
        assert agent.set_lease(hold=held.hold, lease=ms).status == "OK"
        leases.append(stored(store, "n").lease)
    assert agent.unlock(hold=held.hold).status == "OK"
    assert [store.server.json("lease", "timetolive", it)["ttl"] for it in leases] == [-1, -1]
