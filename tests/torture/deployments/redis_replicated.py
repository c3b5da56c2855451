"""Redis with replicas: behind Sentinel, as a Cluster, and behind one address."""

import contextlib
import itertools
import time

from redis.backoff import NoBackoff
from redis.crc import key_slot
from redis.retry import Retry

from harness.process import wait_until
from harness.stores import Link
from harness.stores.redis_cluster import Cluster
from harness.stores.redis_group import Group, Member
from harness.stores.redis_sentinel import Sentinel
from torture.deployments.redis import OnAnyRedis, safe_options, visiting_replica
from torture.faults import BRIEF, LEASE, Fault, between, repeatedly


class _OnRedisGroup(OnAnyRedis):
    """Every replica must acknowledge, so a group grants nothing until its lost node is back."""

    def _nodes(self):
        return self.store.nodes

    def _primaries(self):
        return wait_until(self.store.primaries, "a primary to answer")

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
            self._admin(primary) as admin,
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
        return Sentinel(folder, *safe_options(folder))

    def _admin(self, node):
        """Each Sentinel that reconfigures a node after a failover closes all its connections."""
        return node.client(retry=Retry(NoBackoff(), len(self.store.sentinels)))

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
        return Cluster(folder, *safe_options(folder))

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


class _Pair(Group):
    """A primary and a replica, which nothing watches."""

    def __init__(self, folder):
        super().__init__(folder)
        options = *self.NODE_OPTIONS, *safe_options(folder)
        self.servers = self.nodes = [Member(folder / name, *options) for name in "ab"]
        self.primary, self.replica = self.nodes

    @property
    def port(self):
        return self.primary.port

    def base_url(self, port=None):
        return f"redis://127.0.0.1:{port or self.port}"

    def link(self):
        return Link(self)

    def promote(self):
        """The old primary stays one until rejoin()."""
        self.replica.ask("REPLICAOF", "NO", "ONE")
        self.replica.ask("CONFIG", "REWRITE")
        self.primary, self.replica = self.replica, self.primary

    def rejoin(self):
        self.replica.start().ask("REPLICAOF", "127.0.0.1", self.port)
        self.replica.ask("CONFIG", "REWRITE")
        self.start()

    def _configure(self):
        self.primary.reset()
        self.replica.reset(f"replicaof 127.0.0.1 {self.port}")

    def _is_settled(self):
        return self.primary.online_replicas() == 1


class OnPair(_OnRedisGroup):
    """Every client knows one address, which a failover leads to the other server."""

    make_store = _Pair
    params = {"replicas": 1}
    safe_from = "primary-kill", "lagging-failover", "replica-kill"

    def start(self):
        super().start()
        self._address = self.link()

    def url(self, link):
        return super().url(link or self._address)

    def _primary(self, other_than=None):
        return self.store.primary

    def _fail_over(self):
        self.store.promote()
        self._lead_links_to(self.store.port)

    @contextlib.contextmanager
    def _lose_primary(self, how, cut_replication=False):
        replica = self.store.replica
        if cut_replication:
            replica.cut_replication()
            time.sleep(LEASE / 4)
        getattr(self.store.primary, how)()
        replica.heal_replication()
        self._fail_over()
        yield
        self.store.rejoin()

    def _move_address(self):
        return between(self._fail_over, self.store.rejoin)

    def outages(self):
        move = Fault("address-failover", "server", self._move_address, (1.5 * LEASE, 2.5 * LEASE))
        return [move, *(fault for fault in super().outages() if fault.kind in self.safe_from)]

    def maintenance(self, workers):
        return [*super().maintenance(workers), visiting_replica(self.store.folder, self._primary)]


class OnPairByDefault(OnPair):
    """Without replicas=, an old primary grants for as long as clients think that it is the one."""

    params = {}
    safe_from = "primary-kill", "replica-kill"

    @contextlib.contextmanager
    def _move_address(self):
        with self.journal.forgetting(LEASE, "P1", "P2", "P3", "tasks"):
            self._fail_over()
        yield
        self.store.rejoin()


DEPLOYMENTS = {
    "sentinel": OnSentinel,
    "cluster": OnCluster,
    "redis-pair": OnPair,
    "redis-pair-default": OnPairByDefault,
}
