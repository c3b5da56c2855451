"""hf_shutdown() while the server is silent."""

import pytest

from harness.process import wait_until

pytestmark = pytest.mark.stores("zookeeper")

CALLS = 10


def part(program):
    return list(iter(program.read, ""))


def test_a_shutdown_ends_the_calls_that_wait_for_a_session(link, programs):
    link.cut()
    program = programs("zookeeper_shutdown", link.url(timeout="10m"))
    part(program)
    program.go_on()
    assert part(program) == ["cancelled"] * CALLS


def test_a_shutdown_ends_the_calls_that_wait_for_replies_and_spares_the_holds(
    store, link, agents, programs
):
    program = programs("zookeeper_shutdown", link.url(timeout="10m", lease="10m"), "kept")
    part(program)
    link.cut()
    program.go_on()
    assert part(program) == ["cancelled"] * CALLS
    link.heal()
    program.go_on()
    assert part(program) == ["ok", "ok"]
    observer = agents(store.url())
    wait_until(lambda: not observer.list().locks, "the cancelled claims to be withdrawn")
