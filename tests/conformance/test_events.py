"""The C tests of events/, on every store and in every layout."""

import pytest

from harness import c_tests

PROGRAM = "conformance_events"

# These are large, and what they fill is the client's memory, not the store.
IN_MEMORY = [
    "a_start_past_the_pending_limit_is_refused_until_an_event_is_read",
    "a_crowd_that_times_out_on_one_name_is_busy",
    "a_crowd_with_one_owner_key_that_times_out_is_busy",
    "an_idle_crowd_with_a_cancel_leaves_the_processor_alone",
    "reports_that_a_stuck_callback_has_no_room_for_are_dropped_and_counted",
]

# These need no queue on the store and no shared mode, and their names are paths.
EVERY_LAYOUT = [
    "each_start_gives_one_event_with_the_result_of_the_blocking_call",
    "a_cancel_that_races_with_the_grant_agrees_with_the_event",
    "a_try_just_after_an_unlock_has_started_is_granted",
    "the_default_owner_never_reenters_and_a_key_does",
    "blocking_and_other_callers_are_served_in_one_order",
    "a_loss_comes_once_after_its_grant_with_its_tag",
    "many_locks_in_flight_on_few_names_never_overlap",
    "a_shutdown_cancels_what_is_pending_and_leaves_the_holds_to_be_unlocked",
]
REDIS_LAYOUTS = "redisson", "redisson-fenced", "redisson-rw", "spring", "setnx"


@pytest.mark.parametrize("name", [n for n in c_tests.names(PROGRAM) if n not in IN_MEMORY])
def test_events(store, link, name):
    c_tests.run_with_link(PROGRAM, name, store, link)


@pytest.mark.only("redis")
@pytest.mark.parametrize("name", IN_MEMORY)
def test_limits(store, link, name):
    c_tests.run_with_link(PROGRAM, name, store, link)


@pytest.mark.only("redis")
@pytest.mark.parametrize("compat", REDIS_LAYOUTS)
@pytest.mark.parametrize("name", EVERY_LAYOUT)
def test_redis_layouts(store, link, compat, name):
    c_tests.run_with_link(PROGRAM, name, store, link, compat=compat)


@pytest.mark.only("zookeeper")
@pytest.mark.parametrize("compat", ["curator", "curator-rw"])
@pytest.mark.parametrize("name", EVERY_LAYOUT)
def test_zookeeper_layouts(store, link, compat, name):
    c_tests.run_with_link(PROGRAM, name, store, link, compat=compat)
