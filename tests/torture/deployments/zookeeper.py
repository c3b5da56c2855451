"""ZooKeeper: alone, in Curator's layouts, and as an ensemble."""

import contextlib

from kazoo.exceptions import NoNodeError
from kazoo.security import OPEN_ACL_UNSAFE, make_digest_acl

from harness.proxy import Proxy
from harness.stores.zookeeper import Ensemble, ZooKeeper, children
from torture.deployments.base import Deployment, member_outages
from torture.faults import Fault, between


class OnZooKeeper(Deployment):
    make_store = ZooKeeper
    has_user = False
    has_tasks = False

    @contextlib.contextmanager
    def _rotate_password(self):
        """A password is an identity here, so a new one means new ACLs on the nodes."""
        root = f"/{self.store.namespace}"

        def set_acls(acls):
            for path in paths:
                with contextlib.suppress(NoNodeError):
                    admin.set_acls(path, acls)

        rotated = [make_digest_acl("app", "rotated", all=True)]
        with self.store.members[0].client(auth_data=[("digest", "app:rotated")]) as admin:
            paths = [root, *(f"{root}/{name}" for name in children(admin, root))]
            with between(lambda: set_acls(rotated), lambda: set_acls(OPEN_ACL_UNSAFE)):
                yield lambda: len(paths) > 1

    def maintenance(self, workers):
        return [Fault("password", "server", self._rotate_password)]


class OnCurator(OnZooKeeper):
    params = {"compat": "curator"}
    shared_modes = ()


class OnCuratorRw(OnZooKeeper):
    params = {"compat": "curator-rw"}
    shared_modes = ("s0",)


class _EnsembleLink(Proxy):
    def __init__(self, store):
        first, *rest = (member.port for member in store.members)
        super().__init__(first)
        self._store = store
        self._hosts = ",".join(f"127.0.0.1:{p}" for p in (self.port, *map(self.forward, rest)))

    def url(self, **params):
        return f"zk://{self._hosts}?{self._store.url(**params).partition('?')[2]}"


class OnEnsemble(OnZooKeeper):
    make_store = Ensemble

    def _make_link(self):
        return _EnsembleLink(self.store)

    def outages(self):
        return member_outages(self.store)

    def close(self):
        super().close()
        self.store.close()


DEPLOYMENTS = {
    "zookeeper": OnZooKeeper,
    "ensemble": OnEnsemble,
    "curator": OnCurator,
    "curator-rw": OnCuratorRw,
}
