"""The ways to reach a single server, and being refused by it."""

import contextlib

import pytest

from harness.agent import FOREVER, assert_exclusive
from harness.process import wait_until
from harness.stores.redis import RedisServer
from harness.tour import LAYOUTS


@pytest.fixture
def start(tmp_path):
    with contextlib.ExitStack() as stack:

        def start_server(*options, **settings):
            server = RedisServer(tmp_path, *options, **settings)
            stack.callback(server.kill)
            return server.start()

        yield start_server


def test_a_password_with_any_characters_works_and_is_never_shown(start, agents):
    server = start("--requirepass", "s3/c@r:t", password="s3/c@r:t")
    address = f"127.0.0.1:{server.port}"
    agents(f"redis://:s3%2Fc%40r:t@{address}").hold("n")
    for credentials in "", ":hunter2@", "nobody:hunter2@":
        refused = agents(f"redis://{credentials}{address}").lock(name="n", wait=FOREVER)
        assert refused.status == "DENIED"
        assert "password" in refused.error
        assert "hunter2" not in refused.error


def test_a_user_without_channels_polls_and_one_without_keys_is_denied(start, agents):
    server = start()
    server.ask("ACL", "SETUSER", "app", "on", ">pw", "~holdfast:*", "resetchannels", "+@all")
    url = f"redis://app:pw@127.0.0.1:{server.port}"
    crowd = [agents(url) for _ in range(3)]
    for agent in crowd:
        agent.send("contend", name="n", rounds=5, work_us=2000)
    assert len(assert_exclusive(*[agent.receive() for agent in crowd])) == 15
    assert agents(f"{url}?namespace=other").lock(name="n", wait=FOREVER).status == "DENIED"


def test_database_numbers_and_namespaces_keep_locks_apart(start, agents):
    base = f"valkey://127.0.0.1:{start().port}"
    for place in "", "/3", "/3?namespace=other":
        assert agents(base + place).lock(name="n").status == "OK"
    assert agents(f"{base}/0").lock(name="n").status == "BUSY"
    refused = agents(f"{base}/99").lock(name="n", wait=FOREVER)
    assert (refused.status, "database" in refused.error) == ("INVALID", True)


def test_a_unix_socket_and_ipv6_lead_to_the_same_lock(start, agents, tmp_path):
    server = start("--unixsocket", tmp_path / "s", "--bind", "127.0.0.1", "::1")
    agents(f"redis+unix://{tmp_path}/s").hold("n")
    for host in "[::1]", "localhost":
        assert agents(f"redis://{host}:{server.port}").lock(name="n").status == "BUSY"


def test_a_full_server_is_not_busy_and_still_renews_and_releases(start, agents):
    server = start()
    holder, waiter = (agents(f"redis://127.0.0.1:{server.port}") for _ in range(2))
    lone, contested = holder.hold("lone"), holder.hold("contested")
    waiter.send("lock", name="contested", wait=FOREVER)
    wait_until(lambda: len(holder.claims("contested")) == 2, "the claim to queue")
    server.ask("CONFIG", "SET", "maxmemory", "1")

    refused = holder.lock(name="new")
    assert (refused.status, "full" in refused.error) == ("UNAVAILABLE", True)
    for held in lone, contested:
        assert holder.renew(hold=held.hold).status == "OK"
        assert holder.unlock(hold=held.hold).status == "OK"
    server.ask("CONFIG", "SET", "maxmemory", "0")
    assert waiter.receive().status == "OK"


def test_a_full_server_renews_and_releases_in_every_layout(start, agents):
    server = start()
    holds = {}
    for compat in LAYOUTS:
        url = f"redis://127.0.0.1:{server.port}?compat={compat}&namespace={compat}"
        agent = agents(url + "&at_least=1h" * (compat == "shedlock"))
        holds[compat] = agent, agent.hold("n").hold
    # A fair lock's release gives an overdue waiter time to take its turn.
    server.ask("RPUSH", "redisson_lock_queue:{redisson-fair:n}", "java")
    server.ask("ZADD", "redisson_lock_timeout:{redisson-fair:n}", 1, "java")
    server.ask("CONFIG", "SET", "maxmemory", "1")
    statuses = {
        compat: [agent.renew(hold=hold).status, agent.unlock(hold=hold).status]
        for compat, (agent, hold) in holds.items()
    }
    assert statuses == {compat: ["OK", "OK"] for compat in LAYOUTS}
    assert {agent.lock(name="new").status for agent, _ in holds.values()} == {"UNAVAILABLE"}


@pytest.mark.parametrize("policy", ["allkeys-lru", "volatile-lru"])
def test_eviction_draws_a_warning_and_is_reported_as_loss(start, agents, policy):
    server = start("--maxmemory-policy", policy)
    holder = agents(f"redis://127.0.0.1:{server.port}?lease=3s")
    assert any("eviction" in warning for warning in holder.diagnose().warnings)
    held = holder.hold("n")
    server.ask("CONFIG", "SET", "maxmemory", "1")
    wait_until(lambda: not server.ask("KEYS", "*:lock:*"), "the lock to be evicted")
    assert holder.watch(hold=held.hold, wait=60000).status == "LOST"


def test_a_restart_with_persistence_keeps_the_hold(start, agents):
    server = start("--appendonly", "yes", "--appendfsync", "always")
    holder, other = (agents(f"redis://127.0.0.1:{server.port}") for _ in range(2))
    assert holder.diagnose().warnings == []
    held = holder.hold("n")
    server.kill()
    server.start()
    assert holder.renew(hold=held.hold).status == "OK"
    assert other.lock(name="n").status == "BUSY"


def test_tokens_rise_past_an_old_snapshot(start, agents):
    server = start()
    agent = agents(f"redis://127.0.0.1:{server.port}")
    agent.unlock(hold=agent.hold("n").hold)
    server.ask("SAVE")
    forgotten = agent.hold("n")
    agent.unlock(hold=forgotten.hold)
    server.kill()
    server.start()
    assert agent.hold("n").token > forgotten.token
