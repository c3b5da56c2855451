"""Redis: alone, in other libraries' layouts, and replicated."""

import contextlib
import itertools
import time

from redis.crc import key_slot

from harness.process import wait_until
from harness.stores.redis import Redis, RedisServer
from harness.stores.redis_cluster import Cluster
from harness.stores.redis_group import Member
from harness.stores.redis_sentinel import Sentinel
from harness.stores.redis_tls import RedisTls
from torture.deployments.base import PASSWORD, USER, Deployment, rotated_password
from torture.faults import BRIEF, LEASE, Fault, between, repeatedly


def _options(folder):
    users = folder / "users.acl"
    users.write_text(f"user {USER} on >{PASSWORD} ~* &* +@all\n")
    return "--appendonly", "yes", "--appendfsync", "always", "--aclfile", users


class _OnAnyRedis(Deployment):
    def _nodes(self):
        return [self.store.server]

    def _ask_all(self, *words):
        return [node.ask(*words) for node in self._nodes()]

    def _disconnect(self):
        return sum(self._ask_all("CLIENT", "KILL", "USER", USER))

    def _rotate_password(self):
        def set_password(password):
            self._ask_all("ACL", "SETUSER", USER, "resetpass", f">{password}")

        return rotated_password(set_password, self._disconnect)

    def _pause_writes(self):
        return between(
            lambda: self._ask_all("CLIENT", "PAUSE", 60_000, "WRITE"),
            lambda: self._ask_all("CLIENT", "UNPAUSE"),
        )

    def maintenance(self, workers):
        return [
            Fault("query-kill", "server", lambda: repeatedly(self._disconnect, 0.1)),
            Fault("backup", "server", self._pause_writes),
            Fault("password", "server", self._rotate_password),
        ]


class OnRedis(_OnAnyRedis):
    @staticmethod
    def make_store(folder):
        store = Redis(folder)
        store.server = RedisServer(folder, *_options(folder))
        store.port = store.server.port
        return store

    @contextlib.contextmanager
    def _visiting_replica(self):
        primary = self.store.server
        replica = Member(self.store.folder / "replica")
        replica.reset(f"replicaof 127.0.0.1 {primary.port}")
        primary.ask("CONFIG", "SET", "repl-diskless-sync", "no")
        with between(replica.start, replica.kill):
            wait_until(lambda: replica.info().get("master_link_status") == "up", "the replica")
            yield

    def maintenance(self, workers):
        visit = Fault("replica-join-leave", "server", self._visiting_replica)
        return [*super().maintenance(workers), visit]


class OnRedisTls(OnRedis):
    @staticmethod
    def make_store(folder):
        return RedisTls(folder, *_options(folder))


def _in_layout(layout, *modes):
    class OnLayout(OnRedis):
        params = {"compat": layout}
        shared_modes = modes
        serves_in_order = False

        def residue(self):
            """Of all keys, since some have the namespace in braces. The counters stay."""
            keys = self.store.server.ask("KEYS", "*")
            keys = [key for key in keys if not key.endswith(b"}:counter")]
            if layout == "redisson-fenced":
                return [key for key in keys if not key.startswith(b"redisson_lock_token:")]
            return keys

    return OnLayout


class _OnRedisGroup(_OnAnyRedis):
    """Every replica must acknowledge, so a group grants nothing until its lost node is back."""

    def _nodes(self):
        return self.store.nodes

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

    @contextlib.contextmanager
    def _unblock(self):
        """Ends each WAIT early, while a frozen replica keeps it from succeeding."""
        primary = self._next_victim()
        replica = self.store.replicas(primary)[0]
        reasons = itertools.cycle(("TIMEOUT", "ERROR"))

        def unblock():
            blocked = [client["id"] for client in admin.client_list() if "b" in client["flags"]]
            ask = admin.execute_command
            return sum(ask("CLIENT", "UNBLOCK", client, next(reasons)) for client in blocked)

        with (
            primary.client() as admin,
            between(replica.freeze, self.store.start),
            repeatedly(unblock) as struck,
        ):
            yield struck

    def maintenance(self, workers):
        return [*super().maintenance(workers), Fault("query-cancel", "server", self._unblock)]

    def outages(self):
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
        return Sentinel(folder, *_options(folder))

    def _primary(self, other_than=None):
        return self.store.primary(other_than)

    def _fail_over(self):
        self.store.failover()

    def outages(self):
        first = self.store.sentinels[0]
        kill = Fault("sentinel-kill", "server", lambda: between(first.kill, self.store.start))
        return [*super().outages(), kill]


class OnCluster(_OnRedisGroup):
    params = {"replicas": 1}
    _turn = _slot = 0

    @staticmethod
    def make_store(folder):
        return Cluster(folder, *_options(folder))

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

    def outages(self):
        return [*super().outages(), Fault("reshard", "server", self._reshard)]


DEPLOYMENTS = {
    "redis": OnRedis,
    "redis-tls": OnRedisTls,
    "sentinel": OnSentinel,
    "cluster": OnCluster,
    "redisson": _in_layout("redisson"),
    "redisson-fenced": _in_layout("redisson-fenced"),
    "redisson-rw": _in_layout("redisson-rw", "s0"),
    "spring": _in_layout("spring"),
    "setnx": _in_layout("setnx"),
}
