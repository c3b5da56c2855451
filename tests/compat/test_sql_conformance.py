"""The parts of the conformance suite that need only exclusive locks, in the peers' tables."""

import pytest

from harness import c_tests
from harness.peer_tables import LAYOUTS, PeerTable

pytestmark = pytest.mark.only("postgres", "mariadb", "mysql")

EVERY_LAYOUT = [
    "a_handle_shows_another_client_whether_a_hold_is_live",
    "a_hold_removed_on_the_store_is_reported_by_call_callback_and_descriptor",
    "a_loser_can_neither_reenter_nor_touch_its_successor",
    "unlock_reports_a_loss_that_no_renewal_has_noticed",
    "a_wait_lasts_until_its_deadline_and_leaves_nothing",
    "several_names_are_taken_all_or_none",
]
# The layouts share the code that these try, so each runs in one, and they take turns.
ANY_LAYOUT = [
    "a_detached_lock_outlives_its_client_for_one_lease_at_a_time",
    "timeouts_and_cancels_that_race_with_grants_leave_nothing_renewed",
    "a_record_refuses_a_lower_fence_even_while_it_is_absent",
    "the_store_tells_its_time",
    "names_given_in_opposite_orders_do_not_deadlock",
    "closing_releases_the_locks_and_leaks_no_thread_or_descriptor",
    "a_shutdown_ends_every_call_whose_request_has_no_reply",
]
CASES = [(layout, name) for layout in LAYOUTS for name in EVERY_LAYOUT]
CASES += [(LAYOUTS[index % len(LAYOUTS)], name) for index, name in enumerate(ANY_LAYOUT)]
CASES += [("shedlock", "list_takes_its_prefix_literally")]


@pytest.mark.parametrize(("layout", "name"), CASES)
def test_api(store, api, link, layout, name):
    c_tests.run_with_link("conformance", name, store, link, **PeerTable(store, layout).params)


@pytest.mark.parametrize("layout", ["shedlock", "spring7"])
@pytest.mark.parametrize("name", c_tests.names("conformance_detached"))
def test_detached_locks(store, layout, name):
    url = PeerTable(store, layout).url()
    c_tests.run("conformance_detached", name, TEST_STORE=url, TEST_FAMILY=store.family)
