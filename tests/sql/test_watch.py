"""What a watch, which polls, leaves of a SQL server."""

import pytest

from cli.conftest import shell  # noqa: F401 (a fixture)
from harness.process import wait_until
from harness.stores.sql_user import SqlUser


@pytest.mark.only("postgres")
def test_a_watch_keeps_no_connection_that_is_scarce(store, shell):  # noqa: F811
    shell.ok("run", "n", "true")
    user = SqlUser(store, limit=1)
    watch = shell.start("watch", "n", "--store", user.url())
    assert watch.stdout.readline().endswith(" n is free\n")
    wait_until(lambda: user.sessions() == 0, "the watch to close its connection")
    shell.hold("n")
    assert " n is held by " in watch.stdout.readline()
