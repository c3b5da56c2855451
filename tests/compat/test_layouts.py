"""The layouts of other libraries, without those libraries. tests/interop has the real ones."""

import subprocess
import uuid

import pytest
from redis.crc import key_slot

from harness import HOLDFAST
from harness.agent import FOREVER
from harness.process import PATIENCE, wait_until

pytestmark = pytest.mark.only("redis")

# One for each script.
shapes = pytest.mark.parametrize("compat", ["redisson", "redisson-rw", "setnx"])
JAVA = f"{uuid.uuid4()}:1"


@pytest.fixture
def server(store):
    with store.server.client(decode_responses=True) as client:
        yield client


@shapes
def test_a_hold_is_renewed_past_its_lease_and_a_dead_holder_s_is_not(store, agents, compat):
    holder, waiter = (agents(store.url(compat=compat, lease="2s")) for _ in range(2))
    held = holder.hold("n", shared=compat == "redisson-rw")
    waiter.send("lock", name="n", wait=FOREVER)
    assert holder.watch(hold=held.hold, wait=2500).status == "OK"
    assert not waiter.has_replied()
    holder.kill()
    assert waiter.receive().token > held.token


@shapes
@pytest.mark.parametrize("fault", ["drop_request", "drop_reply"])
def test_a_lost_claim_or_release_leaves_one_hold_and_then_none(store, link, agents, compat, fault):
    agent = agents(link.url(compat=compat))
    agent.unlock(hold=agent.hold("n").hold)
    getattr(link, fault)(b"claim")
    held = agent.hold("n")
    assert [claim.token for claim in agent.claims("n")] == [held.token]
    getattr(link, fault)(b"release")
    assert agent.unlock(hold=held.hold).status == "OK"
    assert link.faults == 2
    assert store.residue() == []


@shapes
def test_a_late_release_does_not_touch_the_same_client_s_next_hold(store, link, agents, compat):
    agent = agents(link.url(compat=compat))
    agent.unlock(hold=agent.hold("n").hold)
    first = agent.hold("n")
    link.hold_request(b"release")
    assert agent.unlock(hold=first.hold).status == "OK"
    second = agent.hold("n")
    link.deliver_late()
    assert agent.renew(hold=second.hold).status == "OK"


@pytest.mark.parametrize("compat", ["redisson", "setnx"])
def test_tokens_rise_across_an_empty_store_and_a_clock_that_is_behind(
    store, server, agents, compat
):
    agent = agents(store.url(compat=compat))

    def token():
        held = agent.hold("n")
        agent.unlock(hold=held.hold)
        return held.token

    first = token()
    [counter] = server.keys(f"{store.namespace}:*")
    server.delete(counter)
    assert token() > first
    server.set(counter, first + 10**12)
    assert token() == first + 10**12 + 1


def test_a_fenced_token_is_exact_beyond_the_range_of_a_double(store, server, agents):
    server.set(f"redisson_lock_token:{{{store.namespace}:n}}", 2**60)
    assert agents(store.url(compat="redisson-fenced")).hold("n").token == 2**60 + 1


def test_every_name_has_its_counter_in_its_own_slot(store, server, agents):
    agent = agents(store.url(compat="setnx"))
    names = ["a{b}c", "a{b", "a}b", "{}", "}{x}", "é", *map(str, range(200))]
    for name in names:
        agent.hold(name)
    counters = server.keys(f"{store.namespace}:{{*}}:counter")
    slots = {key_slot(f"{store.namespace}:{name}".encode()) for name in names}
    assert sorted(key_slot(key.encode()) for key in counters) == sorted(slots)


def test_the_key_is_the_name_unless_the_url_gives_a_namespace(store, server, agents):
    name = f"{store.namespace}/é n"
    agents(f"{store.base_url()}?compat=setnx").hold(name)
    agents(store.url(compat="spring")).hold(name)
    assert server.exists(name, f"{store.namespace}:{name}") == 2


