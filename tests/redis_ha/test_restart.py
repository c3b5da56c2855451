"""A server that forgets."""

import pytest

from harness.agent import FOREVER
from harness.process import now
from harness.stores.redis import RedisServer


@pytest.fixture
def server(running, tmp_path):
    return running(RedisServer(tmp_path))


def test_restart_wait_keeps_a_forgotten_hold_exclusive_to_its_end(server, agents):
    base = f"redis://127.0.0.1:{server.port}?lease=2s"
    holder, successor = agents(base), agents(f"{base}&restart_wait=2s")
    assert successor.ping().status == "OK"
    held = holder.hold("n")
    holder.freeze()  # so that no renewal tells it
    server.kill()
    restarted = now()
    server.start()

    refused = successor.lock(name="n")
    assert (refused.status, "restart_wait=" in refused.error) == ("UNAVAILABLE", True)
    assert successor.put(key="k", value="v").status == "OK"
    granted = successor.hold("n")
    assert granted.at > restarted + 2 > held.at + held.remaining / 1000
    assert granted.token > held.token
    assert agents(f"{base}&restart_wait=1s").lock(name="other").status == "OK"


def test_restart_wait_does_not_delay_the_news_of_a_loss(server, agents):
    holder = agents(f"redis://127.0.0.1:{server.port}?restart_wait=1s")
    held = holder.hold("n")
    server.kill()
    server.start()
    assert holder.renew(hold=held.hold).status == "LOST"


def test_restart_wait_is_refused_where_the_uptime_is_secret(server, agents):
    server.ask("ACL", "SETUSER", "app", "on", ">pw", "~*", "+@all", "-info")
    agent = agents(f"redis://app:pw@127.0.0.1:{server.port}?restart_wait=1s")
    refused = agent.lock(name="n", wait=FOREVER)
    assert (refused.status, "restart_wait= needs INFO" in refused.error) == ("DENIED", True)


def test_the_warning_about_persistence_goes_once_restart_wait_covers_the_lease(server, agents):
    def warnings(query):
        return agents(f"redis://127.0.0.1:{server.port}?lease=10s&{query}").diagnose().warnings

    assert "persistence" in "".join(warnings(""))
    assert "shorter than the lease" in "".join(warnings("restart_wait=9s"))
    assert warnings("restart_wait=10s") == []


@pytest.mark.stores("redis")
def test_tokens_rise_across_flushall(store, agents):
    agent = agents(store.url())
    old = agent.hold("n")
    for node in store.primaries() if hasattr(store, "nodes") else [store.server]:
        node.ask("FLUSHALL")
    assert agents(store.url()).hold("n").token > old.token
    assert agent.renew(hold=old.hold).status == "LOST"
