"""Signals, the GIL, forks and exits, each in a program of its own."""

import signal

import pytest

from harness.process import wait_until
from python.probes import await_waiters, is_free, on_each_driver, on_one_store, waiters

WAITS = {
    "lock": 'client.lock("a").acquire()',
    "async": 'asyncio.run(client.lock("a").acquire_async())',
    "once": 'client.once("a", period="p", wait=None).acquire()',
    "take": 'client.tasks("q").take().acquire()',
    "watch": 'list(client.watch("a"))',
}


def await_sleep(script):
    """Until its main thread has stayed in one system call for a while."""
    with open(f"/proc/{script.pid}/schedstat") as file:
        seen = []

        def is_still():
            file.seek(0)
            seen.append(file.read())
            return seen[-5:] == [seen[-1]] * 5

        wait_until(is_still, "the wait")


@on_one_store
@pytest.mark.parametrize("wait", WAITS)
def test_ctrl_c_ends_a_wait_and_leaves_no_claim(store, rival, scripts, wait):
    with rival.lock("a"):
        script = scripts(store.url(), f"import asyncio\nprint('ready')\n{WAITS[wait]}")
        assert script.line() == "ready"
        await_sleep(script)
        script.send_signal(signal.SIGINT)
        assert script.stdout.read().endswith("KeyboardInterrupt\n")
        assert script.wait() == -signal.SIGINT and waiters(store, "a") == 0


@on_one_store
@pytest.mark.parametrize("wait", [WAITS["lock"], 'client.records.update("r", lambda _: "")'])
def test_ctrl_c_ends_a_wait_for_a_silent_store(link, scripts, wait):
    script = scripts(
        link.url(timeout="5m"),
        f"""
        client.ping()
        input("ready\\n")
        try:
            print("waiting")
            {wait}
        except KeyboardInterrupt:
            print("interrupted")
        """,
    )
    assert script.line() == "ready"
    link.cut()
    print(file=script.stdin, flush=True)
    assert script.line() == "waiting"
    await_sleep(script)
    script.send_signal(signal.SIGINT)
    assert script.line() == "interrupted"


@on_one_store
def test_a_handler_that_returns_costs_no_place_and_one_may_close(store, rival, scripts):
    text = """
        import signal
        signal.signal(signal.SIGUSR1, lambda *_: print("handled"))
        signal.signal(signal.SIGTERM, lambda *_: client.close())
        try:
            with client.lock("a") as hold:
                print(hold.token)
        except holdfast.Cancelled:
            print("closed")
        """
    with rival.lock("a"):
        queue = []
        for count in 1, 2, 3:
            queue.append(scripts(store.url(), text))
            await_waiters(store, "a", count)
            await_sleep(queue[-1])
        queue[0].send_signal(signal.SIGUSR1)
        assert queue[0].line() == "handled"
        queue[2].send_signal(signal.SIGTERM)
        assert queue[2].finish() == "closed\n"
    assert int(queue[0].finish()) < int(queue[1].finish())


@on_one_store
def test_an_exception_from_a_handler_at_any_moment_leaks_no_lock(store, scripts):
    text = """
        import random, signal
        sys.unraisablehook = lambda _: None  # the signal may also land in a finalizer
        signal.signal(signal.SIGALRM, signal.default_int_handler)
        interrupted = 0
        for turn in range(1500):
            try:
                signal.setitimer(signal.ITIMER_REAL, random.uniform(1e-6, 3e-4))
                with client.lock("a"):
                    pass
                signal.setitimer(signal.ITIMER_REAL, 0)
            except KeyboardInterrupt:
                interrupted += 1
            client.lock("a", wait=20, reentrant=False).acquire().release()
        print(interrupted)
        """
    assert int(scripts(store.url(), text).finish()) > 50


