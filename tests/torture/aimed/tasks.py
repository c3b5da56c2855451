"""Scenes for task queues, on any store that has them."""

from harness.process import PATIENCE
from torture.faults import LEASE
from torture.tasks import STEADY, drain, take_census


def _add(worker, *ids):
    for name in ids:
        assert worker.ask(f"add {STEADY} {name}") == "ok"


def _take(worker, wait=PATIENCE / 2):
    return worker.ask(f"take {STEADY} {int(wait * 1000)}") == "ok"


def _end(worker):
    drain(worker)
    take_census(worker)


def backlog(stage, store):
    worker = stage.worker("first", store)
    _add(worker, "a", "b", "c")
    _end(worker)


def repeated_id(stage, store):
    worker = stage.worker("first", store)
    _add(worker, "a")
    worker.ask(f"add {STEADY} a")
    _end(worker)


def lost_add_reply(stage, store):
    link = stage.link(store)
    worker = stage.worker("first", link)
    _add(worker, "warm-up")  # so that the next add is a single request

    def add():
        worker.ask(f"add {STEADY} a")
        assert link.faults == 1

    stage.fault("drop-reply", worker.name, link.drop_reply, link.heal, add)
    _end(worker)


def late_finish(stage, store):
    """One worker is paused past its lease, and finishes a task that another now has."""
    first, second = stage.worker("first", store, LEASE), stage.worker("second", store)
    _add(first, "a")
    assert _take(first)

    def succeed():
        assert _take(second)

    stage.pause(first, succeed)
    first.ask("finish")
    first.close()  # which waits for the release
    _take(stage.worker("third", store), 0)
    second.ask("finish")


def dead_worker(stage, store):
    first, second = stage.worker("first", store, LEASE), stage.worker("second", store)
    _add(first, "a")
    assert _take(first)
    stage.fault("kill", first.name, first.kill, first.start)
    _end(second)
