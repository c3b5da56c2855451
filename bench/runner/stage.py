"""The servers and drivers of a run. Each starts on first use and stops at the end."""

import contextlib
import socket
import statistics
import subprocess
import time
from functools import cached_property
from pathlib import Path

from harness import BIN, BUILD
from harness.process import Server, free_port, program, wait_until
from harness.stores.etcd import Etcd
from harness.stores.mysql import MariaDb
from harness.stores.postgres import Postgres
from harness.stores.redis import RedisServer
from harness.stores.zookeeper import ZooKeeper
from runner.drivers import Driver

ROUND_TRIP_US = 1000


def redis_url(server):
    return f"redis://127.0.0.1:{server.port}"


def ping_us(server):
    """The median round trip to a Redis server or its proxy."""
    times = []
    with socket.create_connection(("127.0.0.1", server.port)) as connection:
        for _ in range(200):
            start = time.perf_counter()
            connection.sendall(b"PING\r\n")
            assert connection.recv(16) == b"+PONG\r\n"
            times.append(time.perf_counter() - start)
    return statistics.median(times) * 1e6


class Delay(Server):
    def __init__(self, folder, server):
        self.port = free_port()
        command = [BIN / "bench-delay", self.port, server.port, ROUND_TRIP_US]
        super().__init__(command, folder / "delay.log", self._listens)

    def _listens(self):
        with socket.socket() as probe:
            return probe.connect_ex(("127.0.0.1", self.port)) == 0


class Stage(contextlib.ExitStack):
    def __init__(self, folder, smoke, alone):
        super().__init__()
        self.folder = folder
        self.smoke = smoke
        self.alone = alone  # the seconds for which holdfast runs by itself, or None
        self.repeats = 1 if smoke or alone else 5
        self.ms = 300 if smoke else alone * 1000 if alone else 800  # of one repeat
        self.sqlite_url = f"sqlite://{folder}/locks.db"
        self.warm = set()  # the libraries whose code is compiled
        self._drivers = {}

    def driver(self, process):
        if process not in self._drivers:
            self._drivers[process] = self.enter_context(Driver(process))
        return self._drivers[process]

    def _start_server(self, server):
        self.callback(server.kill)
        return server.start()

    def _start_store(self, kind, **settings):
        folder = self.folder / kind.name
        folder.mkdir()
        store = kind(folder, **settings)
        self.callback(store.stop)
        store.start()
        return store

    @cached_property
    def installed_command(self) -> Path:
        """In the build tree, it searches further for its libraries."""
        prefix = self.folder / "installed"
        install = [program("cmake"), "--install", BUILD, "--prefix", prefix]
        subprocess.run(install, check=True, capture_output=True)
        return prefix / "bin/holdfast"

    @cached_property
    def redis(self):
        return self._start_server(RedisServer(self.folder / "redis"))

    @cached_property
    def distant_redis(self):
        """The same server, behind the delay."""
        return self._start_server(Delay(self.folder, self.redis))

    @cached_property
    def replicated_redis(self):
        primary = RedisServer(self.folder / "primary", "--repl-diskless-sync-delay", 0)
        self._start_server(primary)
        replica = RedisServer(self.folder / "replica", "--replicaof", "127.0.0.1", primary.port)
        self._start_server(replica)
        with primary.client() as client:
            wait_until(lambda: client.set("ready", 1) and client.wait(1, 100), "the replica")
        return primary

    @cached_property
    def cluster(self) -> list[RedisServer]:
        """Three primaries, with no replicas."""
        nodes = []
        for index, slots in enumerate(((0, 5460), (5461, 10922), (10923, 16383))):
            bus_port = free_port()
            options = ("--cluster-enabled", "yes", "--cluster-port", bus_port)
            node = self._start_server(RedisServer(self.folder / f"node{index}", *options))
            node.ask("CLUSTER", "ADDSLOTS", *range(slots[0], slots[1] + 1))
            for other in nodes:
                other.ask("CLUSTER", "MEET", "127.0.0.1", node.port, bus_port)
            nodes.append(node)
        for node in nodes:
            wait_until(lambda n=node: n.ask("CLUSTER INFO")["cluster_state"] == "ok", "the Cluster")
        return nodes

    @cached_property
    def zookeeper(self):
        return self._start_store(ZooKeeper, forceSync="yes", preAllocSize=65536, tickTime=2000)

    @cached_property
    def etcd(self) -> Etcd:
        return self._start_store(Etcd)

    @cached_property
    def postgres(self):
        self.folder.chmod(0o711)  # under root, the server runs as another user
        return self._start_store(Postgres)

    @cached_property
    def mariadb(self):
        return self._start_store(MariaDb)
