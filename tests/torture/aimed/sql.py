"""Scenes for the SQL stores."""

import subprocess
import time

from harness.process import PATIENCE, now, wait_until
from harness.stores.sql import run
from torture.aimed.stage import SHORT, WHILE, hold
from torture.round import probe


def simultaneous_claims(stage, store):
    """On PostgreSQL, two claims stall at the same row, and go on together."""
    workers = [stage.worker(name, store) for name in ("first", "second")]
    assert probe(workers[0], "warm-up")  # which makes the tables
    stalled = "SELECT 1 FROM pg_stat_activity WHERE wait_event_type = 'Lock'"
    with store.connect() as admin:
        run(admin, "BEGIN")
        run(admin, "SELECT 1 FROM holdfast_buckets FOR UPDATE")
        tries = [stage.meanwhile(worker.lock, "lock", 0) for worker in workers]
        wait_until(lambda: len(store.ask(stalled)) == len(tries), "both claims to stall")
        run(admin, "ROLLBACK")
    assert any([one.result() for one in tries])


def _cancel_commits(stage, pair, until):
    """Ends each wait for the replica, as an operator who sees queries hang would."""

    def cancel():
        if sessions := pair.waiting():
            pair.cancel_queries(sessions)
        return until()

    stage.fault("query-cancel", "server", lambda: wait_until(cancel, "the end of the cancelling"))


def _try_on_the_replica(stage, pair):
    stage.fault("primary-kill", "server", pair.promote)
    stage.worker("second", pair.primary).lock("lock", 0)


def cancelled_grant(stage, pair):
    """A grant's wait for the replica is cancelled, and the replica is promoted without it."""
    first = stage.worker("first", pair.primary)
    assert probe(first, "warm-up")
    pair.stop_replica()
    asked = stage.meanwhile(first.lock, "lock", 0)
    _cancel_commits(stage, pair, asked.done)
    _try_on_the_replica(stage, pair)


def cancelled_renewals(stage, pair):
    """The same for each renewal, until the lease that the replica knows of has run out."""
    hold(stage.worker("first", pair.primary, SHORT))
    pair.stop_replica()
    end = now() + SHORT
    _cancel_commits(stage, pair, lambda: now() > end)
    _try_on_the_replica(stage, pair)


def failover_behind_one_address(stage, pair):
    """The replica is promoted and gets the new connections. The old primary commits alone."""
    address = stage.link(pair)
    hold(stage.worker("first", address, SHORT))

    def fail_over():
        old = pair.primary
        pair.promote(stop_primary=False)
        address.lead_to(pair.port)
        old.server.set("synchronous_standby_names", "")

    stage.fault("address-failover", "server", fail_over, during=lambda: time.sleep(SHORT))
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


def side_files_removed(stage, store):
    """After a checkpoint, so that the store forgets nothing that it has acknowledged."""
    hold(stage.worker("first", store, SHORT))

    def remove():
        store.ask("PRAGMA wal_checkpoint(TRUNCATE)")
        for suffix in "-wal", "-shm":
            store.path.with_name(store.path.name + suffix).unlink()

    stage.fault("side-files-removed", "server", remove, during=lambda: time.sleep(SHORT))
    stage.worker("second", store).lock("lock", WHILE)
