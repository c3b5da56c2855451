"""Finding the API server, proving who one is, and the rights of the Role."""

import contextlib
import secrets
import socket

import pytest

from cli.shell import assert_fails, finish
from harness.process import free_port, wait_until
from harness.stores.kubernetes import DEPLOYMENT, RIGHTS, leases
from harness.tls import Authority, socat

pytestmark = pytest.mark.only("kubernetes")

ACCOUNT = "/var/run/secrets/kubernetes.io/serviceaccount"
# The mounts are private to the new mount namespace.
IN_POD = f'mount -t tmpfs none /var/run && mkdir -p {ACCOUNT} && mount --bind "$0" {ACCOUNT}'
VERBS = ["get", "list", "watch", "create", "update", "delete"]


class Pod:
    """Starts programs as the kubelet would: with its variables, and the service account's files."""

    def __init__(self, shell, store, space=None, token=None):
        self.shell, self.account = shell, shell.folder / "account"
        self.account.mkdir()
        self.put("namespace", space or store.space)
        self.put("token", token or store.token_file.read_text())
        self.put("ca.crt", store.ca.read_text())
        self.env = {
            "HOLDFAST_STORE": "kubernetes:",
            "KUBERNETES_SERVICE_HOST": "127.0.0.1",
            "KUBERNETES_SERVICE_PORT": str(store.port),
        }

    def put(self, name, text):
        (self.account / "draft").write_text(text)
        (self.account / "draft").replace(self.account / name)

    def start(self, *words, **env):
        enter = "unshare", "--map-root-user", "--mount", "--propagation", "private"
        script = "sh", "-c", f'{IN_POD} && exec "$@"', self.account
        return self.shell.spawn(*enter, *script, *words, env={**self.env, **env})


def url_for(store, shell, rights=RIGHTS):
    """A new namespace of the cluster, and a URL with these rights in it."""
    space = f"space-{secrets.token_hex(4)}"
    (shell.folder / space).write_text(store.add_space(space, rights))
    return space, f"kubernetes://127.0.0.1:{store.port}/{space}?token_file={space}&ca={store.ca}"


def test_the_manuals_deployment_has_one_active_replica(store, shell):
    space, _ = url_for(store, shell)
    store.kubectl("apply", "--validate=strict", "-f", "-", space=space, input=DEPLOYMENT)
    path = f"/apis/apps/v1/namespaces/{space}/deployments/scheduler"
    spec = store.api("GET", path)["spec"]["template"]["spec"]
    (container,) = spec["containers"]
    pod = Pod(shell, store, space, store.new_token(space, spec["serviceAccountName"]))
    env = {variable["name"]: variable["value"] for variable in container["env"]}
    words = *container["command"][:-1], "sh", "-c", "echo $HOLDFAST_TOKEN >> active; exec sleep 600"
    first = pod.start(*words, **env)
    shell.wait_for("active")
    second = pod.start(*words, **env)
    assert finish(pod.start("holdfast", "run", "-w", "1s", "scheduler", "true")).returncode == 75
    assert len(shell.lines("active")) == 1
    first.terminate()
    before, after = shell.wait_for("active", 2)
    assert int(before) < int(after)
    second.terminate()
    finish(second)
    assert store.lease("scheduler", space) is None


def test_a_pod_reaches_an_ipv6_server_and_ignores_proxies(store, shell):
    port = free_port()
    listen = f"TCP6-LISTEN:{port},bind=[::1]"
    relay = socat(shell.folder / "relay.log", listen, f"TCP4:127.0.0.1:{store.port}")
    shell.cleanup.callback(relay.start().kill)
    with socket.create_server(("127.0.0.1", 0)) as proxy:
        address = f"http://127.0.0.1:{proxy.getsockname()[1]}"
        env = dict.fromkeys(("https_proxy", "HTTPS_PROXY", "ALL_PROXY", "all_proxy"), address)
        env |= {"no_proxy": None, "NO_PROXY": None}
        env |= {"KUBERNETES_SERVICE_HOST": "::1", "KUBERNETES_SERVICE_PORT": str(port)}
        done = finish(Pod(shell, store).start("holdfast", "run", "-n", "six", "true", **env))
        assert (done.returncode, done.stderr) == (0, "")
        proxy.setblocking(False)
        with pytest.raises(BlockingIOError):
            proxy.accept()


