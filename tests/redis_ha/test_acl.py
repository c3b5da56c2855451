"""The ACL in docs/redis.md is enough."""

import re

import pytest

from harness import ROOT
from harness.agent import FOREVER
from harness.process import wait_until


@pytest.mark.stores("sentinel", "cluster")
def test_the_documented_acl_allows_everything(store, agents):
    manual = (ROOT / "docs" / "redis.md").read_text().replace("\\|", "|")
    command = re.search("^ACL SETUSER.*", manual, re.MULTILINE)[0]

    def extra(purpose):
        return re.search(rf"`(.*)` \| {purpose} \|", manual)[1].split()

    for node in store.nodes:
        node.ask(*command.replace("holdfast", store.namespace).split(), *extra("a Cluster"))
        node.ask("ACL", "LOG", "RESET")
    login = {}
    for sentinel in getattr(store, "sentinels", []):
        sentinel.ask("ACL", "SETUSER", "finder", "on", ">pw", *extra("the user on the Sentinels"))
        login = {"sentinel_user": "finder", "sentinel_password": "pw"}
    url = store.url(restart_wait="1ms", **login).replace("://", "://locks:secret@")

    holder, waiter = agents(url), agents(url)
    held = holder.hold("n")
    assert holder.renew(hold=held.hold).status == "OK"
    waiter.send("lock", name="n", wait=FOREVER)
    channels = ("PUBSUB", "CHANNELS", f"{store.namespace}:*")
    wait_until(lambda: any(node.ask(*channels) for node in store.nodes), "the subscription")
    assert holder.renew(hold=held.hold).status == "OK"
    assert [lock.name for lock in holder.list(prefix="").locks] == ["n"]
    assert holder.unlock(hold=held.hold).status == "OK"
    assert waiter.receive().status == "OK"
    assert holder.revoke(name="n", now=True).status == "OK"
    assert holder.put(key="k", value="v", fence=1).status == "OK"
    assert holder.get(key="k").value == "v"
    assert holder.put(key="k").status == "OK"
    refused = {entry["object"] for node in store.nodes for entry in node.ask("ACL LOG")}
    assert refused <= {"ping"}  # any answer to that shows that the node is alive
