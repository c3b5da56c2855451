"""etcd: alone, with TLS and a password, in its own client's layout, and as three members."""

from harness.stores import Link
from harness.stores.etcd import Etcd
from harness.stores.etcd_cluster import EtcdCluster
from harness.stores.etcd_tls import EtcdTls
from torture.deployments.base import USER, Deployment, member_outages, rotated_password
from torture.faults import Fault, repeatedly


class OnEtcd(Deployment):
    make_store = Etcd
    has_user = False
    has_tasks = False

    def _compact(self):
        """Up to the present, so that a watch which resumes finds its revision gone."""
        server = self.store.server
        if reply := server.etcdctl("--write-out", "fields", "get", "any", check=False, patience=1):
            revision = reply.partition('"Revision" : ')[2].split()[0]
            return bool(server.etcdctl("compact", revision, check=False, patience=1))
        return False

    def _defragment(self):
        """A member serves nothing meanwhile."""
        servers = self.store.servers
        return sum(bool(server.etcdctl("defrag", check=False, patience=1)) for server in servers)

    def maintenance(self, workers):
        return [
            Fault("compaction", "maintenance", lambda: repeatedly(self._compact, 0.1)),
            Fault("defrag", "maintenance", lambda: repeatedly(self._defragment, 0.3)),
        ]


class OnEtcdTls(OnEtcd):
    make_store = EtcdTls
    has_user = True

    def _make_link(self):
        """One that leaves TLS to etcd itself."""
        return Link(self.store)

    def _set_password(self, password):
        """This also ends the user's tokens."""
        self.store.etcdctl("user", "passwd", USER, "--interactive=false", input=password)

    def maintenance(self, workers):
        rotate = lambda: rotated_password(self._set_password, lambda: True)  # noqa: E731
        return [*super().maintenance(workers), Fault("password", "server", rotate)]


class OnMutex(OnEtcd):
    params = {"compat": "etcd"}
    shared_modes = ()

    def residue(self):
        """Of all keys, since this layout's locks are outside the namespace."""
        return self.store.server.keys()


class OnCluster(OnEtcd):
    make_store = EtcdCluster

    def outages(self):
        return member_outages(self.store)

    def close(self):
        super().close()
        self.store.close()


DEPLOYMENTS = {"etcd": OnEtcd, "etcds": OnEtcdTls, "etcd-mutex": OnMutex, "etcd-cluster": OnCluster}
