"""`with client.lock(...)`."""

import contextvars
import math
import threading
import time
from concurrent.futures import ThreadPoolExecutor
from datetime import timedelta

import greenlet
import pytest
import trio

import holdfast
from harness.process import PATIENCE, wait_until
from python.probes import await_waiters, break_now, is_free, on_each_driver, on_one_store


@on_each_driver
def test_a_lock_excludes_others_and_its_thread_reenters(client, rival):
    with client.lock("a", wait=timedelta(seconds=PATIENCE)) as outer:
        with client.lock("a", wait=0) as inner:
            assert inner.token == outer.token > 0
        assert outer.held and not inner.held
        with pytest.raises(holdfast.Busy, match="'a'"), rival.lock("a", wait=0.05):
            pass
        with ThreadPoolExecutor() as pool:
            assert isinstance(
                pool.submit(client.lock("a", wait=0).acquire).exception(), holdfast.Busy
            )
    with rival.lock("a", wait=PATIENCE) as later:
        assert later.token > outer.token


@on_each_driver
def test_threads_that_share_one_lock_object_lose_no_update(client):
    lock, total = client.lock("a"), 0

    def add():
        nonlocal total
        for _ in range(10):
            with lock:
                before = total
                time.sleep(0.001)
                total = before + 1

    with ThreadPoolExecutor() as pool:
        others = [pool.submit(add) for _ in range(3)]
        add()
    assert [other.exception() for other in others] == [None] * 3 and total == 40


@on_each_driver
def test_leaving_a_lost_lock_raises(client):
    with pytest.raises(holdfast.Lost, match="'a'"):  # noqa: SIM117
        with client.lock("a", max_hold=1) as hold:
            wait_until(lambda: hold.remaining < 0.05, "the end to be near")
            while hold.held:  # with no pause, so as to look in its last millisecond too
                pass
            with pytest.raises(holdfast.Lost):
                hold.check()
            assert hold.remaining == 0


@on_one_store
@pytest.mark.parametrize(
    ("raised", "seen"),
    [(KeyError, holdfast.Lost), (KeyboardInterrupt, KeyboardInterrupt), (SystemExit, SystemExit)],
)
def test_a_loss_replaces_an_error_but_not_an_order_to_stop(store, client, raised, seen):
    with pytest.raises(seen) as caught, client.lock("a"):
        break_now(store, "a")
        raise raised
    assert raised in (caught.type, type(caught.value.__context__))


@on_one_store
def test_a_loss_is_logged_and_checked(store, client, caplog):
    hold = client.lock("a").acquire()
    break_now(store, "a")
    for call in hold.renew, hold.check, hold.release:
        with pytest.raises(holdfast.Lost):
            call()
    wait_until(lambda: "lost 'a'" in caplog.text, "the log")


@on_one_store
def test_an_unconfirmed_release_is_no_failure_of_the_work(link, clients, caplog):
    with clients(link.url(timeout="1s")).lock("a", wait=PATIENCE):
        link.cut()
    assert "has not confirmed the release of 'a'" in caplog.text


@on_one_store
def test_a_second_release_does_not_end_the_outer_level(client, rival):
    with client.lock("a"):
        with client.lock("a") as inner:
            inner.release()
        with pytest.raises(holdfast.NotOwner):
            inner.release()
        assert not is_free(rival, "a")


@on_one_store
def test_a_block_may_be_left_on_another_thread(client, rival):
    lock = client.lock("a", reentrant=False)
    lock.__enter__()
    with pytest.raises(holdfast.Busy):
        client.lock("a", wait=0).acquire()
    with ThreadPoolExecutor() as pool:
        pool.submit(lock.__exit__, None, None, None).result()
    assert is_free(rival, "a")


@on_one_store
def test_a_new_thread_does_not_inherit_the_lock_of_one_that_ended(client):
    results = []
    for _ in range(2):
        with ThreadPoolExecutor() as pool:
            results.append(type(pool.submit(client.lock("a", wait=0).acquire).exception()))
    assert results == [type(None), holdfast.Busy]


@on_one_store
def test_two_jobs_that_a_pool_runs_in_contexts_of_their_own_are_two_owners(client):
    """So asyncio.to_thread runs its calls, and FastAPI the two halves of a dependency."""

    def job(call):
        return pool.submit(contextvars.copy_context().run, call)

    def enter_twice():
        with client.lock("a", wait=0):
            return client.lock("a", wait=0).acquire()

    with client.lock("b"), ThreadPoolExecutor(1) as pool:
        hold = job(enter_twice).result()
        assert isinstance(job(enter_twice).exception(), holdfast.Busy)
        assert isinstance(job(client.lock("b", wait=0).acquire).exception(), holdfast.Busy)
        contextvars.copy_context().run(client.lock("b", wait=0).acquire).release()
        job(hold.release).result()


