"""The C tests of detached/."""

import pytest

from harness import c_tests

PROGRAM = "conformance_detached"
EVERYWHERE = "a_hold_is_detached_by_one_client_and_attached_by_another"


@pytest.mark.only("redis", "postgres", "sqlite", "zookeeper", "etcd")
def test_attach_and_detach(store):
    c_tests.run(PROGRAM, EVERYWHERE, TEST_STORE=store.url(), TEST_FAMILY=store.family)


@pytest.mark.only("redis", "postgres", "mariadb", "sqlite", "etcd")
@pytest.mark.parametrize("name", [name for name in c_tests.names(PROGRAM) if name != EVERYWHERE])
def test_ids_and_keeping(store, name):
    c_tests.run(PROGRAM, name, TEST_STORE=store.url(), TEST_FAMILY=store.family)
