"""A release's clients announce nothing, and today's watch sees their holds all the same."""

import json

from release.layouts import NAME


def test_a_watch_sees_a_released_clients_hold(store, old, clients, shell):
    holder = clients(old, store.url())
    watch = shell.start("watch", NAME, "--json")

    def holders():
        return json.loads(watch.stdout.readline())["holders"]

    assert holders() == []
    held = holder.hold(NAME)
    assert [claim["token"] for claim in holders()] == [held.token]
    assert holder.unlock(hold=held.hold).status == "OK"
    assert holders() == []