def test_a_layout_that_is_unknown_or_incomplete_is_refused_on_opening(store, agents):
    for compat, words in ("redison", "redisson-rw, spring"), ("spring", "needs namespace="):
        opened = agents(f"{store.base_url()}?compat={compat}").opened
        assert opened.status == "INVALID"
        assert words in opened.error


@shapes
def test_what_a_layout_cannot_do_is_unsupported_and_changes_nothing(store, agents, compat):
    agent = agents(store.url(compat=compat))
    refusals = [agent.lock(name="n", limit=2, wait=FOREVER)]
    if compat != "redisson-rw":
        refusals.append(agent.lock(name="n", shared=True, wait=FOREVER))
    assert store.residue() == []
    held = agent.hold("n")
    refusals.append(agent.revoke(name="n"))
    for refusal in refusals:
        assert refusal.status == "UNSUPPORTED"
        assert f"compat={compat}" in refusal.error
    assert agent.renew(hold=held.hold).status == "OK"


FOREIGN = {
    "setnx": (["SET", "x"], "compat=setnx"),
    "redisson": (["HSET", JAVA, 1], "compat=redisson or"),
    "redisson-rw": (["HSET", "mode", "write", f"{JAVA}:write", 1], "compat=redisson-rw"),
    "map": (["HSET", "visits", 1], "hash that is no lock"),
    "list": (["RPUSH", "x"], "list that is no lock"),
}


@shapes
def test_a_key_of_another_layout_or_type_is_named_and_left_alone(store, server, agents, compat):
    agent = agents(store.url(compat=compat))
    for name in FOREIGN.keys() - {compat}:
        (command, *words), hint = FOREIGN[name]
        key = f"{store.namespace}:{name}"
        server.execute_command(command, key, *words)
        server.expire(key, 3600)
        expiry = server.pexpiretime(key)
        for refusal in (
            agent.lock(name=name, wait=FOREVER),
            agent.inspect(name=name),
            agent.revoke(name=name, now=True),
        ):
            assert refusal.status == "INVALID"
            assert f"'{key}'" in refusal.error
            assert hint in refusal.error
        assert server.pexpiretime(key) == expiry
    assert agent.list().locks == []


@shapes
def test_a_hold_whose_key_became_something_else_is_lost(store, server, agents, compat):
    agent = agents(store.url(compat=compat))
    held, key = agent.hold("n"), f"{store.namespace}:n"
    server.delete(key)
    server.rpush(key, "x")
    assert agent.renew(hold=held.hold).status == "LOST"
    assert agent.unlock(hold=held.hold).status == "LOST"
    assert server.pttl(key) == -1


@shapes
def test_inspect_and_list_show_who_holds_the_lock(store, agents, compat):
    holder, viewer = (agents(store.url(compat=compat)) for _ in range(2))
    held = holder.hold("n", label="50% {of} a:write")
    [claim] = viewer.claims("n")
    assert (claim.token, claim.pid) == (held.token, holder.process.pid)
    assert (claim.label, claim.shared) == ("50% {of} a:write", False)
    assert 0 < claim.left <= 30000
    assert [(lock.name, lock.claims[0].id) for lock in viewer.list().locks] == [("n", claim.id)]


def test_a_string_that_is_no_lock_is_neither_listed_nor_shown(store, server, agents):
    server.set(f"{store.namespace}:password", "hunter2")
    server.set(f"{store.namespace}:\xff\0\n", uuid.uuid4().hex)
    agent = agents(store.url(compat="setnx"))
    assert agent.list().locks == []
    assert "hunter2" not in repr(agent.inspect(name="password"))


def test_each_reader_has_a_lease_of_its_own(store, server, agents):
    key = f"{store.namespace}:n"
    long, short, writer = (agents(store.url(compat="redisson-rw")) for _ in range(3))
    held = long.hold("n", shared=True)
    short.hold("n", shared=True, lease=1000)
    short.kill()
    wait_until(lambda: len(writer.claims("n")) == 1, "the dead reader's lease to end")
    assert server.pttl(key) > 5000
    assert writer.lock(name="n").status == "BUSY"
    assert long.unlock(hold=held.hold).status == "OK"
    assert store.residue() == []


