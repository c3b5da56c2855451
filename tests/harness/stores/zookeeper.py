"""A single ZooKeeper server, and an ensemble whose members can be killed, frozen and cut off."""

import contextlib
import itertools
import re
import shutil
import socket
import time
from pathlib import Path

from kazoo.client import KazooClient
from kazoo.exceptions import NoNodeError
from kazoo.protocol.serialization import Create2
from kazoo.security import OPEN_ACL_UNSAFE

from harness.process import PATIENCE, Server, free_port, program, wait_until
from harness.proxy import Proxy
from harness.stores import Store
from harness.stores.quorum import Quorum

JAR = Path("/usr/share/java/zookeeper.jar")

SETTINGS = {
    "tickTime": 200,
    "maxSessionTimeout": 86400000,
    "clientPortAddress": "127.0.0.1",
    "maxClientCnxns": 0,
    "admin.enableServer": "false",
    "4lw.commands.whitelist": "srvr,wchp",
    "forceSync": "no",  # a killed process loses nothing by this
    "preAllocSize": 1024,
    "znode.container.checkIntervalMs": 500,
    "znode.container.maxPerMinute": 6000000,
}


class ZooKeeperServer(Server):
    """`settings` are lines of zoo.cfg."""

    def __init__(self, folder, **settings):
        assert JAR.exists(), f"{JAR} is not installed; scripts/test installs it"
        self.port = free_port()
        self.data = folder / "data"
        self.data.mkdir(parents=True, exist_ok=True)
        settings = {**SETTINGS, "clientPort": self.port, "dataDir": self.data, **settings}
        config = folder / "zoo.cfg"
        config.write_text("".join(f"{key}={value}\n" for key, value in settings.items()))
        command = [program("java"), "-Xmx256m", "-XX:TieredStopAtLevel=1", "-XX:+UseSerialGC"]
        command += [f"-D{key}={value}" for key, value in settings.items() if "znode" in key]
        command += ["-cp", JAR, "org.apache.zookeeper.server.quorum.QuorumPeerMain", config]
        super().__init__(command, folder / "log", self.mode)

    def ask(self, word):
        """The answer to a four-letter word, or "" from a server that is down or frozen."""
        with (
            contextlib.suppress(OSError),
            socket.create_connection(("127.0.0.1", self.port), timeout=2) as connection,
        ):
            connection.sendall(word.encode())
            return b"".join(iter(lambda: connection.recv(1 << 16), b"")).decode()
        return ""

    def mode(self):
        """One of standalone, leader and follower, or None while it serves nobody."""
        found = re.search(r"^Mode: (\w+)", self.ask("srvr"), re.MULTILINE)
        return found and found[1]

    def zxid(self):
        """It rises by one with each write, even one that fails."""
        return int(re.search(r"^Zxid: (\w+)", self.ask("srvr"), re.MULTILINE)[1], 16)

    def forget(self):
        shutil.rmtree(self.data / "version-2", ignore_errors=True)

    @contextlib.contextmanager
    def client(self, **options):
        client = KazooClient(f"127.0.0.1:{self.port}", **{"timeout": PATIENCE, **options})
        client.start(PATIENCE)
        try:
            yield client
        finally:
            client.stop()
            client.close()


def children(client, path):
    try:
        return client.get_children(path)
    except NoNodeError:
        return []


class _CreateContainer(Create2):
    type = 19


def create_container(client, path):
    """kazoo has no call for it."""
    result = client.handler.async_result()
    client._call(_CreateContainer(path, b"", OPEN_ACL_UNSAFE, 4), result)
    result.get(PATIENCE)


def _residue(server, namespace):
    with server.client() as client:
        locks = [name for name in children(client, f"/{namespace}") if name != ".records"]
        return locks + children(client, f"/{namespace}/.records")


class ZooKeeper(Store):
    name = "zookeeper"
    family = "zookeeper"
    lacks = frozenset({"tasks"})

    def __init__(self, folder, **settings):
        super().__init__(folder)
        self.server = ZooKeeperServer(folder, **settings)
        self.members = [self.server]
        self.port = self.server.port

    def start(self):
        self.server.start()

    def stop(self):
        self.server.kill()

    def wipe(self):
        self.stop()
        self.server.forget()
        self.start()

    def residue(self):
        return _residue(self.server, self.namespace)

    def base_url(self, port=None):
        return f"zk://127.0.0.1:{port or self.port}"


