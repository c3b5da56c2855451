"""Each deployment, set up as docs/guarantees.md advises, and what can be done to its servers."""

import contextlib
import time

from redis.crc import key_slot

from harness.process import wait_until
from harness.proxy import Proxy
from harness.stores.mysql import MariaDb, MySql
from harness.stores.postgres import PgBouncer, Postgres
from harness.stores.redis import Redis, RedisServer
from harness.stores.redis_cluster import Cluster
from harness.stores.redis_sentinel import Sentinel
from harness.stores.sqlite import Sqlite
from harness.stores.zookeeper import Ensemble, ZooKeeper
from torture.faults import BRIEF, LEASE, Fault, between

DURABLE_REDIS = "--appendonly", "yes", "--appendfsync", "always"


class Deployment:
    """The default suits a store with one `server`."""

    make_store = None
    params = {}  # for the URL

    def __init__(self, folder):
        self.store = self.make_store(folder)

    def link(self):
        return self.store.link()

    def faults(self):
        server = self.store.server
        return [
            Fault("server-kill", "server", lambda: between(server.kill, self.store.start), BRIEF),
            Fault("server-freeze", "server", lambda: between(server.freeze, server.thaw)),
        ]

    def close(self):
        self.store.stop()


class OnSqlite(Deployment):
    make_store = Sqlite

    def link(self):
        return None

    def faults(self):
        lock = self.store.link()
        return [Fault("file-stall", "server", lambda: between(lock.cut, lock.heal))]


class OnRedis(Deployment):
    @staticmethod
    def make_store(folder):
        store = Redis(folder)
        store.server = RedisServer(folder, *DURABLE_REDIS)
        store.port = store.server.port
        return store


class _OnRedisGroup(Deployment):
    """Every replica must acknowledge, so a group grants nothing until its lost node is back."""

    def _primary(self, other_than=None):
        raise NotImplementedError

    def _next_victim(self):
        return self._primary()

    @contextlib.contextmanager
    def _lose_primary(self, how, cut_replication=False):
        old = self._next_victim()
        replicas = self.store.replicas(old) if cut_replication else []
        for replica in replicas:
            replica.cut_replication()
        if replicas:
            time.sleep(LEASE / 4)  # for the primary to take writes that its successor never sees
        getattr(old, how)()
        for replica in replicas:
            replica.heal_replication()
        self._primary(other_than=old)
        yield
        self.store.start()

    def _lose_replica(self):
        return between(self.store.replicas(self._next_victim())[0].kill, self.store.start)

    def faults(self):
        lose = self._lose_primary
        return [
            Fault("primary-kill", "server", lambda: lose("kill"), BRIEF),
            Fault("primary-freeze", "server", lambda: lose("freeze"), BRIEF),
            Fault("lagging-failover", "server", lambda: lose("kill", cut_replication=True), BRIEF),
            Fault("planned-failover", "server", lambda: between(self._fail_over, self.store.start)),
            Fault("replica-kill", "server", self._lose_replica, BRIEF),
        ]


class OnSentinel(_OnRedisGroup):
    params = {"replicas": 2}

    @staticmethod
    def make_store(folder):
        return Sentinel(folder, *DURABLE_REDIS)

    def _primary(self, other_than=None):
        return self.store.primary(other_than)

    def _fail_over(self):
        self.store.failover()

    def faults(self):
        first = self.store.sentinels[0]
        kill = Fault("sentinel-kill", "server", lambda: between(first.kill, self.store.start))
        return [*super().faults(), kill]


class OnCluster(_OnRedisGroup):
    params = {"replicas": 1}
    _turn = _slot = 0

    @staticmethod
    def make_store(folder):
        return Cluster(folder, *DURABLE_REDIS)

    def _next_victim(self):
        """The primary of each lock or record that is in use, in turn."""
        keys = sorted(wait_until(self._contended_keys, "a lock to be in use"))
        self._turn += 1
        self._slot = key_slot(keys[self._turn % len(keys)])
        return self._primary()

    def _contended_keys(self):
        return [key for key in self.store.residue() if b"once-" not in key]

    def _primary(self, other_than=None):
        return self.store.primary(self._slot, other_than)

    def _fail_over(self):
        self._next_victim()
        self.store.failover(self._slot)

    @contextlib.contextmanager
    def _reshard(self):
        self._next_victim()
        with self.store.migrating(self._slot) as move_keys:
            time.sleep(0.2)
            move_keys()
            yield
        self.store.start()

    def faults(self):
        return [*super().faults(), Fault("reshard", "server", self._reshard)]


class OnZooKeeper(Deployment):
    make_store = ZooKeeper


class _EnsembleLink(Proxy):
    def __init__(self, store):
        first, *rest = (member.port for member in store.members)
        super().__init__(first)
        self._store = store
        self._hosts = ",".join(f"127.0.0.1:{p}" for p in (self.port, *map(self.forward, rest)))

    def url(self, **params):
        return f"zk://{self._hosts}?{self._store.url(**params).partition('?')[2]}"


class OnEnsemble(Deployment):
    make_store = Ensemble

    def link(self):
        return _EnsembleLink(self.store)

    @contextlib.contextmanager
    def _lose(self, role, how):
        """The fault's length counts from when the other two have a leader."""
        store = self.store
        leader = store.leader()
        member = leader if role == "leader" else store.others(leader)[0]
        if how == "isolate":
            store.isolate(member)
        else:
            getattr(member, how)()
        store.leader(store.others(member))
        yield
        if how == "freeze":
            member.thaw()
        store.start()

    def faults(self):
        return [
            Fault(f"{role}-{how}", "server", lambda role=role, how=how: self._lose(role, how))
            for role in ("leader", "follower")
            for how in ("kill", "freeze", "isolate")
        ]

    def close(self):
        self.store.close()


class OnPostgres(Deployment):
    make_store = Postgres


class OnPgBouncer(Deployment):
    make_store = PgBouncer

    def faults(self):
        bouncer = self.store.bouncer
        restart = Fault(
            "pooler-kill", "server", lambda: between(bouncer.kill, bouncer.start), BRIEF
        )
        return [*super().faults(), restart]


class OnMariaDb(Deployment):
    make_store = MariaDb


class OnMySql(Deployment):
    make_store = MySql


DEPLOYMENTS = {
    "sqlite": OnSqlite,
    "redis": OnRedis,
    "sentinel": OnSentinel,
    "cluster": OnCluster,
    "zookeeper": OnZooKeeper,
    "ensemble": OnEnsemble,
    "postgres": OnPostgres,
    "pgbouncer": OnPgBouncer,
    "mariadb": OnMariaDb,
    "mysql": OnMySql,
}
USUAL = [name for name in DEPLOYMENTS if name != "mysql"]  # whose server is a large download
