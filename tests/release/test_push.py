"""A release's clients announce nothing, and today's watch hears of their holds all the same."""

import pytest

from harness.follower import await_quiet, following


@pytest.mark.only("redis", "zookeeper")
def test_a_released_client_s_hold_is_pushed_to_a_watch(store, old, clients):
    holder = clients(old, store.url())
    with following() as followers:
        follower = followers(store.url()).watch_among_many("n")
        await_quiet(follower)
        held = holder.hold("n", label="released")
        follower.sees("n: released")
        holder.unlock(hold=held.hold)
        follower.sees("n:")
