"""Records, watches and tasks."""

import asyncio
import os
import threading
from concurrent.futures import ThreadPoolExecutor

import pytest

import holdfast
from harness.process import PATIENCE, wait_until
from python.probes import on_each_driver, on_one_store, run

with_tasks = pytest.mark.only("sqlite", "redis", "postgres", "mariadb")


@on_each_driver
def test_a_record_keeps_its_bytes_and_checks_versions_and_fences(client):
    records, value = client.records, bytes(range(256))
    assert records.get("r") is None
    version = records.put("r", value, expected=0, fence=7)
    assert records.get("r") == holdfast.Record(value, version)
    with pytest.raises(holdfast.Conflict):
        records.put("r", "x", expected=0)
    with pytest.raises(holdfast.Fenced):
        records.put("r", "x", fence=6)
    version = records.put("r", "", expected=version)
    assert records.get("r") == holdfast.Record(b"", version)
    assert records.delete("r") and not records.delete("r")


@on_one_store
def test_updates_from_many_threads_all_count_and_one_that_raises_writes_nothing(client):
    def add(_):
        caller = threading.current_thread()

        def change(old):
            assert threading.current_thread() is caller
            return str(int(old or 0) + 1)

        return int(client.records.update("r", change).value)

    with ThreadPoolExecutor(4) as pool:
        assert sorted(pool.map(add, range(40))) == [*range(1, 41)]
    with pytest.raises(ZeroDivisionError):
        client.records.update("r", lambda _: 1 / 0)
    with pytest.raises(TypeError):
        client.records.update("r", lambda _: 41)
    assert client.records.get("r").value == b"40"


@on_each_driver
def test_a_watch_follows_the_holder(client, rival):
    reports = iter(client.watch("a"))
    assert next(reports).holders == ()
    with rival.lock("a", label="leader") as hold:
        (holder,) = next(reports).holders
        assert (holder.label, holder.token, holder.pid) == ("leader", hold.token, os.getpid())
    assert next(reports).holders == ()


@on_one_store
def test_a_watch_works_in_a_task_and_ends_with_its_wait_or_its_client(client, rival):
    async def main():
        seen = []
        with pytest.raises(holdfast.Cancelled):
            async for report in client.watch("a"):
                seen.append(len(report.holders))
                if report.holders:
                    client.close()
                else:
                    await rival.lock("a").acquire_async()
        return seen, [len(report.holders) async for report in rival.watch("a", wait=0.1)]

    assert run(main()) == ([0, 1], [1])
    assert len([*rival.watch("a", wait=0)]) == 1


@on_one_store
def test_unknown_holders_do_not_pass_for_none(link, clients):
    reports = iter(clients(link.url(timeout="1s")).watch("a"))
    assert next(reports).error is None
    link.cut()
    link.reset()
    with pytest.raises(holdfast.Unavailable):
        _ = next(reports).holders
    link.heal()
    assert next(reports).holders == ()


@with_tasks
def test_leaving_a_block_finishes_fails_or_puts_back_its_task(client):
    queue = client.tasks("q")
    take = queue.take(wait=PATIENCE, attempts=2, retry_delay=0.01)
    made = queue.add(b"\0\xff")
    for error, attempt in (KeyboardInterrupt, 1), (KeyError, 1), (ValueError, 2):
        with pytest.raises(error), take as task:
            assert (task.id, task.data, task.attempt) == (made, b"\0\xff", attempt)
            raise error("why")
    assert [(dead.id, dead.reason) for dead in queue.list("dead")] == [(made, "ValueError('why')")]
    queue.retry(made)
    with take:
        assert queue.count() == (0, 0, 1, 0)
    assert queue.count() == (0, 0, 0, 0)


@with_tasks
def test_tasks_are_shared_among_coroutines(client):
    queue, done = client.tasks("q"), []

    async def work():
        with pytest.raises(holdfast.NotFound):
            while True:
                async with queue.take(drain=True) as task:
                    done.append(int(task.data))

    async def main():
        await asyncio.gather(*(queue.add_async(str(number)) for number in range(12)))
        await asyncio.gather(work(), work(), work())

    run(main())
    assert sorted(done) == [*range(12)]


@on_one_store
def test_a_task_can_be_named_delayed_and_ended_by_hand(client):
    queue = client.tasks("q")
    queue.add("later", id="x", delay=3600)
    with pytest.raises(holdfast.Conflict):
        queue.add("again", id="x")
    with pytest.raises(holdfast.Busy):
        queue.take(wait=0).acquire()
    queue.add("now", id="y")
    with queue.take() as task:
        task.put_back()
    with queue.take(attempts=1) as task:
        task.fail("no")
    assert queue.count() == holdfast.TaskCounts(ready=0, delayed=1, running=0, dead=1)
    queue.discard("y")
    with pytest.raises(holdfast.NotFound):
        queue.retry("y")


@on_one_store
@pytest.mark.parametrize("steps", range(4))
def test_a_cancelled_worker_costs_its_task_no_attempt(client, steps):
    queue = client.tasks("q")

    async def work():
        async with queue.take():
            await asyncio.Event().wait()

    async def main():
        worker = asyncio.create_task(work())
        await asyncio.sleep(0)
        wait_until(lambda: queue.count().running, "the delivery")
        for _ in range(steps):
            await asyncio.sleep(0)
        worker.cancel()
        await asyncio.wait([worker])

    queue.add("x")
    run(main())
    with queue.take(wait=PATIENCE) as task:
        assert task.attempt == 1


@on_one_store
def test_a_worker_that_loses_its_task_is_cancelled(client):
    async def main():
        with pytest.raises(holdfast.Lost):
            async with client.tasks("q").take(max_hold=1):
                await asyncio.Event().wait()

    client.tasks("q").add("x")
    run(main())


@on_one_store
def test_a_value_of_another_type_is_refused_by_name(client):
    with pytest.raises(TypeError, match="must be bytes or a str, not dict"):
        client.tasks("q").add({"photo": 42})
    with pytest.raises(TypeError, match="must be bytes or a str, not NoneType"):
        client.records.update("r", lambda _: None)
    assert client.records.get("r") is None
