"""ACLs that change while locks are held."""

import pytest
from kazoo.security import OPEN_ACL_UNSAFE, make_acl

from harness.process import wait_until

pytestmark = pytest.mark.stores("zookeeper")


def test_a_release_that_was_denied_is_finished_once_access_is_back(store, tree, agents):
    holder, successor = agents(store.url()), agents(store.url())
    held = holder.hold("a")
    lock = f"/{store.namespace}/a"
    tree.set_acls(lock, [make_acl("world", "anyone", read=True, admin=True)])
    assert holder.unlock(hold=held.hold).status == "DENIED"
    assert successor.lock(name="a", wait=0).status == "DENIED"
    writes = store.server.zxid()  # which count refused ones too
    wait_until(lambda: store.server.zxid() > writes + 3, "the release to be sent again", 10)

    tree.set_acls(lock, OPEN_ACL_UNSAFE)
    assert successor.lock(name="a", wait=10_000).status == "OK"
