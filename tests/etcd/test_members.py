"""Three members, of which one dies, freezes or is cut off from the others."""

import contextlib
import secrets
import signal
import time

import pytest

from cli.conftest import shell  # noqa: F401 (a fixture)
from cli.shell import assert_fails
from harness.agent import FOREVER, assert_exclusive, queue_behind
from harness.process import now, wait_until
from harness.stores.etcd import Etcd

pytestmark = pytest.mark.xdist_group("etcd-cluster")

# A client that waited out its timeout= before it left a member would fail the test.
LONG = {"timeout": "1h"}


@pytest.fixture
def cluster(deployments):
    made = deployments("etcd-cluster")
    yield made
    made.heal()


@pytest.fixture(scope="module")
def stranger(tmp_path_factory):
    """A cluster of its own."""
    store = Etcd(tmp_path_factory.mktemp("stranger"))
    try:
        store.start()
        yield store
    finally:
        store.stop()


def _watchers(servers):
    return sum(server.metric("etcd_debugging_mvcc_watcher_total") for server in servers)


@pytest.mark.parametrize(
    ("role", "how"),
    [("leader", "kill"), ("leader", "freeze"), ("leader", "isolate"), ("follower", "isolate")],
)
def test_holders_and_waiters_outlast_the_loss_of_a_member(cluster, agents, role, how):
    """One of each starts on the member that is lost, and one of each on another."""
    victim = cluster.leader() if role == "leader" else cluster.others(cluster.leader())[0]
    rest = cluster.others(victim)
    urls = [cluster.url_from(first, lease="20s", **LONG) for first in (victim, rest[0])]
    holders, waiters, crowd = ([agents(url) for url in urls] for _ in range(3))
    names = "a", "b"
    holds = [holder.hold(name) for holder, name in zip(holders, names, strict=True)]
    for holder, name, waiter in zip(holders, names, waiters, strict=True):
        queue_behind(holder, name, [waiter])
    places = [holders[0].claims(name)[1].token for name in names]
    for agent in crowd:
        agent.send("contend", name="n", threads=2, work_us=2000)
    wait_until(lambda: len(holders[0].claims("n")) > 1, "the contenders to start")

    with cluster.without(victim, how):
        for holder, held in zip(holders, holds, strict=True):
            assert holder.renew(hold=held.hold).status == "OK"
        recovered = now()
        for holder, held, waiter, place in zip(holders, holds, waiters, places, strict=True):
            assert not waiter.has_replied()
            assert holder.unlock(hold=held.hold).status == "OK"
            assert waiter.receive().token == place
        for _ in range(3):  # each passes behind all of the contenders
            assert holders[0].unlock(hold=holders[0].hold("n").hold).status == "OK"
        for agent in crowd:
            agent.cancel()
        replies = [agent.receive() for agent in crowd]
    assert [reply.failures for reply in replies] == [[], []]
    assert assert_exclusive(*replies)[-1].start > recovered


def test_a_watch_leaves_a_frozen_member(cluster, shell):  # noqa: F811
    victim = cluster.others(cluster.leader())[0]
    watch = shell.start("watch", "--store", cluster.url_from(victim, **LONG), "a")
    wait_until(lambda: _watchers([victim]), "the watch")
    with cluster.without(victim, "freeze"):
        wait_until(lambda: _watchers(cluster.others(victim)), "the watch to move")
    assert watch.poll() is None


def test_a_member_that_is_told_to_stop_costs_nobody_anything(cluster, agents):
    """It says GOAWAY, and a leader first hands over."""
    victim = cluster.leader()
    holder, waiter = (agents(cluster.url_from(victim, **LONG)) for _ in range(2))
    held = holder.hold("a")
    queue_behind(holder, "a", [waiter])
    victim.process.send_signal(signal.SIGTERM)
    while victim.running:
        assert holder.renew(hold=held.hold).status == "OK"
        time.sleep(0.02)
    assert holder.unlock(hold=held.hold).status == "OK"
    assert waiter.receive().status == "OK"


