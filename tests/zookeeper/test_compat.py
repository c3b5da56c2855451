"""The rules of Curator's layouts that need no peer; tests/interop has the rest."""

import pytest

from harness.agent import assert_exclusive
from harness.process import wait_until
from harness.stores.zookeeper import children

pytestmark = pytest.mark.stores("zookeeper")


@pytest.mark.parametrize("name", ["a", "/", "/a/", "/a//b", "/a/../b", "/a/.", "/😀"])
def test_a_name_that_is_not_a_path_is_refused(store, agents, name):
    agent = agents(store.url(compat="curator"))
    for refused in agent.lock(name=name), agent.inspect(name=name):
        assert refused.status == "INVALID"
        assert "is not a ZooKeeper path" in refused.error


@pytest.mark.parametrize(("compat", "options"), [("curator", "shared"), ("curator-rw", "limit")])
def test_a_mode_that_the_recipe_lacks_is_unsupported(store, agents, compat, options):
    mode = {"shared": True} if options == "shared" else {"limit": 2}
    assert agents(store.url(compat=compat)).lock(name="/a", **mode).status == "UNSUPPORTED"


def test_nested_paths_are_listed_and_leave_nothing(store, tree, agents):
    agent = agents(store.url(compat="curator"))
    names = ["/a/b/c", "/a/b", "/d"]
    holds = [agent.hold(name) for name in names]
    assert sorted(lock.name for lock in agent.list().locks) == sorted(names)
    assert [lock.name for lock in agent.list(prefix="/a/b/").locks] == ["/a/b/c"]
    for held in holds:
        agent.unlock(hold=held.hold)
    wait_until(lambda: not children(tree, f"/{store.namespace}"), "the containers to be reaped")


@pytest.mark.parametrize("compat", ["curator", "curator-rw"])
def test_contenders_never_overlap(store, agents, compat):
    crowd = [agents(store.url(compat=compat)) for _ in range(3)]
    for agent in crowd:
        agent.send("contend", name="/a/b", threads=3, rounds=10, work_us=200)
    assert len(assert_exclusive(*[agent.receive() for agent in crowd])) == 90
