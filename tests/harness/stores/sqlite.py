"""A SQLite file."""

import contextlib
import sqlite3

from harness.process import PATIENCE
from harness.stores.sql import SqlStore


class Sqlite(SqlStore):
    name = dialect = "sqlite"

    def __init__(self, folder):
        super().__init__(folder)
        self.path = folder / "up" / "locks.db"
        self._away = folder / "down"

    def start(self):
        if self._away.exists():
            self._away.rename(self.path.parent)
        self.path.parent.mkdir(exist_ok=True)

    def stop(self):
        if self.path.parent.exists():
            self.path.parent.rename(self._away)

    def connect(self):
        return sqlite3.connect(self.path, PATIENCE, isolation_level=None, check_same_thread=False)

    def is_being_written(self):
        with contextlib.closing(sqlite3.connect(self.path, timeout=0)) as connection:
            try:
                connection.execute("BEGIN IMMEDIATE")
            except sqlite3.OperationalError as error:
                return "locked" in str(error)
        return False

    def has_schema(self):
        return self.ask("SELECT 1 FROM sqlite_master WHERE name = 'holdfast_records'")

    def base_url(self, port=None):
        return f"sqlite://{self.path}"

    def link(self):
        return WriteLock(self)


class WriteLock:
    """Cuts clients off as a process frozen in the middle of a write would."""

    cuts_everyone = True

    def __init__(self, store):
        self.url = store.url
        self._connect = store.connect
        self._connection = None

    def cut(self):
        if not self._connection:
            self._connection = self._connect()
            self._connection.execute("BEGIN IMMEDIATE")

    def heal(self):
        if self._connection:
            self._connection.close()
            self._connection = None

    close = heal
