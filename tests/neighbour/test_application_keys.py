"""The application's own keys, under the names that holdfast is given or makes."""

import json
import re
import uuid

import pytest
import redis

from harness.collection_command import Collections
from harness.tour import tour_tasks
from neighbour.subcommands import use_every_subcommand, use_free_and_held

pytestmark = pytest.mark.only("redis")

PEERS = ["redisson", "redisson-fenced", "redisson-rw", "spring", "setnx"]
JAVA = f"{uuid.uuid4()}:1"
EXPIRING = True

# Each comes as near to some layout's lock as data can while still being told from it.
DATA = {
    "text": (["SET", "dark"], not EXPIRING),
    "number": (["SET", 7], not EXPIRING),
    "uuid": (["SET", str(uuid.uuid4())], not EXPIRING),
    "digest": (["SET", "d41d8cd98f00b204e9800998ecf8427e"], not EXPIRING),
    "list": (["RPUSH", "x"], EXPIRING),
    "mode": (["HSET", "mode", "read"], not EXPIRING),
    "expiring-mode": (["HSET", "mode", "write"], EXPIRING),
    "tally": (["HSET", JAVA, 3], not EXPIRING),
    "mode-and-tally": (["HSET", "mode", "read", JAVA, 3], not EXPIRING),
    "basket": (["HSET", f"{uuid.uuid4()}:apples", 3], EXPIRING),
    "document": (["HSET", "version", 3, "value", "x"], EXPIRING),
}


class Application:
    def __init__(self, client):
        self.client, self.planted = client, {}

    def plant(self, key, words, expiring):
        self.client.delete(key)
        self.client.execute_command(words[0], key, *words[1:])
        if expiring:
            self.client.expire(key, 3600)
        self.planted[key] = self._state(key)

    def _state(self, key):
        return self.client.dump(key), self.client.pexpiretime(key)

    def assert_unchanged(self):
        assert {key: self._state(key) for key in self.planted} == self.planted


@pytest.fixture
def app(store):
    with store.server.client() as client:
        yield Application(client)


def url(store, compat):
    return store.url(compat=compat) if compat else store.url()


def key_made_by(store, app, pattern):
    [key] = app.client.keys(f"{store.namespace}:{pattern}")
    return key


@pytest.mark.parametrize("compat", [None, *PEERS])
def test_keys_beside_a_lock_are_left_alone(store, app, agents, compat):
    for name, data in DATA.items():
        app.plant(f"{store.namespace}:{name}", *data)
    if compat in ("spring", "setnx"):
        app.plant(f"{store.namespace}:/holdfast-doctor-0", *DATA["text"])
    use_free_and_held(url(store, compat), "orders", agents)
    app.assert_unchanged()


@pytest.mark.parametrize("compat", PEERS)
def test_data_under_a_lock_s_name_is_neither_taken_nor_broken(store, app, compat):
    for name, data in DATA.items():
        app.plant(f"{store.namespace}:{name}", *data)
        statuses = use_every_subcommand(url(store, compat), name)
        app.assert_unchanged()
        assert {statuses[label] for label in ("run", "shared", "acquire")} <= {64, 75}, name
        assert statuses["break now"] == 64, name


def test_data_at_a_native_lock_s_or_record_s_key_is_refused(store, app, agents):
    agent = agents(store.url())
    held = agent.hold("orders")
    agent.put(key="orders", value="v")
    keys = [key_made_by(store, app, f"*:{kind}:orders") for kind in ("lock", "record")]
    for name, data in DATA.items():
        for key in keys:
            app.plant(key, *data)
        statuses = use_every_subcommand(store.url(), "orders")
        app.assert_unchanged()
        assert {statuses[label] for label in ("run", "put", "delete", "break now")} == {64}, name
    assert agent.renew(hold=held.hold).status != "OK"
    agent.unlock(hold=held.hold)
    app.assert_unchanged()


@pytest.mark.parametrize("compat", [None, "redisson", "redisson-rw", "setnx"])
def test_data_at_a_token_counter_s_key_is_refused(store, app, agents, compat):
    agent = agents(url(store, compat))
    agent.unlock(hold=agent.hold("orders").hold)
    counter = key_made_by(store, app, "*:counter")
    for name in "text", "number", "list":
        app.plant(counter, DATA[name][0], EXPIRING)
        refused = agent.lock(name="orders")
        app.assert_unchanged()
        assert refused.status == "INVALID"
        assert name == "list" or counter.decode() in refused.error


