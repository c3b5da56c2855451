"""Scenes for the SQL stores."""

import copy
import subprocess
import time

from harness.process import PATIENCE, wait_until
from torture.aimed.stage import SHORT, WHILE, hold
from torture.faults import Fault, inject, repeatedly
from torture.round import probe


def simultaneous_claims(stage, store):
    """On PostgreSQL, two claims stall at the same row, and go on together."""
    workers = [stage.worker(name, store) for name in ("first", "second")]
    assert probe(workers[0], "warm-up")  # which makes the tables
    stalled = "SELECT 1 FROM pg_stat_activity WHERE wait_event_type = 'Lock'"
    with store.stalled():
        tries = [stage.meanwhile(worker.lock, "lock", 0) for worker in workers]
        wait_until(lambda: len(store.ask(stalled)) == len(tries), "both claims to stall")
    assert any([one.result() for one in tries])


def _cancelling(stage, pair, during):
    """Ends each wait for the replica, as an operator who sees queries hang would."""
    before_failover = copy.copy(pair)

    def cancel():
        sessions = before_failover.waiting()
        before_failover.cancel_queries(sessions)
        return len(sessions)

    inject(stage.journal, Fault("query-cancel", "server", lambda: repeatedly(cancel)), during)


def cancelled_grant(stage, pair):
    """A grant's wait for the replica is cancelled, and the replica is promoted without it."""
    first = stage.worker("first", pair.primary)
    assert probe(first, "warm-up")
    pair.stop_replica()
    _cancelling(stage, pair, lambda: first.lock("lock", 0))
    stage.fault("primary-kill", "server", pair.promote)
    stage.worker("second", pair.primary).lock("lock", 0)


def cancelled_renewals(stage, pair):
    """The replica is promoted, and each renewal's wait for it on the old primary is cancelled."""
    hold(stage.worker("first", pair.primary, SHORT))

    def take_over():
        pair.promote(stop_primary=False)
        hold(stage.worker("second", pair.primary))

    _cancelling(stage, pair, take_over)


def failover_behind_one_address(stage, pair):
    """The replica is promoted and gets the new connections. The old primary commits alone."""
    lease = 3 * SHORT  # renewals wait during the promotion
    address = stage.link(pair)
    hold(stage.worker("first", address, lease))

    def fail_over():
        old = pair.primary
        pair.promote(stop_primary=False)
        address.lead_to(pair.port)
        old.server.set("synchronous_standby_names", "")

    stage.fault("address-failover", "server", fail_over, during=lambda: time.sleep(lease))
    stage.worker("second", address).lock("lock", WHILE)


def holder_opens_the_file(stage, store):
    """Closing a file ends the process's POSIX locks on it. The next client to exit then takes
    itself for SQLite's last user, and deletes the log."""
    first = stage.worker("first", store, SHORT)
    hold(first)

    def open_and_visit():
        assert first.ask(f"open {store.path}") == "ok"
        visit = [stage.holdfast, "run", "--store", store.url(), "other", "true"]
        subprocess.run(visit, check=True, timeout=PATIENCE)

    stage.fault("file-open", first.name, open_and_visit)
    stage.worker("second", store).lock("lock", SHORT + WHILE)


def _remove_side_files(stage, store):
    def remove():
        for suffix in "-wal", "-shm":
            store.path.with_name(store.path.name + suffix).unlink()

    stage.fault("side-files-removed", "server", remove)


def renewals_into_removed_files(stage, store):
    """After a checkpoint, so that the store forgets nothing that it has acknowledged."""
    hold(stage.worker("first", store, SHORT))
    store.ask("PRAGMA wal_checkpoint(TRUNCATE)")
    _remove_side_files(stage, store)
    stage.worker("second", store).lock("lock", SHORT + WHILE)


def grant_in_removed_files(stage, store):
    """The store forgets the grant, and is asked for the lock before the holder can notice."""
    first = stage.worker("first", store)
    hold(first)
    _remove_side_files(stage, store)
    stage.worker("second", store).lock("lock", 0)
    first.kill()  # its unlock would rightly report a loss before the deadline
