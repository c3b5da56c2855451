"""holdfast latch."""

import json
import signal

import pytest

from cli.shell import assert_fails, finish
from harness.process import wait_until
from harness.stores.sql_user import SqlUser


@pytest.mark.needs("records")
def test_it_opens_when_all_have_come_and_an_id_counts_once(store, shell):
    waiter = shell.start("latch", "wait", "n", "--json")
    script = "holdfast latch set n 5 && holdfast latch arrive n --id $0"
    hosts = [shell.spawn("sh", "-c", script, id) for id in ("a", "b", "c", "a", "ab")]
    assert [finish(host).stderr for host in hosts] == [""] * 5
    assert_fails(shell.run("latch", "wait", "n", "-n"), 75, "4 of 5 came", "ab")
    assert waiter.poll() is None
    shell.ok("latch", "arrive", "n")
    assert json.loads(finish(waiter).stdout) == {"name": "n", "count": 5, "arrived": 5}


def test_setting_keeps_a_closed_latchs_arrivals_and_closes_an_open_one(shell):
    def arrived(*words):
        return shell.json("latch", *words)["arrived"]

    assert_fails(shell.run("latch", "arrive", "n"), 1, "has not been set")
    assert_fails(shell.run("latch", "wait", "n", "-w", "10ms"), 75, "has not been set")
    assert [arrived("set", "n", 2), arrived("arrive", "n"), arrived("set", "n", 2)] == [0, 1, 1]
    assert_fails(shell.run("latch", "set", "n", 3), 75, "waiting for 2", "--afresh")
    assert arrived("set", "n", 2, "--afresh") == 0
    assert [arrived("arrive", "n") for _ in range(3)] == [1, 2, 2]
    assert [arrived("wait", "n", "-n"), arrived("set", "n", 3)] == [2, 0]
    assert shell.run("latch", "wait", "n", "-n").returncode == 75


@pytest.mark.only("redis")
def test_a_waiter_passes_an_opening_that_it_missed_but_not_a_fresh_start(store, link, shell):
    replies = []
    link.edit_reply = lambda data: replies.append(data) or data

    def await_looks():
        replies.clear()
        wait_until(lambda: sum(b"latch1" in reply for reply in replies) > 2, "it to look")

    shell.ok("latch", "set", "n", 1)
    waiter = shell.start("latch", "wait", "--store", link.url(timeout="60s"), "n")
    await_looks()
    shell.ok("latch", "set", "n", 1, "--afresh")
    await_looks()
    waiter.send_signal(signal.SIGSTOP)
    wait_until(lambda: shell.watch(waiter.pid).stopped, "the waiter to stop")
    shell.ok("latch", "arrive", "n")
    shell.ok("latch", "set", "n", 1)
    waiter.send_signal(signal.SIGCONT)
    assert finish(waiter).returncode == 0

    waiter = shell.start("latch", "wait", "--store", link.url(), "n")
    await_looks()
    waiter.terminate()
    assert finish(waiter).returncode == 128 + signal.SIGTERM


@pytest.mark.only("redis")
@pytest.mark.parametrize("fault", ["drop_reply", "drop_request"])
def test_an_arrival_that_is_in_doubt_counts_once(store, link, shell, fault):
    shell.ok("latch", "set", "n", 2)
    getattr(link, fault)(b"latch1")
    assert shell.json("latch", "arrive", "--store", link.url(), "n")["arrived"] == 1
    assert link.faults == 1


@pytest.mark.only("postgres", "mariadb", "mysql")
def test_those_who_wait_leave_connections_for_those_who_have_yet_to_come(store, shell):
    shell.ok("latch", "set", "n", 6)
    shell.env["HOLDFAST_STORE"] = SqlUser(store, 2).url()
    script = "holdfast latch arrive n && exec holdfast latch wait n"
    hosts = [shell.spawn("sh", "-c", script) for _ in range(2)]
    wait_until(
        lambda: "2 of 6" in shell.run("latch", "wait", "--store", store.url(), "n", "-n").stderr,
        "the first two to come",
    )
    hosts += [shell.spawn("sh", "-c", script) for _ in range(4)]
    assert [finish(host).stderr for host in hosts] == [""] * 6


def test_bad_input_is_refused_and_long_names_stay_apart(shell):
    for count in 0, 2001, "x":
        assert_fails(shell.run("latch", "set", "n", count), 64, "2000")
    shell.ok("latch", "set", "x" * 254 + "a", 1)
    assert_fails(shell.run("latch", "arrive", "x" * 254 + "a", "--id", "a\nb"), 64, "id")
    assert_fails(shell.run("latch", "arrive", "x" * 254 + "b"), 1, "has not been set")
    headings = "latch2 1 0\n", "latch1 0 0\n", "latch1 2001 0\n"
    for value in "", *headings, "latch1 1 0\na\nb\n", "latch1 1 0\na":
        shell.ok("record", "put", "holdfast/latch/n", value)
        for words in ["set", "n", 1], ["arrive", "n"], ["wait", "n"]:
            assert_fails(shell.run("latch", *words), 64, "something else")
        assert shell.ok("record", "get", "holdfast/latch/n") == value
