"""A primary and two replicas, watched by three Sentinels."""

import contextlib

import redis

from harness.process import wait_until
from harness.stores.redis_group import Group, Member

GROUP = "locks"


def _fields(words):
    return dict(zip(words[::2], words[1::2], strict=True))


class Sentinel(Group):
    """`options` go to the nodes, such as "--appendonly", "yes"."""

    name = "sentinel"

    def __init__(self, folder, *options, down_after_ms=1500, password=None, sentinel_password=None):
        super().__init__(folder)
        self._down_after_ms = down_after_ms
        self.nodes = [
            Member(folder / f"node{i}", *self.NODE_OPTIONS, *options, password=password)
            for i in range(3)
        ]
        self.seeds = self.sentinels = [
            Member(folder / f"sentinel{i}", "--sentinel", password=sentinel_password)
            for i in range(3)
        ]
        self.servers = self.nodes + self.sentinels

    def base_url(self, port=None):
        return f"redis+sentinel://{self.hosts(port)}/{GROUP}"

    def primary(self, other_than=None):
        """Waits until most Sentinels name the same node, and it calls itself the primary."""

        def agreed():
            named = [s.report("SENTINEL", "GET-MASTER-ADDR-BY-NAME", GROUP) for s in self.sentinels]
            for node in self.nodes:
                if node is not other_than and named.count(["127.0.0.1", str(node.port)]) >= 2:
                    return node.info().get("role") == "master" and node
            return None

        return wait_until(agreed, "the Sentinels to agree on a primary")

    def failover(self):
        """Has a Sentinel replace the primary while it runs, and returns the new one."""
        old = self.primary()

        def begun():
            with contextlib.suppress(redis.ResponseError):  # no replica is fit yet
                return any(s.report("SENTINEL", "FAILOVER", GROUP) for s in self.sentinels)

        wait_until(begun, "a Sentinel to begin the failover")
        return self.primary(other_than=old)

    def _configure(self):
        primary, *replicas = self.nodes
        secret = primary.password
        for node in self.nodes:
            node.reset(
                *([f"replicaof 127.0.0.1 {primary.port}"] if node is not primary else []),
                *([f"requirepass {secret}", f"masterauth {secret}"] if secret else []),
            )
        # They are told of each other, which they would take seconds to find out.
        for sentinel in self.sentinels:
            sentinel.reset(
                f"sentinel myid {sentinel.port:040}",
                f"sentinel monitor {GROUP} 127.0.0.1 {primary.port} 2",
                f"sentinel down-after-milliseconds {GROUP} {self._down_after_ms}",
                f"sentinel failover-timeout {GROUP} 3000",
                *(f"sentinel known-replica {GROUP} 127.0.0.1 {node.port}" for node in replicas),
                *(
                    f"sentinel known-sentinel {GROUP} 127.0.0.1 {other.port} {other.port:040}"
                    for other in self.sentinels
                    if other is not sentinel
                ),
                *([f"sentinel auth-pass {GROUP} {secret}"] if secret else []),
                *([f"requirepass {sentinel.password}"] if sentinel.password else []),
            )

    def _is_settled(self):
        primaries = self.primaries()
        seen = [self._sees(sentinel) for sentinel in self.sentinels]
        return (
            len(primaries) == 1
            and primaries[0].online_replicas() == 2
            and seen == [(str(primaries[0].port), "master", ["slave ok"] * 2)] * 3
        )

    @staticmethod
    def _sees(sentinel):
        # Shorter periods, so that a returning primary is soon made a replica, and a stall of the
        # machine does not suspend failovers for half a minute.
        periods = ("publish-period", 250, "info-period", 1000, "tilt-period", 1000)
        sentinel.report("SENTINEL", "DEBUG", *periods)
        primary = _fields(sentinel.report("SENTINEL", "MASTER", GROUP) or [])
        replicas = map(_fields, sentinel.report("SENTINEL", "REPLICAS", GROUP) or [])
        states = [f"{replica['flags']} {replica['master-link-status']}" for replica in replicas]
        return primary.get("port"), primary.get("flags"), states
