"""TLS to the database servers."""

import os
import shutil
import subprocess

import pytest

from harness import c_tests
from harness.hosts import resolving
from harness.process import now

pytestmark = pytest.mark.stores("postgres", "mariadb", "mysql")
SLACK = 3
ASKS_FOR_TLS = {"postgres": "&ssl=true", "mysql": "&useSSL=true"}  # alone, for an unchecked one


def make_certificate(folder, name):
    """One for localhost and db.test, which is its own authority."""
    certificate, key = folder / f"{name}.crt", folder / f"{name}.key"
    command = ["openssl", "req", "-x509", "-nodes", "-newkey", "rsa:2048", "-subj", "/CN=localhost"]
    command += [
        "-addext",
        "subjectAltName=DNS:localhost,DNS:db.test",
        "-out",
        certificate,
        "-keyout",
        key,
    ]
    subprocess.run(command, check=True, capture_output=True)
    return certificate, key


def start_with_tls(store, servers, certificate, key):
    if store.dialect == "mysql":
        made = servers(f"--ssl-cert={certificate}", f"--ssl-key={key}")
    else:
        made = servers()
        data = made.server.data
        for source, name in (certificate, "server.crt"), (key, "server.key"):
            os.chown(shutil.copy(source, data / name), data.stat().st_uid, -1)
        (data / "postgresql.auto.conf").write_text("ssl = on\n")
    made.start()
    return made


def verifying(url, authority, host="localhost"):
    url = url.replace("127.0.0.1", host).replace("ssl-mode=disabled&", "")
    if url.startswith("mysql"):
        return f"{url}&ssl-ca={authority}"
    return f"{url}&sslmode=verify-full&sslrootcert={authority}"


def check_verify_ca(agents, url, authority, stranger):
    """The URL's host is not the name in the certificate."""
    url = url.replace("disabled", "VERIFY_CA")
    assert agents(f"{url}&ssl-ca={authority}").ping().status == "OK"
    for wrong in f"{url}&ssl-ca={stranger}", url:
        refused = agents(wrong).ping()
        assert (refused.status, "certificate" in refused.error.lower()) == ("DENIED", True), refused


def test_tls_hides_the_traffic_checks_the_server_and_keeps_deadlines(
    store, servers, agents, tmp_path
):
    certificate, key = make_certificate(tmp_path, "server")
    stranger, _ = make_certificate(tmp_path, "stranger")
    secure = start_with_tls(store, servers, certificate, key)
    link = secure.link()
    try:
        url = verifying(link.url(timeout="2s"), certificate)
        at_exit = "a_static_object_may_still_connect_and_unlock_at_exit"
        c_tests.run("cpp_tests", at_exit, TEST_STORE=verifying(link.url(), certificate))
        agent = agents(url)
        link.drop_request(b"secret")
        held = agent.hold("secret")
        assert agent.put(key="k", value="x" * 500000).status == "OK"
        link.delay_replies(0.02)  # so that the reader has to wait for each part
        link.refusing = True  # and must keep its connection
        assert agent.fail_in_openssl().status == "OK"
        assert agent.get(key="k").value == "x" * 500000
        assert link.faults == 0
        link.heal()

        for wrong in (
            verifying(link.url(), stranger),
            verifying(link.url(), certificate, "127.0.0.1"),
            verifying(link.url(), certificate, "127.0.0.1") + ASKS_FOR_TLS[store.dialect],
        ):
            refused = agents(wrong).lock(name="n", wait=60000)
            assert refused.status == "DENIED", refused
            assert "certificate" in refused.error.lower()

        if store.dialect == "mysql":
            check_verify_ca(agents, link.url(), certificate, stranger)

        env = resolving(tmp_path, "db.test", "db.test.", "other.test", "other.test.")
        for host, status in ("db.test.", "OK"), ("other.test.", "DENIED"):
            assert agents(verifying(link.url(), certificate, host), env=env).ping().status == status

        (forking,) = c_tests.names("fork_children")
        direct = verifying(secure.url(), certificate)
        c_tests.run("fork_children", forking, TEST_STORE=direct, TEST_FORKS="8")

        link.reset()
        assert agent.renew(hold=held.hold).status == "OK"
        link.cut()
        start = now()
        assert agent.ping().status == "UNAVAILABLE"
        assert now() - start < 2 + SLACK
        link.heal()

        # Silence from the handshake on: only what comes before it gets through.
        link.cut_at(b"\x16\x03\x01")
        start = now()
        assert agents(url).ping().status == "UNAVAILABLE"
        assert link.faults == 1
        assert now() - start < 2 + SLACK
        link.heal()
    finally:
        link.close()


@pytest.mark.stores("postgres", "mariadb")
def test_a_server_without_tls_is_refused_when_it_is_required(store, agents):
    url = store.url(sslmode="require") if store.dialect == "postgres" else store.url()
    refused = agents(url.replace("disabled", "required")).lock(name="n", wait=60000)
    assert refused.status == "DENIED"


@pytest.mark.stores("mariadb")
def test_verify_ca_does_not_log_in_to_a_server_without_tls(link, agents, tmp_path):
    authority, _ = make_certificate(tmp_path, "authority")
    link.drop_request(b"root")
    url = link.url().replace("disabled", f"verify_ca&ssl-ca={authority}")
    assert agents(url).ping().status == "DENIED"
    assert link.faults == 0