def test_a_reader_counts_on_no_more_than_redisson_s_lease(store, agents):
    agent = agents(store.url(compat="redisson-rw", lease="10m"))
    read, write = agent.hold("r", shared=True), agent.hold("w")
    assert agent.renew(hold=read.hold).status == "OK"
    reading = agent.check(hold=read.hold)
    assert reading.remaining < reading.lease == 30000
    assert agent.check(hold=write.hold).lease == 600000


def test_a_waiter_polls_a_silent_holder_but_not_one_that_will_announce(store, server, agents):
    holder, waiter = (agents(store.url(compat="setnx")) for _ in range(2))
    holder.hold("ours")
    server.set(f"{store.namespace}:theirs", "x")

    def requests(name):
        before = waiter.info().round_trips
        assert waiter.lock(name=name, wait=500).status == "BUSY"
        return waiter.info().round_trips - before

    wait_until(lambda: requests("ours") <= 2, "the waiter to rely on messages")
    wait_until(lambda: 5 < requests("theirs") < 50, "the waiter to poll gently")


def test_a_release_is_announced_on_spring_s_old_and_new_channels(store, server, agents):
    old, key = f"{store.namespace}-channel", f"{store.namespace}:n"
    agent = agents(store.url(compat="spring"))
    with server.pubsub() as listener:
        listener.subscribe(old, f"{old}:{key}")
        assert [listener.get_message(timeout=30)["type"] for _ in "12"] == ["subscribe"] * 2
        agent.unlock(hold=agent.hold("n").hold)
        heard = [listener.get_message(timeout=30) for _ in "12"]
    assert {(it["channel"], it["data"]) for it in heard} == {(old, key), (f"{old}:{key}", key)}


def test_break_removes_only_the_reader_with_that_token(store, agents):
    first, second = (agents(store.url(compat="redisson-rw")) for _ in range(2))
    broken, kept = first.hold("n", shared=True), second.hold("n", shared=True)
    assert first.revoke(name="n", token=1, now=True).status == "NOT_FOUND"
    assert second.revoke(name="n", token=broken.token, now=True).status == "OK"
    assert first.renew(hold=broken.hold).status == "LOST"
    assert second.renew(hold=kept.hold).status == "OK"


def test_a_redisson_reader_without_a_lease_key_is_not_taken_for_dead(store, server, agents):
    key = f"{store.namespace}:n"
    server.hset(key, mapping={"mode": "read", JAVA: 1})
    server.pexpire(key, 100000)
    agent = agents(store.url(compat="redisson-rw"))
    assert agent.unlock(hold=agent.hold("n", shared=True).hold).status == "OK"
    assert server.hgetall(key) == {"mode": "read", JAVA: "1"}
    assert server.pttl(key) > 30000


def test_a_detached_reader_is_refused_a_lease_that_it_cannot_have(store):
    def holdfast(*words):
        command = [HOLDFAST, "--store", store.url(compat="redisson-rw"), *words]
        return subprocess.run(command, capture_output=True, text=True, timeout=PATIENCE)

    refusals = [holdfast("acquire", "n", "-s", "--lease", "1h")]
    assert store.residue() == []
    handle = holdfast("acquire", "n", "-s", "--lease", "30s").stdout
    refusals.append(holdfast("renew", handle, "--lease", "1h"))
    for refusal in refusals:
        assert refusal.returncode == 64
        assert "30000ms at most" in refusal.stderr


def test_doctor_leaves_no_counter_for_each_run_and_passes_a_held_probe(store, server, agents):
    url = store.url(compat="redisson-fenced")
    agents(url).hold("/holdfast-doctor-0")
    for _ in range(3):
        subprocess.run([HOLDFAST, "doctor", "--store", url], check=True, timeout=PATIENCE)
    assert len(server.keys(f"redisson_lock_token:{{{store.namespace}:*")) == 2
