"""acquire --id and release --id."""

import json
import signal

import pytest

from cli.shell import assert_fails, finish
from harness.process import wait_until

ACQUIRE = ("acquire", "n", "--lease", "1h")


def claims(shell, kind):
    return shell.json("status", "n")[kind]


def queue(shell, who, count, *words):
    waiter = shell.start(*ACQUIRE, "--id", who, *words)
    wait_until(lambda: len(claims(shell, "waiters")) == count, "the waiter to queue")
    return waiter


@pytest.mark.not_stores("zookeeper")
@pytest.mark.needs("shared")
def test_an_id_has_one_seat_however_often_it_asks(shell, store):
    slot = ("acquire", "n", "--limit", "2", "-n", "--id")
    racers = [shell.start(*slot, "web1", "--lease", "5m") for _ in range(4)]
    (handle,) = {finish(racer).stdout for racer in racers}
    again = shell.json(*slot, "web1", "--lease", "1h")
    (held,) = claims(shell, "holders")
    assert (held["token"], held["label"]) == (again["token"], "web1")
    assert held["lease_left_ms"] > 30 * 60_000

    shell.ok(*slot, "web2", "--lease", "5m")
    assert_fails(shell.run(*slot, "web3", "--lease", "5m"), 75)
    assert_fails(shell.run(*ACQUIRE, "--id", "web1"), 64, "limit of 2")
    released = shell.json("release", "n", "--id", "web1")
    assert released == {"name": "n", "id": "web1", "released": True, "token": held["token"]}

    assert shell.json(*slot, "web1", "--lease", "5m")["token"] > held["token"]
    assert_fails(shell.run("release", handle), 125)
    assert_fails(shell.run("renew", handle), 125)
    assert len(claims(shell, "holders")) == 2


@pytest.mark.only("redis", "postgres", "mariadb", "mysql", "sqlite", "etcd")
def test_waiters_with_one_id_share_a_place_and_one_that_gives_up_spares_the_hold(shell, store):
    holder = shell.ok(*ACQUIRE)
    assert_fails(shell.run(*ACQUIRE, "--id", "late", "-w", "100ms"), 75)
    assert claims(shell, "waiters") == []

    killed = queue(shell, "web1", 1)
    behind = queue(shell, "web2", 2)
    assert_fails(shell.run(*ACQUIRE, "--id", "web1", "-n"), 75)
    twin = shell.start(*ACQUIRE, "--id", "web1", "--json")
    killed.kill()
    shell.watch(behind.pid).send(signal.SIGSTOP)
    shell.ok("release", holder)
    first = json.loads(finish(twin).stdout)

    shell.ok("release", "n", "--id", "web1")
    second = shell.json(*ACQUIRE, "--id", "web2")
    assert first["token"] < second["token"]  # tokens rise in the order of arrival
    behind.terminate()
    behind.send_signal(signal.SIGCONT)
    assert finish(behind).returncode == 128 + signal.SIGTERM
    shell.ok("renew", second["handle"])
    assert claims(shell, "waiters") == []


def test_a_waiter_with_other_permits_is_not_called_a_broken_hold(shell):
    shell.ok(*ACQUIRE)
    queue(shell, "web1", 1, "--limit", "3")
    other = shell.run(*ACQUIRE, "--id", "web1", "--limit", "3", "--permits", "2")
    assert_fails(other, 125, "waits", "permits")


@pytest.mark.only("redis", "postgres", "sqlite", "etcd")
def test_a_loss_shows_but_a_boot_script_can_always_release(shell, store):
    assert_fails(shell.run("release", "n", "--id", "web1"), 0, "'web1' does not hold 'n'")
    shell.ok(*ACQUIRE, "--id", "web1")
    assert shell.json("release", "n", "--id", "web2")["released"] is False
    shell.ok("break", "n", "--force")
    assert_fails(shell.run(*ACQUIRE, "--id", "web1"), 125, "broken", "release")
    assert_fails(shell.run("run", "-n", "n", "true"), 75)
    assert_fails(shell.run("release", "n", "--id", "web1"), 125, "broken")
    shell.ok(*ACQUIRE, "--id", "web1", "-n")


@pytest.mark.only("redis")
def test_a_lost_reply_takes_no_second_seat_and_a_late_release_frees_no_later_one(
    shell, store, link
):
    slot = (*ACQUIRE, "--limit", "3", "--id", "web1")
    linked = ("--store", link.url())
    shell.ok("run", "n", "true")  # loads the scripts
    link.drop_reply(b"web1")
    first = shell.json(*slot, *linked)
    assert link.faults == 1 and len(claims(shell, "holders")) == 1

    shell.ok("break", "n", "--force", "--now")  # likewise
    first = shell.json(*slot)
    link.hold_request(str(first["token"]).encode())
    shell.ok("release", first["handle"], *linked)
    assert link.faults == 2
    later = shell.ok(*slot)
    link.deliver_late()
    shell.ok("renew", later)


@pytest.mark.only("redis")
@pytest.mark.parametrize(
    "compat", ["redisson-fair", "redisson-fenced", "redisson-rw", "setnx", "shedlock"]
)
def test_ids_steps_and_kept_locks_work_in_the_layouts_of_peers(shell, store, compat):
    shell.env["HOLDFAST_STORE"] = store.url(compat=compat)
    handle = shell.ok(*ACQUIRE, "--id", "web1")
    assert shell.ok(*ACQUIRE, "--id", "web1") == handle
    assert_fails(shell.run(*ACQUIRE, "--id", "web2", "-w", "50ms"), 75)
    shell.ok("run", "--handle", handle, "true")
    shell.ok("release", "n", "--id", "web1")
    assert shell.is_free("n")
    assert_fails(shell.run("run", "--keep-on-failure", "1h", "n", "false"), 1, "stays locked")
    (kept,) = claims(shell, "holders")
    assert kept["label"] == "failed (exit 1): false" and kept["lease_left_ms"] > 50 * 60_000


def test_bad_ids_are_refused(shell):
    for bad in "", "a\nb", "x" * 256:
        assert_fails(shell.run(*ACQUIRE, "--id", bad), 64, "id")
        assert_fails(shell.run("release", "n", "--id", bad), 64, "id")
    handle = shell.ok(*ACQUIRE, "--id", "a'; é").strip()
    assert_fails(shell.run("release", handle, "--id", "a'; é"), 64, "NAME")
    with open("/dev/full", "w") as full:
        assert_fails(shell.run(*ACQUIRE, "--id", "a'; é", stdout=full), 74)
    shell.ok("release", handle)
