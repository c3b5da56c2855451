"""Changing a hold: its label, its lease and its mode. amend/ has what needs no second process."""

import pytest

from harness import c_tests
from harness.agent import FOREVER
from harness.process import wait_until

NAME = "/n"  # legal in every layout
LABEL = "10.0.0.7:80 'é' \"%s\" \\ {x}"
MINUTE = 60_000
HOUR = 60 * MINUTE

over_tcp = pytest.mark.not_stores("sqlite")


def downgradable(store):
    """The parameters of a layout in which this store can downgrade."""
    return {"compat": "curator-rw"} if store.family == "zookeeper" else {}


def shown(agent):
    """The claims, as X or S for holders and x or s for waiters."""
    return "".join("xXsS"[2 * claim.shared + claim.held] for claim in agent.claims(NAME))


def queue(observer, waiter, **mode):
    count = len(shown(observer))
    waiter.send("lock", name=NAME, wait=FOREVER, **mode)
    wait_until(lambda: len(shown(observer)) > count, "the claim to queue")


def check_label(holder, other, **mode):
    held = holder.hold(NAME, label="before", **mode)
    [before] = other.claims(NAME)
    for label in LABEL, LABEL, "", "x" * 255:
        assert holder.set_label(hold=held.hold, label=label).status == "OK"
        [after] = other.claims(NAME)
        assert after.label == label
        for field in "id", "shared", "held", "token", "host", "pid":
            assert getattr(after, field) == getattr(before, field)
        assert after.left == before.left == -1 or 0 < after.left <= holder.check(hold=0).lease + 10
    assert other.lock(name=NAME).status == "BUSY"
    assert holder.renew(hold=held.hold).status == "OK"
    assert holder.unlock(hold=held.hold).status == "OK"
    assert other.claims(NAME) == []


def test_a_new_label_changes_nothing_else_and_a_broken_hold_cannot_change(store, agents):
    url = store.url(**downgradable(store))
    holder, other = agents(url), agents(url)
    check_label(holder, other)
    for call, now in ("set_label", True), ("downgrade", store.family == "zookeeper"):
        if call == "downgrade" and "shared" in store.lacks:
            continue
        held = holder.hold(NAME, label="old")
        assert other.revoke(name=NAME, now=now).status == "OK"
        if now:
            successor = other.hold(NAME, label="old")
        assert getattr(holder, call)(hold=held.hold, label="new").status == "LOST"
        assert holder.check(hold=held.hold).status == "LOST"
        assert [(it.label, it.shared) for it in other.claims(NAME)] == [("old", False)]
        holder.unlock(hold=held.hold)
        if now:
            assert other.unlock(hold=successor.hold).status == "OK"


@pytest.mark.needs("shared")
def test_a_downgrade_lets_in_the_readers_ahead_of_a_writer(store, agents):
    url = store.url(**downgradable(store))
    holder, reader, writer, late = (agents(url) for _ in range(4))
    held = holder.hold(NAME, label="mine")
    queue(holder, reader, shared=True)
    queue(holder, writer)
    queue(holder, late, shared=True)
    for _ in range(2):
        assert holder.downgrade(hold=held.hold).status == "OK"
        assert shown(holder) == "SSxs"
    assert holder.claims(NAME)[0].label == "mine"
    read = reader.receive()
    assert reader.unlock(hold=read.hold).status == "OK"
    assert holder.renew(hold=held.hold).status == "OK"
    assert shown(holder) == "Sxs"
    assert not writer.has_replied()
    assert holder.unlock(hold=held.hold).status == "OK"
    assert writer.receive().token > held.token
    assert shown(holder) == "Xs"


@pytest.mark.not_stores("zookeeper")
@pytest.mark.needs("shared")
def test_a_downgrade_takes_a_seat_of_the_limit_that_the_waiters_ask_for(store, agents):
    holder, first, second = (agents(store.url()) for _ in range(3))
    held = holder.hold(NAME)
    queue(holder, first, limit=2)
    queue(holder, second, limit=2)
    for limit in 0, 3:
        refused = holder.downgrade(hold=held.hold, limit=limit)
        assert refused.status == "INVALID"
        assert f"limit of 2, not {limit}" in refused.error
    assert shown(holder) == "Xss"
    assert holder.lock(name=NAME).status == "INVALID"  # a copy of those requests might yet succeed
    assert holder.downgrade(hold=held.hold, limit=2).status == "OK"
    assert holder.downgrade(hold=held.hold, limit=3).status == "INVALID"
    assert holder.lock(name=NAME).status == "INVALID"
    assert shown(holder) == "SSs"
    assert holder.claims(NAME)[0].token == held.token
    assert holder.unlock(hold=held.hold).status == "OK"
    assert first.receive().status == second.receive().status == "OK"


