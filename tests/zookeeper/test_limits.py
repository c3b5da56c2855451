"""A server that clamps sessions, reaps no containers, and starts with a tree of our making."""

import contextlib
import secrets
import struct
import zlib

import pytest

from harness.agent import FOREVER, assert_exclusive
from harness.process import wait_until
from harness.stores.zookeeper import ZooKeeper, children

pytestmark = pytest.mark.xdist_group("zookeeper-limits")

MANY = 100_000
LAST_NUMBER = 2**31 - 1


def snapshot(counters):
    """The server's file for a tree with these paths, each with its next sequence number."""

    def text(value):
        return struct.pack(">i", len(value)) + value.encode()

    parts = [b"ZKSN", struct.pack(">iqii", 2, -1, 0, 0)]  # version, id, no sessions, no ACLs
    for path, counter in {"": 0, "/zookeeper": 0, "/zookeeper/quota": 0, **counters}.items():
        # No data, open to all, and then the stat.
        parts += [text(path), struct.pack(">iq4q3i2q", 0, -1, 1, 1, 1, 1, 0, counter, 0, 0, 1)]
    body = b"".join([*parts, text("/")])
    return body + struct.pack(">q", zlib.adler32(body)) + text("/")


@pytest.fixture(scope="module")
def seeded(tmp_path_factory):
    settings = {
        "minSessionTimeout": 2000,
        "nio.numWorkerThreads": 0,  # which only cost time on a small machine
        "maxSessionTimeout": 60000,
        "znode.container.checkIntervalMs": 10**9,
    }
    store = ZooKeeper(tmp_path_factory.mktemp("zookeeper"), **settings)
    nodes = {"/worn": 0, "/worn/a": LAST_NUMBER - 2, "/worn/b": LAST_NUMBER - 50, "/many": 0}
    nodes["/worn/theirs"] = LAST_NUMBER
    nodes["/worn/data"] = LAST_NUMBER
    for i in range(MANY):
        nodes[f"/many/customer-{i:06}"] = nodes[f"/many/customer-{i:06}/_c_x-lock-0000000000"] = 0
    (store.server.data / "version-2").mkdir()
    (store.server.data / "version-2" / "snapshot.1").write_bytes(snapshot(nodes))
    try:
        store.start()
        yield store
    finally:
        store.stop()


@pytest.fixture
def server(seeded):
    seeded.namespace = f"t{secrets.token_hex(6)}"
    return seeded


def cost(server, agent, work):
    """The round trips and the quorum writes that work() takes."""
    trips, zxid = agent.info().round_trips, server.server.zxid()
    work()
    return agent.info().round_trips - trips, server.server.zxid() - zxid


def test_a_lock_and_unlock_take_two_round_trips(server, agents):
    agent = agents(server.url(lease="60s"))

    def cycle(name, **options):
        return lambda: agent.unlock(hold=agent.hold(name, **options).hold)

    cycle("usual")()
    cycle("usual")()
    assert cost(server, agent, cycle("usual")) == (2, 2)
    assert cost(server, agent, cycle("usual", shared=True)) == (2, 2)
    assert cost(server, agent, cycle("usual", limit=3)) == (2, 2)
    assert cost(server, agent, cycle("one-off")) == (2, 4)

    held = agent.hold("usual")
    assert cost(server, agent, cycle("usual")) == (0, 0)
    assert cost(server, agent, lambda: agent.renew(hold=held.hold)) == (1, 1)


def test_a_contended_grant_takes_two_writes_and_at_most_four_round_trips(server, agents):
    crowd = [agents(server.url(lease="60s")) for _ in range(4)]
    for agent in crowd:
        agent.contend(name="n", rounds=2)
    trips, zxid = -sum(agent.info().round_trips for agent in crowd), server.server.zxid()
    for agent in crowd:
        agent.send("contend", name="n", rounds=100, work_us=500)
    grants = len(assert_exclusive(*[agent.receive() for agent in crowd]))
    trips += sum(agent.info().round_trips for agent in crowd)
    assert sum(agent.info().waits for agent in crowd) > grants / 4
    # The margin is for a stalled machine, on which waiters look again and holders leave a stamp.
    assert trips <= 4.2 * grants
    assert server.server.zxid() - zxid <= 2.2 * grants


