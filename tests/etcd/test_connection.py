"""The one connection to a server: bad addresses, servers that are not etcd, and lost replies."""

import contextlib
import socket
import struct
from pathlib import Path

import pytest

from cli.conftest import shell  # noqa: F401 (a fixture)
from cli.shell import assert_fails
from etcd import impostor as h2
from harness.agent import assert_exclusive, queue_behind
from harness.process import wait_until
from harness.stores.etcd import Etcd

only_etcd = pytest.mark.only("etcd")
HEADER = h2.field(1, b"\x08\x01")


@pytest.fixture
def impostors():
    with contextlib.ExitStack() as stack:
        yield lambda *how: stack.enter_context(contextlib.closing(h2.Impostor(*how)))


@pytest.fixture
def closed_port():
    with socket.socket() as unused:
        unused.bind(("127.0.0.1", 0))
        yield unused.getsockname()[1]


@pytest.mark.parametrize(
    ("url", "cause"),
    [
        ("etcd://", "needs a host"),
        ("etcd://ADDRESS,:1", "needs a host"),
        ("etcd://a-secret@ADDRESS", "USER:PASSWORD@host"),
        ("etcd://:a-secret@ADDRESS", "USER:PASSWORD@host"),
        ("etcd://ADDRESS?cacert=ca.pem", "needs etcds://"),
        ("etcds://ADDRESS?cacert=missing.pem", "cannot load cacert=missing.pem"),
        ("etcds://ADDRESS?key=a.pem", "key= needs cert="),
        ("etcds://ADDRESS?verify=maybe", "full or none"),
    ],
)
def test_a_bad_url_is_refused_before_any_connection(agents, closed_port, url, cause):
    opened = agents(url.replace("ADDRESS", f"127.0.0.1:{closed_port}")).opened
    assert (opened.status, cause in opened.error) == ("INVALID", True), opened
    assert "a-secret" not in opened.error


def test_a_closed_port_fails_at_once_and_leaves_no_doubt(agents, closed_port):
    agent = agents(f"etcd://127.0.0.1:{closed_port}?timeout=1h")
    reply = agent.put(key="k", value="v")
    assert (reply.status, "Connection refused" in reply.error) == ("UNAVAILABLE", True), reply


def _nested(depth):
    """A Txn's response within a Txn's response, and so on."""
    inner = b""
    for _ in range(depth):
        inner = h2.field(3, h2.field(4, inner))
    return HEADER + inner


def _endless(stream):
    filler = h2.frame(h2.DATA, stream, bytes(h2.FRAME_MAX))
    return h2.headers(stream, {":status": "200"}) + filler * 5400


NONSENSE = {
    "web-server": (lambda s: h2.headers(s, {":status": "404"}, last=True), "HTTP status 404"),
    "other-grpc": (lambda s: h2.refusal(s, 12, "unknown service"), "not etcd's v3 API"),
    "unknown-error": (lambda s: h2.refusal(s, 13, "out%20of luck"), "out of luck"),
    "reset": (lambda s: h2.frame(h2.RST_STREAM, s, struct.pack(">I", 2)), "INTERNAL_ERROR"),
    "bad-frame": (lambda s: h2.frame(h2.DATA, 0, b"x"), "rules of HTTP/2"),
    "no-message": (lambda s: h2.success(s, b""), "incomplete"),
    "half-a-message": (lambda s: h2.success(s, h2.message(HEADER)[:-1]), "incomplete"),
    "no-header": (lambda s: h2.success(s, h2.message(b"")), "malformed"),
    "not-protobuf": (lambda s: h2.success(s, h2.message(b"\xff" * 9)), "malformed"),
    "compressed": (lambda s: h2.success(s, h2.message(HEADER, compressed=True)), "malformed"),
    "deep": (lambda s: h2.success(s, h2.message(_nested(20000))), "malformed"),
    "huge": (lambda s: h2.success(s, b"\0\xff\xff\xff\xff"), "limit of 64 MiB"),
    "endless": (_endless, "too long"),
}


@pytest.mark.parametrize(("answer", "cause"), NONSENSE.values(), ids=NONSENSE)
def test_a_server_that_is_not_etcd_is_named_as_the_cause(agents, impostors, answer, cause):
    reply = agents(f"{impostors(answer).url}?timeout=50s").put(key="k", value="v")
    assert (reply.status in ("UNAVAILABLE", "IN_DOUBT"), cause in reply.error) == (True, True), (
        reply
    )


