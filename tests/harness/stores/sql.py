"""What the SQL stores' adapters share."""

import contextlib
import copy
import secrets

from harness.stores import Store


def run(connection, statement):
    cursor = connection.cursor()
    cursor.execute(statement)
    return list(cursor.fetchall()) if cursor.description else []


class SqlStore(Store):
    family = "sql"
    dialect = None  # "sqlite", "postgres" or "mysql"

    def connect(self):
        """A DB-API connection of the administrator's, which commits each statement."""
        raise NotImplementedError

    def ask(self, statement):
        """Runs a statement as the administrator, and gives its rows as tuples."""
        with contextlib.closing(self.connect()) as connection:
            return run(connection, statement)

    @contextlib.contextmanager
    def stalled(self):
        """No claim or release is answered meanwhile. Not for SQLite."""
        with contextlib.closing(self.connect()) as connection:
            run(connection, "BEGIN")
            run(connection, "SELECT 1 FROM holdfast_buckets FOR UPDATE")
            yield

    def with_new_database(self, folder):
        """A copy that leads to an empty database, which for SQLite is in `folder`."""
        made = copy.copy(self)
        if self.dialect == "sqlite":
            made.path = folder / "empty.db"
        else:
            made.database = f"d{secrets.token_hex(6)}"
            self.ask(f"CREATE DATABASE {made.database}")
        return made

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
