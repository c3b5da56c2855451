"""A real kube-apiserver on an etcd of its own, with RBAC on and the Role of docs/kubernetes.md."""

import contextlib
import http.client
import json
import os
import secrets
import ssl
import subprocess
from urllib.parse import urlencode

from harness import ROOT
from harness.manual import blocks
from harness.process import PATIENCE, Server, free_port, program, wait_until
from harness.stores import Store
from harness.stores.etcd import EtcdServer
from harness.tls import Authority, TlsLink, socat

PROGRAMS = ROOT / "build/kubernetes/bin"
RIGHTS, DEPLOYMENT = (block.values[0] for block in blocks("yaml", ["docs/kubernetes.md"]))
HOSTS = "IP:127.0.0.1,IP:::1,DNS:localhost"


def leases(space, name=""):
    """The path of a Lease, or of all in a namespace of the cluster."""
    return f"/apis/coordination.k8s.io/v1/namespaces/{space}/leases/{name}".rstrip("/")


class Kubernetes(Store):
    """The Leases are in the cluster's namespace `space`, where `token_file` has just that Role."""

    name = "kubernetes"
    family = "kubernetes"
    on_request = True
    released = False
    lacks = frozenset({"shared", "queue", "records", "sweeping", "tasks"})
    space = "locks"

    def __init__(self, folder):
        super().__init__(folder)
        self.port, self.plain_port = free_port(), free_port()
        self.etcd = EtcdServer(folder / "etcd", "--unsafe-no-fsync")
        self.authority = Authority(folder / "authority")
        self.ca = self.authority.path
        self.cert, self.key = self.authority.issue("server", HOSTS)
        signer_cert, signer_key = self.authority.issue("accounts")
        self.token_file = folder / "token"
        self.admin_token = secrets.token_hex(16)
        (folder / "tokens.csv").write_text(f"{self.admin_token},admin,admin,system:masters\n")
        (folder / "kubeconfig").touch()
        self.trust = ssl.create_default_context(cafile=self.ca)
        options = {
            "etcd-servers": self.etcd.endpoint,
            "bind-address": "127.0.0.1",
            "advertise-address": "127.0.0.1",
            "endpoint-reconciler-type": "none",
            "secure-port": self.port,
            "cert-dir": folder,
            "tls-cert-file": self.cert,
            "tls-private-key-file": self.key,
            "client-ca-file": self.ca,
            "service-account-key-file": signer_cert,
            "service-account-signing-key-file": signer_key,
            "service-account-issuer": "test",
            "service-cluster-ip-range": "10.0.0.0/24",
            "token-auth-file": folder / "tokens.csv",
            "authorization-mode": "RBAC",
        }
        command = [program("kube-apiserver", PROGRAMS), *(f"--{k}={v}" for k, v in options.items())]
        self.server = Server(command, folder / "log", self._is_ready)
        # For links, which must see requests in the clear.
        self._plain = socat(
            folder / "plain.log",
            f"TCP-LISTEN:{self.plain_port},bind=127.0.0.1",
            f"OPENSSL:127.0.0.1:{self.port},cafile={self.ca}",
        )

    def request(self, method, path, body=None, token=None):
        """The status and the JSON of a reply to the administrator."""
        headers = {"Authorization": f"Bearer {token or self.admin_token}"}
        kind = "merge-patch+json" if method == "PATCH" else "json"
        headers["Content-Type"] = f"application/{kind}"
        connection = http.client.HTTPSConnection(
            "127.0.0.1", self.port, timeout=PATIENCE, context=self.trust
        )
        with contextlib.closing(connection):
            connection.request(method, path, body and json.dumps(body), headers)
            reply = connection.getresponse()
            text = reply.read()
        return reply.status, json.loads(text) if text.startswith(b"{") else text

    def api(self, method, path, body=None):
        """The same, for a request that must succeed."""
        status, reply = self.request(method, path, body)
        assert status < 300, reply
        return reply

    def lease(self, name, space=None):
        """The Lease with that object name, or None."""
        status, reply = self.request("GET", leases(space or self.space, name))
        assert status in (200, 404), reply
        return reply if status == 200 else None

    def kubectl(self, *words, space=None, **options):
        """Its output, as the administrator."""
        command = [program("kubectl", PROGRAMS), f"--kubeconfig={self.folder / 'kubeconfig'}"]
        command += [f"--server=https://127.0.0.1:{self.port}", f"--token={self.admin_token}"]
        command += [f"--certificate-authority={self.ca}", f"--cache-dir={self.folder / 'cache'}"]
        command += [f"--namespace={space or self.space}", *words]
        env = {"PATH": os.environ["PATH"], "HOME": str(self.folder)}
        done = subprocess.run(
            command, capture_output=True, text=True, env=env, check=False, **options
        )
        assert done.returncode == 0, done.stderr
        return done.stdout

    def new_token(self, space=None, account="holdfast"):
        path = f"/api/v1/namespaces/{space or self.space}/serviceaccounts/{account}/token"
        return self.api("POST", path, {"spec": {"expirationSeconds": 86400}})["status"]["token"]

    def add_space(self, space, rights=RIGHTS):
        """Makes a namespace of the cluster with these rights, and gives a token that has them."""
        self.api("POST", "/api/v1/namespaces", {"metadata": {"name": space}})
        self.kubectl("apply", "--validate=false", "-f", "-", space=space, input=rights)
        token = self.new_token(space)
        wait_until(lambda: self._has_rights(space, token), "the Role to take effect")
        return token

    def _has_rights(self, space, token):
        path = "/apis/authorization.k8s.io/v1/selfsubjectrulesreviews"
        return "leases" in str(self.request("POST", path, {"spec": {"namespace": space}}, token))

    def _is_ready(self):
        try:
            return self.request("GET", "/readyz")[0] == 200
        except OSError:
            return False

    def start(self):
        self.etcd.start()
        if not self.server.running:
            self.server.start()
        self._plain.start()
        if not self.token_file.exists():
            self.token_file.write_text(self.add_space(self.space))

    def stop(self):
        for server in self._plain, self.server, self.etcd:
            server.kill()

    def wipe(self):
        """Versions go on, since a cluster that lost them would have lost its accounts too."""
        self.api("DELETE", leases(self.space))

    def residue(self):
        found = (item["metadata"] for item in self.api("GET", leases(self.space))["items"])
        return [
            about["name"]
            for about in found
            if about.get("annotations", {}).get("holdfast/namespace", "holdfast") == self.namespace
        ]

    def base_url(self, port=None):
        files = urlencode({"token_file": self.token_file, "ca": self.ca}, safe="/")
        return f"kubernetes://127.0.0.1:{port or self.port}/{self.space}?{files}"

    def link(self):
        return TlsLink(self, self.plain_port)
