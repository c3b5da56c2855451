"""TLS, client certificates, passwords and the tokens that they buy."""

import secrets
import signal
import time

import pytest

from cli.conftest import shell  # noqa: F401 (a fixture)
from cli.shell import assert_fails
from harness import c_tests
from harness.agent import FOREVER, queue_behind
from harness.process import wait_until
from harness.stores.etcd import Etcd
from harness.stores.etcd_tls import add_user, enable_auth
from harness.tls import Authority

pytestmark = pytest.mark.xdist_group("etcd-login")


@pytest.fixture
def tls(deployments):
    return deployments("etcds")


def _guarded(folder, *options):
    store = Etcd(folder, "--bcrypt-cost", "4", *options)
    try:
        store.start()
        enable_auth(store.server)
        store.server.login = ["--user", "root:root"]
        yield store
    finally:
        store.stop()


@pytest.fixture(scope="module")
def simple(tmp_path_factory):
    """A server with passwords and no TLS, whose tokens are in its memory."""
    yield from _guarded(tmp_path_factory.mktemp("simple"))


@pytest.fixture(scope="module")
def jwt(tmp_path_factory):
    """The same with signed tokens, which last two seconds."""
    folder = tmp_path_factory.mktemp("jwt")
    (folder / "key").write_text(secrets.token_hex())
    yield from _guarded(
        folder, "--auth-token", f"jwt,priv-key={folder}/key,sign-method=HS256,ttl=2s"
    )


def new_user(store, password="old-secret", role="all"):
    store.namespace = user = f"t{secrets.token_hex(6)}"
    add_user(store.server, user, password, role)
    return user


def logging_in(store, login, **params):
    return store.url(**params).replace("://", f"://{login}@")


def set_password(store, user, password):
    store.etcdctl("user", "passwd", user, "--interactive=false", input=password)


def logins(store):
    return store.server.metric("grpc_server_started_total", '"Authenticate"')


def watchers(store):
    return store.server.metric("etcd_debugging_mvcc_watcher_total")


def with_files(store, **files):
    query = "&".join(f"{name}={value}" for name, value in files.items())
    return f"etcds://127.0.0.1:{store.port}?namespace={store.namespace}&{query}"


def test_a_certificate_names_the_user(tls, agents):
    holder, waiter = agents(tls.url()), agents(tls.url())
    held = holder.hold("a")
    queue_behind(holder, "a", [waiter])
    assert holder.unlock(hold=held.hold).status == "OK"
    assert waiter.receive().token > held.token
    value = "x" * 60_000  # several TLS records
    assert holder.put(key="k", value=value).status == "OK"
    assert waiter.get(key="k").value == value


def test_each_refusal_of_tls_names_its_cause(tls, shell, tmp_path):  # noqa: F811
    stranger = Authority(tmp_path / "stranger")
    cert, key = stranger.issue("app")
    for files, cause in [
        ({**tls.files, "cacert": stranger.path}, "the server's certificate is not trusted"),
        ({**tls.files, "servername": "other.invalid"}, "hostname mismatch"),
        ({"cacert": tls.authority.path}, "wants a valid client certificate"),
        ({**tls.files, "cert": cert, "key": key}, "wants a valid client certificate"),
        (tls.files_of("nobody"), "permission denied"),
    ]:
        assert_fails(shell.run("run", "--store", with_files(tls, **files), "a", "true"), 77, cause)
    plain = f"etcd://127.0.0.1:{tls.port}"
    assert_fails(shell.run("ls", "--store", plain), 69, "etcds://")


@pytest.mark.parametrize("param", [{"verify": "none"}, {"insecure-skip-tls-verify": "true"}])
def test_verification_can_be_turned_off(tls, shell, param):  # noqa: F811
    url = with_files(tls, cert=tls.files["cert"], key=tls.files["key"], **param)
    shell.ok("run", "--store", url, "a", "true")


def test_a_password_takes_the_place_of_the_certificates_name(tls, shell):  # noqa: F811
    url = with_files(tls, **tls.files_of("nobody")).replace("://", "://app:secret@")
    shell.ok("run", "--store", url, "a", "true")


def test_each_refusal_of_a_login_names_its_cause(simple, shell):  # noqa: F811
    user = new_user(simple)
    for url, cause in [
        (simple.url(), "etcd wants a login"),
        (logging_in(simple, f"{user}:bad-secret"), "refused the user name or the password"),
        (logging_in(simple, "nobody:old-secret"), "refused the user name or the password"),
    ]:
        done = shell.run("run", "--store", url, "--wait-for-store", "a", "true")
        assert_fails(done, 77, cause)
        assert "-secret" not in done.stderr


