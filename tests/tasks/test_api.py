"""The C tests of this folder."""

import pytest

from harness import c_tests

PROGRAM = "tasks"
NAMES = c_tests.names(PROGRAM)

BY_LINK = [name for name in NAMES if name.startswith("by_link")]
UNSUPPORTED = "a_store_without_tasks_says_so"
ON_A_CLUSTER = "adds_keep_their_order_while_the_client_finds_its_way"
# The core decides these, whatever the store.
IN_THE_CORE = [
    "the_loss_of_a_task_is_an_event",
    "closing_a_client_uses_up_the_attempts_that_it_had_begun",
]


@pytest.mark.needs("tasks")
@pytest.mark.parametrize(
    "name", sorted({*NAMES} - {*BY_LINK, *IN_THE_CORE, UNSUPPORTED, ON_A_CLUSTER})
)
def test_api(store, name):
    c_tests.run(PROGRAM, name, TEST_STORE=store.url())


@pytest.mark.only("redis")
@pytest.mark.parametrize("name", IN_THE_CORE)
def test_core(store, name):
    c_tests.run(PROGRAM, name, TEST_STORE=store.url())


@pytest.mark.only("redis", "postgres", "mariadb", "mysql")
@pytest.mark.parametrize("name", BY_LINK)
def test_faults(store, link, name):
    c_tests.run_with_link(PROGRAM, name, store, link)


@pytest.mark.only("cluster")
def test_adds_keep_their_order_on_a_cluster(store):
    c_tests.run(PROGRAM, ON_A_CLUSTER, TEST_STORE=store.url())


@pytest.mark.only("zookeeper")
def test_a_store_without_tasks_says_so(store):
    c_tests.run(PROGRAM, UNSUPPORTED, TEST_STORE=store.url())
