"""A failover that leaves the old primary serving, and that only a Sentinel knows of."""

import pytest

from harness.follower import following
from harness.process import now
from harness.stores.redis_group import Member


@pytest.fixture
def sentinel(running, tmp_path):
    """sentinel(primary, epoch) starts a Sentinel that watches that server, by itself."""

    def start(primary, epoch, server=None):
        server = server or Member(tmp_path / f"sentinel{primary.port}", "--sentinel")
        server.kill()
        server.reset(
            f"sentinel monitor locks 127.0.0.1 {primary.port} 2",
            f"sentinel config-epoch locks {epoch}",
        )
        return running(server)

    return start


def url(*sentinels):
    hosts = ",".join(f"127.0.0.1:{sentinel.port}" for sentinel in sentinels)
    return f"redis+sentinel://{hosts}/locks?lease=2s&replicas=0"


@pytest.mark.parametrize(("before", "after"), [(0, 1), (5, 0)], ids=["failover", "set up anew"])
def test_a_holder_leaves_an_old_primary_that_still_serves_it(
    family, sentinel, agents, before, after
):
    watcher, new = sentinel(family.primary, before), family.server()
    holder = agents(url(watcher))
    held = holder.hold("n")
    sentinel(new, after, server=watcher)
    moved = now()
    loss = holder.watch(hold=held.hold, wait=6000)
    assert loss.status == "LOST"
    assert loss.held_at < moved + 2


def test_a_sentinel_that_missed_a_failover_leads_nobody_back(family, sentinel, agents):
    holder = agents(url(sentinel(family.server(), 1), sentinel(family.primary, 0)))
    held = holder.hold("n")
    assert holder.watch(hold=held.hold, wait=2500).status == "OK"
    assert not family.primary.ask("KEYS", "*")


def test_a_watch_leaves_an_old_primary_however_long_its_lease(family, sentinel, agents):
    watcher, new = sentinel(family.primary, 0), family.server()
    old_leader, new_leader = (agents(f"redis://127.0.0.1:{s.port}") for s in (family.primary, new))
    old_leader.hold("n", label="old")
    new_leader.hold("n", label="new")
    with following() as followers:
        follower = followers(url(watcher).replace("lease=2s", "lease=1h")).watch("n", "old")
        sentinel(new, 1, server=watcher)
        follower.sees("n: new")
