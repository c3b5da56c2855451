"""A failover that leads new connections to another server, while the old ones still work."""

import contextlib
import socket
import time

import pytest

from harness.agent import FOREVER
from harness.process import now, open_files, wait_until
from harness.proxy import Proxy
from sql.test_schema import add_user

pytestmark = pytest.mark.only("postgres", "mariadb", "mysql")

LISTENERS = "SELECT 1 FROM pg_stat_activity WHERE query LIKE 'LISTEN %'"


class SlowToConnect(Proxy):
    delay = 0

    def _serve(self, client, target_port):
        time.sleep(self.delay)
        super()._serve(client, target_port)


@pytest.fixture
def slow(store, agents):
    """A proxy on which each new connection waits for `delay` seconds."""
    assert agents(store.url(timeout="60s")).ping().status == "OK"
    with contextlib.closing(SlowToConnect(store.port)) as proxy:
        yield proxy


@pytest.fixture(params=["one address", "two hosts"])
def failover(request, store, link, pair, agents):
    """A URL that leads to `store`, and a function after which it leads to `pair`."""
    assert agents(pair.primary.url(timeout="60s")).ping().status == "OK"
    if request.param == "one address":
        return link.url(lease="3s"), lambda: link.lead_to(pair.port)
    link.refusing = True
    link.lead_to(pair.port)
    return store.url(port=f"{link.port},127.0.0.1:{store.port}", lease="3s"), link.heal


def test_a_holder_learns_of_it_within_a_lease(failover, agents):
    url, fail_over = failover
    holder = agents(url)
    held = holder.hold("n")
    fail_over()
    assert holder.watch(hold=held.hold, wait=3000).status == "LOST"


def test_a_client_that_takes_only_short_holds_follows(failover, agents):
    url, fail_over = failover
    brief = agents(url)
    brief.unlock(hold=brief.hold("n").hold)
    fail_over()
    agents(url).hold("n", lease=60000)
    time.sleep(3 / 4)
    assert brief.lock(name="n").status == "BUSY"


@pytest.mark.only("postgres")
def test_the_listener_follows(store, link, pair, agents):
    for server in store, pair.primary:
        agents(server.url(timeout="60s")).hold("n")
    agents(link.url(lease="2s")).send("lock", name="n", wait=FOREVER)
    wait_until(lambda: store.ask(LISTENERS), "the listener")
    link.lead_to(pair.port)
    wait_until(lambda: pair.ask(LISTENERS) and not store.ask(LISTENERS), "the listener to move")


@pytest.mark.only("postgres")
def test_the_listener_leaves_a_primary_that_went_silent(store, link, pair, agents):
    for server in store, pair.primary:
        agents(server.url(timeout="60s")).hold("n")
    both = store.url(port=f"{link.port},127.0.0.1:{pair.port}", timeout="2s")
    agents(both).send("lock", name="n", wait=FOREVER)
    wait_until(lambda: store.ask(LISTENERS), "the listener")
    link.cut()
    wait_until(lambda: pair.ask(LISTENERS), "the listener to move")


def test_a_hold_lasts_only_if_the_promoted_replica_knows_of_its_grant(pair, agents):
    with contextlib.closing(pair.link()) as link:
        admin = agents(pair.primary.url(lease="1h", timeout="60s"))
        early, late = agents(link.url(lease="4s")), agents(link.url(lease="4s"))
        admin.hold("late")
        blocker = admin.hold("early")
        for name, waiter in ("early", early), ("late", late):
            waiter.send("lock", name=name, wait=FOREVER)
            wait_until(lambda name=name: len(admin.claims(name)) == 2, "the claim to queue")
        admin.unlock(hold=blocker.hold)
        kept = early.receive()
        pair.ask("UPDATE holdfast_claims SET expires = expires + 60000000")

        pair.wait_for_replica(False)
        pair.promote(stop_primary=False)
        assert admin.revoke(name="late", now=True).status == "OK"
        forgotten = late.receive()
        assert late.renew(hold=forgotten.hold).status == "OK"
        link.lead_to(pair.port)
        assert late.watch(hold=forgotten.hold, wait=4000).status == "LOST"
        pair.replica.stop()
        wait_until(lambda: early.renew(hold=kept.hold).status == "OK", "a renewal")


