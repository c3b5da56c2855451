"""The C tests of this folder, on every store."""

import pytest

from harness import c_tests

TASKS = "one_failed_allocation_in_a_task_is_reported_or_survived"
COLLECTIONS = "one_failed_allocation_in_a_collection_is_reported_or_survived"
METRICS = "one_failed_allocation_leaves_no_metrics_out"
WATCHES = "one_failed_allocation_in_a_watch_is_reported_or_survived"
PERMITS = "one_failed_allocation_with_permits_is_reported_or_survived"
HANDLES = "one_failed_allocation_with_a_handle_is_reported_or_survived"
RUNS = "one_failed_allocation_in_a_run_is_reported_or_survived"
SPECIAL = RUNS, HANDLES, TASKS, METRICS, COLLECTIONS, WATCHES, PERMITS
EVERYWHERE = [name for name in c_tests.names("allocations") if name not in SPECIAL]


@pytest.mark.parametrize("name", EVERYWHERE)
def test_allocations(store, name):
    c_tests.run("allocations", name, TEST_STORE=store.url())


@pytest.mark.only("redis", "postgres", "sqlite")
def test_allocations_for_tasks(store):
    c_tests.run("allocations", TASKS, TEST_STORE=store.url())


@pytest.mark.only("postgres", "sqlite")
def test_allocations_for_collections(store):
    c_tests.run("allocations", COLLECTIONS, TEST_STORE=store.url())


@pytest.mark.only("redis", "sqlite")
def test_allocations_for_metrics(store):
    c_tests.run("allocations", METRICS, TEST_STORE=store.url())


@pytest.mark.only("redis", "sqlite", "etcd")
def test_allocations_for_watches(store):
    c_tests.run("allocations", WATCHES, TEST_STORE=store.url())


@pytest.mark.only("zookeeper", "sqlite")
def test_allocations_for_permits(store):
    c_tests.run("allocations", PERMITS, TEST_STORE=store.url())


@pytest.mark.only("redis", "etcd")
def test_allocations_for_handles(store):
    c_tests.run("allocations", HANDLES, TEST_STORE=store.url())


@pytest.mark.only("redis")
def test_allocations_for_runs(store):
    c_tests.run("allocations", RUNS, TEST_STORE=store.url())