def test_a_pods_hold_outlives_its_token_and_its_ca(store, name, link, gateway, shell):
    """A server with a certificate of another authority takes the first one's place."""
    pod, port = Pod(shell, store), free_port()

    def serve(cert, key):
        listen = f"OPENSSL-LISTEN:{port},bind=127.0.0.1,verify=0,cert={cert},key={key}"
        server = socat(shell.folder / "front.log", listen, f"TCP:127.0.0.1:{link.port}").start()
        shell.cleanup.callback(server.kill)
        return server

    old = serve(store.cert, store.key)
    job = "echo > started; while [ ! -e go ]; do sleep 0.05; done"
    words = "holdfast", "run", "--lease", "6s", name, "-c", job
    holder = pod.start(*words, KUBERNETES_SERVICE_PORT=str(port))
    shell.wait_for("started")

    authority, token = Authority(shell.folder / "authority"), store.new_token()
    files = authority.issue("server")
    pod.put("ca.crt", authority.path.read_text())
    old.kill()
    pod.put("token", token)
    gateway.intercept = lambda request: None if request.token == token else (401, {})
    serve(*files)
    wait_until(lambda: any(it.token == token for it in gateway.seen("PUT")), "a renewal")
    shell.let_go()
    assert finish(holder).returncode == 0
    assert store.lease(name) is None


def test_the_pods_token_goes_to_no_server_that_a_url_names(store, link, gateway, shell):
    url = f"kubernetes://127.0.0.1:{link.tls_port}/{store.space}?ca={store.ca}"
    done = finish(Pod(shell, store).start("holdfast", "status", "n", HOLDFAST_STORE=url))
    assert done.returncode == 77
    assert {request.token for request in gateway.requests} == {""}


def test_a_redirect_is_not_followed(link, gateway, shell):
    elsewhere = {"Location": f"https://127.0.0.1:{link.tls_port}/elsewhere"}
    gateway.intercept = lambda _: (307, elsewhere)
    assert_fails(shell.run("run", "--store", link.url(), "n", "true"), 64, "redirects")
    assert not any("elsewhere" in request.path for request in gateway.requests)


@pytest.mark.parametrize("verb", VERBS)
def test_a_missing_right_exits_77_and_names_the_verb(store, shell, verb):
    rights = RIGHTS.replace(", ".join(VERBS), ", ".join(it for it in VERBS if it != verb))
    space, shell.env["HOLDFAST_STORE"] = url_for(store, shell, rights)
    commands = [("run", "n", "true")]
    if verb == "list":
        commands = [("ls",)]
    elif verb == "watch":
        shell.ok("acquire", "n", "--lease", "1h")
        commands.append(("watch", "n"))
    elif verb == "delete":
        commands = [("release", shell.ok("acquire", "n", "--lease", "1h").strip())]
    for words in commands:
        assert_fails(shell.run(*words), 77, f"not allowed to {verb} Leases", space)
    if verb in ("update", "delete"):
        assert shell.is_free("n")
    if verb in ("list", "watch"):
        (warning,) = shell.json("doctor")["warnings"]
        assert f"may not {verb}" in warning["problem"]


def test_a_refusal_by_a_server_that_is_starting_is_an_outage(link, gateway, agents):
    gateway.intercept = lambda request: (500 if request.path == "/readyz" else 403, {})
    agent = agents(link.url())
    assert agent.lock(name="n").status == "UNAVAILABLE"
    agent.send("lock", name="n", wait=60000)
    wait_until(lambda: len(gateway.requests) > 4, "another attempt")
    gateway.intercept = lambda _: None
    assert agent.receive().status == "OK"


