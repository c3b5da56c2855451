"""A failover behind one address, which moves new connections and leaves open ones as they are."""

import contextlib
import socket
import time

import pytest

from harness.agent import FOREVER
from harness.follower import following
from harness.process import now, wait_until
from harness.proxy import Proxy
from harness.stores.redis_tls import RedisTls
from redis_ha.family import promote, url

NO_INFO = ('rename-command INFO ""',)
NO_INFO_OR_ROLE = (*NO_INFO, 'rename-command ROLE ""')

# A move stays hidden from a holder that needs more than a sixth of its lease to connect. This
# leaves a busy machine two thirds of a second.
LEASE = 4


def assert_lost_within_a_lease(holder, held, lease):
    moved = now()
    loss = holder.watch(hold=held.hold, wait=3000 * lease)
    assert loss.status == "LOST"
    assert loss.held_at < moved + lease


def wait_for_renewals(holder, count):
    before = holder.info().renewals
    wait_until(lambda: holder.info().renewals >= before + count, "renewals", timeout=20)


@pytest.mark.parametrize(
    ("config", "query"), [((), ""), ((), "replicas=0"), (NO_INFO_OR_ROLE, "compat=redisson")]
)
def test_a_hold_moves_with_its_address_to_a_promoted_replica(families, agents, config, query):
    family = families(*config)
    replica, address = family.add_replica(), family.proxy()
    holder, rival = (agents(url(address, f"lease=3s&{query}")) for _ in range(2))
    held = holder.hold("n")
    wait_until(family.replicated, "the replica to have the hold")
    promote(replica)
    address.lead_to(replica.port)
    assert rival.lock(name="n", wait=3500).status == "BUSY"
    assert holder.unlock(hold=held.hold).status == "OK"
    assert rival.lock(name="n").status == "OK"


@pytest.mark.parametrize(("config", "layout"), [((), ""), (NO_INFO, "compat=setnx")])
def test_a_hold_is_lost_within_its_own_lease_where_the_new_server_lacks_it(
    families, agents, config, layout
):
    family = families(*config)
    address, other = family.proxy(), family.server()
    holder = agents(url(address, f"lease=1h&{layout}"))
    held = holder.hold("n", lease=LEASE * 1000)
    address.lead_to(other.port)
    assert_lost_within_a_lease(holder, held, LEASE)


def test_a_holder_stays_while_the_address_leads_to_a_replica(family, agents):
    replica, address = family.add_replica(), family.proxy()
    holder = agents(url(address, f"lease={LEASE}s"))
    held = holder.hold("n")
    address.lead_to(replica.port)
    wait_for_renewals(holder, 3)
    promote(replica)
    replica.ask("FLUSHALL")
    assert_lost_within_a_lease(holder, held, LEASE)


def test_an_address_is_followed_to_a_replica_that_takes_writes(family, agents):
    replica, address = family.add_replica(), family.proxy()
    client = agents(url(address, "lease=2s"))
    assert client.ping().status == "OK"
    replica.ask("CONFIG", "SET", "replica-read-only", "no")
    address.lead_to(replica.port)
    agents(url(address, "replicas=0")).hold("n")
    time.sleep(0.5)  # a quarter of the lease
    assert client.lock(name="n").status == "BUSY"


def test_a_replica_that_has_just_left_counts_again_if_the_address_refuses(family, agents):
    replica, address = family.add_replica(), family.proxy()
    holder = agents(url(address, "lease=3s"))
    held = holder.hold("n")
    promote(replica)
    assert holder.renew(hold=held.hold).status == "OK"
    replica.ask("CONFIG", "SET", "requirepass", "another")
    address.lead_to(replica.port)
    time.sleep(0.1)  # a thirty-second of the lease
    assert_lost_within_a_lease(holder, held, 3)


def test_a_short_wait_over_a_slow_link_spends_no_time_on_a_check(family, agents):
    agents(url(family.primary)).hold("n")  # so that the server has the script
    address = family.proxy()
    address.reply_delay = 0.8  # more than half of the wait
    client = agents(url(address, "lease=2s"))
    assert client.ping().status == "OK"
    time.sleep(0.5)  # a quarter of the lease
    assert client.lock(name="free", wait=1500, lease=60000).status == "OK"


def test_a_socket_that_comes_to_lead_elsewhere_is_followed(family, agents, tmp_path):
    for name in "old", "new":
        family.server(f"unixsocket {tmp_path / name}")
    holder = agents(f"redis+unix://{tmp_path}/old?lease={LEASE}s")
    held = holder.hold("n")
    (tmp_path / "new").replace(tmp_path / "old")
    assert_lost_within_a_lease(holder, held, LEASE)


def test_an_address_is_followed_over_tls(running, agents, tmp_path):
    old, new = (running(RedisTls(tmp_path / name)) for name in ("old", "new"))
    trusted = old.authority.path
    trusted.write_text(trusted.read_text() + new.authority.path.read_text())
    with contextlib.closing(Proxy(old.port)) as address:
        holder = agents(f"{old.base_url(address.port)}&lease={LEASE}s")
        held = holder.hold("n")
        address.lead_to(new.port)
        assert_lost_within_a_lease(holder, held, LEASE)
        holder.close()