@over_tcp
@pytest.mark.needs("shared")
def test_a_downgrade_outlasts_a_lost_reply_and_a_late_claim(store, link, agents):
    layout = downgradable(store)
    holder, other = agents(link.url(**layout)), agents(store.url(**layout))
    holder.downgrade(hold=holder.hold("/warm").hold)
    if store.family != "zookeeper":  # whose requests do not outlive their connection
        link.hold_request(b"contested")
    held = holder.hold("/contested")
    faults = link.faults
    link.drop_reply(b"__READ__" if store.family == "zookeeper" else b"contested")
    assert holder.downgrade(hold=held.hold).status == "OK"
    assert link.faults == faults + 1
    link.deliver_late()
    assert [claim.shared for claim in other.claims("/contested")] == [True]
    assert holder.unlock(hold=held.hold).status == "OK"
    assert other.lock(name="/contested").status == "OK"


@pytest.mark.only("redis")
def test_a_downgrade_in_doubt_counts_as_shared(store, link, agents):
    holder, other = agents(link.url(timeout="2s")), agents(store.url())
    held = holder.hold(NAME)
    link.cut()
    assert holder.downgrade(hold=held.hold).status == "IN_DOUBT"
    assert holder.lock(name=NAME).status == "INVALID"
    link.heal()
    assert holder.downgrade(hold=held.hold).status == "OK"
    assert other.lock(name=NAME, shared=True).status == "OK"


@pytest.mark.only("redis", "mariadb")
def test_a_refusal_proves_nothing_after_a_request_that_may_yet_arrive(store, link, agents):
    holder, waiter = agents(link.url()), agents(store.url())
    held = holder.hold(NAME)
    assert holder.set_label(hold=held.hold).status == "OK"  # loads the script
    queue(holder, waiter, limit=2)
    link.hold_request(NAME.encode())
    assert holder.downgrade(hold=held.hold).status == "IN_DOUBT"
    waiter.cancel()
    assert waiter.receive().status == "CANCELLED"
    wait_until(lambda: shown(holder) == "X", "the waiter to withdraw")
    link.deliver_late()
    wait_until(lambda: shown(holder) == "S", "the late downgrade")
    assert holder.lock(name=NAME).status == "INVALID"


@pytest.mark.only("redis", "mariadb")
def test_a_change_that_arrives_after_the_unlock_leaves_the_next_hold_alone(store, link, agents):
    holder = agents(link.url())
    held = holder.hold(NAME)
    assert holder.set_label(hold=held.hold).status == "OK"  # loads the script
    link.hold_request(b"belated")
    assert holder.set_label(hold=held.hold, label="belated").status == "OK"
    wait_until(lambda: link.faults == 1, "the request to be kept")
    assert holder.unlock(hold=held.hold).status == "OK"
    holder.hold(NAME, label="next")
    link.deliver_late()
    assert [claim.label for claim in holder.claims(NAME)] == ["next"]


def check_lease(holder, other, **mode):
    held = holder.hold(NAME, lease=HOUR, label="mine", **mode)
    for lease in 2 * HOUR, 5 * MINUTE:
        assert holder.set_lease(hold=held.hold, lease=lease).status == "OK"
        [claim] = other.claims(NAME)
        assert lease - 2 * MINUTE < claim.left <= lease + 10
        assert (claim.label, claim.token, claim.shared) == ("mine", held.token, bool(mode))
    for lease in -1, 0, 499, 24 * HOUR + 1:
        assert holder.set_lease(hold=held.hold, lease=lease).status == "INVALID"
    return held