def test_a_holder_that_moves_to_a_former_primary_is_warned_and_granted_nothing(pair, agents):
    assert agents(pair.primary.url(timeout="60s")).ping().status == "OK"
    pair.promote(stop_primary=False)
    with contextlib.closing(pair.link()) as first, socket.create_server(("127.0.0.1", 0)) as silent:
        hosts = f"{first.port},127.0.0.1:{pair.replica.port}"
        holder = agents(pair.url(port=hosts, lease="4s", timeout="30s"))
        held = holder.hold("n", lease=3600_000)
        first.lead_to(silent.getsockname()[1])
        wait_until(lambda: not holder.claims("n"), "the client to move")
        assert holder.renew(hold=held.hold).status == "LOST"
        assert holder.lock(name="free", wait=3000).status == "UNAVAILABLE"
    assert agents(pair.primary.url()).lock(name="n").status == "BUSY"


def test_a_holder_that_can_make_no_new_connection_keeps_its_lock(empty, agents):
    name, url = add_user(empty)
    assert agents(empty.url(timeout="60s")).ping().status == "OK"
    if empty.dialect == "postgres":
        empty.ask(f"GRANT ALL ON ALL TABLES IN SCHEMA public TO {name}")
    holder = agents(f"{url}&lease=3s")
    held = holder.hold("n")
    empty.ask(
        f"ALTER USER {name} {'PASSWORD' if empty.dialect == 'postgres' else 'IDENTIFIED BY'} 'new'"
    )
    assert agents(url).ping().status == "DENIED"
    assert holder.watch(hold=held.hold, wait=3500).status == "OK"


@pytest.mark.only("postgres")
def test_short_calls_that_fail_to_check_do_not_keep_a_renewal_from_it(store, slow, pair, agents):
    assert agents(pair.primary.url(timeout="60s")).ping().status == "OK"
    holder = agents(store.url(port=slow.port, lease="8s"))
    held = holder.hold("n")
    slow.delay = 0.3  # more than the check of a short wait gets, and less than a renewal's
    slow.lead_to(pair.port)
    # A busy machine can make a renewal's check run out of time too. The next one gets longer.
    two_leases_later = now() + 16
    while holder.check(hold=held.hold).status == "OK":
        assert now() < two_leases_later
        holder.lock(name=f"never renewed {now()}", wait=1, max_hold=8000)
        time.sleep(0.02)


@pytest.mark.only("postgres")
def test_a_holder_that_is_slow_to_connect_still_learns_within_a_lease(store, slow, pair, agents):
    assert agents(pair.primary.url(timeout="60s")).ping().status == "OK"
    slow.delay = 1.2
    holder = agents(store.url(port=slow.port, lease="15s", timeout="10s"))
    held = holder.hold("n")
    slow.lead_to(pair.port)
    assert holder.watch(hold=held.hold, wait=15000).status == "LOST"


@pytest.mark.only("postgres")
def test_a_check_that_hangs_does_not_use_up_the_lease_of_a_claim(store, slow, agents):
    agent = agents(store.url(port=slow.port, lease="4s", timeout="10s"))
    assert agent.ping().status == "OK"
    slow.delay = 6
    time.sleep(1)
    assert agent.lock(name="n").status == "OK"


def test_the_checks_stay_within_the_stated_connections(store, agents):
    agent = agents(store.url(lease="500ms", timeout="60s"))
    agent.hold("renewed", lease=2000)
    agent.send("contend", name="n", shared=True, threads=12)
    counts = []
    for _ in range(100):
        time.sleep(0.01)
        agent.freeze()
        counts.append(sum("socket" in file for file in open_files(agent.process.pid)))
        agent.thaw()
    assert 4 <= max(counts) <= 5
    agent.cancel()
    assert agent.receive().holds  # a reply that outgrows its pipe would keep the agent from exiting
