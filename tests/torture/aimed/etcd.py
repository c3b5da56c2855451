"""Scenes for etcd."""

from harness.stores.etcd_cluster import EtcdCluster
from torture.aimed.stage import SHORT, hold


class _Member:
    """A route to one member alone."""

    def __init__(self, store, server):
        self.url = lambda **params: store.url(port=server.port, **params)


def with_a_slow_member(folder):
    """As a leader, its first member takes most of a minute to notice that it is alone."""
    store = EtcdCluster(folder)
    store.server.command += ["--election-timeout", "30000"]
    return store


def deposed_leader(stage, store):
    """The holder's member is cut off and replaced, and goes on answering keep-alives."""
    slow = store.server
    member_id = slow.json("endpoint", "status")[0]["Status"]["header"]["member_id"]
    store.leader().etcdctl("move-leader", f"{member_id:x}")
    first = stage.worker("first", _Member(store, slow), SHORT)
    second = stage.worker("second", _Member(store, store.others(slow)[0]))
    hold(first)
    stage.fault("isolate", "server", lambda: store.isolate(slow), during=lambda: hold(second))
