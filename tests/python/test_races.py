"""A block that ends, or loses its lock, at an awkward moment."""

import asyncio
import threading
from concurrent.futures import ThreadPoolExecutor

import pytest

import holdfast
from harness.process import PATIENCE, wait_until
from python.probes import await_waiters, break_now, is_free, on_one_store, run, waiters

pytestmark = on_one_store


def lose(store, hold):
    break_now(store, hold.name)
    with pytest.raises(holdfast.Lost):
        hold.renew()


def test_a_block_hears_of_its_loss_after_a_blocking_level_is_released_in_the_loop(store, client):
    async def main():
        with pytest.raises(holdfast.Lost):
            async with client.lock("a") as hold:
                await client.lock("a").acquire().release_async()
                lose(store, hold)
                await asyncio.Event().wait()

    run(main())


def test_a_loss_that_comes_as_an_inner_wait_is_cancelled_cancels_nothing_outside(store, client):
    """The task itself then reads the loss, while it gives back the inner grant."""

    async def main():
        def cancel():
            loop.call_soon(lose, store, hold)
            task.cancel()

        loop, task = asyncio.get_running_loop(), asyncio.current_task()
        with pytest.raises(holdfast.Lost):
            async with client.lock("a") as hold:
                loop.call_soon(wait_until, lambda: client.holders("b"), "the inner grant")
                loop.call_soon(cancel)
                with pytest.raises(asyncio.CancelledError):
                    await client.lock("b").acquire_async()
                task.uncancel()  # as asyncio.timeout() does
        await asyncio.sleep(0)

    run(main())


def test_a_run_that_is_released_inside_its_block_is_not_lost_later(client):
    async def main():
        async with client.once("job", period="p", max_hold=2) as early:
            await early.release_async()
            with pytest.raises(holdfast.Lost):
                async with client.lock("later", max_hold=2):
                    await asyncio.Event().wait()

    run(main())


def test_blocks_that_change_threads_may_follow_each_other_closely(client, rival, monkeypatch):
    """The first block's thread is held up just after its unlock, while a second comes and goes."""
    lock, leave = client.lock("a", reentrant=False), holdfast.Hold._leave

    def leave_and_be_overtaken(hold, error):
        monkeypatch.undo()
        leave(hold, error)
        one.submit(lock.__enter__).result()
        two.submit(lock.__exit__, None, None, None).result()

    with ThreadPoolExecutor(1) as one, ThreadPoolExecutor(1) as two:
        two.submit(lock.__enter__).result()
        monkeypatch.setattr(holdfast.Hold, "_leave", leave_and_be_overtaken)
        lock.__exit__(None, None, None)
    assert is_free(rival, "a")


def test_an_interrupt_as_a_runs_thread_starts_uses_up_no_period(client, rival, monkeypatch):
    """That thread is held up between taking the lock and beginning the run."""
    start, token, threads = threading.Thread.start, holdfast.Hold.token, []
    locked, interrupted = threading.Event(), threading.Event()

    def slow_token(hold):
        locked.set()
        assert interrupted.wait(PATIENCE)
        return token.fget(hold)

    def start_and_be_interrupted(thread):
        threads.append(thread)
        start(thread)
        assert locked.wait(PATIENCE)
        raise KeyboardInterrupt

    with monkeypatch.context() as patch, pytest.raises(KeyboardInterrupt):
        patch.setattr(holdfast.Hold, "token", property(slow_token))
        patch.setattr(threading.Thread, "start", start_and_be_interrupted)
        client.once("job", period="p").acquire()
    interrupted.set()
    threads[0].join()
    with rival.once("job", period="p") as second:
        assert second.held


@pytest.mark.parametrize(
    "start",
    [
        "threading.Thread(target=once.acquire, daemon=True).start()",
        "task = loop.create_task(once.acquire_async()); loop.run_until_complete(asyncio.sleep(0))",
    ],
    ids=["daemon", "task"],
)
def test_a_wait_for_a_run_does_not_keep_the_program_from_exiting(store, rival, scripts, start):
    text = f"""
        import asyncio, threading
        once, loop = client.once("job", period="p", wait=None), asyncio.new_event_loop()
        {start}
        sys.stdin.read()
        """
    with rival.lock("job"):
        script = scripts(store.url(), text)
        await_waiters(store, "job", 1)
        script.stdin.close()
        assert script.wait(PATIENCE) == 0
        assert "daemon" in start or waiters(store, "job") == 0
