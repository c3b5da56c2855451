"""A SQLite file, and what the SQL stores' adapters share."""

import contextlib
import sqlite3

from harness.process import PATIENCE
from harness.stores import Store


class SqlStore(Store):
    family = "sql"

    def ask(self, statement):
        """Runs a statement as the administrator, and gives its rows as tuples."""
        raise NotImplementedError

    def has_schema(self):
        return self.ask(
            "SELECT 1 FROM information_schema.tables WHERE table_name = 'holdfast_records'"
            f" AND table_schema = {self.current_schema}"
        )

    def literal(self, text):
        """Text as it is written for a binary column."""
        return f"x'{text.encode().hex()}'"

    def wipe(self):
        if self.has_schema():
            self.ask("UPDATE holdfast_buckets SET counter = 0")
            self.ask("DELETE FROM holdfast_claims")
            self.ask("DELETE FROM holdfast_records")

    def residue(self):
        if not self.has_schema():
            return []
        ours = f"WHERE space = {self.literal(self.namespace)}"
        rows = self.ask(
            f"SELECT name FROM holdfast_claims {ours}"
            f" UNION ALL SELECT name FROM holdfast_records {ours}"
        )
        return [bytes(name) for (name,) in rows]


class Sqlite(SqlStore):
    name = "sqlite"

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

    def ask(self, statement):
        with contextlib.closing(self.connect()) as connection:
            return connection.execute(statement).fetchall()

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
