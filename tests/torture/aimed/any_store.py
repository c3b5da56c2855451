"""Scenes that need nothing particular of the store."""

from harness.process import wait_until
from torture.aimed.stage import SHORT, WHILE, hold
from torture.faults import LEASE
from torture.round import look_for_residue, probe


def take_over(stage, store):
    """One worker is paused past its lease, and wakes to find that another has the lock."""
    first, second = stage.worker("first", store, LEASE), stage.worker("second", store)
    hold(first)

    def succeed():
        # With tries, which leave no queue, so that the store keeps the new hold as it did the old.
        wait_until(lambda: second.lock("lock", 0), "the lease to run out")
        second.ask("read")

    stage.pause(first, succeed)
    return first


def late_write(stage, store):
    take_over(stage, store).ask("write")


def long_hold(stage, store):
    hold(stage.worker("first", store, SHORT))
    stage.worker("second", store).lock("lock", 1.5 * SHORT)


def reader_behind_a_writer(stage, store):
    hold(stage.worker("writer", store))
    stage.worker("reader", store).lock("lock", 0, "s0")


def crowd(stage, store):
    *holders, extra = (stage.worker(f"worker{number}", store) for number in range(1, 4))
    for holder in holders:
        hold(holder, "s2")
    extra.lock("lock", 0, "s2")


def empty_restart(stage, store):
    worker = stage.worker("first", store)
    for _ in range(2):
        assert probe(worker, "lock")
    stage.fault("server-kill", "server", store.stop, store.start)
    assert probe(worker, "lock")


def dead_holder(stage, store):
    first, second = stage.worker("first", store, lease=6), stage.worker("second", store)
    hold(first)
    stage.fault("kill", first.name, first.kill, first.start)
    probe(second, "lock")


def one_off_name(stage, store):
    worker = stage.worker("first", store)
    hold(worker)
    worker.ask("unlock")
    look_for_residue(stage.journal, store, worker, patience=WHILE)
