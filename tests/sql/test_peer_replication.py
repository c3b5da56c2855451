"""A peer's table has the safeguards that holdfast's own have against a failover."""

import pytest

from harness.peer_tables import PeerTable
from harness.process import wait_until
from sql.test_replication import interrupted, silent_replica

pytestmark = pytest.mark.only("postgres", "mariadb", "mysql")


@pytest.mark.parametrize("layout", ["shedlock", "spring7"])
def test_a_write_that_no_replica_confirmed_does_not_count(store, pair, agents, layout):
    """The lease is shorter than what the row has left, so a renewal need change no time."""
    table = PeerTable(pair.primary, layout)
    agent = agents(table.url(lease="1h", timeout="2s" if store.name == "mysql" else "30s"))
    held = agent.hold("held")
    assert agent.set_lease(hold=held.hold, lease=7200000).status == "OK"
    with silent_replica(pair):
        assert interrupted(pair, agent, "renew", hold=held.hold).status == "UNAVAILABLE"
        assert interrupted(pair, agent, "lock", name="free").status == "UNAVAILABLE"
    wait_until(lambda: agent.renew(hold=held.hold).status == "OK", "a renewal")
    agent.hold("free")


@pytest.mark.only("mariadb", "mysql")
def test_a_server_that_turns_read_only_takes_no_write_even_from_root(store, agents, configure):
    table = PeerTable(store, "shedlock")
    agent = agents(table.url(lease="1h"))
    held = agent.hold("held")
    before = table.rows()
    configure(read_only=1)
    for reply in agent.renew(hold=held.hold), agent.lock(name="free"):
        assert (reply.status, "read-only" in reply.error) == ("UNAVAILABLE", True)
    assert table.rows() == before