@pytest.mark.parametrize("config", [(), NO_INFO])
def test_short_holds_records_and_messages_follow_the_address(families, agents, config):
    family = families(*config)
    address, new = family.proxy(), family.server()
    client = agents(url(address, "lease=2s"))
    stayer, mover = agents(url(family.primary)), agents(url(new))
    stayer.hold("old")
    assert client.lock(name="old", wait=100).status == "BUSY"
    wait_until(lambda: family.primary.ask("PUBSUB", "CHANNELS", "holdfast:*"), "the subscription")
    taken = mover.hold("n")
    address.lead_to(new.port)
    time.sleep(0.5)  # a quarter of the lease

    assert client.lock(name="n").status == "BUSY"
    assert client.put(key="k", value="v").status == "OK"
    assert mover.get(key="k").value == "v"
    client.send("lock", name="n", wait=FOREVER)
    wait_until(lambda: new.ask("PUBSUB", "CHANNELS", "holdfast:*"), "the subscription to move")
    assert mover.unlock(hold=taken.hold).status == "OK"
    assert client.receive().token > taken.token


@pytest.mark.parametrize("config", [(), NO_INFO])
def test_a_missing_replica_has_the_address_checked_at_once(families, agents, config):
    family = families(*config)
    replica, address = family.add_replica(), family.proxy()
    client = agents(url(address, "lease=1h"))
    client.hold("before")
    promote(replica)
    address.lead_to(replica.port)
    agents(url(replica)).hold("n")
    assert client.lock(name="n").status == "BUSY"


def test_the_address_is_checked_more_often_once_a_replica_has_left(family, agents):
    replica, address = family.add_replica(), family.proxy()
    client = agents(url(address, "lease=16s"))
    held = client.hold("before")
    promote(replica)
    assert client.renew(hold=held.hold).status == "OK"
    address.lead_to(replica.port)
    agents(url(replica)).hold("n")
    time.sleep(0.5)  # a thirty-second of the lease
    assert client.lock(name="n").status == "BUSY"


def test_a_missing_replica_is_waited_for_until_the_address_can_be_checked(family, agents):
    replica, address = family.add_replica(), family.proxy()
    client = agents(url(address))
    held = client.hold("n")
    address.refusing = True
    promote(replica)
    assert client.renew(hold=held.hold).status == "UNAVAILABLE"
    address.heal()
    assert client.renew(hold=held.hold).status == "OK"


@pytest.mark.parametrize("config", [(), NO_INFO, NO_INFO_OR_ROLE])
def test_a_replica_that_leaves_costs_no_hold(families, agents, config):
    family = families(*config)
    replica = family.add_replica()
    holder = agents(url(family.primary, "lease=3s"))
    held = holder.hold("n")
    replica.kill()
    wait_for_renewals(holder, 1)
    assert holder.put(key="k", value="v").status == "OK"
    assert holder.unlock(hold=held.hold).status == "OK"


def test_replicas_keeps_the_old_primary_from_confirming_before_the_address_moves(family, agents):
    replica = family.add_replica()
    lenient, strict = (agents(url(family.primary, query)) for query in ("", "replicas=1"))
    assert any("before the address leads to it" in w for w in lenient.diagnose().warnings)
    assert not any("replica" in warning for warning in strict.diagnose().warnings)
    promote(replica)
    assert strict.lock(name="n").status == "UNAVAILABLE"


@pytest.mark.parametrize("setting", [("requirepass", "rotated"), ("maxclients", 1)])
def test_a_holder_keeps_its_lock_while_new_connections_are_refused(families, agents, setting):
    family = families(*NO_INFO)
    holder = agents(url(family.primary, "lease=2s"))
    held = holder.hold("n")
    family.primary.ask("CONFIG", "SET", *setting)
    wait_for_renewals(holder, 3)
    assert holder.unlock(hold=held.hold).status == "OK"


def test_a_holder_keeps_its_lock_while_new_connections_get_no_answer(family, agents):
    address = family.proxy()
    holder = agents(url(address, "lease=3s"))
    held = holder.hold("n")
    with socket.create_server(("127.0.0.1", 0)) as silent:
        address.lead_to(silent.getsockname()[1])
        wait_for_renewals(holder, 3)
    assert holder.unlock(hold=held.hold).status == "OK"


@pytest.mark.parametrize("config", [(), NO_INFO])
def test_checking_an_address_fails_no_request_and_leaves_no_connection(families, agents, config):
    family = families(*config)
    family.add_replica()
    address = family.proxy()
    client = agents(url(address, "lease=500ms"))
    client.send("contend", name="n", threads=8, lease=30000, work_us=100)
    time.sleep(1.5)  # a dozen checks
    client.cancel()
    assert client.receive().failures == []
    wait_until(lambda: address.connections <= 6, "the replaced connections to close")


def test_a_watch_moves_with_its_address_however_long_its_lease(family, agents):
    replica, address = family.add_replica(), family.proxy()
    with following() as followers:
        follower = followers(url(address, "lease=1h")).watch("n")
        promote(replica)
        agents(url(replica)).hold("n", label="new")
        address.lead_to(replica.port)
        follower.sees("n: new")
