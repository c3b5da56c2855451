"""On Redis, waiting pops take turns at watching their queue."""

import itertools
import signal

import pytest

from harness.collection_command import Collections, finish
from harness.idle_pops import WATCHERS, IdlePops
from harness.process import PATIENCE, now, wait_until
from harness.stores.redis import servers_of

single = pytest.mark.only("redis")

LOOK_S = 5  # after which a waiting pop looks at the queue, even if nothing wakes it


def assert_woken(store, url, scenario):
    """scenario(pops) starts pops, and returns what they must then print. On a busy machine a try
    may prove nothing, but if a wake-up is missing none ends before the pops look for themselves."""
    for attempt in range(8):
        with IdlePops(servers_of(store), url, f"q{attempt}") as pops:
            began = now()
            expected = scenario(pops)
            assert sorted(pops.popped()) == sorted(expected)
            if now() - began < LOOK_S - 0.5:
                return
    pytest.fail("a pop was never woken")


def push(pops, elements):
    for element in elements:
        Collections(pops.url)("queue", "push", pops.queue, bytes([element]))
    return elements


@single
@pytest.mark.parametrize("start", [IdlePops.start_threads, IdlePops.start_processes])
def test_one_push_to_64_idle_pops_costs_a_few_commands(store, start):
    key = f"{store.namespace}:q"
    with IdlePops([store.server], store.url(compat="redisson"), "q") as pops:
        start(pops, 64)
        # The least, because idle pops send commands of their own every few seconds. It is 7 where
        # a command that blocks is counted as it starts, and 8 where it is counted as it ends.
        assert 2 <= min(pops.cost_of_a_push(key) for _ in range(16)) <= 8
        store.server.ask("RPUSH", key, *"x" * 48)
        assert pops.popped() == b"x" * 64


@pytest.mark.stores("redis")
@pytest.mark.parametrize("params", [{}, {"compat": "redisson"}], ids=["native", "redisson"])
def test_every_push_wakes_a_pop(store, params):
    def scenario(pops):
        pops.start_threads(6)
        return push(pops, b"abcdef")

    assert_woken(store, store.url(**params), scenario)


@single
def test_one_push_of_many_elements_wakes_as_many_pops(store):
    def scenario(pops):
        pops.start_threads(16)
        store.server.ask("RPUSH", f"{store.namespace}:{pops.queue}", *"x" * 16)
        return b"x" * 16

    assert_woken(store, store.url(compat="redisson"), scenario)


@single
def test_turns_are_passed_on_at_a_server_that_has_filled_up(store):
    def scenario(pops):
        pops.start_threads(6)
        store.server.ask("RPUSH", f"{store.namespace}:aside", *"x" * 6)
        store.server.ask("CONFIG", "SET", "maxmemory", 1)
        try:
            store.server.ask(
                "RENAME", f"{store.namespace}:aside", f"{store.namespace}:{pops.queue}"
            )
            pops.processes[0].wait(PATIENCE)
        finally:
            store.server.ask("CONFIG", "SET", "maxmemory", 0)
        return b"x" * 6

    assert_woken(store, store.url(compat="redisson"), scenario)


@single
@pytest.mark.parametrize(
    ("count", "how"), [(WATCHERS, signal.SIGTERM), (1, signal.SIGKILL), (WATCHERS, "timeout")]
)
def test_others_are_woken_after_the_first_pops_have_left(store, count, how):
    def scenario(pops):
        first = pops.start_processes(count, "2s" if how == "timeout" else "600s")
        pops.start_threads(3)
        for process in first:
            if how != "timeout":
                process.send_signal(how)
            process.wait()
        return push(pops, b"abc")

    assert_woken(store, store.url(), scenario)


@single
def test_a_pop_that_is_cancelled_as_it_is_given_a_turn_passes_it_on(store):
    def scenario(pops):
        watchers, next_in_line = (pops.start_processes(WATCHERS) for _ in range(2))
        pops.start_threads(1)
        for process in next_in_line:
            process.send_signal(signal.SIGSTOP)
        for process in itertools.chain(watchers, next_in_line):
            process.terminate()
            if process in next_in_line:  # in one that is exiting, this can hang LeakSanitizer
                process.send_signal(signal.SIGCONT)
            process.wait()
        return push(pops, b"a")

    assert_woken(store, store.url(), scenario)


@single
def test_an_element_is_taken_even_if_every_watcher_is_killed(store):
    with IdlePops([store.server], store.url(), "q") as pops:
        watchers = pops.start_processes(WATCHERS)
        pops.start_threads(1)
        for process in watchers:
            process.kill()
            process.wait()
        assert push(pops, b"a") == pops.popped()


@single
def test_a_pop_that_never_gets_a_turn_looks_before_it_gives_up(store):
    def blocked():
        with store.server.client() as client:
            return client.info("clients")["blocked_clients"]

    for wait in 1, 2, 4, 8, 16:
        with IdlePops([store.server], store.url(), f"q{wait}") as pops:
            watchers = pops.start_processes(WATCHERS)
            for process in watchers:
                process.send_signal(signal.SIGSTOP)
            deadline = now() + wait
            waiter = Collections(pops.url).start("queue", "pop", pops.queue, "-w", f"{wait}s")
            wait_until(lambda p=waiter: blocked() > WATCHERS or p.poll() is not None, "the pop")
            push(pops, b"a")
            in_time = now() < deadline
            done = finish(waiter)
        if in_time:
            break
    assert (done.stderr, done.stdout) == ("", b"a")


@single
@pytest.mark.parametrize("command", ["set", "blpop"])
def test_pops_that_may_not_take_turns_all_watch(store, command):
    def scenario(pops):
        pops.start_threads(4)
        return push(pops, b"abcd")

    user = store.namespace
    store.server.ask("ACL", "SETUSER", user, "on", ">pw", "~*", "+@all", f"-{command}")
    try:
        assert_woken(store, store.url().replace("://", f"://{user}:pw@"), scenario)
    finally:
        store.server.ask("ACL", "DELUSER", user)


@single
def test_pops_with_and_without_a_turn_outlast_a_restart(store):
    with IdlePops([store.server], store.url(), "q") as pops:
        pops.start_threads(WATCHERS + 2)
        store.wipe()
        assert sorted(push(pops, b"abcd")) == sorted(pops.popped())


@single
def test_turns_expire_and_are_not_listed_as_a_peer_s_locks(store):
    holdfast = Collections(store.url(compat="setnx"))
    assert holdfast.run("queue", "pop", "q", "-w", "100ms").returncode == 75
    assert holdfast.json("ls") == []
    assert all(store.server.ask("PTTL", key) != -1 for key in store.residue())
