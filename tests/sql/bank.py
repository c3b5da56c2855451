"""Accounts, a ledger, and a teller who has a connection of the application's own."""

import contextlib
from urllib.parse import unquote, urlsplit

import pytest

from harness.agent import Agent
from harness.process import PATIENCE, wait_until
from harness.stores.sql import run

WAIT = PATIENCE * 1000
anywhere = pytest.mark.parametrize("inside", [False, True], ids=["private", "inside"])


class Teller(Agent):
    program = "teller_agent"

    def log_in(self, store, url, **more):
        """Opens the agent's own connection to where the URL leads."""
        parts = urlsplit(url)
        where = {"url": url.partition("?")[0], "path": parts.path, "database": parts.path[1:]}
        if store.dialect == "mysql":
            where |= {"port": parts.port, "user": unquote(parts.username)}
            where["password"] = parts.password
        self.connect(dialect=store.dialect, **where, **more)

    def ask(self, statement):
        rows = self.sql(sql=statement).rows
        assert not isinstance(rows, str), rows
        return [tuple(row) for row in rows]

    def transact(self, **update):
        """An update, and if it is `inside` then a transaction around it that always commits."""
        if update["inside"]:
            self.ask("BEGIN")
        reply = self.update(**update)
        if update["inside"]:
            self.ask("COMMIT")
        return reply


class Bank:
    """Accounts 1 to 3, with 1000 each."""

    def __init__(self, store):
        self.store = store
        self.accounts, self.ledger = store.namespace, f"{store.namespace}_ledger"
        if store.dialect == "sqlite":
            store.ask("PRAGMA journal_mode = WAL")  # as any client leaves it
        store.ask(
            f"CREATE TABLE {self.accounts} (id INT PRIMARY KEY, owner VARCHAR(9) UNIQUE,"
            " balance BIGINT CHECK (balance >= 0), version BIGINT, fence BIGINT)"
        )
        store.ask(
            f"CREATE TABLE {self.ledger} (account INT, amount INT CHECK (amount <> 0),"
            f" FOREIGN KEY (account) REFERENCES {self.accounts} (id))"
        )
        store.ask(
            f"INSERT INTO {self.accounts} (id, owner, balance)"
            " VALUES (1, 'zoe', 1000), (2, 'max', 1000), (3, 'ann', 1000)"
        )

    def row(self, account, amount=None, **more):
        add = {} if amount is None else {"balance": amount}
        return {"table": self.accounts, "key": {"id": account}, "add": add, **more}

    def line(self, account, amount):
        return {"table": self.ledger, "values": {"account": account, "amount": amount}}

    def transfer(self, payer=1, payee=2, amount=100, **more):
        """The arguments of an update."""
        return {
            "rows": [self.row(payer, -amount), self.row(payee, amount)],
            "insert": [self.line(payer, amount)],
            "version_column": "version",
            "wait": WAIT,
            "inside": False,
            **more,
        }

    def note(self, account=3):
        """A statement of the application's own, which adds a line of 7."""
        return f"INSERT INTO {self.ledger} VALUES ({account}, 7)"

    def touch(self, account):
        """Another, which adds 1 to a balance."""
        return (
            f"UPDATE {self.accounts} SET balance = balance + 1, version = COALESCE(version, 0) + 1"
            f" WHERE id = {account}"
        )

    def state(self):
        """The balances, and the ledger's amounts."""
        balances = self.store.ask(f"SELECT balance FROM {self.accounts} ORDER BY id")
        lines = self.store.ask(f"SELECT amount FROM {self.ledger} ORDER BY amount")
        return [balance for (balance,) in balances], [amount for (amount,) in lines]

    @contextlib.contextmanager
    def locked(self, account):
        with contextlib.closing(self.store.connect()) as connection:
            run(connection, "BEGIN")
            run(connection, self.touch(account))
            yield
            run(connection, "ROLLBACK")

    def is_locked(self, account):
        """Not for SQLite."""
        free = f"SELECT id FROM {self.accounts} WHERE id = {account} FOR UPDATE SKIP LOCKED"
        return not self.store.ask(free)

    def await_lock(self, account):
        wait_until(lambda: self.is_locked(account), f"account {account} to be locked")


UNTOUCHED = ([1000, 1000, 1000], [])
TRANSFERRED = ([900, 1100, 1000], [100])
