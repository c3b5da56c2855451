"""One API server on one etcd."""

import os
import time

from harness.stores.kubernetes import Kubernetes, leases
from torture.deployments.base import Deployment
from torture.faults import BRIEF, LEASE, Fault, between, repeatedly


class OnKubernetes(Deployment):
    make_store = Kubernetes
    on_request = True
    has_user = False
    shared_modes = ()
    has_tasks = False
    serves_in_order = False

    def outages(self):
        etcd = self.store.etcd
        return [
            *super().outages(),
            Fault("etcd-kill", "server", lambda: between(etcd.kill, self.store.start), BRIEF),
            Fault("etcd-freeze", "server", lambda: between(etcd.freeze, etcd.thaw)),
        ]

    def _versions(self):
        found = self.store.api("GET", leases(self.store.space))["items"]
        return {(it["metadata"]["name"], it["metadata"]["resourceVersion"]) for it in found}

    def residue(self):
        """A dead holder's Lease stays until its name is next taken, but nobody may renew it."""
        before = self._versions()
        time.sleep(LEASE)
        return [name for name, _ in self._versions() - before]

    def _names(self):
        status, found = self.store.request("GET", leases(self.store.space))
        return [item["metadata"]["name"] for item in found["items"]] if status == 200 else []

    def _annotate(self):
        """In holdfast's prefix, since a Lease with anyone else's annotation would stay for good."""
        patch = {"metadata": {"annotations": {"holdfast/poked": os.urandom(4).hex()}}}
        try:
            paths = [leases(self.store.space, name) for name in self._names()]
            return sum(self.store.request("PATCH", path, patch)[0] == 200 for path in paths)
        except OSError:  # an outage has come on top
            return 0

    def maintenance(self, workers):
        return [Fault("annotate", "server", lambda: repeatedly(self._annotate, 0.1))]


DEPLOYMENTS = {"kubernetes": OnKubernetes}