@on_one_store
def test_two_greenlets_are_two_owners(client):
    with client.lock("a"), pytest.raises(holdfast.Busy):
        greenlet.greenlet(client.lock("a", wait=0).acquire).switch()


@on_one_store
def test_two_trio_tasks_are_two_owners(client):
    async def second():
        with pytest.raises(holdfast.Busy):
            client.lock("a", wait=0).acquire()

    async def first():
        with client.lock("a"), client.lock("a", wait=0):
            async with trio.open_nursery() as nursery:
                nursery.start_soon(second)

    trio.run(first)


@on_each_driver
def test_readers_share_and_a_limit_counts_permits(client, rival):
    with client.lock("a", shared=True), rival.lock("a", shared=True, wait=0):
        assert not is_free(rival, "a")
    with client.lock("b", limit=3, permits=2), rival.lock("b", limit=3, wait=0):
        assert sorted(holder.permits for holder in rival.holders("b")) == [1, 2]
        with pytest.raises(holdfast.Busy):
            rival.lock("b", limit=3, wait=0, reentrant=False).acquire()


@on_one_store
def test_a_hold_can_be_relabelled_and_downgraded(client, rival):
    with client.lock("a", label="first", lease=60) as hold:
        assert 30 < hold.remaining <= 60
        assert [(h.label, h.shared) for h in rival.holders("a")] == [("first", False)]
        hold.set_label("zweite 二")
        hold.downgrade()
        assert [(h.label, h.shared) for h in rival.holders("a")] == [("zweite 二", True)]
    assert rival.holders("a") == ()


@on_one_store
@pytest.mark.parametrize(
    ("options", "error", "words"),
    [
        ({"name": "a\0b"}, holdfast.Invalid, "NUL"),
        ({"name": "\udc80"}, holdfast.Invalid, "UTF-8"),
        ({"name": "x" * 256}, holdfast.Invalid, "255"),
        ({"name": 42}, TypeError, "must be a str"),
        ({"wait": True}, TypeError, "seconds"),
        ({"wait": "5s"}, TypeError, "seconds"),
        ({"wait": math.nan}, holdfast.Invalid, "not a number"),
        ({"limit": 0}, holdfast.Invalid, "limit"),
        ({"limit": 2**32}, holdfast.Invalid, "limit"),
        ({"permits": 2}, holdfast.Invalid, "limit"),
        ({"lease": 0}, holdfast.Invalid, "lease"),
        ({"lease": math.inf}, holdfast.Invalid, "lease"),
        ({"max_hold": 0}, holdfast.Invalid, "longest hold"),
    ],
    ids=lambda value: ascii(value)[:20],
)
def test_bad_input_names_its_cause(client, options, error, words):
    with pytest.raises(error, match=words):
        client.lock(**{"name": "a", **options}).acquire()


@on_one_store
@pytest.mark.parametrize("wait", [math.inf, 10**30, timedelta.max, -1, 1e-9], ids=str)
def test_any_length_of_wait_is_taken(client, wait):
    with client.lock("a", wait=wait) as hold:
        assert hold.held


def test_no_url_means_the_configured_store(tmp_path, monkeypatch):
    monkeypatch.setenv("HOLDFAST_STORE", f"sqlite://{tmp_path}/mine.db")
    with holdfast.Client() as client:
        client.ping()
        assert client.store == f"sqlite://{tmp_path}/mine.db"
    with pytest.raises(holdfast.Invalid, match="unknown scheme"):
        holdfast.Client("nonsense://localhost")


@on_one_store
def test_closing_ends_waits_and_loose_holds_but_not_a_block(store, client, rival):
    loose = client.lock("loose").acquire()
    with ThreadPoolExecutor() as pool, rival.lock("busy"), client.lock("block") as block:
        waiter = pool.submit(client.lock("busy").acquire)
        await_waiters(store, "busy", 1)
        client.close()
        assert isinstance(waiter.exception(PATIENCE), holdfast.Cancelled)
        assert is_free(rival, "loose") and not is_free(rival, "block")
        block.renew()
    assert is_free(rival, "block")
    with pytest.raises(holdfast.Lost, match="closed"):
        loose.release()
    with pytest.raises(holdfast.Cancelled, match="closed"):
        client.lock("a").acquire()


@on_one_store
def test_closing_may_race_with_any_call(store, clients):
    def work(client, number, working):
        with pytest.raises(holdfast.Cancelled):
            while True:
                with client.lock(f"n{number % 2}") as hold:
                    assert hold.held
                    working.set()
                client.records.get("r")

    with ThreadPoolExecutor(4) as pool:
        for _ in range(20):
            client, working = clients(store.url()), threading.Event()
            workers = [pool.submit(work, client, number, working) for number in range(4)]
            assert working.wait(PATIENCE)
            client.close()
            assert [worker.exception(PATIENCE) for worker in workers] == [None] * 4
