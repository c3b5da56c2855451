"""A single etcd server."""

import base64
import json
import os
import shutil
import subprocess
import urllib.request
from pathlib import Path

from harness.process import PATIENCE, Server, free_port, program
from harness.stores import Store

# Where scripts/test unpacks Debian's programs. The variable names a folder with others.
PROGRAMS = os.environ.get("HOLDFAST_TEST_ETCD", Path(__file__).parents[3] / "build/etcd/usr/bin")


def _environment():
    return {name: value for name, value in os.environ.items() if not name.startswith("ETCD")}


class EtcdServer(Server):
    """`options` are words of the command line. They override those that are set here."""

    def __init__(self, folder, *options, name="alone", scheme="http", peer_port=None):
        folder.mkdir(exist_ok=True)
        self.name, self.data = name, folder / "data"
        self.port, self._health_port = free_port(), free_port()
        self.endpoint = f"{scheme}://127.0.0.1:{self.port}"
        self.login = []  # what etcdctl needs to get in
        peer = f"http://127.0.0.1:{peer_port or free_port()}"
        command = [program("etcd", PROGRAMS), "--name", name, "--data-dir", self.data]
        command += ["--listen-client-urls", self.endpoint, "--advertise-client-urls", self.endpoint]
        command += ["--listen-metrics-urls", f"http://127.0.0.1:{self._health_port}"]
        command += ["--listen-peer-urls", peer, "--initial-advertise-peer-urls", peer]
        command += ["--initial-cluster", f"{name}={peer}", "--logger", "zap"]
        super().__init__([*command, *options], folder / "log", self.has_leader, env=_environment())

    def metric(self, name, *labels):
        """The sum of the samples that have these labels, such as 'grpc_method="Txn"'."""
        opener = urllib.request.build_opener(urllib.request.ProxyHandler({}))
        with opener.open(f"http://127.0.0.1:{self._health_port}/metrics", timeout=PATIENCE) as page:
            samples = [line.rpartition(" ") for line in page.read().decode().splitlines()]
        return sum(
            float(value)
            for key, _, value in samples
            if key.partition("{")[0] == name and all(label in key for label in labels)
        )

    def etcdctl_command(self, *words, patience=30):
        options = ["--endpoints", self.endpoint, "--command-timeout", f"{patience}s", *self.login]
        return [str(word) for word in (program("etcdctl", PROGRAMS), *options, *words)]

    def etcdctl(self, *words, check=True, patience=30, **options):
        """Its output. `patience` is in seconds."""
        command = self.etcdctl_command(*words, patience=patience)
        done = subprocess.run(
            command, capture_output=True, text=True, env=_environment(), check=False, **options
        )
        assert not check or done.returncode == 0, done.stderr
        return done.stdout

    def json(self, *words):
        return json.loads(self.etcdctl("--write-out", "json", *words))

    def keys(self, prefix=""):
        found = self.json("get", "--prefix", "--keys-only", "--", prefix).get("kvs", [])
        return [base64.b64decode(pair["key"]) for pair in found]

    def serves_reads(self):
        return bool(self.etcdctl("--write-out", "json", "get", "any", check=False, patience=1))

    def forget(self):
        shutil.rmtree(self.data, ignore_errors=True)

    def has_leader(self):
        try:
            return self.metric("etcd_server_has_leader") > 0
        except OSError:
            return False


class Etcd(Store):
    name = "etcd"
    family = "etcd"
    lacks = frozenset({"tasks"})
    released = False

    def __init__(self, folder, *options):
        super().__init__(folder)
        self.servers = self.make_servers(options)
        self.server = self.servers[0]
        self.port = self.server.port

    def make_servers(self, options):
        return [EtcdServer(self.folder, *options)]

    def start(self):
        down = [server for server in self.servers if not server.running]
        for server in down:
            server.start(wait=False)
        for server in down:
            server.start()
        for server in down:
            server.etcdctl("get", "ready")

    def stop(self):
        for server in self.servers:
            server.kill()

    def wipe(self):
        self.stop()
        for server in self.servers:
            server.forget()
        self.start()

    def etcdctl(self, *words, **options):
        return self.server.etcdctl(*words, **options)

    def residue(self):
        return self.server.keys(f"{self.namespace}/")

    def base_url(self, port=None):
        return f"etcd://127.0.0.1:{port or self.port}"
