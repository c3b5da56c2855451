"""PostgreSQL, MariaDB and MySQL: alone, over TLS, and with a synchronous replica."""

import contextlib
import os
import shutil

import pymysql

from harness.peer_tables import PeerTable
from harness.stores.mysql import MariaDb, MySql
from harness.stores.postgres import PgBouncer, Postgres
from harness.stores.sql import run
from harness.stores.sql_pair import MariaDbPair, MySqlPair, PostgresPair
from harness.tls import Authority
from torture.deployments.base import PASSWORD, USER, Deployment, rotated_password
from torture.faults import BRIEF, LEASE, Fault, between, repeatedly
from torture.history import clock

# A rebuilt replica replays the whole log, and would refuse clients until it had caught up.
UNLOGGED = "SET sql_log_bin = 0"


class _OnSqlServer(Deployment):
    """A subclass has the statements of its dialect."""

    create_user = set_password = lock_tables = blocked = None

    def start(self):
        super().start()
        for statement in self.create_user:
            self.store.ask(statement)

    def _interrupt(self, admin, disconnect):
        """Cancels the clients' running queries, or ends their sessions. Gives how many."""
        raise NotImplementedError

    @contextlib.contextmanager
    def _interrupting(self, disconnect):
        with (
            self.store.connect() as admin,
            repeatedly(
                lambda: self._interrupt(admin, disconnect), 0.1 if disconnect else 0.02
            ) as struck,
        ):
            yield struck

    @contextlib.contextmanager
    def _back_up(self):
        with self.store.connect() as backup, self.store.connect() as admin:
            for statement in self.lock_tables:
                run(backup, statement)
            with repeatedly(lambda: len(run(admin, self.blocked)), 0.1) as struck:
                yield struck

    @contextlib.contextmanager
    def _rotate_password(self):
        def set_password(password):
            for statement in self.set_password:
                run(admin, statement.format(password))

        with (
            self.store.connect() as admin,
            rotated_password(set_password, lambda: self._interrupt(admin, True)) as struck,
        ):
            yield struck

    def maintenance(self, workers):
        return [
            Fault("query-cancel", "server", lambda: self._interrupting(disconnect=False)),
            Fault("query-kill", "server", lambda: self._interrupting(disconnect=True)),
            Fault("backup", "server", self._back_up),
            Fault("password", "server", self._rotate_password),
        ]


class OnPostgres(_OnSqlServer):
    make_store = Postgres
    create_user = (
        f"CREATE USER {USER} PASSWORD '{PASSWORD}'",
        f"GRANT ALL ON SCHEMA public TO {USER}",
    )
    set_password = (f"ALTER USER {USER} PASSWORD '{{}}'",)
    lock_tables = "BEGIN", "LOCK TABLE holdfast_claims IN EXCLUSIVE MODE"
    blocked = "SELECT 1 FROM pg_locks WHERE locktype = 'relation' AND NOT granted"

    def _interrupt(self, admin, disconnect):
        function = "pg_terminate_backend" if disconnect else "pg_cancel_backend"
        chosen = f"usename = '{USER}'" + ("" if disconnect else " AND state = 'active'")
        rows = run(admin, f"SELECT {function}(pid) FROM pg_stat_activity WHERE {chosen}")
        return sum(signalled for (signalled,) in rows)


class OnPgBouncer(OnPostgres):
    make_store = PgBouncer

    def start(self):
        with open(self.store.folder / "bouncer" / "users", "a") as users:
            users.write(f'"{USER}" "{PASSWORD}"\n')
        super().start()

    def outages(self):
        bouncer = self.store.bouncer
        restart = Fault(
            "pooler-kill", "server", lambda: between(bouncer.kill, bouncer.start), BRIEF
        )
        return [*super().outages(), restart]


class OnPostgresTls(OnPostgres):
    def start(self):
        authority, data = Authority(self.store.folder / "authority"), self.store.server.data
        for source in authority.issue("server"):
            os.chown(shutil.copy(source, data), data.stat().st_uid, -1)
        (data / "postgresql.auto.conf").write_text("ssl = on\n")
        self.params = {"sslmode": "verify-full", "sslrootcert": authority.path}
        super().start()


class OnMariaDb(_OnSqlServer):
    make_store = MariaDb
    create_user = f"CREATE USER {USER} IDENTIFIED BY '{PASSWORD}'", f"GRANT ALL ON app.* TO {USER}"
    set_password = UNLOGGED, f"ALTER USER {USER} IDENTIFIED BY '{{}}'"
    lock_tables = ("FLUSH TABLES WITH READ LOCK",)
    blocked = "SELECT 1 FROM information_schema.processlist WHERE state LIKE 'Waiting for%lock'"

    def _interrupt(self, admin, disconnect):
        chosen = f"user = '{USER}'" + ("" if disconnect else " AND command != 'Sleep'")
        count = 0
        for (session,) in run(
            admin, f"SELECT id FROM information_schema.processlist WHERE {chosen}"
        ):
            with contextlib.suppress(pymysql.OperationalError):  # it has gone
                run(admin, f"KILL {'CONNECTION' if disconnect else 'QUERY'} {session}")
                count += 1
        return count


