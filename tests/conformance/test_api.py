"""The C tests of this folder, on every store."""

import pytest

from harness import c_tests

RENEWALS = "a_broken_connection_does_not_lose_a_short_lease_behind_many_long_ones"
DETACHED = [
    "a_cancel_ends_the_last_renewal_of_a_detached_lock",
    "the_deadline_ends_the_last_renewal_of_a_detached_lock",
]
GENERAL = [name for name in c_tests.names("conformance") if name not in (RENEWALS, *DETACHED)]


@pytest.mark.parametrize("name", GENERAL)
def test_api(store, api, link, name):
    c_tests.run_with_link("conformance", name, store, link)


@pytest.mark.only("redis")
def test_renewals_after_a_reconnect(store, api, link):
    """It needs many locks quickly."""
    c_tests.run_with_link("conformance", RENEWALS, store, link)


@pytest.mark.needs("queue")
@pytest.mark.not_stores("sqlite", "zookeeper")
@pytest.mark.parametrize("name", DETACHED)
def test_detached_locks(store, link, name):
    """They need a detached lock granted by message, and a link that cuts off one client."""
    c_tests.run_with_link("conformance", name, store, link)
