"""The application's own nodes, at the paths where holdfast works."""

import time

import pytest
from kazoo.security import make_acl, make_digest_acl

from harness.collection_command import Collections
from harness.process import wait_until
from harness.stores.zookeeper import children
from neighbour.subcommands import use_every_subcommand, use_free_and_held

pytestmark = pytest.mark.only("zookeeper")

LAYOUTS = {"native": {}, "curator": {"compat": "curator"}, "curator-rw": {"compat": "curator-rw"}}
layouts = pytest.mark.parametrize("layout", LAYOUTS)


class Application:
    """Makes nodes under the namespace's, and remembers all that a child's coming leaves alone."""

    def __init__(self, client, home):
        self.client, self.home, self.planted = client, home, {}

    def plant(self, path, data=b"the application's", **options):
        path = self.client.create(self.home + path, data, **options)
        self.planted[path] = self._state(path)

    def _state(self, path):
        data, stat = self.client.get(path)
        return data, stat.czxid, stat.mzxid, stat.version, stat.aversion

    def assert_unchanged(self):
        assert {path: self._state(path) for path in self.planted} == self.planted


@pytest.fixture
def app(store):
    with store.server.client(auth_data=[("digest", "admin:secret")]) as client:
        yield Application(client, f"/{store.namespace}")


def lock_name(layout):
    return "orders" if layout == "native" else "/orders"


def everyone_may(*rights):
    admin = make_digest_acl("admin", "secret", all=True)
    return [admin, make_acl("world", "anyone", **dict.fromkeys(rights, True))]


@layouts
def test_nodes_at_and_above_a_lock_keep_their_data(store, app, agents, layout):
    for path in "", "/settings", "/orders", "/holdfast-doctor-0", "/.records":
        app.plant(path)
    use_free_and_held(store.url(**LAYOUTS[layout]), lock_name(layout), agents)
    app.assert_unchanged()
    assert children(app.client, f"{app.home}/orders") == []


@layouts
def test_a_lock_s_other_children_and_a_node_that_is_no_record_stay(store, app, layout):
    for path in "", "/orders", "/orders/42", "/.records", "/.records/orders", "/.records/%2Forders":
        app.plant(path)
    statuses = use_every_subcommand(store.url(**LAYOUTS[layout]), lock_name(layout))
    assert [statuses[label] for label in ("put", "get", "delete")] == [64] * 3
    app.assert_unchanged()


@layouts
def test_break_refuses_a_persistent_node_that_is_named_like_a_claim(store, app, layout):
    app.plant("")
    app.plant("/orders")
    app.plant("/orders/__WRIT__" if layout == "curator-rw" else "/orders/block-", sequence=True)
    holdfast = Collections(store.url(**LAYOUTS[layout]))
    refused = holdfast.run("break", lock_name(layout), "--force", "--now")
    assert refused.returncode == 64
    assert "may be data" in refused.stderr
    before = app.client.exists(f"{app.home}/orders")
    holdfast("ls")
    assert app.client.exists(f"{app.home}/orders") == before
    app.assert_unchanged()


def test_break_removes_a_claim_that_the_operator_may_not_read(store, app, agents):
    app.plant("")
    app.plant("/orders")
    holder = agents(store.url().replace("zk://", "zk://alice:secret@"))
    held = holder.hold("orders")
    assert agents(store.url()).revoke(name="orders", now=True).status == "OK"
    assert holder.renew(hold=held.hold).status == "LOST"


def test_a_late_release_leaves_a_node_that_took_the_place_of_the_lock_s(store, app, agents):
    agent = agents(store.url())
    held = agent.hold("orders")
    replacing = app.client.transaction()
    [claim] = children(app.client, f"{app.home}/orders")
    replacing.delete(f"{app.home}/orders/{claim}")
    replacing.delete(f"{app.home}/orders")
    assert replacing.commit() == [True, True]
    app.plant("/orders")
    assert agent.unlock(hold=held.hold).status == "LOST"
    app.assert_unchanged()


def test_reading_the_clock_leaves_no_node(store, app, agents):
    """The root is the test's own, so that the default namespace is absent from it."""
    app.plant("")
    url = f"{store.base_url()}{app.home}?compat=curator"
    agents(url).hold("/orders")
    before = app.client.exists(app.home)
    holdfast = Collections(url)
    assert holdfast.json("status", "/orders")["holders"][0]["held_ms"] >= 0
    assert holdfast.json("ls")[0]["holders"][0]["held_ms"] >= 0
    assert app.client.exists(app.home) == before
    assert holdfast.run("run", "--once-per", "1d", "-E", 75, "/orders", "true").returncode == 75
    assert children(app.client, app.home) == ["orders"]
    assert len(children(app.client, f"{app.home}/orders")) == 1
    app.assert_unchanged()


def test_the_age_of_a_hold_is_on_the_server_s_clock(store, agents):
    agents(store.url()).hold("orders")
    time.sleep(0.3)
    assert 299 <= agents(store.url()).claims("orders")[0].held_ms < 60000


@pytest.mark.parametrize(
    ("above", "at_lock", "knows_age"),
    [
        (["read"], ["read"], False),
        (["read", "write"], ["read", "write"], False),
        (["all"], ["read"], True),
        (["read"], ["read", "create", "delete"], True),
    ],
)
def test_status_and_ls_need_only_the_right_to_read(store, app, above, at_lock, knows_age):
    app.plant("", acl=everyone_may(*above))
    app.plant("/orders", acl=everyone_may(*at_lock))
    app.plant("/orders/_c_x-lock-", ephemeral=True, sequence=True)
    holdfast = Collections(store.url(compat="curator"))
    for lock in holdfast.json("status", "/orders"), *holdfast.json("ls"):
        assert (lock["holders"][0]["held_ms"] is not None) == knows_age
    app.assert_unchanged()


def test_once_per_works_for_a_user_who_may_not_delete_in_the_namespace(store, app):
    app.plant("", acl=everyone_may("read", "write", "create"))
    holdfast = Collections(store.url())
    assert holdfast("run", "--once-per", "1d", "orders", "echo", "ran") == b"ran\n"
    app.assert_unchanged()
    wait_until(lambda: children(app.client, app.home) == [".records"], "the lock to be reaped")


def test_once_per_works_for_a_user_who_may_not_delete_records_either(store, app):
    acl = everyone_may("read", "write", "create")
    app.plant("", acl=acl)
    app.client.create(f"{app.home}/.records", acl=acl)
    holdfast = Collections(store.url())
    runs = [holdfast("run", "--once-per", "1d", "orders", "echo", "ran") for _ in range(2)]
    assert runs == [b"ran\n", b""]
    app.client.set(f"{app.home}/.records", b"data")
    assert holdfast.run("run", "--once-per", "1d", "orders", "true").returncode == 77
    assert app.client.get(f"{app.home}/.records")[0] == b"data"
    app.assert_unchanged()


def test_a_claim_that_never_arrived_leaves_the_application_s_node(store, app, link, agents):
    app.plant("")
    app.plant("/orders")
    agent = agents(link.url())
    agent.hold("witness")
    link.refusing = True
    link.drop_request(b"-lock-")
    agent.send("lock", name="orders", wait=60000)
    link.wait_for_fault()
    agent.cancel()
    assert agent.receive().status == "CANCELLED"
    link.heal()
    path = f"{app.home}/orders"
    wait_until(lambda: getattr(app.client.exists(path), "cversion", 1), "the withdrawal")
    app.assert_unchanged()
