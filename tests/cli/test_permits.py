"""--permits. The library's side is in tests/conformance."""

import signal

import pytest

from cli.shell import assert_fails, finish
from harness.process import wait_until

THREE = "--limit", "4", "--permits", "3"


def holders(shell):
    return shell.json("status", "n")["holders"]


@pytest.mark.only("sqlite", "zookeeper")
def test_a_run_is_one_holder_whose_guard_frees_every_seat(store, shell):
    holder = shell.hold(*THREE, "n")
    assert [(claim["permits"], claim["limit"]) for claim in holders(shell)] == [(3, 4)]
    assert shell.ok("ls").splitlines()[1].split()[:2] == ["n", "shared:3/4"]
    assert_fails(shell.run("run", "-n", "--limit", "4", "--permits", "2", "n", "true"), 75)
    holder.send_signal(signal.SIGKILL)
    wait_until(lambda: shell.is_free("n"), "the guard to release the seats")


def test_impossible_permits_are_refused(shell):
    assert_fails(shell.run("run", "--permits", "3", "n", "true"), 64, "--permits 3", "--limit")
    assert_fails(shell.run("run", "--limit", "2", "--permits", "3", "n", "true"), 64, "2", "3")
    assert_fails(shell.run("run", "--limit", "99", "--permits", "65", "n", "true"), 64, "64", "65")

    inner = "holdfast", "run", "-n", "--limit", "4", "--permits"
    shell.ok("run", *THREE, "n", *inner, "3", "n", "true")
    shell.ok("run", "n", *inner, "4", "n", "true")
    assert_fails(shell.run("run", *THREE, "n", *inner, "4", "n", "true"), 64, "4 permits", "has 3")

    handle = shell.ok("acquire", "--lease", "1m", *THREE, "n").strip()
    for mode in "s1", "s5", "s-3", "s3x", "x3":
        assert_fails(shell.run("release", handle.replace(".s3.", f".{mode}.")), 64, "handle")


@pytest.mark.only("redis", "sqlite", "postgres", "mariadb", "mysql", "etcd")
def test_handles_and_ids_reach_every_seat(store, shell):
    """A listing shows the shortest lease of any seat."""
    handle = shell.ok("acquire", "--lease", "1m", *THREE, "n").strip()
    shell.ok("renew", "--lease", "1h", handle)
    shell.ok("run", "--handle", handle, "holdfast", "run", *THREE, "n", "true")
    [held] = holders(shell)
    assert held["permits"] == 3 and held["lease_left_ms"] > 120_000
    shell.ok("break", "n", "--token", held["token"])
    assert_fails(shell.run("renew", handle), 125)
    assert_fails(shell.run("release", handle), 125)
    assert shell.is_free("n")

    acquire = "acquire", "--id", "me", "--lease", "1m", "-n", "--limit", "4", "n", "--permits"
    handle = shell.ok(*acquire, "3").strip()
    assert shell.ok(*acquire, "3").strip() == handle
    for other in "1", "2", "4":
        assert_fails(shell.run(*acquire, other), 64, "already", f"3, not {other}")
    shell.ok("release", "n", "--id", "me")
    later = shell.ok(*acquire, "4").strip()
    assert_fails(shell.run("release", handle), 125)
    rival = "acquire", "--id", "you", "--lease", "1m", "-w", "50ms", *THREE, "n"
    assert_fails(shell.run(*rival), 75)
    lock = shell.json("status", "n")
    assert ([claim["permits"] for claim in lock["holders"]], lock["waiters"]) == ([4], [])
    shell.ok("release", later)

    assert shell.run("run", "--keep-on-failure", "1h", *THREE, "n", "false").returncode == 1
    [held] = holders(shell)
    assert held["permits"] == 3 and held["lease_left_ms"] > 1_800_000


@pytest.mark.only("redis", "sqlite", "postgres", "mariadb", "mysql")
def test_a_waiter_with_an_id_queues_again_when_its_reserved_seats_are_removed(store, shell):
    """That lets its last seat in, which looks like a hold of that id with fewer permits."""
    shell.ok("acquire", "--lease", "1m", "--limit", "4", "--permits", "2", "n")
    waiter = shell.start("acquire", "--id", "me", "--lease", "1m", *THREE, "n")
    wait_until(lambda: shell.json("status", "n")["waiters"], "the waiter to queue")
    shell.ok("break", "n", "--force", "--now")
    done = finish(waiter)
    assert done.returncode == 0, done.stderr
    assert [claim["permits"] for claim in holders(shell)] == [3]
