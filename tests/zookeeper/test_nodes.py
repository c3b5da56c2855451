"""What holdfast keeps in the tree, who may change it, and what it costs."""

import re

import pytest
from kazoo.exceptions import NoAuthError

from harness import c_tests
from harness.agent import FOREVER, assert_exclusive, queue_behind
from harness.process import free_port, wait_until
from harness.stores.zookeeper import children

pytestmark = pytest.mark.stores("zookeeper")

UUID = "-".join(f"[0-9a-f]{{{digits}}}" for digits in (8, 4, 4, 4, 12))


def queue(tree, path):
    return [f"{path}/{node}" for node in sorted(children(tree, path), key=lambda n: n[-10:])]


def watchers(store):
    """How many sessions watch each node's data."""
    found = re.findall(r"^(/.*)\n((?:\t.*\n)+)", store.server.ask("wchp"), re.MULTILINE)
    return {path: sessions.count("\n") for path, sessions in found if store.namespace in path}


@pytest.mark.parametrize("name", c_tests.names("zookeeper_guest"))
def test_api(store, name):
    # On a busy machine, a server that has just started takes over 5 s for hundreds of claims.
    c_tests.run("zookeeper_guest", name, TEST_STORE=store.url(timeout="60s"))


def test_a_claim_is_an_ephemeral_node_named_as_curator_names_it(store, tree, agents):
    agent = agents(f"{store.base_url()}/apps/{store.namespace}?namespace=a%2Fb")
    held = agent.hold("orders/é.", label="nightly run")
    [node] = queue(tree, f"/apps/{store.namespace}/a%2Fb/orders%2F%C3%A9%2E")
    assert re.search(f"/_c_{UUID}-lock-0000000000$", node)
    data, stat = tree.get(node)
    assert re.fullmatch(rf"holdfast1 \S+ {agent.process.pid} nightly run\0\S+", data.decode())
    assert stat.ephemeralOwner
    assert held.token == stat.czxid * 64


def test_each_waiter_watches_only_the_node_that_blocks_it(store, tree, agents):
    holder, *waiters = (agents(store.url()) for _ in range(6))
    held = holder.hold("n")
    queue_behind(holder, "n", waiters)
    nodes = queue(tree, f"/{store.namespace}/n")
    wait_until(lambda: watchers(store) == dict.fromkeys(nodes[:-1], 1), "one watch on each")
    holder.unlock(hold=held.hold)
    assert waiters[0].receive().status == "OK"
    wait_until(lambda: watchers(store) == dict.fromkeys(nodes[1:-1], 1), "one watch on each")
    assert not any(waiter.has_replied() for waiter in waiters[1:])


def test_a_waiter_whose_predecessor_gives_up_still_waits_for_the_holder(store, agents):
    holder, quitter, last = (agents(store.url()) for _ in range(3))
    held = holder.hold("n")
    queue_behind(holder, "n", [quitter, last])
    quitter.cancel()
    assert quitter.receive().status == "CANCELLED"
    assert not last.has_replied(0.3)
    holder.unlock(hold=held.hold)
    assert last.receive().status == "OK"


def test_a_handover_costs_the_next_waiter_no_request(store, agents):
    holder, waiter = agents(store.url()), agents(store.url())

    def round_trips():
        held, before = holder.hold("n"), waiter.info().round_trips
        waiter.send("lock", name="n", wait=FOREVER)
        wait_until(lambda: watchers(store), "the waiter's watch")
        holder.unlock(hold=held.hold)
        granted, after = waiter.receive(), waiter.info().round_trips
        waiter.unlock(hold=granted.hold)
        return after - before

    # One to queue and one to watch. A wait that a busy machine stretches to a second adds a look.
    assert min(round_trips() for _ in range(5)) == 2