def test_one_off_names_leave_no_node_and_tokens_still_rise(server, agents):
    crowd = [agents(server.url(lease="60s")) for _ in range(8)]
    first = crowd[0].hold("0-0")
    crowd[0].unlock(hold=first.hold)
    for batch in range(1, 10_000, 50 * len(crowd)):
        for number, agent in enumerate(crowd):
            for i in range(50):
                agent.send("contend", name=f"{number}-{batch + i}", rounds=1)
        assert all(agent.receive().holds for agent in crowd for _ in range(50))
    assert server.residue() == []
    assert crowd[1].hold("0-0").token > first.token


def test_more_locks_than_fit_in_a_packet_are_listed_by_pages(server, agents):
    agent = agents(server.url(namespace="many", lease="60s", timeout="60s"))
    agent.send("list")
    listed = agent.receive(timeout=200)
    assert sorted(lock.name for lock in listed.locks) == [f"customer-{i:06}" for i in range(MANY)]
    assert MANY / 256 < agent.info().round_trips < MANY / 100
    assert len(agent.list(prefix="customer-0999").locks) == 100


def test_claims_keep_their_order_when_the_sequence_numbers_run_out(server, agents):
    holder, waiter, late = (agents(server.url(namespace="worn")) for _ in range(3))
    first = holder.hold("a")
    waiter.send("lock", name="a", wait=FOREVER)
    with server.server.client() as tree:  # inspecting the lock would use up a number
        wait_until(lambda: len(children(tree, "/worn/a")) == 2, "the claim to queue")
    assert [late.lock(name="a").status for _ in range(3)] == ["BUSY"] * 3
    late.send("lock", name="a", wait=FOREVER)
    holder.unlock(hold=first.hold)
    second = waiter.receive()
    assert not late.has_replied(0.3)
    waiter.unlock(hold=second.hold)
    assert first.token < second.token < late.receive().token
    with server.server.client() as tree:
        assert [node[-10:] for node in children(tree, "/worn/a")] == ["0000000000"]


def test_contenders_never_overlap_as_the_sequence_numbers_run_out(server, agents):
    crowd = [agents(server.url(namespace="worn")) for _ in range(5)]
    for agent in crowd:
        agent.send("contend", name="b", rounds=30, work_us=1000)
    assert len(assert_exclusive(*[agent.receive() for agent in crowd])) == 150


@pytest.mark.parametrize(
    ("layout", "name", "data"), [({"compat": "curator"}, "/theirs", b""), ({}, "data", b"x")]
)
def test_the_application_s_node_stays_when_its_numbers_run_out(server, agents, layout, name, data):
    path = f"/worn/{name.lstrip('/')}"
    with server.server.client() as tree:
        created = tree.set(path, data).czxid
        refused = agents(server.url(namespace="worn", **layout)).lock(name=name, wait=FOREVER)
        assert refused.status == "UNSUPPORTED"
        assert f"the sequence numbers of {path} have run out" in refused.error
        wait_until(lambda: not children(tree, path), "the claim to be withdrawn")
        assert tree.exists(path).czxid == created


@pytest.mark.parametrize(
    ("lease", "granted", "mend"),
    [("5m", 60000, "raise maxSessionTimeout"), ("500ms", 2000, "lower minSessionTimeout")],
)
def test_a_clamped_timeout_is_the_lease_and_draws_a_warning(server, agents, lease, granted, mend):
    agent = agents(server.url(lease=lease))
    [warning] = agent.diagnose().warnings
    assert f"the lease is {granted}ms" in warning
    assert mend in warning
    assert agent.check(hold=agent.hold("n").hold).lease == granted
    assert agents(server.url(lease="10s")).diagnose().warnings == []


def test_a_holder_that_is_cut_off_counts_on_no_more_than_the_server_granted(tmp_path, agents):
    store = ZooKeeper(tmp_path, maxSessionTimeout=2000)
    with contextlib.ExitStack() as stack:
        stack.callback(store.stop)
        store.start()
        link = stack.enter_context(contextlib.closing(store.link()))
        holder, successor = agents(link.url(lease="10m")), agents(store.url())
        held = holder.hold("n", lease=600000)
        assert held.remaining <= 2000
        link.cut()
        successor.send("lock", name="n", wait=FOREVER)
        loss = holder.watch(hold=held.hold, wait=30000)
        assert loss.status == "LOST"
        assert 0 < loss.held_at < successor.receive().at
        link.heal()
        wait_until(lambda: holder.ping().status == "OK", "a new session")
        assert holder.check(hold=held.hold).status == "LOST"
        assert len(holder.claims("n")) == 1