def test_a_role_needs_only_the_namespace(simple, shell):  # noqa: F811
    simple.etcdctl("role", "add", "narrow")
    user = new_user(simple, role="narrow")
    simple.etcdctl("role", "grant-permission", "narrow", "--prefix", "readwrite", f"{user}/")
    shell.env["HOLDFAST_STORE"] = logging_in(simple, f"{user}:old-secret")
    shell.hold("a")
    waiter = shell.queue("a", "true")
    wait_until(lambda: watchers(simple), "the waiter's watch")
    assert "a" in shell.ok("ls")
    assert shell.run("break", "--force", "--now", "a").returncode == 0
    assert waiter.wait() == 0
    elsewhere = logging_in(simple, f"{user}:old-secret", namespace="other")
    assert_fails(shell.run("run", "--store", elsewhere, "a", "true"), 77, "grant-permission")


@pytest.mark.only("etcd")
def test_a_server_that_asks_for_no_login_takes_any(store, shell):  # noqa: F811
    shell.ok("run", "--store", logging_in(store, "app:secret"), "a", "true")


def test_a_callback_gives_the_password(simple):
    url = logging_in(simple, new_user(simple))
    c_tests.run("login", "its_password_is_used", TEST_STORE=url, TEST_PASSWORD="old-secret")


def test_one_login_serves_every_thread_until_the_server_forgets_it(simple, agents):
    agent = agents(logging_in(simple, f"{new_user(simple)}:old-secret"))
    before = logins(simple)
    assert agent.contend(name="a", threads=8, rounds=3).status == "OK"
    held = agent.hold("b")
    assert logins(simple) == before + 1
    simple.server.kill(signal.SIGKILL)
    simple.start()
    assert agent.unlock(hold=held.hold).status == "OK"


def test_an_expired_token_is_replaced_for_requests_and_for_watches(jwt, agents):
    url = logging_in(jwt, f"{new_user(jwt)}:old-secret")
    holder, waiter = agents(url), agents(url)
    holder.hold("first")
    held = holder.hold("second")
    waiter.wait_aside(name="first")
    wait_until(lambda: watchers(jwt) == 1, "the first watch")
    time.sleep(3)  # the stream stays, and its token expires
    queue_behind(holder, "second", [waiter])
    wait_until(lambda: watchers(jwt) == 2, "the second watch")
    assert holder.unlock(hold=held.hold).status == "OK"
    assert waiter.receive().status == "OK"


def test_a_change_to_any_user_outdates_a_signed_token(jwt, agents):
    agent = agents(logging_in(jwt, f"{new_user(jwt)}:old-secret"))
    assert agent.put(key="k", value="1").status == "OK"
    new_user(jwt)
    assert agent.put(key="k", value="2").status == "OK"


def test_a_client_waits_for_the_new_password_and_keeps_its_holds(simple, agents, tmp_path):
    user = new_user(simple)
    secret = tmp_path / "password"
    secret.write_text("old-secret")
    agent = agents(logging_in(simple, user, password_file=secret))
    held = agent.hold("a")
    set_password(simple, user, "new-secret")
    assert agent.lock(name="b", wait=0).status == "DENIED"
    agent.send("lock", name="b", wait=FOREVER)
    assert not agent.has_replied(0.5)
    secret.write_text("new-secret")
    assert agent.receive().status == "OK"

    secret.write_text("newest-secret")
    set_password(simple, user, "newest-secret")
    assert agent.lock(name="c", wait=0).status == "OK"
    assert agent.unlock(hold=held.hold).status == "OK"


def test_a_running_job_finds_its_login_when_the_server_begins_to_ask(simple, shell, tmp_path):  # noqa: F811
    user = new_user(simple)
    del shell.env["HOLDFAST_STORE"]
    store_file = tmp_path / "config" / "holdfast" / "store"
    store_file.parent.mkdir(parents=True)
    store_file.write_text(simple.url())
    simple.etcdctl("auth", "disable")
    holder = shell.hold("a")
    simple.etcdctl("auth", "enable")
    store_file.write_text(logging_in(simple, f"{user}:old-secret"))
    shell.let_go()
    assert (holder.wait(), holder.stderr.read(), shell.is_free("a")) == (0, "", True)
