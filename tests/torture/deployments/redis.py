"""One Redis server, in holdfast's layout and in other libraries'."""

import contextlib

from harness.process import wait_until
from harness.stores.redis import Redis, RedisServer
from harness.stores.redis_group import Member
from harness.stores.redis_tls import RedisTls
from torture.deployments.base import PASSWORD, USER, Deployment, rotated_password
from torture.faults import Fault, between, repeatedly


def safe_options(folder):
    users = folder / "users.acl"
    users.write_text(f"user {USER} on >{PASSWORD} ~* &* +@all\n")
    durable = "--appendonly", "yes", "--appendfsync", "always"
    return *durable, "--aclfile", users, "--repl-diskless-sync-delay", 0


def visiting_replica(folder, primary):
    """A fault: one more replica joins the server that `primary()` gives, and leaves again."""

    @contextlib.contextmanager
    def visit():
        replica = Member(folder / "visitor")
        replica.reset(f"replicaof 127.0.0.1 {primary().port}")
        with between(replica.start, replica.kill):
            wait_until(lambda: replica.info().get("master_link_status") == "up", "the replica")
            yield

    return Fault("replica-join-leave", "server", visit)


class OnAnyRedis(Deployment):
    def _nodes(self):
        return [self.store.server]

    def _primaries(self):
        return self._nodes()

    def _admin(self, node):
        return node.client()

    def _ask(self, node, *words):
        with self._admin(node) as admin:
            return admin.execute_command(*words)

    def _ask_all(self, *words):
        return [self._ask(node, *words) for node in self._nodes()]

    def _disconnect(self):
        return sum(self._ask_all("CLIENT", "KILL", "USER", USER))

    def _rotate_password(self):
        def set_password(password):
            self._ask_all("ACL", "SETUSER", USER, "resetpass", f">{password}")

        return rotated_password(set_password, self._disconnect)

    def _pause_writes(self):
        """Not on replicas. The pause can set off a failover, and a Redis 7.0 replica that is given
        a new primary while it is paused may never apply another write."""

        def pause():
            for node in self._primaries():
                self._ask(node, "CLIENT", "PAUSE", 60_000, "WRITE")

        return between(pause, lambda: self._ask_all("CLIENT", "UNPAUSE"))

    def maintenance(self, workers):
        return [
            Fault("query-kill", "server", lambda: repeatedly(self._disconnect, 0.1)),
            Fault("backup", "server", self._pause_writes),
            Fault("password", "server", self._rotate_password),
        ]


class OnRedis(OnAnyRedis):
    @staticmethod
    def make_store(folder):
        store = Redis(folder)
        store.server = RedisServer(folder, *safe_options(folder))
        store.port = store.server.port
        return store

    def maintenance(self, workers):
        visit = visiting_replica(self.store.folder, lambda: self.store.server)
        return [*super().maintenance(workers), visit]


class OnRedisTls(OnRedis):
    @staticmethod
    def make_store(folder):
        return RedisTls(folder, *safe_options(folder))


def _in_layout(layout, *modes):
    class OnLayout(OnRedis):
        params = {"compat": layout}
        shared_modes = modes
        serves_in_order = layout == "redisson-fair"

        def residue(self):
            """Of all keys, since some have the namespace in braces. The counters stay."""
            keys = self.store.server.ask("KEYS", "*")
            keys = [key for key in keys if not key.endswith(b"}:counter")]
            if layout == "redisson-fenced":
                return [key for key in keys if not key.startswith(b"redisson_lock_token:")]
            if layout == "redisson-fair":  # a dead waiter's entry stays until its key expires
                return [key for key in keys if not self._is_expiring_queue(key)]
            return keys

        def _is_expiring_queue(self, key):
            queues = b"redisson_lock_queue:", b"redisson_lock_timeout:"
            return key.startswith(queues) and self.store.server.ask("PTTL", key) != -1

    return OnLayout


DEPLOYMENTS = {
    "redis": OnRedis,
    "redis-tls": OnRedisTls,
    "redisson": _in_layout("redisson"),
    "redisson-fair": _in_layout("redisson-fair"),
    "redisson-fenced": _in_layout("redisson-fenced"),
    "redisson-rw": _in_layout("redisson-rw", "s0"),
    "spring": _in_layout("spring"),
    "setnx": _in_layout("setnx"),
    "shedlock": _in_layout("shedlock"),
}
