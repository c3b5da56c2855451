"""compat=curator and curator-rw, against kazoo."""

import contextlib
import sys
from pathlib import Path

import pytest

from interop.peer import Peer, assert_no_update_is_lost
from interop.zookeeper_peers import assert_each_blocks_the_other, assert_readers_share

pytestmark = pytest.mark.stores("zookeeper")


@pytest.fixture
def kazoo(store):
    command = [sys.executable, Path(__file__).with_name("kazoo_peer.py"), f"127.0.0.1:{store.port}"]
    with contextlib.closing(Peer(command)) as peer:
        yield peer


@pytest.fixture
def path(store):
    """kazoo makes its lock's node only once, so it must be one that the server does not reap."""
    with store.server.client() as tree:
        return tree.create(f"/{store.namespace}/a", makepath=True)


@pytest.mark.parametrize(
    ("kind", "compat", "shared"),
    [
        ("mutex", "curator", False),
        ("write", "curator-rw", False),
        ("write", "curator-rw", True),
        ("read", "curator-rw", False),
    ],
)
def test_kazoo_and_holdfast_block_each_other(store, kazoo, agents, path, kind, compat, shared):
    agent = agents(f"{store.base_url()}?compat={compat}")
    assert_each_blocks_the_other(kazoo, kind, path, agent, path, shared)


@pytest.mark.parametrize(("kind", "compat"), [("mutex", "curator"), ("write", "curator-rw")])
def test_kazoo_and_holdfast_lose_no_update(store, kazoo, agents, path, tmp_path, kind, compat):
    agent = agents(f"{store.base_url()}?compat={compat}")
    assert_no_update_is_lost(kazoo, kind, agent, path, tmp_path / "counter")


def test_readers_of_both_sides_share(store, kazoo, agents, path):
    assert_readers_share(kazoo, agents(f"{store.base_url()}?compat=curator-rw"), path)


def test_without_its_setting_kazoo_is_waited_for_but_does_not_wait(store, kazoo, agents, path):
    agent = agents(f"{store.base_url()}?compat=curator")
    assert kazoo.call("lock", "unaware", path, 60000) == "ok"
    assert agent.lock(name=path).status == "BUSY"
    assert [claim.label for claim in agent.claims(path)] == ["a kazoo peer"]
    assert kazoo.call("unlock", "unaware", path) == "ok"
    agent.hold(path)
    assert kazoo.call("lock", "unaware", path, 60000) == "ok"
