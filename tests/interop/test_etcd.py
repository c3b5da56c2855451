"""compat=etcd, against clientv3's Mutex and Election, and etcdctl."""

import contextlib
import json
import os
import time

import pytest

from cli.shell import HOLD, Shell, assert_fails, finish
from harness.agent import FOREVER
from harness.go import go_command
from harness.process import wait_until
from interop.peer import Peer, assert_no_update_is_lost

pytestmark = pytest.mark.only("etcd")

LEASE_S = 60


@pytest.fixture
def peers(store):
    command = go_command("etcd", store.server.endpoint)
    with contextlib.ExitStack() as stack:
        yield lambda: stack.enter_context(contextlib.closing(Peer(command)))


@pytest.fixture
def url(store):
    return f"{store.base_url()}?compat=etcd"


@pytest.fixture
def name(store):
    return f"{store.namespace}/orders"


@pytest.fixture
def shell(url, tmp_path, _no_user_settings):
    made = Shell(tmp_path, url)
    with made.cleanup:
        yield made
        made.let_go()


def await_claims(store, name, count):
    wait_until(lambda: len(store.server.keys(f"{name}/")) == count, "the claim to queue")


def test_the_mutex_and_holdfast_block_and_wake_each_other(store, peers, agents, url, name):
    peer, agent = peers(), agents(url)
    assert peer.call("lock", LEASE_S, name, 0) == "ok"
    assert agent.lock(name=name).status == "BUSY"
    agent.send("lock", name=name, wait=FOREVER)
    await_claims(store, name, 2)
    assert not agent.has_replied()
    assert peer.call("unlock", LEASE_S, name) == "ok"
    held = agent.receive()
    assert held.status == "OK"

    assert peer.call("lock", LEASE_S, name, 0) == "busy"
    peer.send("lock", LEASE_S, name, 60000)
    await_claims(store, name, 2)
    assert not peer.has_replied()
    assert agent.unlock(hold=held.hold).status == "OK"
    assert peer.receive() == "ok"


def test_the_mutex_and_holdfast_lose_no_update(peers, agents, url, name, tmp_path):
    assert_no_update_is_lost(peers(), LEASE_S, agents(url), name, tmp_path / "counter")


def test_waiters_of_both_sides_are_served_in_order(store, peers, agents, url, name):
    holder, first, second, third = agents(url), peers(), agents(url), peers()
    held = holder.hold(name)
    first.send("lock", LEASE_S, name, 60000)
    await_claims(store, name, 2)
    second.send("lock", name=name, wait=FOREVER)
    await_claims(store, name, 3)
    third.send("lock", LEASE_S, name, 60000)
    await_claims(store, name, 4)
    assert len(holder.claims(name)) == 4

    assert holder.unlock(hold=held.hold).status == "OK"
    assert first.receive() == "ok"
    assert not second.has_replied(0.2)
    assert first.call("unlock", LEASE_S, name) == "ok"
    next_held = second.receive()
    assert next_held.token > held.token
    assert not third.has_replied(0.2)
    assert second.unlock(hold=next_held.hold).status == "OK"
    assert third.receive() == "ok"


def test_a_renewed_hold_keeps_the_mutex_out_until_its_holder_dies(peers, agents, url, name):
    peer, agent = peers(), agents(f"{url}&lease=2s")
    held = agent.hold(name)
    peer.send("lock", LEASE_S, name, 60000)
    time.sleep(4)
    assert not peer.has_replied()
    assert agent.check(hold=held.hold).status == "OK"
    agent.kill()
    assert peer.receive() == "ok"


def test_a_dead_mutex_frees_the_lock(peers, agents, url, name):
    peer = peers()
    assert peer.call("lock", 2, name, 0) == "ok"
    peer.process.kill()
    assert agents(url).lock(name=name, wait=30000).status == "OK"


def test_as_for_the_mutex_a_lock_blocks_the_names_above_it(peers, agents, url, name):
    peer, agent = peers(), agents(url)
    assert peer.call("lock", LEASE_S, f"{name}/42", 0) == "ok"
    assert agent.lock(name=name).status == "BUSY"
    assert peer.call("unlock", LEASE_S, f"{name}/42") == "ok"
    agent.hold(f"{name}/42")
    assert peer.call("lock", LEASE_S, name, 0) == "busy"


def test_etcdctl_lock_and_holdfast_run_block_each_other(store, shell, name):
    def etcdctl_lock(script):
        return shell.spawn(*store.server.etcdctl_command("lock", name, "--", "sh", "-c", script))

    os.mkfifo(shell.folder / "fifo")
    theirs = etcdctl_lock("echo; read line < fifo")
    assert theirs.stdout.readline() == "\n"
    assert_fails(shell.run("run", "-n", name, "true"), 75)
    ours = shell.start("run", name, "-c", f"echo; {HOLD}; touch ended")
    await_claims(store, name, 2)
    shell.sh("echo > fifo")
    assert finish(theirs).returncode == 0
    assert ours.stdout.readline() == "\n"

    theirs = etcdctl_lock("test -e ended")
    await_claims(store, name, 2)
    time.sleep(0.2)
    shell.let_go()
    assert (finish(ours).returncode, finish(theirs).returncode) == (0, 0)


def test_watch_follows_an_election(store, peers, shell, name):
    first, second = peers(), peers()
    watch = shell.start("watch", name, "--json")

    def next_leaders():
        return [holder["label"] for holder in json.loads(watch.stdout.readline())["holders"]]

    assert next_leaders() == []
    assert first.call("campaign", LEASE_S, name, "10.0.0.1:80") == "ok"
    assert next_leaders() == ["10.0.0.1:80"]
    second.send("campaign", LEASE_S, name, "10.0.0.2:80")
    await_claims(store, name, 2)
    assert first.call("proclaim", LEASE_S, name, "10.0.0.1:81") == "ok"
    assert next_leaders() == ["10.0.0.1:81"]
    assert first.call("resign", LEASE_S, name) == "ok"
    assert second.receive() == "ok"
    assert next_leaders() == ["10.0.0.2:80"]
    assert second.call("resign", LEASE_S, name) == "ok"
    assert next_leaders() == []


def test_a_candidate_waits_for_holdfast_and_sees_its_label(store, peers, shell, name):
    peer = peers()
    shell.hold(name, "--label", "10.0.0.3:80")
    assert "10.0.0.3:80" in peer.call("leader", LEASE_S, name)
    peer.send("campaign", LEASE_S, name, "10.0.0.1:80")
    await_claims(store, name, 2)
    assert not peer.has_replied(0.2)
    shell.let_go()
    assert peer.receive() == "ok"
