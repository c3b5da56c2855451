"""Children that open a client of their own. The TLS tests of the SQL servers run this there too."""

import pytest

from harness import c_tests
from harness.stores.redis_tls import RedisTls

(BUSY_PARENT,) = c_tests.names("fork_children")


def test_children_of_a_busy_parent(store):
    c_tests.run("fork_children", BUSY_PARENT, TEST_STORE=store.url())
    if store.name == "sqlite":
        assert store.ask("PRAGMA integrity_check") == [("ok",)]


def test_children_of_a_parent_that_is_busy_with_tls_and_name_lookups(tmp_path):
    server = RedisTls(tmp_path)
    try:
        server.start()
        url = server.url().replace("127.0.0.1", "localhost")
        c_tests.run("fork_children", BUSY_PARENT, TEST_STORE=url)
    finally:
        server.stop()


@pytest.mark.only("sqlite")
@pytest.mark.parametrize("name", c_tests.names("fork_sqlite"))
def test_sqlite(store, name):
    c_tests.run("fork_sqlite", name, TEST_STORE=store.url(), TEST_FILE=str(store.path))


@pytest.mark.only("sqlite")
@pytest.mark.parametrize("name", c_tests.names("fork_gate"))
def test_gate(store, name):
    c_tests.run("fork_gate", name, TEST_STORE=store.url())
