"""What a scene is played with."""

import contextlib
from concurrent.futures import ThreadPoolExecutor

from harness import BUILD
from harness.process import PATIENCE
from torture.clients import Worker
from torture.faults import Fault, between, inject
from torture.history import Journal
from torture.round import judge, server_folder

LONG = 600  # seconds: a lease that outlasts any scene
SHORT = 4  # seconds: a lease that a scene outlasts
WHILE = 3  # seconds: a wait that a sound build is meant to lose


class Stage(contextlib.ExitStack):
    def __init__(self, folder, build):
        super().__init__()
        self.journal = Journal(folder)
        self.holdfast = build / "bin" / "holdfast"
        self.env = {"LD_LIBRARY_PATH": str(build / "lib")}

    def store(self, kind):
        store = kind(self.enter_context(server_folder()))
        self.callback(store.stop)
        store.start()
        return store

    def link(self, store):
        return self.enter_context(contextlib.closing(store.link()))

    def worker(self, name, route, lease=LONG, **params):
        url = route.url(lease=lease, timeout=PATIENCE / 2, **params)
        worker = Worker(self.journal, name, url, env=self.env).start()
        self.callback(worker.close)
        assert worker.ask("ping") == "ok"
        return worker

    def meanwhile(self, function, *arguments):
        """Calls it on another thread, and gives a Future."""
        return self.enter_context(ThreadPoolExecutor(1)).submit(function, *arguments)

    def fault(self, kind, target, strike, heal=lambda: None, during=lambda: None):
        inject(self.journal, Fault(kind, target, lambda: between(strike, heal)), during)

    def pause(self, worker, during):
        self.fault("pause", worker.name, worker.pause, worker.resume, during)


def hold(worker, mode="x"):
    assert worker.lock("lock", PATIENCE / 2, mode), f"{worker.name} was not granted the lock"


def play(scene, kind_of_store, folder, build=BUILD):
    """`build` has the bin/ and lib/ to play it with."""
    with Stage(folder, build) as stage:
        scene(stage, stage.store(kind_of_store))
    return judge(folder)