def test_a_wrong_token_or_ca_is_refused_and_no_token_is_shown(store, shell):
    (shell.folder / "wrong").write_text("hunter2\n")
    base = f"kubernetes://127.0.0.1:{store.port}/{store.space}"
    other = Authority(shell.folder / "authority").path
    for query, status, words in (
        (f"token_file=wrong&ca={store.ca}", 77, "does not accept the token"),
        (f"token_file=wrong&ca={other}", 77, "certificate is not trusted"),
        ("token_file=wrong&ca=absent", 64, "absent"),
        (f"token_file=absent&ca={store.ca}", 64, "absent"),
        (f"token=hunter2&ca={store.ca}", 64, "token_file="),
    ):
        done = shell.run("run", "--store", f"{base}?{query}", "n", "true")
        assert_fails(done, status, words)
        assert "hunter2" not in done.stderr


def test_a_client_certificate_stands_for_a_token(store, shell):
    space, _ = url_for(store, shell, RIGHTS + "  - {kind: User, name: alice}\n")
    cert, key = store.authority.issue("alice")
    url = f"kubernetes://localhost:{store.port}/{space}?ca={store.ca}&cert={cert}&key={key}"
    shell.ok("run", "--store", url, "n", "true")


def test_a_client_certificate_that_is_refused_is_read_again(store, link, gateway, agents):
    """That takes a new connection."""
    cert, key = store.authority.issue("bob")
    agent = agents(link.url(cert=cert, key=key))
    held = agent.hold("n")
    gateway.intercept = lambda _: (401, {}) if link.accepted == 1 else None
    assert agent.renew(hold=held.hold).status == "OK"


def test_a_bad_url_says_what_is_wrong(store, shell):
    server = f"127.0.0.1:{store.port}"
    for url, words in (
        ("kubernetes:", "not a pod"),
        (f"kubernetes://{server}", "namespace is missing"),
        (f"kubernetes://{server}/Bad_Name", "lower-case"),
        (f"kubernetes://{server},{server}/a", "one API server"),
        (f"kubernetes://{server}/a?compat=etcd", "no compat="),
        (f"kubernetes://me@{server}/a", "no user"),
    ):
        done = shell.run("status", "n", "--store", url, env={"KUBERNETES_SERVICE_HOST": None})
        assert_fails(done, 64, words)


def test_a_namespace_that_is_being_deleted_takes_no_new_lock(store, shell):
    space, shell.env["HOLDFAST_STORE"] = url_for(store, shell)
    handle = shell.ok("acquire", "held", "--lease", "1h").strip()
    store.api("DELETE", f"/api/v1/namespaces/{space}")
    wait_until(lambda: shell.run("run", "n", "true").returncode, "the server to notice")
    assert_fails(shell.run("run", "n", "true"), 64, "being deleted")
    shell.ok("renew", handle)
    store.api("DELETE", leases(space))  # as the namespace's controller does
    assert_fails(shell.run("renew", handle), 125)


def test_a_quota_that_is_full_or_not_yet_counted_is_waited_out(store, shell):
    space, shell.env["HOLDFAST_STORE"] = url_for(store, shell)
    quotas = f"/api/v1/namespaces/{space}/resourcequotas"
    one = {"count/leases.coordination.k8s.io": "1"}
    store.api("POST", quotas, {"metadata": {"name": "q"}, "spec": {"hard": one}})

    def refusal():
        return shell.run("run", "-n", "n", "true")

    for status, words in ({"hard": one}, "status unknown"), ({"used": one}, "exceeded quota"):
        store.api("PATCH", f"{quotas}/q/status", {"status": status})  # as its controller does
        wait_until(lambda words=words: words in refusal().stderr, "the quota to take effect")
        assert_fails(refusal(), 69, "quota")
    waiter = shell.start("run", "n", "true")
    store.api("DELETE", f"{quotas}/q")
    assert finish(waiter).returncode == 0


def test_no_descriptor_of_a_client_passes_to_a_program_that_it_starts(store, agents):
    agent = agents(store.url())
    agent.hold("n")
    for number in range(3, 64):
        path = f"/proc/{agent.process.pid}/fdinfo/{number}"
        with contextlib.suppress(FileNotFoundError), open(path) as info:
            assert int(info.read().split("flags:")[1].split()[0], 8) & socket.SOCK_CLOEXEC, number