@on_each_driver
def test_a_lock_outlasts_its_lease_while_nobody_can_get_the_gil(store, scripts):
    text = """
        import ctypes
        with client.lock("a", lease=2) as hold:
            ctypes.PyDLL(None).sleep(3)  # this kind of call keeps the GIL
        print("kept")
        """
    # ZooKeeper's lease is its session's timeout.
    assert scripts(store.url(lease="2s"), text).finish() == "kept\n"


@on_each_driver
def test_a_forked_child_has_a_client_of_its_own(store, scripts):
    text = """
        with client.lock("a") as hold:
            if os.fork() == 0:
                assert not hold.held
                try:
                    client.lock("a", wait=0).acquire()
                except holdfast.Busy:
                    print("busy")
                client.lock("left at exit").acquire()
                sys.exit()
            assert os.wait()[1] == 0
            hold.renew()
            assert [h.pid for h in client.holders("a")] == [os.getpid()]
        client.lock("left at exit", wait=0).acquire()
        """
    assert scripts(store.url(), text).finish().endswith("busy\n")


@on_one_store
def test_a_child_that_goes_on_in_its_parents_block_is_told_that_it_has_no_lock(store, scripts):
    text = """
        try:
            with client.lock("a"):
                if os.fork():
                    os.wait()
        except holdfast.Lost as error:
            print(error)
        """
    assert scripts(store.url(), text).finish().count("was forked from") == 1


@pytest.mark.only("redis", "sqlite")
@pytest.mark.parametrize("method", ["fork", "spawn"])
def test_a_pool_of_processes_loses_no_update(store, scripts, method):
    text = f"""
        import asyncio, multiprocessing

        def add(given):
            async def main():
                async with given.lock("a"):
                    record = given.records.get("r")
                    given.records.put("r", record.value + b"x")
            asyncio.run(main())
            with client.lock("a"):
                client.records.put("r", client.records.get("r").value + b"x")

        if __name__ == "__main__":
            client.records.put("r", "")
            with multiprocessing.get_context({method!r}).Pool(3) as pool:
                pool.map(add, [client] * 12, chunksize=1)
            print(len(client.records.get("r").value))
        """
    assert scripts(store.url(), text).finish().splitlines()[-1] == "24"


def test_a_child_is_refused_a_relative_path_that_now_leads_elsewhere(scripts):
    text = """
        os.mkdir("elsewhere")
        os.chdir("elsewhere")
        if os.fork():
            os.wait()
        else:
            client.ping()
        """
    assert "holdfast.Invalid: the client was opened on" in scripts("sqlite:a.db", text).finish()


@on_one_store
def test_exit_releases_a_lock_unless_a_daemon_thread_may_still_be_using_it(store, rival, scripts):
    text = """
        import threading
        inside = threading.Event()

        def work():
            with client.lock("daemon's"):
                inside.set()
                client.lock("busy").acquire()

        threading.Thread(target=work, daemon=True).start()
        client.lock("main's").acquire()
        inside.wait()
        """
    with rival.lock("busy"):
        assert scripts(store.url(), text).finish() == ""
    assert is_free(rival, "main's") and not is_free(rival, "daemon's")


@on_one_store
def test_clients_and_loops_that_are_dropped_leak_nothing_and_holds_stay(store, scripts):
    text = f"""
        import asyncio, gc

        async def lock(client):
            async with client.lock("a"):
                pass

        async def drop_clients():
            await lock(client)
            before = len(os.listdir("/proc/self/fd"))
            for _ in range(20):
                await lock(holdfast.Client({store.url()!r}))
            gc.collect()
            await asyncio.sleep(0)
            print(len(os.listdir("/proc/self/fd")) - before)

        asyncio.run(drop_clients())
        before = len(os.listdir("/proc/self/fd"))
        for _ in range(20):
            asyncio.run(lock(client))
        gc.collect()
        print(len(os.listdir("/proc/self/fd")) - before)

        holdfast.Client({store.url()!r}).lock("kept").acquire()
        gc.collect()
        print(len(client.holders("kept")))
        """
    *gained, holders = map(int, scripts(store.url(), text).finish().split())
    assert max(gained) < 10 and holders == 1
