"""The parts of the conformance suite that need neither a limit nor a gentle break."""

import pytest

from harness import c_tests

EVERY_LAYOUT = [
    "a_handle_shows_another_client_whether_a_hold_is_live",
    "a_hold_removed_on_the_store_is_reported_by_call_callback_and_descriptor",
    "a_loser_can_neither_reenter_nor_touch_its_successor",
    "unlock_reports_a_loss_that_no_renewal_has_noticed",
    "list_takes_its_prefix_literally",
    "distinct_names_never_collide",
    "a_wait_lasts_until_its_deadline_and_leaves_nothing",
    "timeouts_and_cancels_that_race_with_grants_leave_nothing_renewed",
    "several_names_are_taken_all_or_none",
    "a_detached_lock_outlives_its_client_for_one_lease_at_a_time",
    "a_record_refuses_a_lower_fence_even_while_it_is_absent",
]
WITH_READERS = [
    "a_held_lock_is_busy_until_it_is_released",
    "reentry_keeps_the_token_and_lease_and_asks_nothing_of_the_store",
]
WITH_A_QUEUE = [
    "waiters_are_served_in_order_of_arrival_with_rising_tokens",
    "a_crowd_of_threads_puts_one_claim_on_the_store_and_each_gets_its_own_token",
    "a_hold_granted_after_a_wait_gets_its_whole_lease",
]
CASES = [(compat, name) for compat in ("redisson-fenced", "setnx") for name in EVERY_LAYOUT]
CASES += [("redisson-rw", name) for name in EVERY_LAYOUT + WITH_READERS]
CLUSTER_CASES = [("shedlock", name) for name in EVERY_LAYOUT]
CLUSTER_CASES += [("redisson-fair", name) for name in EVERY_LAYOUT + WITH_A_QUEUE]


@pytest.mark.only("redis")
@pytest.mark.parametrize(("compat", "name"), CASES)
def test_api(store, api, compat, name):
    c_tests.run("conformance", name, TEST_STORE=store.url(compat=compat), TEST_FAMILY=store.family)


@pytest.mark.only("redis", "cluster")
@pytest.mark.parametrize(("compat", "name"), CLUSTER_CASES)
def test_api_on_one_server_and_a_cluster(store, agents, api, compat, name):
    url = store.url(compat=compat)
    is_cluster = hasattr(store, "nodes")
    if is_cluster and (compat, name) == ("redisson-fair", "distinct_names_never_collide"):
        # With stray braces, Redisson's names for the lock and its queue are in different slots.
        assert agents(url).lock(name="a}b").status == "UNSUPPORTED"
    else:
        c_tests.run("conformance", name, TEST_STORE=url, TEST_FAMILY=store.family)
