"""Errors that a server gives only in a race, raised here by a trigger."""

import pytest


@pytest.mark.stores("mariadb", "mysql")
def test_a_commit_that_a_replication_hook_failed_is_an_outage(empty, agents):
    agent = agents(empty.url())
    agent.hold("first")
    empty.ask(
        "CREATE TRIGGER hook BEFORE INSERT ON holdfast_claims FOR EACH ROW"
        " SIGNAL SQLSTATE 'HY000' SET MYSQL_ERRNO = 3100, MESSAGE_TEXT = 'Error on observer'"
    )
    reply = agent.lock(name="second", wait=0)
    assert (reply.status, "Error on observer" in reply.error) == ("UNAVAILABLE", True)
