"""The ACL in docs/redis.md is enough."""

import re

import pytest

from harness import ROOT
from harness.agent import FOREVER
from harness.process import wait_until
from harness.stores.redis import servers_of
from harness.tour import LAYOUTS, READY, tour_collections, tour_locks, tour_tasks

MANUAL = (ROOT / "docs" / "redis.md").read_text().replace("\\|", "|").partition("## ACL")[2]


def extra(purpose):
    """The rules in the row that lists this purpose."""
    return re.search(rf"^\| `(.*?)` \| (.*, )?{purpose}(, .*)? \|$", MANUAL, re.MULTILINE)[
        1
    ].split()


def add_user(store, namespace, *rules):
    """Makes the documented user afresh, with these rules on top."""
    words = [*re.search("^ACL SETUSER.*", MANUAL, re.MULTILINE)[0].split(), *rules]
    if hasattr(store, "nodes"):
        words += extra("a Cluster") + extra("a database other than 0") * bool(
            store.nodes[0].database
        )
    for node in servers_of(store):
        node.ask("ACL", "DELUSER", "locks")
        node.ask(*(word.replace("holdfast", namespace) for word in words))
        node.ask("ACL", "LOG", "RESET")


def as_user(url):
    return url.replace("://", "://locks:secret@")


def assert_nothing_refused(store):
    refused = {entry["object"] for node in servers_of(store) for entry in node.ask("ACL LOG")}
    assert refused <= {"ping"}  # any answer to that shows that the node is alive


@pytest.mark.stores("sentinel", "cluster")
def test_the_documented_acl_allows_everything(store, agents):
    add_user(store, store.namespace)
    login = {}
    for sentinel in getattr(store, "sentinels", []):
        sentinel.ask("ACL", "SETUSER", "finder", "on", ">pw", *extra("the user on the Sentinels"))
        login = {"sentinel_user": "finder", "sentinel_password": "pw"}
    url = as_user(store.url(restart_wait="1ms", **login))

    holder, waiter = agents(url), agents(url)
    held = holder.hold("n")
    assert holder.renew(hold=held.hold).status == "OK"
    waiter.send("lock", name="n", wait=FOREVER)
    channels = ("PUBSUB", "CHANNELS", f"{store.namespace}:*")
    wait_until(lambda: any(node.ask(*channels) for node in store.nodes), "the subscription")
    assert holder.renew(hold=held.hold).status == "OK"
    assert holder.set_label(hold=held.hold, label="new").status == "OK"
    assert holder.downgrade(hold=held.hold).status == "OK"
    assert [lock.name for lock in holder.list(prefix="").locks] == ["n"]
    assert holder.unlock(hold=held.hold).status == "OK"
    assert waiter.receive().status == "OK"
    assert holder.revoke(name="n", now=True).status == "OK"
    assert holder.put(key="k", value="v", fence=1).status == "OK"
    assert holder.get(key="k").value == "v"
    assert holder.put(key="k").status == "OK"
    assert_nothing_refused(store)


@pytest.mark.only("redis", "cluster")
@pytest.mark.parametrize("compat", LAYOUTS)
def test_the_documented_acl_allows_each_layout(store, agents, compat):
    rules = extra(f"`compat={compat}`")
    if hasattr(store, "nodes"):
        rules += extra("any `compat=` on a Cluster")
    add_user(store, store.namespace, *rules)
    tour_locks(agents, as_user(store.url(compat=compat)), shared=compat == "redisson-rw")
    assert_nothing_refused(store)


@pytest.mark.only("redis")
@pytest.mark.parametrize("compat", ["redisson", "setnx"])
def test_without_a_namespace_the_names_need_a_pattern(store, agents, compat):
    url = as_user(f"{store.base_url()}?compat={compat}")
    name = f"{store.namespace}/1"
    add_user(store, "holdfast", *extra(f"`compat={compat}`"))
    assert agents(url).lock(name=name).status == "DENIED"
    add_user(store, "holdfast", *extra(f"`compat={compat}`"), f"~{store.namespace}*")
    agent = agents(url)
    assert agent.unlock(hold=agent.hold(name).hold).status == "OK"
    assert_nothing_refused(store)


@pytest.mark.only("redis")
@pytest.mark.parametrize("params", [{}, {"compat": "redisson"}], ids=["native", "redisson"])
def test_the_documented_acl_allows_collections(store, params):
    kinds = "queues and lists", "sets", "maps", "counters"
    add_user(store, store.namespace, *(rule for kind in kinds for rule in extra(kind)))
    tour_collections(as_user(store.url(**params)))
    assert_nothing_refused(store)


@pytest.mark.only("redis", "cluster")
def test_the_documented_acl_allows_tasks(store, agents):
    add_user(store, store.namespace, *extra("tasks"))
    url = as_user(store.url())
    tour_tasks(agents, url)
    agent = agents(url)
    for lost in "task-index", "tasks":
        [key] = [key for key in store.residue() if key.endswith(f":{lost}:later".encode())]
        for node in store.primaries() if hasattr(store, "nodes") else [store.server]:
            if node.ask("KEYS", key):
                node.ask("DEL", key)
        assert agent.add(queue="later").status == agent.count(queue="later").status == "OK"
    assert_nothing_refused(store)


@pytest.mark.only("redis")
def test_a_right_that_is_revoked_loses_no_task_and_leaves_none_half_written(store, agents):
    agent = agents(as_user(store.url()))
    add_user(store, store.namespace, *extra("tasks"))
    writes = "set", "hset", "hdel", "zadd", "zrem", "persist", "pexpireat", "publish"
    for command in *writes, "hget", "hmget", "zrange", "zrangebyscore", "zcount", "hlen":
        queue = {"queue": command}
        agent.add(**queue, id="dead")
        agent.fail(hold=agent.take(**queue, attempts=1).hold)
        for name in "finished", "failed", "ready":
            agent.add(**queue, id=name, value=name)
        finished, failed = agent.take(**queue), agent.take(**queue, attempts=1)

        store.server.ask("ACL", "SETUSER", "locks", f"-{command}")
        replies = {name: agent.add(**queue, id=name, value=name) for name in ("new", "dead")}
        replies["fresh"] = agent.add(queue=f"fresh-{command}")
        replies["take"] = taken = agent.take(**queue)
        replies["finish"] = agent.finish(hold=finished.hold)
        replies["fail"] = agent.fail(hold=failed.hold)
        store.server.ask("ACL", "SETUSER", "locks", f"+{command}")

        assert {reply.status for reply in replies.values()} <= {"OK", "DENIED"}, command
        done = {name for name, reply in replies.items() if reply.status == "OK"}
        if "take" in done:
            assert agent.put_back(hold=taken.hold).status == "OK"
        assert agent.count(queue=f"fresh-{command}").counts[READY] == ("fresh" in done), command
        left = {name for state in range(4) for name in agent.tasks(**queue, state=state).ids}
        assert left - {"finished"} == {"ready", "failed", "dead", *done & {"new"}}, command
        assert "finish" not in done or "finished" not in left, command
        for name in "ready", *(name for name in ("new", "dead") if name in done):
            task = agent.take(**queue)
            assert (task.id, task.value, task.attempt) == (name, name, 1), command
        assert agent.take(**queue).status == "BUSY", command