class OnMariaDbTls(OnMariaDb):
    def make_store(self, folder):
        authority = Authority(folder / "authority")
        certificate, key = authority.issue("server")
        self.params = {"ssl-ca": authority.path}
        return MariaDb(folder, f"--ssl-cert={certificate}", f"--ssl-key={key}")

    def url(self, link):
        return super().url(link).replace("ssl-mode=disabled", "ssl-mode=verify_identity")


class OnMySql(OnMariaDb):
    make_store = MySql


class _WithReplica(_OnSqlServer):
    """A client's link is its one address for the primary. The other clients list both servers."""

    @contextlib.contextmanager
    def _fail_over(self, stop_primary=True):
        self.store.promote(stop_primary)
        self._lead_links_to(self.store.port)
        yield
        self.store.start()

    @contextlib.contextmanager
    def _fail_over_and_leave_running(self):
        start = clock()
        with self._fail_over(stop_primary=False):
            yield
        for name in self.direct_clients:
            self.journal.note("two-primaries", name, start=start, value=round(LEASE * 1000))

    @contextlib.contextmanager
    def _cancel_and_fail_over(self):
        """Commits that wait for the replica are cancelled, and its promotion undoes them."""
        self.store.stop_replica()
        with self._interrupting(disconnect=False) as struck:
            yield struck
        with self._fail_over():
            pass

    @contextlib.contextmanager
    def _without_replica(self):
        self.store.wait_for_replica(False)
        with between(self.store.stop_replica, self.store.start_replica):
            yield
        self.store.wait_for_replica(True)

    def outages(self):
        store = self.store
        return [
            Fault("primary-kill", "server", self._fail_over, BRIEF),
            Fault("address-failover", "server", self._fail_over_and_leave_running),
            Fault("lagging-failover", "server", self._cancel_and_fail_over),
            Fault(
                "replica-kill", "server", lambda: between(store.stop_replica, store.start_replica)
            ),
            Fault("replica-leave-join", "server", self._without_replica),
        ]


class OnPostgresPair(_WithReplica, OnPostgres):
    make_store = PostgresPair


class OnMariaDbPair(_WithReplica, OnMariaDb):
    make_store = MariaDbPair
    create_user = ()

    def start(self):
        script = self.store.folder / "init.sql"
        script.write_text(
            f"{UNLOGGED};\nCREATE DATABASE IF NOT EXISTS app;\n"
            f"CREATE USER IF NOT EXISTS {USER} IDENTIFIED BY '{PASSWORD}';\n"
            f"GRANT ALL ON app.* TO {USER};\n"
        )
        for member in self.store.primary, self.store.replica:
            member.server.command.append(f"--init-file={script}")
        super().start()


class OnMySqlPair(OnMariaDbPair):
    make_store = MySqlPair


def _in_layout(layout, server):
    class OnLayout(server):
        shared_modes = ()
        serves_in_order = False
        on_request = issubclass(server, _WithReplica)
        has_tasks = False  # they are in holdfast's own tables, as without compat=

        def start(self):
            super().start()
            self.table = PeerTable(self.store, layout)
            self.params = self.table.params
            if self.store.dialect == "postgres":
                self.store.ask(f"GRANT ALL ON {self.table.name} TO {USER}")
                self.lock_tables = "BEGIN", f"LOCK TABLE {self.table.name} IN EXCLUSIVE MODE"

        def residue(self):
            """A row stays until its name is next taken, or for good, but must not stay held."""
            column = "lock_until" if layout == "shedlock" else "CREATED_DATE"
            query = f"SELECT * FROM {self.table.name} WHERE {column} > {self.table.utc()}"
            return self.store.ask(query)

    return OnLayout


DEPLOYMENTS = {
    "postgres": OnPostgres,
    "postgres-tls": OnPostgresTls,
    "postgres-pair": OnPostgresPair,
    "pgbouncer": OnPgBouncer,
    "mariadb": OnMariaDb,
    "mariadb-tls": OnMariaDbTls,
    "mariadb-pair": OnMariaDbPair,
    "mysql": OnMySql,
    "mysql-pair": OnMySqlPair,
    "shedlock-postgres": _in_layout("shedlock", OnPostgres),
    "spring7-mariadb": _in_layout("spring7", OnMariaDb),
    "shedlock-mariadb-pair": _in_layout("shedlock", OnMariaDbPair),
    "spring7-postgres-pair": _in_layout("spring7", OnPostgresPair),
    "spring6-mysql": _in_layout("spring6", OnMySql),
}
