"""A single etcd server with TLS, client certificates and access control."""

from urllib.parse import quote, urlencode

from harness.process import free_port
from harness.stores.etcd import Etcd, EtcdServer
from harness.tls import Authority, TlsLink

USER = "app"


def enable_auth(server):
    """Makes root, whose password is "root", and a role "all" that may use every key."""
    server.etcdctl("user", "add", "root:root")
    server.etcdctl("role", "add", "root")
    server.etcdctl("user", "grant-role", "root", "root")
    server.etcdctl("role", "add", "all")
    server.etcdctl("role", "grant-permission", "all", "--prefix", "readwrite", "")
    server.etcdctl("auth", "enable")


def add_user(server, user, password, role="all"):
    server.etcdctl("user", "add", f"{user}:{password}")
    server.etcdctl("user", "grant-role", user, role)


class EtcdTls(Etcd):
    """Its URL has the certificate of USER. A password in the URL takes the place of that name."""

    name = "etcds"
    variant_of = "etcd"
    on_request = True

    def make_servers(self, options):
        self.authority = authority = Authority(self.folder / "authority")
        self.files = self.files_of(USER)
        cert, key = authority.issue("server")
        tls = ["--cert-file", cert, "--key-file", key, "--trusted-ca-file", authority.path]
        tls += ["--client-cert-auth", "--bcrypt-cost", "4"]
        server = EtcdServer(self.folder, *tls, *options, scheme="https")
        self._plain_port = free_port()
        server.command += [
            "--listen-client-urls",
            f"{server.endpoint},http://127.0.0.1:{self._plain_port}",
        ]
        server.login = [f"--{name}={path}" for name, path in self.files_of("root").items()]
        return [server]

    def files_of(self, user):
        """The parameters that give a new certificate with this name."""
        cert, key = self.authority.issue(user)
        return {"cacert": self.authority.path, "cert": cert, "key": key}

    def start(self):
        is_new = not self.server.data.exists()
        super().start()
        if is_new:
            enable_auth(self.server)
            add_user(self.server, USER, "secret")

    def link(self):
        """The certificate ends at the link, so a password takes its place."""
        return TlsLink(self, self._plain_port, user=USER, password="secret")

    def base_url(self, port=None):
        return f"etcds://127.0.0.1:{port or self.port}?{urlencode(self.files, quote_via=quote)}"
