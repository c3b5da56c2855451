"""A single Redis server that speaks TLS."""

from urllib.parse import quote

from harness.process import free_port
from harness.stores.redis import Redis, RedisServer
from harness.tls import Authority, TlsLink


class RedisTls(Redis):
    """`port` speaks TLS, and `server.port` does not."""

    name = "redis-tls"
    on_request = True
    one_worker = False

    def __init__(self, folder, *options, **certificate):
        super().__init__(folder)
        self.authority = Authority(folder / "authority")
        self.port = free_port()
        tls = ["--tls-port", self.port, "--tls-auth-clients", "no"]
        tls += self.authority.server_options(**certificate)
        self.server = RedisServer(folder, *tls, *options)

    def base_url(self, port=None):
        return f"rediss://127.0.0.1:{port or self.port}?cacert={quote(str(self.authority.path))}"

    def link(self):
        return TlsLink(self, self.server.port)
