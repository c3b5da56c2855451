"""A primary and one replica, whose word it waits for at each commit."""

import itertools
import shutil

from harness.process import wait_until
from harness.stores.mysql import MariaDb, MySql
from harness.stores.postgres import Postgres
from harness.stores.sql import SqlStore


class SqlPair(SqlStore):
    """`primary` and `replica` are stores of one server each. Their ports never change, but
    promote() swaps their roles. url() lists both, and url(port=...) names one address."""

    def __init__(self, folder, primary, replica):
        super().__init__(folder)
        self.primary, self.replica = primary, replica
        self.ports = primary.port, replica.port
        self.dialect, self.current_schema = primary.dialect, primary.current_schema
        self.diverged = False  # `replica` is a former primary

    @property
    def port(self):
        return self.primary.port

    def start(self):
        self.primary.start()
        if self.diverged:
            self.rebuild()
        self.start_replica()

    def stop(self):
        self.primary.stop()
        self.replica.stop()

    def connect(self):
        return self.primary.connect()

    def literal(self, text):
        return self.primary.literal(text)

    def base_url(self, port=None):
        return self.primary.base_url(port or ",127.0.0.1:".join(map(str, self.ports)))

    def stop_replica(self):
        """Commits wait until start_replica()."""
        self.replica.stop()

    def start_replica(self):
        self.replica.server.start()
        wait_until(self._replicating, "the replica to connect")

    def promote(self, stop_primary=True):
        """Makes the replica the primary, which commits alone until rebuild(). A primary that is
        not stopped first stays writable, and its commits wait."""
        if stop_primary:
            self.primary.stop()
        self.replica.server.start()
        self._promote()
        self.primary, self.replica = self.replica, self.primary
        self.diverged = True

    def rebuild(self):
        """Replaces the replica's data with the primary's, and makes commits wait for it."""
        self.replica.stop()
        self._copy()
        self.diverged = False
        self.start_replica()
        self.wait_for_replica(True)

    def wait_for_replica(self, wanted):
        """Turns synchronous replication on or off."""
        raise NotImplementedError

    def waiting(self):
        """The sessions on the primary whose commits wait for the replica."""
        raise NotImplementedError

    def cancel_queries(self, sessions=None):
        """Cancels what these sessions on the primary run; by default, all but the harness's."""
        self.primary.interrupt(sessions, disconnect=False)

    def kill_queries(self, sessions=None):
        """As cancel_queries(), and closes their connections."""
        self.primary.interrupt(sessions, disconnect=True)


class PostgresPair(SqlPair):
    def __init__(self, folder):
        folder.mkdir(exist_ok=True)
        primary = Postgres(folder / "a")
        primary.start()
        try:
            primary.ask("ALTER SYSTEM SET wal_keep_size = '256MB'")
            primary.ask("ALTER SYSTEM SET wal_retrieve_retry_interval = '100ms'")
            super().__init__(folder, primary, Postgres(folder / "b", primary.server))
            self.wait_for_replica(True)
        except BaseException:
            primary.stop()
            raise

    def wait_for_replica(self, wanted):
        self.primary.server.set("synchronous_standby_names", "*" if wanted else "")

    def waiting(self):
        rows = self.ask("SELECT pid FROM pg_stat_activity WHERE wait_event = 'SyncRep'")
        return [pid for (pid,) in rows]

    def _replicating(self):
        return self.ask("SELECT 1 FROM pg_stat_replication WHERE state = 'streaming'")

    def _promote(self):
        self.replica.server.set("synchronous_standby_names", "")
        self.replica.server.promote()

    def _copy(self):
        shutil.rmtree(self.replica.server.data)
        self.replica.server.copy(self.primary.server)


class MariaDbPair(SqlPair):
    """Semi-synchronous at AFTER_SYNC, with a timeout that no test reaches."""

    member = MariaDb
    primary_prefix, replica_prefix = "rpl_semi_sync_master", "rpl_semi_sync_slave"
    options = ("--log-slave-updates",)
    source = "CHANGE MASTER TO MASTER_HOST = '127.0.0.1', MASTER_PORT = {}, MASTER_USER = 'root',"
    source += " MASTER_CONNECT_RETRY = 1, MASTER_USE_GTID = no"

    def __init__(self, folder):
        folder.mkdir(exist_ok=True)
        options = [*self.options, "--log-bin=binlog", "--sync-binlog=1", "--relay-log=relay"]
        options += [f"--{self.primary_prefix}-wait-point=AFTER_SYNC", "--binlog-format=ROW"]
        options += [f"--{self.primary_prefix}-timeout=4000000000"]
        options += [f"--{self.replica_prefix}-enabled=1"]
        super().__init__(folder, *(self.member(folder / name, *options) for name in "ab"))
        self._ids = itertools.count(1)
        shutil.copytree(self.replica.server.data, folder / "blank")
        self.diverged = True

    def _set(self, store, name, value):
        """Now, if it is running, and after a restart. Of two like options the later counts."""
        store.server.command.append(f"--{name}={value}")
        if store.server.running:
            store.server.ask(f"SET GLOBAL {name} = {value}")

    def start(self):
        if self.diverged:
            self.primary.start()
            self.rebuild()
        else:
            self.primary.server.start()
            self.start_replica()

    def stop_replica(self):
        """One that is killed at work may apply a commit twice, and then stop replicating."""
        self.replica.server.ask("STOP REPLICA")
        super().stop_replica()

    def wait_for_replica(self, wanted):
        self._set(self.primary, f"{self.primary_prefix}_enabled", int(wanted))

    def waiting(self):
        rows = self.ask(
            "SELECT id FROM information_schema.processlist WHERE state LIKE '%semi-sync ACK%'"
        )
        return [session for (session,) in rows]

    def _replicating(self):
        [(_, count)] = self.ask(f"SHOW GLOBAL STATUS LIKE '{self.primary_prefix}_clients'")
        return int(count)

    def _promote(self):
        server = self.replica.server
        server.ask("STOP REPLICA IO_THREAD")
        applied = "SELECT 1 FROM information_schema.processlist WHERE state LIKE '%read all relay%'"
        wait_until(lambda: server.ask(applied), "the replica to apply its log")
        server.ask("STOP REPLICA")
        server.ask("RESET REPLICA ALL")
        self._set(self.replica, "read_only", 0)

    def _copy(self):
        """It replays the primary's whole log, under a new id so as not to skip its own past."""
        server = self.replica.server
        shutil.rmtree(server.data)
        shutil.copytree(
            self.folder / "blank", server.data, ignore=shutil.ignore_patterns("auto.cnf")
        )
        self._set(self.replica, "server_id", next(self._ids))
        self._set(self.replica, "read_only", 1)
        self._set(self.replica, f"{self.primary_prefix}_enabled", 0)
        server.start().ask(self.source.format(self.primary.port))
        server.ask("START REPLICA")
        wait_until(lambda: server.ask("SHOW DATABASES LIKE 'app'"), "the replica to catch up")


class MySqlPair(MariaDbPair):
    member = MySql
    primary_prefix, replica_prefix = "rpl_semi_sync_source", "rpl_semi_sync_replica"
    options = ("--plugin-load=semisync_source.so;semisync_replica.so",)
    source = "CHANGE REPLICATION SOURCE TO SOURCE_HOST = '127.0.0.1', SOURCE_PORT = {},"
    source += " SOURCE_USER = 'root', SOURCE_CONNECT_RETRY = 1"


PAIRS = {"postgres": PostgresPair, "mariadb": MariaDbPair, "mysql": MySqlPair}
