"""Three etcd members, whose links to each other can be cut."""

import itertools
import re
import socket

from harness.process import free_port, wait_until
from harness.proxy import Proxy
from harness.stores.etcd import Etcd, EtcdServer
from harness.stores.quorum import Quorum


class _PeerPort(Proxy):
    """A member has one address for both of the others, so this gives each caller its own route.

    Raft's requests give their sender's URL. The rest, such as probes, take the route for None.
    """

    def __init__(self, target_port):
        self.routes = {}
        super().__init__(target_port)

    def _serve(self, client, target_port):
        try:
            request = client.recv(4096, socket.MSG_PEEK)
        except OSError:  # the caller has gone
            return client.close()
        sender = re.search(rb"(?i)X-PeerURLs: (\S+)", request)
        return self.routes[sender and sender[1].decode()]._serve(client, target_port)


class _ClusterLink(Proxy):
    """Its faults strike the ways to all members alike."""

    cuts_everyone = False

    def __init__(self, store):
        first, *rest = (server.port for server in store.servers)
        super().__init__(first)
        self.store = store
        self.ports = [self.port, *map(self.forward, rest)]

    def url(self, **params):
        return self.store.url(port=self.ports, **params)


class EtcdCluster(Quorum, Etcd):
    """`servers` each have kill(), freeze() and thaw(). isolate() cuts one off from the others,
    while its clients still reach it."""

    name = "etcd-cluster"
    variant_of = "etcd"
    on_request = True

    def make_servers(self, options):
        ports = {name: free_port() for name in "abc"}
        self._fronts = {name: _PeerPort(port) for name, port in ports.items()}
        urls = {name: f"http://127.0.0.1:{front.port}" for name, front in self._fronts.items()}
        everyone = ",".join(f"{name}={url}" for name, url in urls.items())
        # Without pre-vote, a member that comes back from a partition deposes the leader.
        options = ["--initial-cluster", everyone, "--pre-vote", *options]
        servers = [
            EtcdServer(
                self.folder / name,
                *("--initial-advertise-peer-urls", urls[name], *options),
                name=name,
                peer_port=ports[name],
            )
            for name in ports
        ]
        self._routes, self._cut_off = {}, set()
        for source, target in itertools.product(servers, repeat=2):
            self._routes[source, target] = Proxy(ports[target.name])
            sender = None if source is target else urls[source.name]
            self._fronts[target.name].routes[sender] = self._routes[source, target]
        return servers

    def start(self):
        """Also ends a partition. A member that was cut off may take itself for the leader, until
        it has served a read."""
        self.heal()
        super().start()
        while self._cut_off:
            server = self._cut_off.pop()
            wait_until(lambda one=server: one.serves_reads(), "a member to rejoin")

    def close(self):
        self.stop()
        for proxy in *self._fronts.values(), *self._routes.values():
            proxy.close()

    def leader(self, among=None):
        """Waits for one. Leave a dead, frozen or isolated member out of `among`."""

        def find():
            leaders = (one for one in among or self.servers if one.metric("etcd_server_is_leader"))
            return next(leaders, None)

        return wait_until(find, "a leader")

    def others(self, server):
        return [other for other in self.servers if other is not server]

    def isolate(self, server):
        self._cut_off.add(server)
        for ends, route in self._routes.items():
            if server in ends:
                route.cut()

    def heal(self):
        for route in self._routes.values():
            route.heal()

    def link(self):
        return _ClusterLink(self)

    def url_from(self, first, **params):
        """With this member as the first endpoint, which is the one that a client starts with."""
        return self.url(port=[one.port for one in (first, *self.others(first))], **params)

    def base_url(self, port=None):
        """`port` may be a list."""
        ports = [port] if isinstance(port, int) else port or [one.port for one in self.servers]
        return "etcd://" + ",".join(f"127.0.0.1:{port}" for port in ports)
