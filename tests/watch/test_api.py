"""The C tests of this folder. What only the core decides runs on few stores."""

import pytest

from harness import c_tests

CHANGES = "each_change_of_the_holders_is_reported_and_nothing_else"
EXPIRY = "a_hold_that_expires_is_reported"
CROWD = "a_thousand_watches_share_a_thread_and_those_of_one_name_their_looks"
OUTAGE = "every_watch_hears_of_a_silent_store_and_of_its_return"
RACES = "threads_start_and_end_watches_until_a_callback_shuts_their_client_down"
ELSEWHERE = CHANGES, EXPIRY, CROWD, OUTAGE, RACES
CORE = [name for name in c_tests.names("watches") if name not in ELSEWHERE]


def test_changes(store, link):
    c_tests.run_with_link("watches", CHANGES, store, link)


@pytest.mark.only("sqlite")
@pytest.mark.parametrize("name", [*CORE, EXPIRY])
def test_core(store, link, name):
    c_tests.run_with_link("watches", name, store, link)


@pytest.mark.only("sqlite", "redis")
def test_crowd(store, link):
    """One store takes many names in a request, and the other takes one."""
    c_tests.run_with_link("watches", CROWD, store, link)


@pytest.mark.only("postgres", "redis")
def test_outage(store, link):
    c_tests.run_with_link("watches", OUTAGE, store, link)


@pytest.mark.only("sqlite", "redis", "zookeeper", "etcd")
def test_races(store, link):
    c_tests.run_with_link("watches", RACES, store, link)