def test_a_leader_that_is_cut_off_cannot_renew(cluster, agents):
    """It answers keep-alives for a second or two, until it notices. A busy machine can miss that
    time, or hold an election just before it, so this goes on until one was answered."""

    def cut_off_leader_answers():
        cluster.start()
        leader, name = cluster.leader(), secrets.token_hex(4)
        agent = agents(cluster.url(port=leader.port, lease="30s", timeout="1s"))
        held = agent.hold(name)
        time.sleep(0.3)  # a renewal that closely follows another sends no keep-alive
        before = leader.metric("etcd_debugging_lease_renewed_total")
        cluster.isolate(leader)
        assert agent.renew(hold=held.hold).status == "UNAVAILABLE"
        checked = agent.check(hold=held.hold)
        assert checked.at + checked.remaining / 1000 < held.at + held.remaining / 1000 + 0.25
        agent.kill()
        return leader.metric("etcd_debugging_lease_renewed_total") > before

    wait_until(cut_off_leader_answers, "a leader to answer while it is cut off")


@pytest.mark.parametrize("how", ["kill", "freeze"])
def test_a_newcomer_passes_over_a_member_that_is_lost(cluster, shell, how):  # noqa: F811
    victim = cluster.others(cluster.leader())[0]
    with cluster.without(victim, how):
        shell.ok("run", "-n", "--store", cluster.url_from(victim, **LONG), "a", "true")
        report = shell.run("doctor", "--store", cluster.url_from(victim, timeout="3s")).stdout
    assert f"cannot get the status of 127.0.0.1:{victim.port}" in report


def test_without_a_majority_nothing_is_granted_until_it_is_back(cluster, agents, shell):  # noqa: F811
    survivor, *lost = cluster.servers
    for server in lost:
        server.kill()
    wait_until(lambda: not survivor.has_leader(), "the leader to be missed")
    for url in cluster.url(timeout="500ms"), cluster.url(port=survivor.port, timeout="500ms"):
        assert_fails(shell.run("run", "-n", "--store", url, "a", "true"), 69, "has no leader")
    waiter = agents(cluster.url(timeout="500ms"))
    waiter.send("lock", name="a", wait=FOREVER)
    assert not waiter.has_replied(1)
    cluster.start()
    assert waiter.receive().status == "OK"


def test_a_waiter_keeps_its_place_through_an_outage_longer_than_its_lease(cluster, agents):
    """The next leader restarts the lease, so the client must not give the claim up either."""
    survivor, *lost = cluster.servers
    holder, waiter = (agents(cluster.url(lease="60s", **LONG)) for _ in range(2))
    held = holder.hold("n")
    waiter.hold("neighbour")
    queue_behind(holder, "n", [waiter])
    place = holder.claims("n")[1].token
    for server in lost:
        server.kill()
    wait_until(lambda: not survivor.has_leader(), "the leader to be missed")
    assert not waiter.has_replied(6)
    cluster.start()
    assert holder.unlock(hold=held.hold).status == "OK"
    assert waiter.receive().token == place


def test_endpoints_of_different_clusters_are_refused(cluster, stranger, shell):  # noqa: F811
    for ports in [stranger.port, cluster.port], [cluster.port, stranger.port]:
        done = shell.run("run", "--store", cluster.url(port=ports), "a", "true")
        assert_fails(done, 64, "different etcd clusters", *map(str, ports))


def test_a_client_does_not_fail_over_to_another_cluster(cluster, stranger, agents):
    """Behind a proxy no endpoint is among the members' own, so nothing shows it sooner."""
    with contextlib.closing(cluster.link()) as link:
        agent = agents(cluster.url(port=[link.port, stranger.port]))
        assert agent.put(key="k", value="1").status == "OK"
        assert any("different etcd clusters" in text for text in agent.diagnose().warnings)
        link.refusing = True
        link.reset()
        wait_until(lambda: link.connections == 0, "the connection to end")
        reply = agent.put(key="k", value="2")
        assert (reply.status, "different etcd clusters" in reply.error) == ("INVALID", True)
        assert stranger.server.keys() == []
        link.heal()
        assert agent.get(key="k").value == "1"
