"""Certificates for the test servers, and a link that sees into TLS."""

import subprocess

from harness.process import Server, free_port, program, retire_port
from harness.proxy import Proxy


class Authority:
    """A certificate authority in a folder of its own. `path` is its certificate."""

    def __init__(self, folder):
        folder.mkdir(parents=True, exist_ok=True)
        self.folder = folder
        self.path, self._key = self._make("authority")

    def issue(self, name, hosts="IP:127.0.0.1,DNS:localhost"):
        """The paths of a new certificate and its key."""
        signed = ["-CA", self.path, "-CAkey", self._key]
        extensions = [f"subjectAltName={hosts}", "basicConstraints=CA:FALSE"]
        return self._make(name, *signed, *(word for e in extensions for word in ("-addext", e)))

    def server_options(self, hosts="IP:127.0.0.1,DNS:localhost"):
        cert, key = self.issue("server", hosts)
        return ["--tls-cert-file", cert, "--tls-key-file", key, "--tls-ca-cert-file", self.path]

    def _make(self, name, *options):
        cert, key = self.folder / f"{name}.crt", self.folder / f"{name}.key"
        command = [program("faketime"), "-f", "-1d"]  # for clients whose clocks are set back
        command += [program("openssl"), "req", "-x509", "-nodes", "-days", "3"]
        command += ["-newkey", "ec", "-pkeyopt", "ec_paramgen_curve:P-256", "-subj", f"/CN={name}"]
        command += ["-out", cert, "-keyout", key, *options]
        subprocess.run(command, check=True, capture_output=True)
        return cert, key


def socat(log, listen, connect):
    command = [program("socat"), "-d", "-d", "-t", "0"]
    command += [f"{listen},reuseaddr,backlog=512,fork,nodelay", f"{connect},nodelay"]
    log.unlink(missing_ok=True)
    return Server(command, log, lambda: "listening" in log.read_text())


class TlsLink(Proxy):
    """A proxy cannot pick out a request from an encrypted stream, so socat decrypts it first.

    The store's `authority` must have issued "server", and `plain_port` reaches it without TLS. Each
    URL has `params`.
    """

    cuts_everyone = False

    def __init__(self, store, plain_port, **params):
        super().__init__(plain_port)
        self.store, self._params = store, params
        self.tls_port = free_port()
        cert, key = (store.authority.folder / f"server.{kind}" for kind in ("crt", "key"))
        self._socat = socat(
            store.folder / f"link{self.tls_port}.log",
            f"OPENSSL-LISTEN:{self.tls_port},bind=127.0.0.1,verify=0,cert={cert},key={key}",
            f"TCP:127.0.0.1:{self.port}",
        ).start()

    def url(self, **params):
        return self.store.url(port=self.tls_port, **self._params, **params)

    def close(self):
        self._socat.kill()
        retire_port(self.tls_port)
        super().close()