@pytest.mark.only("redis", "postgres", "mariadb", "mysql", "sqlite", "etcd")
def test_a_lease_is_set_either_way_on_every_seat_and_then_ends(store, agents):
    holder, other = agents(store.url()), agents(store.url())
    held = check_lease(holder, other, limit=3, permits=3)
    queue(holder, other)
    assert holder.set_lease(hold=held.hold, lease=500).status == "OK"
    assert other.receive().status == "OK"
    assert holder.set_lease(hold=held.hold, lease=HOUR).status == "LOST"
    assert shown(holder) == "X"


@pytest.mark.only("redis")
def test_a_lease_is_set_in_the_peers_layouts(store, agents):
    for compat in "setnx", "redisson", "redisson-rw":
        holder = agents(store.url(compat=compat))
        assert holder.unlock(hold=check_lease(holder, holder).hold).status == "OK"
    other = agents(store.url(compat="redisson-rw"))
    held, stays = holder.hold(NAME, shared=True), other.hold(NAME, shared=True)
    assert holder.set_lease(hold=held.hold, lease=MINUTE).status == "UNSUPPORTED"
    assert holder.set_lease(hold=held.hold, lease=500).status == "OK"
    wait_until(lambda: shown(other) == "S", "one reader's lease to end")
    assert other.renew(hold=stays.hold).status == "OK"


@pytest.mark.only("redis", "postgres", "mariadb")
def test_a_new_lease_that_may_yet_arrive_is_not_reported_as_set(store, link, agents):
    """After HF_OK the hold may be renewed and relied on, and a late copy would cut it short."""
    holder = agents(link.url())
    held = holder.hold("/contested", lease=HOUR)
    assert holder.set_label(hold=held.hold).status == "OK"  # loads the script
    link.hold_request(b"contested")
    assert holder.set_lease(hold=held.hold, lease=5 * MINUTE).status == "IN_DOUBT"
    assert holder.claims("/contested")[0].left > 5 * MINUTE + 10  # so it was not sent again


@pytest.mark.only("redis", "zookeeper")
def test_a_layout_that_cannot_downgrade_keeps_the_hold_exclusive(store, agents):
    layouts = {
        "redis": [("setnx", {}, 0), ("redisson", {}, 0), ("redisson-rw", {}, 2)]
        + [("redisson-rw", {"lease": 31000}, 0)],
        "zookeeper": [(None, {}, 0), ("curator", {}, 0), ("curator-rw", {}, 2)],
    }
    for compat, options, limit in layouts[store.family]:
        url = store.url(**({"compat": compat} if compat else {}))
        holder, other = agents(url), agents(url)
        check_label(holder, other)
        held = holder.hold(NAME, **options)
        assert holder.downgrade(hold=held.hold, limit=limit).status == "UNSUPPORTED"
        assert shown(other) == "X"
        assert holder.lock(name=NAME).status == "OK"
        holder.close()


@pytest.mark.only("redis")
def test_a_redisson_writer_becomes_a_reader(store, agents):
    url = store.url(compat="redisson-rw")
    holder, other = agents(url), agents(url)
    check_label(holder, other, shared=True)
    held = holder.hold(NAME)
    other.send("lock", name=NAME, wait=FOREVER, shared=True)
    assert holder.downgrade(hold=held.hold).status == "OK"
    assert other.unlock(hold=other.receive().hold).status == "OK"
    assert [(it.shared, it.token) for it in other.claims(NAME)] == [(True, held.token)]
    assert other.lock(name=NAME).status == "BUSY"
    assert holder.renew(hold=held.hold).status == "OK"
    assert holder.unlock(hold=held.hold).status == "OK"
    assert other.lock(name=NAME).status == "OK"


@pytest.mark.only("redis")
@pytest.mark.parametrize("name", c_tests.names("conformance_amend"))
def test_in_one_process(store, api, name):
    c_tests.run("conformance_amend", name, TEST_STORE=store.url(), TEST_FAMILY=store.family)


@pytest.mark.only("zookeeper")
def test_a_handle_follows_the_node_that_a_downgrade_leaves(store):
    name = "a_handle_from_before_a_downgrade_still_reaches_the_hold"
    url = store.url(compat="curator-rw")
    c_tests.run("conformance_amend", name, TEST_STORE=url, TEST_FAMILY=store.family)