class _QuorumProxy(Proxy):
    """A follower may call before its leader listens. It would retry a refusal, but a proxy has
    accepted by then, and hanging up would cost the ensemble another election."""

    def _serve(self, client, target_port):
        for _ in range(40):
            with socket.socket() as probe:
                if probe.connect_ex(("127.0.0.1", target_port)) == 0:
                    break
            time.sleep(0.05)
        super()._serve(client, target_port)


class _ElectionProxy(Proxy):
    """A member opens by asking to be called back on its own port. That call needs a proxy too."""

    own_port = callback_port = None

    def _pass_requests(self, pair):
        with contextlib.suppress(OSError):
            opening = pair.client.recv(1 << 16)
            self._flowing.wait()
            own, callback = (f":{port}".encode() for port in (self.own_port, self.callback_port))
            pair.server.sendall(opening.replace(own, callback))
        super()._pass_requests(pair)


class _EnsembleLink:
    """A proxy before each member."""

    cuts_everyone = False

    def __init__(self, store):
        self.store = store
        self.proxies = [Proxy(member.port) for member in store.members]

    def url(self, **params):
        url = self.store.url(**params)
        hosts = ",".join(f"127.0.0.1:{proxy.port}" for proxy in self.proxies)
        return f"zk://{hosts}{url.removeprefix(self.store.base_url())}"

    def cut(self):
        for proxy in self.proxies:
            proxy.cut()

    def reset(self):
        for proxy in self.proxies:
            proxy.reset()

    def heal(self):
        for proxy in self.proxies:
            proxy.heal()

    def close(self):
        for proxy in self.proxies:
            proxy.close()


class Ensemble(Quorum, Store):
    """Three members, each a Server with kill(), start(), freeze() and thaw(). They reach each
    other through proxies, so that isolate() can cut one off while its clients still reach it.

    It has no name, since the conformance suite would cost too much on three JVMs.
    """

    family = "zookeeper"

    def __init__(self, folder, **settings):
        super().__init__(folder)
        self._ports = [(free_port(), free_port()) for _ in range(3)]
        self._routes = {
            (source, target): (_QuorumProxy(quorum), _ElectionProxy(election))
            for (source, _), (target, (quorum, election)) in itertools.permutations(
                enumerate(self._ports), 2
            )
        }
        for (source, target), (_, election) in self._routes.items():
            election.own_port = self._ports[source][1]
            election.callback_port = self._routes[target, source][1].port
        self.members = [self._member(index, settings) for index in range(3)]

    def _member(self, index, settings):
        view = {"initLimit": 50, "syncLimit": 15, **settings}
        for other, ports in enumerate(self._ports):
            if other != index:
                ports = [proxy.port for proxy in self._routes[index, other]]
            view[f"server.{other + 1}"] = f"127.0.0.1:{ports[0]}:{ports[1]}"
        member = ZooKeeperServer(self.folder / str(index + 1), **view)
        (member.data / "myid").write_text(str(index + 1))
        return member

    def start(self):
        """Also ends a partition."""
        self.heal()
        for member in self.members:
            member.start(wait=False)
        for member in self.members:
            member.start()

    def stop(self):
        for member in self.members:
            member.kill()

    def wipe(self):
        self.stop()
        for member in self.members:
            member.forget()
        self.start()

    def link(self):
        return _EnsembleLink(self)

    def close(self):
        self.stop()
        for proxy in itertools.chain(*self._routes.values()):
            proxy.close()

    def leader(self, among=None):
        """Waits for one. Leave a frozen or isolated member out of `among`."""
        return wait_until(
            lambda: next((m for m in among or self.members if m.mode() == "leader"), None),
            "a leader",
        )

    def others(self, member):
        return [other for other in self.members if other is not member]

    def isolate(self, member):
        for ends, proxies in self._routes.items():
            if self.members.index(member) in ends:
                for proxy in proxies:
                    proxy.cut()

    def heal(self):
        for proxy in itertools.chain(*self._routes.values()):
            proxy.heal()

    def residue(self):
        return _residue(self.leader(), self.namespace)

    def base_url(self, port=None):
        """With a member's port, a URL that reaches that member alone."""
        ports = [port] if port else [member.port for member in self.members]
        return "zk://" + ",".join(f"127.0.0.1:{port}" for port in ports)
