"""Scenes for ZooKeeper."""

from harness.process import wait_until
from harness.stores.zookeeper import ZooKeeper
from torture.aimed.stage import SHORT, hold
from torture.round import probe


def with_short_sessions(folder):
    return ZooKeeper(folder, maxSessionTimeout=SHORT * 1000)


def clamped_session(stage, store):
    """The server grants a far shorter session than was asked for, and the holder is cut off."""
    link = stage.link(store)
    first, second = stage.worker("first", link), stage.worker("second", store)
    hold(first)
    stage.fault("silence", first.name, link.cut, link.heal, lambda: hold(second))


def reused_name(stage, store):
    """The lock's node goes between two holds, and the numbering of its children with it."""
    for name in "first", "second":
        assert probe(stage.worker(name, store), "lock")
        wait_until(lambda: "lock" not in store.residue(), "the lock's node to go")
