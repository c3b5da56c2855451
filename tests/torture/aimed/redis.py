"""Scenes for Redis."""

import time

from harness.process import wait_until
from harness.stores.redis_group import Member
from torture.aimed.any_store import take_over
from torture.aimed.stage import SHORT, WHILE, hold
from torture.round import probe


def late_release(stage, store):
    """The release of a hold that ran out is sent in the background, and the third worker must come
    after it: any claim turns the key into a hash, which the script treats on another path."""
    first = take_over(stage, store)
    store.server.ask("CONFIG", "RESETSTAT")
    first.ask("unlock")
    wait_until(lambda: "cmdstat_mget" in store.server.ask("INFO", "commandstats"), "the release")
    stage.worker("third", store).lock("lock", WHILE)


def slow_grant(stage, store):
    """The grant takes half of its lease to arrive, and no renewal gets through.

    Pausing the holder would not do: a grant so late is renewed the moment that it arrives.
    """
    link = stage.link(store)
    first, second = stage.worker("first", link, lease=12), stage.worker("second", store)
    assert probe(first, "warm-up")  # so that the claim is a single request

    def delay():
        link.reply_delay = 6
        link.cut_requests_after(b":lock:lock")

    def contend():
        hold(first)
        hold(second)
        time.sleep(1)  # so that an overlap is wide enough to see in the picture

    stage.fault("delay", first.name, delay, link.heal, contend)


def lagging_failover(stage, store):
    """The primary is asked for the lock while its replicas are cut off, and then it dies."""
    first, second = (stage.worker(name, store, replicas=1) for name in ("first", "second"))
    primary = store.primary()
    replicas = store.replicas(primary)

    def cut():
        for replica in replicas:
            replica.cut_replication()

    def fail_over():
        primary.kill()
        for replica in replicas:
            replica.heal_replication()
        store.primary(other_than=primary)

    stage.fault("lagging-failover", "server", cut, fail_over, lambda: first.lock("lock", WHILE))
    hold(second)


def failover_behind_one_address(stage, store):
    """The replica is promoted and gets the new connections, while the old primary stays up."""
    replica = Member(store.folder / "replica")
    replica.reset(f"replicaof 127.0.0.1 {store.port}")
    store.server.ask("CONFIG", "SET", "repl-diskless-sync", "no")
    stage.callback(replica.kill)
    replica.start()
    wait_until(lambda: store.server.ask("WAIT", 1, 100), "the replica to connect")
    address = stage.link(store)
    hold(stage.worker("first", address, SHORT))

    def fail_over():
        replica.ask("REPLICAOF", "NO", "ONE")
        address.lead_to(replica.port)

    stage.fault("address-failover", "server", fail_over, during=lambda: time.sleep(SHORT))
    stage.worker("second", address).lock("lock", WHILE)
