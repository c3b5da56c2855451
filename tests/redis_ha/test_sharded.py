"""A Cluster whose PUBLISH and SUBSCRIBE are the sharded kinds, as on some managed services."""

import contextlib

import pytest

from harness.agent import FOREVER
from harness.process import now, wait_until
from harness.stores.redis_cluster import Cluster
from harness.stores.redis_group import GroupLink

pytestmark = pytest.mark.xdist_group("sharded")


class PlainWords(GroupLink):
    """Hides that they are the sharded kinds."""

    def edit_reply(self, data):
        for kind in b"subscribe", b"unsubscribe", b"message":
            sharded, plain = (b"$%d\r\n%s\r\n" % (len(it), it) for it in (b"s" + kind, kind))
            data = data.replace(sharded, plain)
        return super().edit_reply(data)


@pytest.fixture(scope="module")
def sharded(tmp_path_factory):
    options = []
    for command in "PUBLISH", "SUBSCRIBE", "UNSUBSCRIBE":
        options += ["--rename-command", command, "", "--rename-command", f"S{command}", command]
    cluster = Cluster(tmp_path_factory.mktemp("sharded"), *options, node_timeout_ms=15000)
    with contextlib.ExitStack() as stack:
        stack.callback(cluster.stop)
        cluster.start()
        yield cluster


@pytest.mark.parametrize(
    ("layout", "hidden"),
    [(None, False), (None, True), ("setnx", True), ("redisson", True), ("redisson-fair", True)],
)
def test_a_release_wakes_its_waiter_on_any_shard(sharded, agents, layout, hidden):
    """On a busy machine a try may prove nothing, but without the message none succeeds."""
    params = {"compat": layout} if layout else {}
    with contextlib.closing(PlainWords(sharded)) as link:
        url = link.url(**params) if hidden else sharded.url(**params)
        holder, waiter = agents(url), agents(url)

        def is_woken(name):
            held = holder.hold(name)
            requests, start = waiter.info().round_trips, now()
            waiter.send("lock", name=name, wait=FOREVER)
            assert not waiter.has_replied(0.25)
            assert holder.unlock(hold=held.hold).status == "OK"
            granted = waiter.receive()
            polled = waiter.info().round_trips - requests > 3
            assert waiter.unlock(hold=granted.hold).status == "OK"
            return granted.at - start < 0.8 and not polled  # it resends after a second

        for name in "abcde":
            wait_until(lambda name=name: is_woken(name), f"a message to wake the waiter for {name}")
