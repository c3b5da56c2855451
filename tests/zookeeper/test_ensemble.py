"""Three members, of which one dies, freezes or is cut off from the others."""

import contextlib
import secrets
import time

import pytest
from kazoo.client import KazooClient
from kazoo.exceptions import KazooException
from kazoo.handlers.threading import KazooTimeoutError

from harness.agent import FOREVER, assert_exclusive
from harness.follower import following
from harness.process import PATIENCE, now, wait_until
from harness.stores.zookeeper import Ensemble

pytestmark = pytest.mark.xdist_group("zookeeper-ensemble")


@pytest.fixture(scope="module")
def members(tmp_path_factory):
    with contextlib.closing(Ensemble(tmp_path_factory.mktemp("ensemble"))) as made:
        yield made


@pytest.fixture
def ensemble(members):
    members.start()
    members.namespace = f"t{secrets.token_hex(6)}"
    return members


@pytest.fixture
def followers():
    with following() as start:
        yield start


def first_write(servers):
    """When all of these were first seen to acknowledge a write, by a client that is not ours."""

    def writes(server):
        client = KazooClient(f"127.0.0.1:{server.port}")
        try:
            client.start(timeout=1)
            return client.set_async("/", b"").get(timeout=1)
        except (KazooException, KazooTimeoutError):
            return False
        finally:
            client.stop()
            client.close()

    for server in servers:
        wait_until(lambda server=server: server.mode() and writes(server), "a write")
    return now()


def test_contenders_run_through_the_death_of_the_leader(ensemble, agents):
    crowd = [agents(ensemble.url()) for _ in range(5)]
    keeper, waiter = agents(ensemble.url()), agents(ensemble.url())
    kept = keeper.hold("kept")
    waiter.send("lock", name="kept", wait=FOREVER)
    for agent in crowd:
        agent.send("contend", name="n", threads=2, work_us=2000)
    wait_until(lambda: len(keeper.claims("n")) >= 4, "the contenders to start")
    queued = wait_until(lambda: len(c := keeper.claims("kept")) == 2 and c[1], "the waiter")

    leader = ensemble.leader()
    leader.kill()
    killed = now()
    writable = first_write(ensemble.others(leader))
    time.sleep(2.5)
    for agent in crowd:
        agent.cancel()
    replies = [agent.receive() for agent in crowd]

    assert [reply.failures for reply in replies] == [[]] * 5
    holds = assert_exclusive(*replies)
    assert holds[0].start < killed
    # A token's upper bits count elections.
    resumed = next(hold for hold in holds if hold.token >> 38 > kept.token >> 38)
    assert resumed.start - writable < 2
    assert all(
        reply.holds and max(h.token for h in reply.holds) >= resumed.token for reply in replies
    )

    assert keeper.renew(hold=kept.hold).status == "OK"
    assert not waiter.has_replied()
    assert keeper.unlock(hold=kept.hold).status == "OK"
    assert waiter.receive().token == queued.token


@pytest.mark.parametrize("role", ["follower", "leader"])
def test_the_minority_side_neither_grants_nor_renews(ensemble, agents, followers, role):
    leader = ensemble.leader()
    lonely = leader if role == "leader" else ensemble.others(leader)[0]
    holder = agents(ensemble.url(port=lonely.port, lease="2500ms"))
    asker = agents(ensemble.url(port=lonely.port, timeout="1s"))
    successor = agents(ensemble.url(port=ensemble.others(lonely)[-1].port))
    wait_until(lambda: asker.ping().status == "OK", "a session")
    held = holder.hold("n", label="old")
    watch = followers(ensemble.url(port=lonely.port, lease="2500ms", timeout="1s"))
    watch.watch("n", "old")
    successor.send("lock", name="n", wait=FOREVER, label="new")
    wait_until(lambda: len(holder.claims("n")) == 2, "the claim to queue")

    ensemble.isolate(lonely)
    cut = now()
    holder.send("watch", hold=held.hold, wait=60000)
    assert asker.lock(name="free").status == "UNAVAILABLE"
    assert asker.get(key="k").status == "UNAVAILABLE"
    loss, granted = holder.receive(), successor.receive()
    assert loss.status == "LOST"
    assert loss.held_at < cut + 2.5, "only the quorum's answers move the deadline"
    assert granted.token > held.token
    assert loss.held_at < granted.at
    watch.sees("unknown", PATIENCE)

    ensemble.start()
    assert asker.hold("free").token > granted.token
    watch.sees("n: new", PATIENCE)


def test_the_lease_allows_for_a_follower_reporting_to_its_leader_late(ensemble, agents):
    holder = agents(ensemble.url(lease="4s"))
    held = holder.hold("n")
    assert holder.watch(hold=held.hold, wait=1500).status == "OK"
    assert holder.renew(hold=held.hold).status == "OK"
    assert 0 < holder.check(hold=held.hold).remaining <= 3000


def test_a_hold_moves_away_from_a_silent_member(ensemble, agents):
    with contextlib.closing(ensemble.link()) as link:
        holder = agents(link.url(lease="9s", timeout="1s"))
        held = holder.hold("n")
        [proxy] = wait_until(
            lambda: len(used := [p for p in link.proxies if p.connections]) == 1 and used,
            "one connection",
        )
        proxy.cut()
        wait_until(lambda: holder.renew(hold=held.hold).status != "UNAVAILABLE", "another member")
        assert holder.unlock(hold=held.hold).status == "OK"


def test_a_record_written_through_one_member_is_read_at_once_through_another(ensemble, agents):
    writer, reader = (agents(ensemble.url(port=m.port)) for m in ensemble.others(ensemble.leader()))
    for i in range(50):
        version = writer.put(key="k", value=str(i)).version
        read = reader.get(key="k")
        assert (read.value, read.version) == (str(i), version)
