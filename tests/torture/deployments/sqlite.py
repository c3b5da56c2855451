"""A SQLite file."""

import contextlib

from harness.stores.sqlite import Sqlite
from torture.deployments.base import Deployment
from torture.faults import Fault, between


class OnSqlite(Deployment):
    make_store = Sqlite
    has_user = False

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


DEPLOYMENTS = {"sqlite": OnSqlite}
