"""Collections when the network or the store fails, or has none."""

import signal
import time

import pytest

from harness.collection_command import Collections, finish
from harness.process import free_port, wait_until

single = pytest.mark.only("redis")
sql_servers = pytest.mark.only("postgres", "pgbouncer", "mariadb", "mysql")
servers = pytest.mark.only("redis", "postgres", "mariadb", "mysql")

POLL = b"c.name IN"  # in the query with which pops wait on SQL


def in_request(store, on_redis):
    """Bytes by which the link knows a write."""
    return on_redis if store.family == "redis" else b"holdfast_v1_"


def wait_until_blocked(store, count=1):
    def blocked():
        with store.server.client() as client:
            return client.info("clients")["blocked_clients"] == count

    wait_until(blocked, f"{count} blocked clients")


@pytest.mark.not_stores("redis", "sql")
def test_other_stores_say_which_have_collections(holdfast):
    for words in (
        "queue pop q --block",
        "list range l",
        "set add s a",
        "map size m",
        "counter add c",
    ):
        done = holdfast.run(*words.split())
        assert done.returncode == 64
        assert "collections need Redis or a SQL store" in done.stderr


@servers
@pytest.mark.parametrize(
    ("words", "marked", "check", "result"),
    [
        ("queue push c x", b"RPUSH", "list range c", b"a\nb\nx\n"),
        ("queue pop c", b"LPOP", "list range c", b"b\n"),
        ("queue pop c -w 30s", b"LPOP", "list range c", b"b\n"),
        ("list insert c 1 x", b"insert", "list range c", b"a\nx\nb\n"),
        ("list remove-at c 0", b"remove_at", "list range c", b"b\n"),
        ("set add s x", b"SADD", "set members s", b"x\n"),
        ("map put-if-absent m k v", b"HSETNX", "map get m k", b"v"),
        ("counter add n 5", b"add", "counter get n", b"5\n"),
        ("counter compare-and-set n 0 5", b"swap", "counter get n", b"5\n"),
    ],
)
def test_a_change_whose_reply_was_lost_is_in_doubt_and_made_once(
    store, holdfast, link, words, marked, check, result
):
    for element in "ab":
        holdfast("list", "append", "c", element)
    holdfast("counter", "get", "n")  # the server now has the script
    link.drop_reply(in_request(store, marked))
    done = Collections(link.url()).run(*words.split())
    assert done.returncode == 74
    assert "may have applied" in done.stderr
    assert holdfast(*check.split()) == result


@single
@pytest.mark.parametrize("how", [signal.SIGTERM, signal.SIGKILL])
def test_a_pop_that_is_cancelled_or_killed_has_taken_nothing(store, holdfast, link, how):
    """The push reaches the server while it still believes in the waiter."""
    waiter = Collections(link.url()).start("queue", "pop", "q", "-w", "60s")
    wait_until_blocked(store)
    link.cut()
    waiter.send_signal(how)
    assert finish(waiter).returncode == (143 if how == signal.SIGTERM else -how)
    holdfast("queue", "push", "q", "x")
    link.heal()
    assert holdfast("queue", "pop", "q") == b"x"


@servers
@pytest.mark.parametrize("end", ["deadline", "cancel"])
def test_a_pop_that_has_been_sent_is_heard_out(store, holdfast, link, end):
    holdfast("queue", "push", "q", "x")
    link.cut_at(in_request(store, b"LPOP"))
    wait = "300ms" if end == "deadline" else "60s"
    popper = Collections(link.url(timeout="30s")).start("queue", "pop", "q", "-w", wait)
    link.wait_for_fault()
    if end == "cancel":
        popper.send_signal(signal.SIGTERM)
    time.sleep(1)
    link.heal()
    assert finish(popper).stdout == b"x"


@single
def test_a_waiting_pop_outlasts_a_restart(store, holdfast):
    wait_until_blocked(store, 0)
    waiter = holdfast.start("queue", "pop", "q", "-w", "60s")
    wait_until_blocked(store)
    store.wipe()
    wait_until_blocked(store)
    holdfast("queue", "push", "q", "x")
    done = finish(waiter)
    assert (done.returncode, done.stdout) == (0, b"x")


@single
def test_an_outage_is_never_reported_as_an_empty_queue(store, link):
    closed = Collections(store.url(port=free_port()))
    assert closed.run("queue", "pop", "q", "--block").returncode == 69

    wait_until_blocked(store, 0)
    waiter = Collections(link.url()).start("queue", "pop", "q", "-w", "2s")
    wait_until_blocked(store)
    link.cut()
    assert finish(waiter).returncode == 69


def start_polling(link, wait, **params):
    """Starts a pop, and cuts the link as that looks whether the queue is still empty."""
    link.cut_at(POLL)
    waiter = Collections(link.url(**params)).start("queue", "pop", "q", "-w", wait)
    link.wait_for_fault()
    return waiter


@sql_servers
@pytest.mark.parametrize("how", [signal.SIGTERM, signal.SIGKILL])
def test_a_polling_pop_that_is_cancelled_or_killed_has_taken_nothing(holdfast, link, how):
    waiter = start_polling(link, "60s")
    holdfast("queue", "push", "q", "x")
    waiter.send_signal(how)
    assert finish(waiter).returncode == (143 if how == signal.SIGTERM else -how)
    link.heal()
    assert holdfast("queue", "pop", "q") == b"x"


@sql_servers
def test_a_polling_pop_outlasts_the_loss_of_its_connection(holdfast, link):
    waiter = start_polling(link, "60s")
    link.reset()
    link.heal()
    holdfast("queue", "push", "q", "x")
    done = finish(waiter)
    assert (done.returncode, done.stdout) == (0, b"x")


@pytest.mark.only("postgres", "mariadb", "mysql")
def test_a_poll_that_is_not_answered_is_never_reported_as_an_empty_queue(holdfast, link):
    holdfast("queue", "length", "q")
    assert finish(start_polling(link, "2s")).returncode == 69


@pytest.mark.only("sqlite")
def test_a_pop_that_waits_for_the_file_ends_at_its_deadline_and_has_taken_nothing(holdfast, link):
    holdfast("queue", "push", "q", "x")
    link.cut()
    assert holdfast.run("queue", "pop", "q", "-w", "100ms").returncode == 69
    assert holdfast("queue", "peek", "q") == b"x"
    link.heal()
    assert holdfast("queue", "pop", "q") == b"x"
