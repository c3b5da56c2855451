"""A SQLite file."""

import contextlib
import fcntl
import os
import struct
from pathlib import Path

from harness.process import wait_until
from harness.stores.sqlite import Sqlite
from torture.deployments.base import Deployment
from torture.faults import LEASE, Fault, between

# From SQLite's description of the -shm file.
CHECKPOINT_LOCK = 121
FRAMES = struct.Struct("=16xI76xI")  # in the log, and copied from it by checkpoints


class OnSqlite(Deployment):
    make_store = Sqlite
    has_user = False
    has_own_clock = False

    def link(self):
        return None

    def outages(self):
        lock = self.store.link()
        return [Fault("file-stall", "server", lambda: between(lock.cut, lock.heal))]

    @contextlib.contextmanager
    def _back_up(self):
        """A long read, which keeps the log from being emptied, and a checkpoint after it."""
        with contextlib.closing(self.store.connect()) as connection:
            connection.execute("BEGIN")
            connection.execute("SELECT * FROM sqlite_master").fetchall()
            yield
            connection.execute("COMMIT")
            connection.execute("PRAGMA busy_timeout = 500")
            connection.execute("PRAGMA wal_checkpoint(TRUNCATE)")

    @contextlib.contextmanager
    def _open_in(self, workers):
        """Closing a file ends its process's POSIX locks on it. In every worker, so that the next
        job to exit may take itself for the file's last user."""
        opened = []
        for worker in workers:
            with worker.awake:
                for suffix in "", "-wal", "-shm":
                    opened.append(worker.ask(f"open {self.store.path}{suffix}") == "ok")
        yield lambda: any(opened)

    def maintenance(self, workers):
        return [
            Fault("backup", "server", self._back_up),
            Fault("file-open", "server", lambda: self._open_in(workers)),
        ]


class OnSqliteSideFiles(OnSqlite):
    """Only holdfast has the file open: any other user of SQLite could corrupt it here."""

    # Removing the log sets the counters back, and then only the wall clock keeps tokens rising.
    steps_clocks = False

    def _side_file(self, suffix):
        return Path(f"{self.store.path}{suffix}")

    @contextlib.contextmanager
    def _remove_index(self):
        self._side_file("-shm").unlink()
        yield

    def _try_to_remove_log(self):
        """Not in the middle of a checkpoint, which would corrupt any SQLite database."""
        with open(self._side_file("-shm"), "r+b") as index:
            fcntl.lockf(index, fcntl.LOCK_EX, 1, CHECKPOINT_LOCK)
            logged, copied = FRAMES.unpack(os.pread(index.fileno(), FRAMES.size, 0))
            if copied not in (0, logged):
                return False
            forgetting = self.journal.forgetting
            with forgetting(LEASE, "P2"), forgetting(0, "P1-if-killed", "earlier-tasks"):
                self._side_file("-wal").unlink()
            return True

    @contextlib.contextmanager
    def _remove_log(self):
        wait_until(self._try_to_remove_log, "a checkpoint to be complete")
        yield

    def outages(self):
        return [
            Fault("wal-remove", "server", self._remove_log),
            Fault("shm-remove", "server", self._remove_index),
        ]

    def maintenance(self, workers):
        return [fault for fault in super().maintenance(workers) if fault.kind == "file-open"]


DEPLOYMENTS = {"sqlite": OnSqlite, "sqlite-side-files": OnSqliteSideFiles}
