"""Many claims, releases, renewals and waiters in one script."""

import pathlib
import re
import time

import pytest

from harness.process import wait_until
from redis_ha.family import url
from redis_ha.loop import counter_key, failures, lock_key

MANY = 600
FOREVER = 600000


def key(number):
    return lock_key("holdfast", number)


def calls(server, *commands):
    stats = server.info("commandstats")
    found = (re.match(r"calls=(\d+)", stats.get(f"cmdstat_{name}", "calls=0")) for name in commands)
    return sum(int(match[1]) for match in found)


def scripts(server):
    return calls(server, "eval", "evalsha")


def wait_for_queues(server, count):
    def queued():
        with server.client() as client:
            return len(list(client.scan_iter("*:lock:*", 10000, "hash"))) == count

    wait_until(queued, "the claims to queue")


def test_many_locks_share_few_scripts_and_one_wait_for_each(family, loops):
    family.add_replica()
    server, loop = family.primary, loops(url(family.primary))
    earlier = loop.hold(MANY)
    server.ask("CONFIG", "RESETSTAT")
    server.ask("SCRIPT", "FLUSH")
    assert failures(loop.unlock(MANY)) == {}
    assert server.ask("KEYS", "*:lock:*") == []
    later = loop.hold(MANY)
    assert all(later[i].token > earlier[i].token for i in range(MANY))
    assert scripts(server) < MANY / 4
    assert 0 < calls(server, "wait") < MANY / 4


def test_a_batch_stores_what_a_single_claim_does_and_tokens_rise_between_them(
    family, loops, agents
):
    server, agent = family.primary, agents(url(family.primary))
    ahead = (int(time.time()) + 3600) * 10**6  # as after the clock was set back
    server.ask("SET", counter_key("holdfast", 300), ahead)
    loop = loops(url(server))
    held = loop.hold(MANY)[300]
    assert held.token > ahead
    [claim] = agent.claims("n300")
    assert (claim.held, claim.token, claim.label) == (True, held.token, "redis_loop")
    assert 0 < server.ask("PTTL", key(300)) <= 30000
    loop.unlock(MANY)
    assert agent.hold("n300").token > held.token


def test_a_bad_name_fails_alone_and_its_key_is_left_as_it_was(family, loops, agents):
    server = family.primary
    server.ask("RPUSH", key(200), "precious")
    server.ask("SET", key(300), "2 something new")
    server.ask("RPUSH", counter_key("holdfast", 400), "precious")
    agents(url(server)).hold("n500", shared=True, limit=3)
    events = loops(url(server)).lock(MANY, limit=2)

    bad = counter_key("holdfast", 400)
    expected = {i: "INVALID" for i in range(MANY) if counter_key("holdfast", i) == bad}
    assert failures(events) == {**expected, 200: "INVALID", 300: "UNSUPPORTED", 500: "INVALID"}
    assert key(200) in events[200].message
    assert "limit of 3" in events[500].message
    assert (
        server.ask("LRANGE", key(200), 0, -1) == server.ask("LRANGE", bad, 0, -1) == [b"precious"]
    )
    assert server.ask("GET", key(300)) == b"2 something new"


def test_a_release_in_a_batch_never_touches_a_successor(family, loops, agents):
    loop, successor = loops(url(family.primary)), agents(url(family.primary))
    loop.hold(MANY)
    family.primary.ask("DEL", key(300))
    held = successor.hold("n300")
    assert failures(loop.unlock(MANY)) == {300: "LOST"}
    assert successor.unlock(hold=held.hold).status == "OK"


@pytest.mark.parametrize("mset", ["+mset", "-mset"])
def test_an_acl_that_refuses_some_names_leaves_the_rest_their_batches(family, loops, mset):
    manual = (pathlib.Path(__file__).parents[2] / "docs/redis.md").read_text()
    rules = re.search(r"^ACL SETUSER locks on >secret \S+ (.*)", manual, re.MULTILINE)[1].split()
    keys = ["~*:counter", "~*:n?", "~*:n??", "~*:n[^3]??"]
    family.primary.ask("ACL", "SETUSER", "locks", "on", ">secret", *keys, *rules, mset)
    loop = loops(url(family.primary, login="locks:secret@"))
    assert failures(loop.lock(MANY)) == dict.fromkeys(range(300, 400), "DENIED")
    family.primary.ask("CONFIG", "RESETSTAT")
    loop.hold(400, first=MANY)
    assert scripts(family.primary) < 100


def test_a_full_server_releases_and_grants_nothing_in_the_same_batch(family, loops):
    server, loop = family.primary, loops(url(family.primary))
    loop.hold(MANY)
    server.ask("CONFIG", "SET", "maxmemory", "1")
    server.ask("CLIENT", "PAUSE", 200)  # both kinds pile up meanwhile
    loop.start(MANY, first=MANY)
    events = loop.unlock(MANY) | loop.events(MANY)
    assert failures(events) == dict.fromkeys(range(MANY, 2 * MANY), "UNAVAILABLE")
    assert "full" in events[2 * MANY - 100].message
    assert server.ask("KEYS", "*:lock:*") == []


