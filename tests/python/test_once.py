"""client.once()."""

import asyncio
import json
from concurrent.futures import ThreadPoolExecutor
from datetime import timedelta

import pytest

import holdfast
from harness.process import PATIENCE, wait_until
from python.probes import await_waiters, command, is_free, on_each_driver, on_one_store, run


def history(store, name):
    return [
        entry["status"] for entry in json.loads(command(store, "history", "--json", name))["runs"]
    ]


@on_each_driver
def test_a_period_is_run_once_by_python_or_the_command(store, client, rival):
    with client.once("job", per=timedelta(days=366)) as first:
        assert first.period and first.held
    with pytest.raises(holdfast.AlreadyRan, match=first.period):
        rival.once("job", period=first.period).acquire()
    assert command(store, "run", "--once-per", "366d", "job", "echo", "again") == ""
    assert history(store, "job") == ["succeeded"] and is_free(rival, "job")


@on_one_store
def test_a_failure_uses_up_the_period_unless_it_is_to_be_retried(store, client):
    for period, retry_failed in ("p", False), ("q", True):
        with pytest.raises(KeyError), client.once("job", period=period, retry_failed=retry_failed):
            raise KeyError
    with pytest.raises(holdfast.AlreadyRan):
        client.once("job", period="p").acquire()
    with pytest.raises(SystemExit), client.once("job", period="q", retry_failed=True):
        raise SystemExit(0)
    assert history(store, "job") == ["succeeded", "failed", "failed"]


@on_one_store
def test_a_waiter_takes_over_from_a_failure_and_leaves_after_a_success(store, client, rival):
    def work():
        with rival.once("job", period="p", wait=PATIENCE):
            pass

    with ThreadPoolExecutor() as pool:
        with pytest.raises(KeyError), client.once("job", period="p", wait=None):
            waiters = [pool.submit(work) for _ in range(2)]
            wait_until(
                lambda: json.loads(command(store, "status", "--json", "job"))["waiters"], "one"
            )
            raise KeyError
        assert {type(each.exception()) for each in waiters} == {type(None), holdfast.AlreadyRan}


@on_one_store
def test_a_lost_run_cancels_its_task_and_is_no_success(store, client):
    async def main():
        with pytest.raises(holdfast.Lost):
            async with client.once("job", period="p", retry_failed=True, max_hold=1):
                await asyncio.Event().wait()
        async with client.once("job", period="p", wait=PATIENCE):
            pass

    run(main())
    assert history(store, "job") == ["succeeded", "lost"]


@on_one_store
def test_a_cancelled_wait_leaves_no_claim(store, client, rival):
    async def main():
        task = asyncio.create_task(client.once("job", period="p", wait=None).acquire_async())
        await asyncio.to_thread(await_waiters, store, "job", 1)
        task.cancel()
        await asyncio.wait([task])
        await_waiters(store, "job", 0)

    with rival.lock("job"):
        run(main())


@on_one_store
def test_a_start_that_is_cancelled_gives_its_period_back(store, client, rival):
    async def main():
        task = asyncio.create_task(client.once("job", period="p").acquire_async())
        await asyncio.sleep(0)
        wait_until(lambda: history(store, "job") == ["running"], "the start")
        task.cancel()
        await asyncio.wait([task])

    run(main())
    wait_until(lambda: is_free(rival, "job"), "the release")
    with rival.once("job", period="p") as second:
        assert second.held


@on_one_store
@pytest.mark.parametrize(
    "options", [{}, {"per": 60, "period": "p"}, {"per": 0}, {"period": "p", "local": True}], ids=str
)
def test_a_period_must_be_given_in_one_way(client, options):
    with pytest.raises(holdfast.Invalid, match="per"):
        client.once("job", **options).acquire()


@on_each_driver
def test_a_run_that_succeeds_after_close_is_not_repeated(store, client, rival):
    with client.once("job", period="p", retry_failed=True):
        client.close()
    with pytest.raises(holdfast.AlreadyRan):
        rival.once("job", period="p", wait=None).acquire()
    assert history(store, "job") == ["succeeded"]
