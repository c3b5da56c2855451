"""Spring Integration's JdbcLockRegistry, in versions 6 and 7."""

import contextlib
import time
import uuid
from pathlib import Path

import pytest

from harness.maven import TEST_FLAGS, java_command
from harness.peer_tables import SPRING_TTL_MS, PeerTable
from interop.peer import Peer, assert_no_update_is_lost
from interop.sql_peers import assert_each_blocks_the_other

pytestmark = pytest.mark.only("postgres", "mariadb", "mysql")

VERSIONS = {"spring6": "6.5.3", "spring7": "7.2.0"}


@pytest.fixture(scope="session")
def _jvms():
    with contextlib.ExitStack() as stack:
        yield {}, stack


@pytest.fixture(params=VERSIONS)
def table(request, store):
    return PeerTable(store, request.param)


@pytest.fixture
def spring(table, _jvms):
    """Its zone is not UTC, to show that this does not matter."""
    started, stack = _jvms
    if table.layout not in started:
        command = java_command(
            Path(__file__).parent / "spring_jdbc",
            "SpringJdbcPeer",
            flags=(*TEST_FLAGS, "-Duser.timezone=Asia/Tokyo"),
            spring=VERSIONS[table.layout],
        )
        started[table.layout] = stack.enter_context(contextlib.closing(Peer(command)))
    return started[table.layout]


def registry(table, ttl_ms=SPRING_TTL_MS, region="DEFAULT"):
    return f"{table.jdbc_url()} {table.prefix} {region} {ttl_ms}"


def test_no_update_is_lost(table, spring, agents, tmp_path):
    agent = agents(table.url())
    assert_no_update_is_lost(spring, registry(table), agent, "n", tmp_path / "counter", rounds=5)


def test_each_side_blocks_the_other(table, spring, agents):
    agent = agents(table.url(region="shop", skew=None))
    for name in "orders é/1", str(uuid.uuid4()).upper(), "1-2-3-4-5":
        assert_each_blocks_the_other(spring, registry(table, region="shop"), agent, name)


def test_a_hold_outlasts_springs_time_to_live_and_its_sweep(table, spring, agents):
    """Whatever holdfast was told of that time."""
    agent, kind = agents(table.url()), registry(table, ttl_ms=100)
    held = agent.hold("n", lease=3600000)
    time.sleep(0.2)
    assert spring.call("deleteExpired", kind, "n") == "ok"
    assert spring.call("lock", kind, "n", 0) == "busy"
    assert agent.renew(hold=held.hold).status == "OK"


def test_each_side_takes_over_from_a_dead_holder_and_is_not_touched_by_it(table, spring, agents):
    ttl = {"ttl": "500ms"} if table.layout == "spring6" else {}
    agent, kind = agents(table.url(**ttl)), registry(table, ttl_ms=500)
    assert spring.call("lock", kind, "n", 0) == "ok"
    held = agent.hold("n", lease=2000)
    assert spring.call("renew", kind, "n") == spring.call("unlock", kind, "n") == "lost"
    assert agent.renew(hold=held.hold).status == "OK"
    agent.freeze()
    assert spring.call("lock", kind, "n", 30000) == "ok"
    agent.thaw()
    assert agent.unlock(hold=held.hold).status == "LOST"
    assert spring.call("unlock", kind, "n") == "ok"


def test_springs_hold_can_be_broken(table, spring, agents):
    agent = agents(table.url())
    assert spring.call("lock", registry(table), "n", 0) == "ok"
    assert len(agent.claims("n")[0].id) == 36
    assert agent.revoke(name="n", now=True).status == "OK"
    assert spring.call("unlock", registry(table), "n") == "lost"