def test_claims_on_one_name_in_one_batch_keep_its_limit(family, loops):
    loop = loops(url(family.primary))
    loop.hold(1, first=MANY + 7)
    events = loop.lock(MANY, limit=3, names=50)
    for name in range(50):
        statuses = sorted(events[i].status for i in range(name, MANY, 50))
        assert statuses == ["BUSY"] * 9 + ["OK"] * 3


def test_a_batch_that_the_replicas_lack_grants_nothing(family, loops):
    replica = family.add_replica()
    loop = loops(url(family.primary, "timeout=1s"))
    loop.hold(1, first=MANY)
    replica.wire.cut()
    assert failures(loop.lock(MANY // 2)) == dict.fromkeys(range(MANY // 2), "UNAVAILABLE")


def test_a_server_that_may_be_a_sharding_proxy_gets_one_hash_tag_in_each_script(families, loops):
    server = families(
        'rename-command HELLO ""', "slowlog-log-slower-than 0", "slowlog-max-len 99999"
    ).primary
    loop = loops(url(server))
    loop.hold(1, first=MANY)
    loop.hold(MANY)
    sent = [entry[3] for entry in server.report("SLOWLOG", "GET", 99999)]
    tags = [
        set(re.findall(r"\{..\}", " ".join(words[3:]))) for words in sent if words[0] == "EVALSHA"
    ]
    assert {len(found) for found in tags} == {1}


def test_many_holds_are_renewed_together_and_only_the_missing_one_is_lost(family, loops):
    server, loop = family.primary, loops(url(family.primary, "lease=3s"))
    loop.hold(MANY)
    server.ask("CONFIG", "RESETSTAT")
    server.ask("DEL", key(300))
    assert loop.events(1)[300].kind == "lost"
    time.sleep(2.5)
    assert scripts(server) < MANY / 4
    assert failures(loop.unlock(MANY)) == {300: "LOST"}


def test_holds_with_waiters_are_renewed_together_and_a_broken_one_is_lost(family, loops, agents):
    server = family.primary
    holder, waiter = loops(url(server, "lease=3s")), loops(url(server))
    holder.hold(100)
    waiter.start(100, wait=FOREVER)
    wait_for_queues(server, 100)
    operator = agents(url(server))
    assert operator.revoke(name="n50", token=operator.claims("n50")[0].token).status == "OK"
    assert holder.events(1)[50].kind == "lost"
    assert waiter.events(1)[50].status == "OK"
    time.sleep(1.5)  # every other lease has been renewed by now
    assert waiter.is_quiet()
    assert [claim.held for claim in operator.claims("n51")] == [True, False]
    assert failures(holder.unlock(100)) == {50: "LOST"}


def test_many_waiters_keep_their_places_with_few_scripts_and_are_served(family, loops):
    server = family.primary
    holder, waiter = loops(url(server)), loops(url(server))
    held = holder.hold(MANY)
    waiter.start(MANY, wait=FOREVER)
    wait_for_queues(server, MANY)
    time.sleep(1)
    server.ask("CONFIG", "RESETSTAT")
    queued_at = max(int(server.ask("GET", counter)) for counter in server.ask("KEYS", "*:counter"))
    time.sleep(5.5)  # more than a waiting lease
    assert scripts(server) < MANY / 4
    assert calls(server, "set", "mset") < MANY / 4, "the claims were sent again in full"
    assert server.ask("PUBSUB", "CHANNELS") != []

    server.ask("DEL", key(300))  # no message tells of this
    assert waiter.events(1)[300].status == "OK"
    holder.unlock(300)
    granted = waiter.events(300)
    assert all(held[i].token < granted[i].token <= queued_at for i in range(300))


def test_waiters_count_on_no_lease_that_the_replicas_have_not_acknowledged(family, loops):
    replica, server = family.add_replica(), family.primary
    holder, waiter = loops(url(server)), loops(url(server, "timeout=1s"))
    holder.hold(100)
    waiter.start(100, wait=3500)
    wait_for_queues(server, 100)
    replica.wire.cut()
    assert failures(waiter.events(100)) == dict.fromkeys(range(100), "UNAVAILABLE")


def test_waiters_behind_a_dead_holder_are_served_when_its_leases_end(family, loops):
    holder, waiter = loops(url(family.primary, "lease=2s")), loops(url(family.primary))
    holder.hold(MANY)
    waiter.start(MANY, wait=FOREVER)
    wait_for_queues(family.primary, MANY)
    assert waiter.is_quiet()
    holder.kill()
    assert failures(waiter.events(MANY)) == {}


@pytest.mark.parametrize("compat", ["setnx", "redisson"])
def test_another_librarys_layout_gets_batches_too(family, loops, compat):
    address = url(family.primary, f"compat={compat}")
    family.primary.ask("RPUSH", "n300", "precious")
    loop = loops(address)
    assert failures(loop.lock(MANY)) == {300: "INVALID"}
    assert set(failures(loops(address).lock(300)).values()) == {"BUSY"}
    assert failures(loop.unlock(300)) == {}
    loops(address).hold(300)
