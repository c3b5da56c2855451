"""The promises when clients die, freeze or have the wrong time."""

import random
import time

import pytest

from harness import BUILD
from harness.agent import FOREVER, assert_exclusive, queue_behind
from harness.process import now, wait_until

pytestmark = pytest.mark.usefixtures("api")

# What a busy machine may add to a bound that the product promises.
SLACK = 3


def test_contending_processes_never_overlap(store, agents):
    crowd = [agents(store.url()) for _ in range(6)]
    for agent in crowd:
        agent.send("contend", name="n", threads=3, rounds=10, work_us=200)
    assert len(assert_exclusive(*[agent.receive() for agent in crowd])) == 180


def test_a_killed_holder_frees_the_lock_within_one_lease(store, agents):
    holder, waiter = agents(store.url(lease="2s")), agents(store.url())
    held = holder.hold("n")
    waiter.send("lock", name="n", wait=FOREVER)
    holder.kill()
    killed = now()
    granted = waiter.receive()
    assert granted.token > held.token
    assert granted.at - killed < 2 + SLACK


def test_a_client_killed_at_any_moment_leaves_nothing_that_lasts(store, agents):
    dice = random.Random(1)
    names = [f"n{i}" for i in range(10)]
    for name in names:
        victims = [agents(store.url(lease="2s")) for _ in range(2)]
        for victim in victims:
            assert victim.ping().status == "OK"
            victim.send("contend", name=name, threads=4)
        for victim in victims:
            time.sleep(dice.uniform(0, 0.03))
            victim.kill()
    killed, survivor = now(), agents(store.url())
    assert max(survivor.hold(name).at for name in names) - killed < 2 + 2 * SLACK


def test_a_release_during_a_waiters_first_moments_is_not_missed(store, agents):
    holder = agents(store.url())
    for delay in range(10):
        held, waiter = holder.hold("n"), agents(store.url())
        assert waiter.ping().status == "OK"
        waiter.send("lock", name="n", wait=FOREVER)
        time.sleep(delay / 4000)  # while it queues, subscribes or sets its watch
        released = holder.unlock(hold=held.hold)
        assert waiter.receive().at - released.at < 1 + SLACK
        waiter.close()


@pytest.mark.needs("shared")
def test_a_dead_reader_is_not_kept_alive_by_a_live_one(store, agents):
    dead, live, third = (agents(store.url(lease="2s")) for _ in range(3))
    dead.hold("n", limit=2)
    held = live.hold("n", limit=2)
    dead.kill()
    third.hold("n", limit=2)
    assert live.renew(hold=held.hold).status == "OK"


def test_dead_waiters_delay_a_live_one_by_five_seconds_in_all(store, agents):
    lease = "5s" if store.family == "zookeeper" else "60s"
    holder, *dead, live = (agents(store.url(lease=lease)) for _ in range(10))
    held = holder.hold("n")
    queue_behind(holder, "n", [*dead, live])
    for agent in dead:
        agent.kill()
    released = holder.unlock(hold=held.hold)
    granted = live.receive()
    assert granted.status == "OK"
    assert granted.at - released.at < 5 + SLACK


@pytest.mark.only("kubernetes")  # the next test shows this of the stores with records
def test_a_paused_holder_knows_on_waking_and_leaves_its_successor_alone(store, agents):
    paused, successor = agents(store.url(lease="2s")), agents(store.url())
    old = paused.hold("n")
    paused.freeze()
    new = successor.hold("n")
    paused.send("check", hold=old.hold)
    paused.thaw()
    assert paused.receive().status == "LOST"
    assert paused.unlock(hold=old.hold).status == "LOST"
    assert successor.renew(hold=new.hold).status == "OK"


@pytest.mark.needs("records")
def test_a_paused_holder_knows_on_waking_and_its_late_write_is_refused(store, agents):
    paused, successor = agents(store.url(lease="2s")), agents(store.url())
    old = paused.hold("n")
    assert paused.put(key="k", value="old", fence=old.token).status == "OK"
    paused.freeze()
    new = successor.hold("n")
    assert successor.put(key="k", value="new", fence=new.token).status == "OK"
    paused.send("check", hold=old.hold)
    paused.thaw()
    assert paused.receive().status == "LOST"
    late = paused.put(key="k", value="late", fence=old.token)
    assert late.status == "FENCED", late.error
    assert paused.unlock(hold=old.hold).status == "LOST"
    assert successor.get(key="k").value == "new"
    assert successor.renew(hold=new.hold).status == "OK"


def test_a_waiter_paused_through_its_grant_does_not_believe_it(store, agents):
    holder, paused, third = (agents(store.url(lease="2s")) for _ in range(3))
    held = holder.hold("n")
    paused.send("lock", name="n", wait=FOREVER)
    paused.await_place(2, holder, "n")
    paused.freeze()
    holder.send("unlock", hold=held.hold)
    if not holder.has_replied(1):  # it froze inside a SQLite write, and stalls the file
        paused.thaw()
        assert paused.receive().status == "OK"
        return
    overtaker = third.hold("n")
    paused.thaw()
    assert not paused.has_replied(0.5), paused.receive()
    third.unlock(hold=overtaker.hold)
    assert paused.receive().token > overtaker.token


@pytest.mark.parametrize("offset", [3600, -3600])
def test_a_wrong_wall_clock_neither_steals_nor_loses_a_lock(store, agents, offset):
    skew = {
        "LD_PRELOAD": str(BUILD / "lib/libwall_clock.so"),
        "WALL_CLOCK": f"{time.time() + offset:.0f}",
        "TZ": "Asia/Kathmandu",
    }
    true, skewed = agents(store.url()), agents(store.url(), env=skew)
    first = true.hold("skewed")
    assert skewed.lock(name="skewed").status == "BUSY"
    true.unlock(hold=first.hold)
    second = skewed.hold("skewed")
    assert true.lock(name="skewed").status == "BUSY"
    assert skewed.unlock(hold=second.hold).status == "OK"
    assert first.token < second.token < true.hold("skewed").token


def test_steps_of_the_wall_clock_neither_end_a_lease_nor_a_wait(store, agents):
    stepping = {
        "LD_PRELOAD": str(BUILD / "lib/libwall_clock.so"),
        "WALL_CLOCK": f"{time.time() - 7200:.0f}",
        "WALL_STEP": "3600",
    }
    holder, waiter = (agents(store.url(lease="4s"), env=stepping) for _ in range(2))
    held = holder.hold("n")
    start = now()
    refused = waiter.lock(name="n", wait=2000)
    assert refused.status == "BUSY"
    assert refused.at - start >= 2
    assert holder.unlock(hold=held.hold).status == "OK"


def test_unused_names_leave_nothing_and_tokens_still_rise(store, agents):
    dead, agent = agents(store.url(lease="1s")), agents(store.url())
    first = agent.hold("n0")
    agent.unlock(hold=first.hold)
    dead.hold("abandoned")
    assert store.residue()
    dead.kill()
    for i in range(100):
        agent.unlock(hold=agent.hold(f"n{i}").hold)

    if "sweeping" in store.lacks:
        assert len(store.residue()) == 1
        agent.unlock(hold=agent.hold("abandoned").hold)

    def tidy():
        agent.unlock(hold=agent.hold("n1").hold)  # SQL clients sweep as they work
        time.sleep(0.6)
        return not store.residue()

    wait_until(tidy, "the store to forget the names")
    assert agent.hold("n0").token > first.token
