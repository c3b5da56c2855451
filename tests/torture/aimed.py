"""Short scenes that each aim a fault at one weakness, so that a broken build cannot escape by luck.

A scene only acts. The checker judges it, as it does a round, and must pass a sound build.
"""

import contextlib
import time

from harness.process import PATIENCE, wait_until
from harness.stores.redis import Redis
from harness.stores.redis_sentinel import Sentinel
from torture.clients import Worker
from torture.faults import LEASE, Fault, between, inject
from torture.history import Journal
from torture.round import judge, look_for_residue, probe, server_folder

LONG = 600  # seconds: a lease that outlasts any scene
WHILE = 3  # seconds: a wait that a sound build is meant to lose


class Stage(contextlib.ExitStack):
    def __init__(self, folder, libraries):
        super().__init__()
        self.journal = Journal(folder)
        self._env = {"LD_LIBRARY_PATH": str(libraries)} if libraries else {}

    def store(self, kind=Redis):
        store = kind(self.enter_context(server_folder()))
        self.callback(store.stop)
        store.start()
        return store

    def worker(self, name, route, lease=LONG, **params):
        url = route.url(lease=lease, timeout=PATIENCE / 2, **params)
        worker = Worker(self.journal, name, url, env=self._env).start()
        self.callback(worker.close)
        assert worker.ask("ping") == "ok"
        return worker

    def fault(self, kind, target, strike, heal, during=lambda: None):
        inject(self.journal, Fault(kind, target, lambda: between(strike, heal)), during)

    def pause(self, worker, during):
        self.fault("pause", worker.name, worker.pause, worker.resume, during)


def play(scene, folder, libraries=None):
    with Stage(folder, libraries) as stage:
        scene(stage)
    return judge(folder)


def _hold(worker, mode="x"):
    assert worker.lock("lock", PATIENCE / 2, mode), f"{worker.name} was not granted a free lock"


def _take_over(stage, store):
    """One worker is paused past its lease, and wakes to find that another has the lock."""
    first, second = stage.worker("first", store, LEASE), stage.worker("second", store)
    _hold(first)

    def succeed():
        wait_until(lambda: not store.residue(), "the lease to run out")
        _hold(second)
        second.ask("read")

    stage.pause(first, succeed)
    return first


def late_release(stage):
    store = stage.store()
    _take_over(stage, store).ask("unlock")
    stage.worker("third", store).lock("lock", WHILE)


def late_write(stage):
    _take_over(stage, stage.store()).ask("write")


def slow_grant(stage):
    """The grant takes half of its lease to arrive, and no renewal gets through.

    Pausing the holder would not do: a grant so late is renewed the moment that it arrives.
    """
    store = stage.store()
    link = stage.enter_context(contextlib.closing(store.link()))
    first, second = stage.worker("first", link, lease=12), stage.worker("second", store)
    assert probe(first, "warm-up")  # so that the claim is a single request

    def delay():
        link.reply_delay = 6
        link.cut_requests_after(b":lock:lock")

    def contend():
        _hold(first)
        _hold(second)
        time.sleep(1)  # so that an overlap is wide enough to see in the picture

    stage.fault("delay", first.name, delay, link.heal, contend)


def empty_restart(stage):
    store = stage.store()
    worker = stage.worker("first", store)
    for _ in range(2):
        assert probe(worker, "lock")
    stage.fault("server-kill", "server", store.stop, store.start)
    assert probe(worker, "lock")


def lagging_failover(stage):
    """The primary is asked for the lock while its replicas are cut off, and then it dies."""
    store = stage.store(Sentinel)
    first, second = (stage.worker(name, store, replicas=1) for name in ("first", "second"))
    primary = store.primary()
    replicas = store.replicas(primary)

    def cut():
        for replica in replicas:
            replica.cut_replication()

    def fail_over():
        primary.kill()
        for replica in replicas:
            replica.heal_replication()
        store.primary(other_than=primary)

    stage.fault("lagging-failover", "server", cut, fail_over, lambda: first.lock("lock", WHILE))
    _hold(second)


def crowd(stage):
    store = stage.store()
    *holders, extra = (stage.worker(f"worker{number}", store) for number in range(1, 4))
    for holder in holders:
        _hold(holder, "s2")
    extra.lock("lock", 0, "s2")


def dead_holder(stage):
    store = stage.store()
    first, second = stage.worker("first", store, lease=6), stage.worker("second", store)
    _hold(first)
    stage.fault("kill", first.name, first.kill, first.start)
    probe(second, "lock")


def one_off_name(stage):
    store = stage.store()
    worker = stage.worker("first", store)
    _hold(worker)
    worker.ask("unlock")
    look_for_residue(stage.journal, store, worker, patience=WHILE)