def test_threads_of_one_client_share_nodes_and_each_get_a_token(store, agents):
    crowd = [agents(store.url()) for _ in range(2)]
    for agent in crowd:
        agent.send("contend", name="n", threads=16, rounds=25)
    holds = assert_exclusive(*[agent.receive() for agent in crowd])
    assert len(holds) == 800
    assert len({hold.token // 64 for hold in holds}) < 400


def test_a_waiter_whose_node_is_deleted_queues_again(store, tree, agents):
    holder, waiter = agents(store.url()), agents(store.url())
    held = holder.hold("n")
    waiter.send("lock", name="n", wait=FOREVER)
    path = f"/{store.namespace}/n"
    wait_until(lambda: watchers(store), "the waiter's watch")
    tree.delete(queue(tree, path)[1])
    wait_until(lambda: len(queue(tree, path)) == 2, "a new claim")
    holder.unlock(hold=held.hold)
    assert waiter.renew(hold=waiter.receive().hold).status == "OK"


def test_a_lock_can_be_broken_only_at_once(store, agents):
    holder, operator = agents(store.url()), agents(store.url())
    held = holder.hold("n")
    gentle = operator.revoke(name="n", token=held.token)
    assert gentle.status == "UNSUPPORTED"
    assert "--now" in gentle.error
    assert operator.revoke(name="n", token=held.token + 64, now=True).status == "NOT_FOUND"
    assert holder.renew(hold=held.hold).status == "OK"
    assert operator.revoke(name="n", token=held.token, now=True).status == "OK"
    assert operator.lock(name="n").token > held.token
    assert holder.renew(hold=held.hold).status == "LOST"


@pytest.mark.parametrize(
    ("node", "status", "mend"),
    [
        ("_c_x-future-0000000001", "UNSUPPORTED", "upgrade holdfast"),
        ("_c_x-__WRIT__0000000001", "INVALID", "compat=curator-rw"),
    ],
)
def test_a_node_of_another_format_is_an_error_that_names_it(
    store, tree, agents, node, status, mend
):
    path = f"/{store.namespace}/n"
    tree.create(f"{path}/{node}", makepath=True)
    refused = agents(store.url()).lock(name="n", wait=FOREVER)
    assert refused.status == status
    assert node in refused.error
    assert mend in refused.error
    wait_until(lambda: children(tree, path) == [node], "the claim to be withdrawn")


def test_hosts_that_are_down_are_passed_over(store, agents):
    hosts = [f"127.0.0.1:{port}" for port in (free_port(), store.port)]
    for _ in range(6):  # a client starts at a random one
        agent = agents(f"zookeeper://{','.join(hosts)}/?namespace={store.namespace}")
        assert agent.unlock(hold=agent.hold("n").hold).status == "OK"


@pytest.mark.parametrize(
    ("url", "cause"),
    [
        ("zk:///root", "a host is missing"),
        ("zk://{host}/a//b", "'/a//b' is not a ZooKeeper path"),
        ("zk://{host}/a/..", "is not a ZooKeeper path"),
        ("zk://{host}?compat=redisson", "use curator or curator-rw"),
        ("zk://{host}?replicas=1", "replicas"),
        ("zk://alice@{host}", "user:password"),
    ],
)
def test_a_bad_url_is_refused_with_the_cause(store, agents, url, cause):
    opened = agents(url.format(host=f"127.0.0.1:{store.port}")).opened
    assert opened.status == "INVALID"
    assert cause in opened.error


def signed_in(store, credentials):
    return store.url().replace("zk://", f"zk://{credentials}@")


def test_only_the_urls_credentials_can_change_its_nodes(store, tree, agents):
    owner = agents(signed_in(store, "alice:s3cret%3A"))
    held = owner.hold("n")
    assert owner.put(key="k", value="v").status == "OK"
    assert owner.diagnose().warnings == []
    with store.server.client(auth_data=[("digest", "alice:s3cret:")]) as inside:
        [node] = queue(inside, f"/{store.namespace}/n")
    for change in (
        lambda: tree.delete(node),
        lambda: tree.set(node, b""),
        lambda: tree.create(f"/{store.namespace}/n/_c_x-lock-0000000000"),
        lambda: tree.set(f"/{store.namespace}/.records/k", b""),
    ):
        with pytest.raises(NoAuthError):
            change()

    for url in store.url(), signed_in(store, "alice:wr0ng"):
        other = agents(url)
        for reply in (
            other.ping(),
            other.lock(name="n", wait=FOREVER),
            other.lock(name="new", wait=FOREVER),
            other.revoke(name="n", now=True),
            other.put(key="k", value="x"),
            other.list(),
        ):
            assert reply.status == "DENIED"
            assert "password" in reply.error
            assert "wr0ng" not in reply.error
    assert owner.renew(hold=held.hold).status == "OK"
    assert agents(signed_in(store, "alice:s3cret%3A")).lock(name="n").status == "BUSY"


def test_credentials_outlast_a_reconnection(link, agents):
    agent = agents(signed_in(link, "alice:s3cret"))
    held = agent.hold("n")
    link.reset()
    wait_until(lambda: agent.renew(hold=held.hold).status != "UNAVAILABLE", "a reconnection")
    assert agent.unlock(hold=held.hold).status == "OK"


def test_a_namespace_that_anyone_can_change_draws_a_warning(store, tree, agents):
    tree.create(f"/{store.namespace}")
    [warning] = agents(signed_in(store, "alice:s3cret")).diagnose().warnings
    assert "can be changed without the URL's credentials" in warning
