"""A release's clients and today's on one lock, as while a fleet upgrades a host at a time."""

import itertools
import time

import pytest

from cli.shell import STUBBORN_TREE, TREE_IS_DEAD, finish
from harness.agent import FOREVER, assert_exclusive, queue_behind
from harness.process import now, wait_until
from release.layouts import EXCLUSIVE, NAME, SHARED, TWO_SEATS, each_layout

RESEND = 1  # seconds after its claim at which a waiter asks again, unless it is woken
PROMPT = 0.05  # seconds: well under the pause between a SQLite waiter's looks at the file
POLLED = "mariadb", "mysql", "pgbouncer", "pgbouncer-1"  # these carry no messages


@pytest.fixture
def pair(unused, layout, first, second, clients):
    """An agent of each version."""
    agents = [clients(version, layout.url(unused)) for version in (first, second)]
    for agent in agents:
        assert agent.ping().status == "OK"
    return agents


@each_layout
def test_each_mode_excludes_what_it_should(pair, layout):
    holder, rival = pair
    for number, (mode, asked) in enumerate(itertools.product(layout.modes, repeat=2)):
        name = f"{NAME}{number}"
        held = holder.hold(name, **mode)
        expected = "BUSY" if EXCLUSIVE in (mode, asked) else "OK" if mode == asked else "INVALID"
        assert rival.lock(name=name, **asked).status == expected, (mode, asked)
        if mode == asked == TWO_SEATS:
            assert rival.lock(name=name, owner=1, **asked).status == "BUSY"
        assert holder.renew(hold=held.hold).status == "OK"


@each_layout
def test_contending_threads_never_overlap(pair):
    for agent in pair:
        agent.send("contend", name=NAME, threads=3, rounds=10, work_us=500)
    assert len(assert_exclusive(*[agent.receive() for agent in pair])) == 60


@each_layout
def test_a_release_wakes_the_waiter_before_its_resend(pair, store, layout):
    """On a busy machine a try may prove nothing, but without the message none succeeds."""
    holder, waiter = pair

    def is_woken(mode, asked):
        held = holder.hold(NAME, **mode)
        requests, start = waiter.info().round_trips, now()
        waiter.send("lock", name=NAME, wait=FOREVER, **asked)
        time.sleep(RESEND * 0.35)  # until it is listening, and between two of its requests
        assert not waiter.has_replied()
        released = holder.unlock(hold=held.hold)
        granted = waiter.receive()
        assert (released.status, granted.status) == ("OK", "OK")
        requests = waiter.info().round_trips - requests
        assert granted.token > held.token or mode == SHARED
        assert waiter.unlock(hold=granted.hold).status == "OK"
        by_message = granted.at - released.at < PROMPT and requests < 10
        return granted.at - start < RESEND and (by_message or store.name in POLLED)

    turns = [(EXCLUSIVE, EXCLUSIVE)]
    if SHARED in layout.modes:
        turns += [(EXCLUSIVE, SHARED), (SHARED, EXCLUSIVE)]
    for turn in turns:
        wait_until(lambda turn=turn: is_woken(*turn), f"a message to wake the waiter in {turn}")


@each_layout
def test_a_live_lock_is_shown_and_can_be_broken(pair, layout):
    holder, operator = pair
    held = holder.hold(NAME, label="mine")
    [own], [seen] = holder.claims(NAME), operator.claims(NAME)
    for field in "id", "shared", "held", "token", "host", "pid", "label":
        assert getattr(seen, field) == getattr(own, field)
    assert seen.token == held.token
    assert [lock.name for lock in operator.list(prefix="/").locks] == [NAME]
    assert operator.revoke(name=NAME, token=held.token, now=True).status == "OK"
    assert holder.renew(hold=held.hold).status == "LOST"


@pytest.mark.not_stores("zookeeper")
def test_a_gentle_break_waits_for_the_holder_to_let_go(unused, first, second, clients):
    holder, operator = (clients(version, unused.url()) for version in (first, second))
    held = holder.hold(NAME)
    assert operator.revoke(name=NAME, token=held.token).status == "OK"
    assert operator.lock(name=NAME).status == "BUSY"
    assert holder.renew(hold=held.hold).status == "LOST"
    holder.unlock(hold=held.hold)
    assert operator.hold(NAME).token > held.token


def test_a_client_that_exits_does_not_hide_another_from_the_next(unused, first, second, clients):
    """The last to close a SQLite file deletes its log, so each must see that it is not the last."""
    holder, visitor = (clients(version, unused.url()) for version in (first, second))
    holder.hold("before")
    assert visitor.lock(name="before").status == "BUSY"
    visitor.close()
    holder.hold("after")
    newcomer = clients(second, unused.url())
    assert [newcomer.lock(name=name).status for name in ("before", "after")] == ["BUSY"] * 2


def test_waiters_are_served_in_order_and_outlast_a_dead_holder(unused, first, second, clients):
    holder = clients(first, unused.url(lease="4s"))
    holder.hold(NAME)
    waiters = [clients(version, unused.url()) for version in (second, first, second)]
    queue_behind(holder, NAME, waiters)
    holder.kill()
    while waiters:
        waiter = waiters.pop(0)
        granted = waiter.receive()
        assert not any(later.has_replied() for later in waiters)
        assert waiter.unlock(hold=granted.hold).status == "OK"


@each_layout
def test_a_run_inside_the_other_versions_reenters(unused, layout, first, second, shell):
    show = 'echo "$HOLDFAST_TOKEN"; exec "$@"'
    runs = [
        word
        for version in (first, second, first)
        for word in (version.program("holdfast"), "run", "-n", NAME, "sh", "-c", show, "sh")
    ]
    done = finish(shell.spawn(*runs, "true", env={"HOLDFAST_STORE": layout.url(unused)}))
    assert (done.returncode, done.stderr) == (0, "")
    tokens = done.stdout.split()
    assert tokens == [tokens[0]] * 3


def test_a_nested_job_ends_with_the_other_versions_hold(first, second, shell):
    (shell.folder / "tree").write_text(STUBBORN_TREE)
    nested = f"'{second.program('holdfast')}' run n sh tree; echo $? > status"
    job = f"({nested}) & read line"
    outer = shell.start("run", "--grace", "300ms", "n", "-c", job, env=first.env)
    shell.tree()
    successor = shell.queue("n", "-c", TREE_IS_DEAD)
    assert finish(outer, "\n").returncode == 0
    assert finish(successor).returncode == 0
    assert shell.wait_for("status") == ["125"]
