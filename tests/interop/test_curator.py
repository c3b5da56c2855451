"""compat=curator and curator-rw, against Curator and Spring's ZookeeperLockRegistry."""

import contextlib
import sys
from pathlib import Path

import pytest

from harness.agent import FOREVER
from harness.maven import java_command
from harness.process import wait_until
from interop.peer import Peer, assert_no_update_is_lost
from interop.zookeeper_peers import assert_each_blocks_the_other, assert_readers_share

pytestmark = pytest.mark.stores("zookeeper")

HERE = Path(__file__).parent


@pytest.fixture(scope="module")
def curator(deployments):
    hosts = f"127.0.0.1:{deployments('zookeeper').port}"
    with contextlib.closing(Peer(java_command(HERE / "curator", "CuratorPeer", hosts))) as peer:
        yield peer


@pytest.fixture
def path(store):
    return f"/{store.namespace}/locks/é a"


@pytest.fixture
def mutex(store, agents):
    return agents(f"{store.base_url()}?compat=curator")


@pytest.fixture
def rw(store, agents):
    return agents(f"{store.base_url()}?compat=curator-rw")


def test_a_mutex_and_holdfast_block_each_other(curator, mutex, path):
    assert_each_blocks_the_other(curator, "mutex", path, mutex, path)


def test_a_mutex_and_holdfast_lose_no_update(curator, mutex, path, tmp_path):
    assert_no_update_is_lost(curator, "mutex", mutex, path, tmp_path / "counter")


@pytest.mark.parametrize("rest", ["?compat=curator&namespace=shop", "/shop?compat=curator"])
def test_curators_namespace_is_a_namespace_or_a_root(store, curator, agents, path, rest):
    assert_each_blocks_the_other(curator, "namespaced", path, agents(store.base_url() + rest), path)


def test_springs_registry_and_holdfast_share_a_lock(store, curator, mutex, tmp_path):
    key = store.namespace
    name = f"/SpringIntegration-LockRegistry/{key}"
    assert_each_blocks_the_other(curator, "spring", key, mutex, name)
    assert_no_update_is_lost(curator, "spring", mutex, name, tmp_path / "counter", peer_name=key)


@pytest.mark.parametrize(("kind", "shared"), [("write", False), ("write", True), ("read", False)])
def test_a_read_write_lock_and_holdfast_block_each_other(curator, rw, path, kind, shared):
    assert_each_blocks_the_other(curator, kind, path, rw, path, shared)


def test_a_write_lock_and_holdfast_lose_no_update(curator, rw, path, tmp_path):
    assert_no_update_is_lost(curator, "write", rw, path, tmp_path / "counter")


def test_readers_of_both_sides_share(curator, rw, path):
    assert_readers_share(curator, rw, path)


def test_a_writer_that_turns_into_a_reader_still_blocks_a_writer(store, curator, rw, agents, path):
    observer = agents(f"{store.base_url()}?compat=curator-rw")
    assert curator.call("lock", "write", path, 60000) == "ok"
    rw.send("lock", name=path, wait=FOREVER)
    wait_until(lambda: len(observer.claims(path)) == 2, "the claim to queue")
    assert curator.call("lock", "read", path, 60000) == "ok"
    assert curator.call("unlock", "write", path) == "ok"
    assert not rw.has_replied(1.2)
    assert curator.call("unlock", "read", path) == "ok"
    assert rw.receive().status == "OK"


def test_a_downgrade_lets_curators_reader_in_and_keeps_its_writer_out(curator, rw, path):
    for kind in "read", "write":
        held = rw.hold(path)
        curator.send("lock", kind, path, 60000)
        wait_until(lambda: len(rw.claims(path)) == 2, "the claim to queue")
        assert rw.set_label(hold=held.hold, label="reading").status == "OK"
        assert rw.downgrade(hold=held.hold).status == "OK"
        assert curator.has_replied(60 if kind == "read" else 0.3) == (kind == "read")
        assert rw.unlock(hold=held.hold).status == "OK"
        assert curator.receive() == "ok"
        assert curator.call("unlock", kind, path) == "ok"


def test_curators_holds_can_be_listed_and_broken(store, curator, mutex, path):
    assert curator.call("lock", "mutex", path, 60000) == "ok"
    [lock] = mutex.list(prefix=f"/{store.namespace}").locks
    [claim] = lock.claims
    assert (lock.name, claim.held) == (path, True)
    assert claim.host
    assert mutex.revoke(name=path, token=claim.token, now=True).status == "OK"
    held = mutex.lock(name=path)
    assert held.token > claim.token
    with store.server.client() as tree:
        [node] = tree.get_children(path)
        assert held.token == tree.exists(f"{path}/{node}").czxid


def test_the_other_recipe_is_an_error_that_names_the_path_and_the_mend(curator, mutex, rw, path):
    for kind, agent, mend in ("write", mutex, "compat=curator-rw"), ("mutex", rw, "compat=curator"):
        assert curator.call("lock", kind, f"{path}/{kind}", 60000) == "ok"
        refused = agent.lock(name=f"{path}/{kind}", wait=FOREVER)
        assert refused.status == "INVALID"
        assert f"{path}/{kind}" in refused.error
        assert refused.error.endswith(mend)


def test_kazoo_with_renamed_nodes_shares_a_lock_with_both(store, curator, mutex, path):
    command = [sys.executable, HERE / "kazoo_peer.py", f"127.0.0.1:{store.port}"]
    with contextlib.closing(Peer(command)) as kazoo:
        assert_each_blocks_the_other(kazoo, "renamed", path, mutex, path)
        assert kazoo.call("lock", "renamed", path, 60000) == "ok"
        assert curator.call("lock", "mutex", path, 200) == "busy"
        assert kazoo.call("unlock", "renamed", path) == "ok"
        assert curator.call("lock", "mutex", path, 60000) == "ok"
        assert kazoo.call("lock", "renamed", path, 200) == "busy"