def test_a_server_that_does_not_speak_http2(shell, impostors):  # noqa: F811
    server = impostors(None, b"HTTP/1.1 400 Bad Request\r\n\r\n")
    assert_fails(shell.run("ls", "--store", server.url), 69, "does not speak gRPC", "client port")


def test_a_write_that_a_goaway_turned_back_is_resent_and_not_in_doubt(agents, impostors):
    server = impostors(lambda _: h2.frame(h2.GOAWAY, 0, bytes(8)))
    assert agents(server.url).put(key="k", value="v").status == "UNAVAILABLE"
    assert 1 < server.requests < 10


def test_a_member_that_goes_silent_while_it_is_being_left_is_given_up(agents, impostors):
    def answer(stream):
        if stream == 1:  # the list of members
            return h2.success(stream, h2.message(HEADER))
        return h2.frame(h2.GOAWAY, 0, struct.pack(">II", stream, 0))

    first, second = (impostors(answer).url for _ in range(2))
    reply = agents(f"{first},{second.removeprefix('etcd://')}?timeout=1h").ping()
    assert reply.status == "UNAVAILABLE"
    assert "gone silent" in reply.error


@only_etcd
@pytest.mark.not_stores("etcds")
def test_tls_to_a_server_without_it_names_the_scheme(store, shell):  # noqa: F811
    url = store.url(verify="none").replace("etcd://", "etcds://")
    assert_fails(shell.run("ls", "--store", url), 69, "the scheme is etcd://")


@only_etcd
@pytest.mark.not_stores("etcds")
def test_a_plain_url_loads_no_openssl(store, agents):
    agent = agents(store.url())
    agent.hold("a")
    libraries = Path(f"/proc/{agent.process.pid}/maps").read_text()
    assert "etcd.so" in libraries and "libssl" not in libraries and "libcrypto" not in libraries


@only_etcd
def test_all_threads_and_watches_share_one_connection(link, agents):
    reply = agents(link.url()).contend(name="a", threads=32, rounds=5)
    assert len(assert_exclusive(reply)) == 160
    assert link.accepted == 1


@only_etcd
def test_a_connection_that_broke_while_idle_costs_a_write_nothing(link, agents):
    agent = agents(link.url())
    assert agent.put(key="k", value="1").status == "OK"
    link.reset()
    wait_until(lambda: link.connections == 0, "the connection to end")
    assert agent.put(key="k", value="2").status == "OK"


@only_etcd
def test_a_read_whose_reply_is_lost_is_resent(link, agents):
    agent = agents(link.url())
    assert agent.put(key="marked", value="v").status == "OK"
    link.drop_reply(b"marked")
    assert (agent.get(key="marked").value, link.faults) == ("v", 1)


@only_etcd
def test_a_connection_that_goes_silent_is_replaced_before_the_hold_ends(link, agents):
    agent = agents(link.url(lease="4s"))
    held = agent.hold("a")
    link.swallow_request()
    assert agent.watch(hold=held.hold, wait=5000).status == "OK"
    assert (link.faults, link.accepted) == (1, 2)


def test_a_full_quota_says_what_to_do_and_spares_holds(tmp_path, agents, shell):  # noqa: F811
    store = Etcd(tmp_path, "--quota-backend-bytes", 1 << 20)
    with contextlib.ExitStack() as stack:
        stack.callback(store.stop)
        store.start()
        holder, waiter = agents(store.url()), agents(store.url())
        held = holder.hold("a")
        queue_behind(holder, "a", [waiter])

        def is_full():
            store.etcdctl("put", "filler", input="x" * 300_000, check=False)
            return "NOSPACE" in store.etcdctl("alarm", "list")

        wait_until(is_full, "the quota to fill")
        done = shell.run("run", "-n", "--store", store.url(), "b", "true")
        assert_fails(done, 69, "etcd is full", "--quota-backend-bytes", "alarm disarm")
        assert holder.renew(hold=held.hold).status == "OK"
        assert holder.unlock(hold=held.hold).status == "OK"
        assert waiter.receive().status == "OK"
        for agent in holder, waiter:
            agent.close()


@pytest.mark.parametrize("text", ["invalid auth token", "revision of auth store is old"])
def test_a_token_that_is_out_of_date_is_an_outage_and_no_denial(impostors, agents, text):
    def answer(stream):
        if server.requests % 2:  # a login
            return h2.success(stream, h2.message(HEADER + h2.field(2, b"token")))
        return h2.refusal(stream, 16, f"etcdserver: {text}")

    server = impostors(answer)
    reply = agents(f"{server.url}?user=app&password=secret").lock(name="a")
    assert (reply.status, text in reply.error) == ("UNAVAILABLE", True)
