"""`async with client.lock(...)`."""

import asyncio
import gc
import os

import pytest

import holdfast
from harness.process import PATIENCE, wait_until
from python.probes import await_waiters, break_now, is_free, on_each_driver, on_one_store, run


async def enter(request):
    async with request as hold:
        return hold.token


@on_each_driver
def test_a_task_reenters_and_two_tasks_never_do(client):
    lock, inside = client.lock("a"), []

    async def work():
        async with lock as outer, client.lock("a", wait=0) as inner:
            inside.append(outer)
            await asyncio.sleep(0.002)
            assert inside.pop() is outer and not inside and inner.token == outer.token
            with pytest.raises(holdfast.Busy):
                await asyncio.create_task(enter(client.lock("a", wait=0)))
            return outer.token

    async def main():
        return await asyncio.gather(*(work() for _ in range(10)))

    assert len(set(run(main()))) == 10


@on_one_store
def test_a_plain_with_inside_a_task_belongs_to_the_task(client):
    async def second():
        with pytest.raises(holdfast.Busy), client.lock("a", wait=0):
            pass

    async def first():
        with client.lock("a") as hold:
            assert await enter(client.lock("a", wait=0)) == hold.token
            await asyncio.create_task(second())

    run(first())


@on_one_store
def test_waiting_tasks_take_no_thread_or_descriptor_each(client, rival):
    def size():
        return len(os.listdir("/proc/self/task")) + len(os.listdir("/proc/self/fd"))

    async def main():
        holds = [await rival.lock(f"n{i}").acquire_async() for i in range(300)]
        before = size()
        waiting = [asyncio.create_task(enter(client.lock(hold.name))) for hold in holds]
        with pytest.raises(holdfast.Busy):
            await asyncio.create_task(enter(client.lock("n0", wait=0.2)))
        assert size() - before < 50
        await asyncio.gather(*(hold.release_async() for hold in holds))
        assert len(await asyncio.gather(*waiting)) == 300

    run(main())


@on_each_driver
def test_a_task_whose_lock_is_lost_is_cancelled_and_sees_lost(client):
    async def main():
        with pytest.raises(holdfast.Lost, match="'a'"):
            async with client.lock("a", max_hold=1):
                with pytest.raises(asyncio.CancelledError) as cancelled:
                    await asyncio.Event().wait()
                raise cancelled.value
        assert asyncio.current_task().cancelling() == 0
        await enter(client.lock("a"))

    run(main())


@on_one_store
@pytest.mark.parametrize("inner", ["left", "inside", "plain", "swallowed", "released"])
def test_a_loss_is_seen_however_the_blocks_nest(store, client, inner):
    async def lose(hold):
        break_now(store, "a")
        with pytest.raises(holdfast.Lost):
            hold.renew()
        await asyncio.Event().wait()

    async def main():
        with pytest.raises(holdfast.Lost):
            async with client.lock("a") as hold:
                if inner == "left":
                    await enter(client.lock("a"))
                elif inner == "inside":
                    async with client.lock("a"):
                        await lose(hold)
                elif inner == "plain":
                    client.lock("a").acquire().release()
                elif inner == "released":
                    await (await client.lock("a").acquire_async()).release_async()
                try:
                    await lose(hold)
                except asyncio.CancelledError:
                    if inner != "swallowed":
                        raise
        assert asyncio.current_task().cancelling() == 0

    run(main())


@on_one_store
def test_a_loss_does_not_swallow_another_cancellation(client):
    async def work():
        async with client.lock("a", max_hold=1):
            try:
                await asyncio.Event().wait()
            finally:
                asyncio.current_task().cancel()

    async def main():
        task = asyncio.create_task(work())
        await asyncio.wait([task])
        assert task.cancelled()

    run(main())


@on_one_store
def test_a_loss_behind_a_blocked_loop_is_seen_on_leaving_and_cancels_nothing_later(client):
    async def main():
        with pytest.raises(holdfast.Lost):
            async with client.lock("a", max_hold=1) as hold:
                wait_until(lambda: not hold.held, "the loss")
        await enter(client.lock("b"))

    run(main())


@on_one_store
def test_a_grant_that_is_lost_before_its_task_resumes_is_not_entered(client):
    async def main():
        task = asyncio.create_task(enter(client.lock("a", max_hold=2)))
        await asyncio.sleep(0)
        wait_until(lambda: client.holders("a"), "the grant")
        await asyncio.sleep(0)  # the loop reads the grant after this task's next step
        await asyncio.sleep(0)
        wait_until(lambda: not client.holders("a"), "the end of its lease")
        with pytest.raises(holdfast.Lost):
            await task

    run(main())


@on_each_driver
def test_cancelling_a_waiting_task_leaves_nothing(store, client, rival):
    async def main():
        task = asyncio.create_task(enter(client.lock("a")))
        await asyncio.to_thread(await_waiters, store, "a", 1)
        task.cancel()
        await asyncio.wait([task])
        assert task.cancelled()
        await_waiters(store, "a", 0)

    with rival.lock("a"):
        run(main())
    assert is_free(rival, "a")


@on_one_store
@pytest.mark.parametrize("steps", range(5))
def test_a_grant_that_races_with_the_cancellation_is_given_back(client, rival, steps):
    """From a grant that the loop has not read, to a release that is under way. The loop then stops,
    and is not closed."""

    async def main():
        task = asyncio.create_task(enter(client.lock("a")))
        await asyncio.sleep(0)
        wait_until(lambda: client.holders("a"), "the grant")
        for _ in range(steps):
            await asyncio.sleep(0)
        task.cancel()
        await asyncio.wait([task])

    with asyncio.Runner() as runner:
        runner.run(main())
        wait_until(lambda: is_free(rival, "a"), "the release")


@on_one_store
@pytest.mark.filterwarnings("error")
def test_tasks_that_are_dropped_with_their_loop_leave_nothing(store, client, rival):
    async def stay(name):
        async with client.lock(name):
            await asyncio.Event().wait()

    with rival.lock("busy"):
        loop = asyncio.new_event_loop()
        tasks = [loop.create_task(stay(name)) for name in ("busy", "free")]
        loop.run_until_complete(loop.create_task(enter(client.lock("other"))))
        await_waiters(store, "busy", 1)
        loop.close()
        del loop, tasks
        gc.collect()
        await_waiters(store, "busy", 0)
    wait_until(lambda: is_free(rival, "free"), "the release")


@on_one_store
def test_closing_ends_waiting_tasks(store, client, rival):
    async def main():
        task = asyncio.create_task(enter(client.lock("a")))
        async with client.lock("b", wait=PATIENCE):
            client.close()
            with pytest.raises(holdfast.Cancelled):
                await task

    with rival.lock("a"):
        run(main())
    assert is_free(rival, "b")
