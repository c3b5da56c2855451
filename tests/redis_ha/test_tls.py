"""rediss://"""

import subprocess
from pathlib import Path

import pytest

from harness.agent import FOREVER, assert_exclusive
from harness.hosts import resolving
from harness.process import free_port, program, wait_until
from harness.stores.redis import RedisServer
from harness.stores.redis_group import Member
from harness.stores.redis_tls import RedisTls
from harness.tls import Authority


@pytest.fixture
def tls(running, tmp_path):
    return running(RedisTls(tmp_path))


def assert_refused(reply, status, words):
    assert (reply.status, words in reply.error) == (status, True), reply


def test_locks_waits_and_large_records_work_over_tls(tls, agents):
    crowd = [agents(tls.url()) for _ in range(3)]
    for agent in crowd:
        agent.send("contend", name="n", threads=3, rounds=10, work_us=500)
    assert len(assert_exclusive(*[agent.receive() for agent in crowd])) == 90
    value = "0123456789abcdef" * (32 << 10)
    assert crowd[0].put(key="k", value=value).status == "OK"
    assert crowd[1].get(key="k").value == value


def test_a_server_that_dies_or_hangs_raises_no_signal_and_is_reconnected_to(tls, agents):
    agent = agents(tls.url(timeout="1s"))
    held = agent.hold("n")
    tls.server.freeze()
    assert_refused(agents(tls.url(timeout="300ms")).ping(), "UNAVAILABLE", "TLS handshake: timed")
    agent.send("put", key="k", value="x" * (512 << 10))
    assert not agent.has_replied(0.1)
    tls.stop()
    assert agent.receive().status in ("IN_DOUBT", "UNAVAILABLE")
    assert agent.renew(hold=held.hold).status == "UNAVAILABLE"
    tls.start()
    assert agent.lock(name="other").status == "OK"


def test_a_certificate_must_come_from_a_trusted_authority(tls, agents, tmp_path):
    base = f"rediss://localhost:{tls.port}"
    stranger = Authority(tmp_path / "stranger")
    for url in base, f"{base}?cacert={stranger.path}":
        assert_refused(agents(url).lock(name="n", wait=FOREVER), "DENIED", "not trusted")
    assert agents(base, env={"SSL_CERT_FILE": str(tls.authority.path)}).ping().status == "OK"
    assert agents(f"{base}?verify=none").ping().status == "OK"


def test_a_certificate_must_name_the_host(running, agents, tmp_path):
    tls = running(RedisTls(tmp_path, hosts="DNS:locks.example"))
    for url in tls.url(), tls.url().replace("127.0.0.1", "localhost"), tls.url(servername="other"):
        assert_refused(agents(url).lock(name="n", wait=FOREVER), "DENIED", "mismatch")
    assert agents(tls.url(servername="locks.example")).ping().status == "OK"


def test_a_name_may_end_in_a_dot(running, agents, tmp_path):
    tls = running(RedisTls(tmp_path, hosts="DNS:locks.test"))
    env = resolving(tmp_path, "locks.test.", "other.test.")
    for name, status in ("locks.test.", "OK"), ("other.test.", "DENIED"):
        for url in tls.url().replace("127.0.0.1", name), tls.url(servername=name):
            assert agents(url, env=env).ping().status == status


def test_a_client_certificate_is_presented(running, agents, tmp_path):
    tls = running(RedisTls(tmp_path, "--tls-auth-clients", "yes"))
    cert, key = tls.authority.issue("client")
    assert agents(tls.url(cert=cert, key=key)).lock(name="n").status == "OK"
    both = tmp_path / "both.pem"
    both.write_bytes((cert.read_bytes() + key.read_bytes()).replace(b"\n", b"\r\n"))
    assert agents(tls.url(cert=both)).lock(name="n").status == "BUSY"

    cert, key = Authority(tmp_path / "stranger").issue("client")
    for url in tls.url(), tls.url(cert=cert, key=key):
        assert_refused(agents(url).lock(name="n", wait=FOREVER), "DENIED", "client certificate")


def test_files_that_cannot_be_used_are_named_when_the_client_opens(agents, tmp_path):
    authority = Authority(tmp_path)
    cert, key = authority.issue("client")
    locked = tmp_path / "locked.key"
    encrypt = ["pkey", "-in", key, "-out", locked, "-aes128", "-passout", "pass:secret"]
    subprocess.run([program("openssl"), *encrypt], check=True)
    for query, words in {
        f"cacert={tmp_path}/absent": "absent: No such file",
        f"cacert={key}": f"cacert={key}",
        f"cert={cert}": f"key={cert}",
        f"cert={cert}&key={authority.issue('other')[1]}": "mismatch",
        f"cert={cert}&key={locked}": "passphrase",
        f"key={key}": "key= needs cert=",
    }.items():
        assert_refused(agents(f"rediss://127.0.0.1:{free_port()}?{query}").opened, "INVALID", words)


def test_the_wrong_scheme_never_falls_back(tls, agents):
    plain_port = agents(tls.url(port=tls.server.port, timeout="500ms"))
    assert_refused(plain_port.lock(name="n"), "UNAVAILABLE", "TLS handshake")
    assert agents(f"redis://127.0.0.1:{tls.port}").lock(name="n").status == "UNAVAILABLE"
    assert not tls.residue()


def test_only_tls_loads_openssl(tls, agents):
    def loads_openssl(url):
        agent = agents(url)
        assert agent.ping().status == "OK"
        return "libssl" in Path(f"/proc/{agent.process.pid}/maps").read_text()

    assert not loads_openssl(f"redis://127.0.0.1:{tls.server.port}")
    assert loads_openssl(tls.url())


def test_sentinel_and_its_primary_are_both_reached_over_tls(tls, running, agents, tmp_path):
    port = free_port()
    options = ["--tls-port", port, "--tls-auth-clients", "no", "--tls-replication", "yes"]
    sentinel = Member(tmp_path / "s", "--sentinel", *options, *tls.authority.server_options())
    sentinel.reset(f"sentinel monitor locks 127.0.0.1 {tls.port} 1")
    running(sentinel)
    agents(f"rediss+sentinel://127.0.0.1:{port}/locks?cacert={tls.authority.path}").hold("n")
    assert tls.residue()


def test_a_cluster_is_reached_over_tls(running, agents, tmp_path):
    authority, port = Authority(tmp_path / "authority"), free_port()
    options = ["--tls-port", port, "--tls-auth-clients", "no", *authority.server_options()]
    options += ["--cluster-enabled", "yes", "--tls-cluster", "yes", "--cluster-port", free_port()]
    node = running(RedisServer(tmp_path, *options))
    node.ask("CLUSTER", "ADDSLOTSRANGE", 0, 16383)
    agent = agents(f"rediss://localhost:{port}?cacert={authority.path}")
    wait_until(lambda: agent.lock(name="n").status == "OK", "the Cluster to come up")
    assert node.ask("KEYS", "*:lock:n")
