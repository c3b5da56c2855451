"""Redisson's locks, on a single server and on a Cluster."""

import time

import pytest

from interop.peer import assert_no_update_is_lost
from interop.redis_peers import WAIT_MS, assert_each_blocks_the_other, assert_release_is_heard, url

pytestmark = [pytest.mark.stores("redis"), pytest.mark.not_stores("sentinel")]

LAYOUTS = [("redisson", "lock"), ("redisson-fenced", "fenced"), ("redisson-rw", "write")]
LAYOUTS += [("redisson-fair", "fair")]
CONFLICTS = [(*layout, False) for layout in LAYOUTS]
CONFLICTS += [("redisson-rw", "write", True), ("redisson-rw", "read", False)]


@pytest.mark.parametrize(("compat", "kind"), LAYOUTS)
def test_no_update_is_lost(store, redisson, agents, tmp_path, compat, kind):
    agent = agents(url(store, compat))
    assert_no_update_is_lost(redisson(), kind, agent, store.namespace, tmp_path / "counter")


@pytest.mark.parametrize("name", ["%s é/1", "{%s}:1"])
@pytest.mark.parametrize(("compat", "kind", "shared"), CONFLICTS)
def test_each_side_blocks_and_wakes_the_other(store, redisson, agents, compat, kind, shared, name):
    agent, name = agents(url(store, compat)), name % store.namespace
    assert_each_blocks_the_other(redisson(), kind, agent, name, shared)
    assert_release_is_heard(redisson(), kind, agent, name, shared)


def test_both_sides_draw_tokens_from_one_sequence(store, redisson, agents):
    peer, agent, name = redisson(), agents(url(store, "redisson-fenced")), store.namespace
    tokens = []
    for _ in range(3):
        tokens.append(int(peer.call("token", name)))
        peer.call("unlock", "fenced", name)
        held = agent.hold(name)
        tokens.append(held.token)
        agent.unlock(hold=held.hold)
    assert tokens == [1, 2, 3, 4, 5, 6]


def test_a_reentered_lock_is_held_until_its_last_unlock(store, redisson, agents):
    peer, agent, name = redisson(), agents(url(store, "redisson")), store.namespace
    assert [peer.call("lock", "lock", name, 0) for _ in range(2)] == ["ok", "ok"]
    peer.call("unlock", "lock", name)
    assert agent.lock(name=name).status == "BUSY"
    peer.call("unlock", "lock", name)
    assert agent.lock(name=name).status == "OK"


@pytest.mark.parametrize("first_to_leave", ["redisson", "holdfast"])
def test_readers_share_and_outlast_their_leases_and_each_other(
    store, redisson, agents, first_to_leave
):
    peer, name = redisson(watchdog_ms=3000), store.namespace
    reader, writer = (agents(url(store, "redisson-rw", lease="3s")) for _ in range(2))
    assert peer.call("lock", "read", name, 0) == "ok"
    held = reader.hold(name, shared=True, label="a {label}:write")
    time.sleep(3.5)
    assert [claim.shared for claim in writer.claims(name)] == [True, True]

    def redisson_leaves():
        assert peer.call("unlock", "read", name) == "ok"

    def holdfast_leaves():
        assert reader.unlock(hold=held.hold).status == "OK"

    leavers = [redisson_leaves, holdfast_leaves]
    for leave in leavers if first_to_leave == "redisson" else reversed(leavers):
        assert writer.lock(name=name).status == "BUSY"
        leave()
    assert writer.lock(name=name).status == "OK"


def test_a_writer_that_becomes_a_reader_lets_readers_in(store, redisson, agents):
    peer, agent, name = redisson(), agents(url(store, "redisson-rw")), store.namespace
    assert [peer.call("lock", kind, name, 0) for kind in ("write", "read")] == ["ok", "ok"]
    assert agent.lock(name=name, shared=True).status == "BUSY"
    peer.call("unlock", "write", name)
    assert agent.lock(name=name).status == "BUSY"
    assert agent.lock(name=name, shared=True).status == "OK"
    peer.call("unlock", "read", name)


def test_a_downgrade_lets_redissons_reader_in_and_keeps_its_writer_out(store, redisson, agents):
    peer, agent, name = redisson(), agents(url(store, "redisson-rw")), store.namespace
    held = agent.hold(name)
    peer.send("lock", "read", name, WAIT_MS)
    assert not peer.has_replied(0.3)
    assert agent.downgrade(hold=held.hold).status == "OK"
    assert peer.receive() == "ok"
    assert agent.set_label(hold=held.hold, label="reading").status == "OK"
    assert peer.call("unlock", "read", name) == "ok"
    assert peer.call("lock", "write", name, 0) == "busy"
    assert agent.unlock(hold=held.hold).status == "OK"
    assert peer.call("lock", "write", name, 0) == "ok"
    assert peer.call("unlock", "write", name) == "ok"


def test_a_release_spares_the_readers_of_a_client_with_several_locks(store, redisson, agents):
    """Redisson 3.52 then lets the readers' own lease keys expire while it renews the locks."""
    peer, agent = redisson(watchdog_ms=3000), agents(url(store, "redisson-rw"))
    names = [f"{store.namespace}:{i}" for i in range(3)]
    for name in names:
        assert peer.call("lock", "read", name, 0) == "ok"
    time.sleep(3.5)
    for name in names:
        assert agent.unlock(hold=agent.hold(name, shared=True).hold).status == "OK"
        assert agent.lock(name=name).status == "BUSY"
        assert peer.call("unlock", "read", name) == "ok"


@pytest.mark.parametrize(("compat", "kind"), [*LAYOUTS, ("redisson-rw", "read")])
def test_redisson_s_hold_is_listed_and_can_be_broken(store, redisson, agents, compat, kind):
    peer, agent, name = redisson(), agents(url(store, compat)), store.namespace
    assert peer.call("lock", kind, name, WAIT_MS) == "ok"
    [lock] = agent.list(prefix=name).locks
    [claim] = lock.claims
    assert (lock.name, claim.shared, claim.token) == (name, kind == "read", 0)
    assert claim.id.endswith(":1")  # the peer's main thread
    assert 0 < claim.left <= 30000
    assert agent.revoke(name=name, now=True).status == "OK"
    assert agent.lock(name=name).status == "OK"


def test_a_forced_unlock_is_reported_as_a_loss(store, redisson, agents):
    agent, name = agents(url(store, "redisson", lease="2s")), store.namespace
    held = agent.hold(name)
    assert redisson().call("force", "lock", name) == "ok"
    assert agent.watch(hold=held.hold, wait=WAIT_MS).status == "LOST"


def test_the_wrong_layout_is_named(store, redisson, agents):
    peer = redisson()
    for kind, wrong, right in (
        ("lock", "redisson-rw", "redisson "),
        ("read", "setnx", "redisson-rw"),
    ):
        name = store.namespace + kind
        assert peer.call("lock", kind, name, 0) == "ok"
        refusal = agents(url(store, wrong)).lock(name=name, wait=WAIT_MS)
        assert refusal.status == "INVALID"
        assert f"'{name}'" in refusal.error
        assert f"compat={right}" in refusal.error
        peer.call("unlock", kind, name)