@pytest.mark.parametrize(
    ("compat", "value", "expiring", "status"),
    [
        ("setnx", "any owner", EXPIRING, "OK"),
        ("setnx", uuid.uuid1(node=1).hex, not EXPIRING, "OK"),
        ("spring", str(uuid.uuid4()), EXPIRING, "OK"),
        ("spring", "a cached page", EXPIRING, "INVALID"),
    ],
    ids=["set-nx-px", "redis-py", "spring", "cache"],
)
def test_break_takes_the_strings_that_the_peer_writes(
    store, app, agents, compat, value, expiring, status
):
    key = f"{store.namespace}:orders"
    app.plant(key, ["SET", value], expiring)
    assert agents(url(store, compat)).revoke(name="orders", now=True).status == status
    assert app.client.exists(key) == (status != "OK")


def test_ls_shows_the_strings_that_may_be_set_nx_locks_and_never_their_values(store, app, agents):
    database = f"{store.base_url()}/7"  # so that a listing of every key finds only these
    locks = {"job:a": "web1:4242", "job:b": "1", "other": "s3cr3t+/=="}
    cached = {"job:json": '{"s3cr3t": 1}', "job:long": "s3cr3t" * 30, "job:bytes": b"\x80s3cr3t"}
    app.client = client = redis.Redis("127.0.0.1", store.port, 7)
    with client:
        client.flushdb()
        for key, value in {**locks, **cached, "job:week": "s3cr3t"}.items():
            app.plant(key, ["SET", value, "NX", "EX", 7 * 86400], key != "job:week")
        app.plant("job:setting", ["SET", "s3cr3t"], not EXPIRING)
        app.plant("job:list", *DATA["list"])
        agents(f"{database}?namespace=job").hold("native")
        agents(f"{database}?namespace=job&compat=redisson-rw").hold("reader", shared=True)

        def listed(params, *prefix):
            holdfast = Collections(f"{database}?{params}")
            shown = holdfast("ls", *prefix, "--json")
            assert not re.search(b"s3cr3t|web1", shown + holdfast("ls", *prefix))
            return {lock["name"] for lock in json.loads(shown)}

        expiring = {"job:a", "job:b", "job:week", *cached}
        assert listed("compat=setnx") == set(locks)
        assert listed("compat=setnx", "job:") == expiring
        assert listed("compat=setnx&namespace=job") == {key[4:] for key in expiring}
        assert listed("compat=spring&namespace=job") == set()
        app.assert_unchanged()


@pytest.mark.parametrize("fields", [[JAVA, 1], ["mode", "write", f"{JAVA}:write", 1]], ids=len)
def test_a_map_write_to_java_s_lock_is_refused(store, app, fields):
    app.plant(f"{store.namespace}:orders", ["HSET", *fields], EXPIRING)
    holdfast = Collections(store.url(compat="redisson"))
    for action, *words in ("put", "k", "v"), ("put-if-absent", "k", "v"), ("remove", fields[0]):
        refused = holdfast.run("map", action, "orders", *words)
        assert refused.returncode == 64
        assert "holds a lock of compat=redisson" in refused.stderr
    app.assert_unchanged()


def test_a_collection_keeps_the_expiry_that_the_application_gave_it(store, app):
    holdfast = Collections(store.url(compat="redisson"))
    for name, words in [
        ("number", "counter add number"),
        ("number", "counter set number 9"),
        ("number", "counter compare-and-set number 7 9"),
        ("list", "list insert list 0 y"),
        ("basket", "map put basket k v"),
    ]:
        key = f"{store.namespace}:{name}"
        app.plant(key, DATA[name][0], EXPIRING)
        holdfast(*words.split())
        assert app.client.pexpiretime(key) == app.planted[key][1], words


@pytest.mark.parametrize("compat", [None, *PEERS])
def test_a_task_queue_leaves_alone_the_keys_of_its_name(store, app, agents, compat):
    for name in "q", "later", "tasks:q":
        app.plant(f"{store.namespace}:{name}", *DATA["list"])
    tour_tasks(agents, url(store, compat))
    app.assert_unchanged()
    assert agents(url(store, compat)).list(prefix="").locks == []


@pytest.mark.parametrize("kind", ["tasks", "task-index"])
def test_data_at_a_task_queue_s_key_is_refused(store, app, agents, kind):
    agent = agents(store.url())
    agent.add()
    key = key_made_by(store, app, f"*:{kind}:q")
    app.client.delete(*app.client.keys(f"{store.namespace}:*"))
    for name, data in {**DATA, "ranking": (["ZADD", 1, "x"], EXPIRING)}.items():
        app.plant(key, *data)
        for refused in agent.add(), agent.take(wait=1000):
            assert (refused.status, f"'{key.decode()}'" in refused.error) == ("INVALID", True), name
        agent.count(), agent.tasks(), agent.mend(), agent.mend(discard=True)
        app.assert_unchanged()
        assert app.client.keys(f"{store.namespace}:*") == [key], name
