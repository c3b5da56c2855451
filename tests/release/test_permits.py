"""A hold with several permits, beside a release that counts one seat for each claim."""

from cli.shell import assert_fails
from harness.agent import FOREVER
from harness.process import wait_until
from release.versions import TODAY


def test_a_release_counts_every_seat(store, old, clients, shell):
    ours, theirs = clients(TODAY, store.url()), clients(old, store.url())

    def await_claims(count):
        wait_until(lambda: len(ours.claims("n")) == count, "the claim to queue")

    first = theirs.hold("n", limit=4, owner=1)
    large = ours.hold("n", limit=4, permits=3)
    assert len(theirs.claims("n")) == 4
    assert theirs.lock(name="n", limit=4, owner=2).status == "BUSY"
    theirs.send("lock", name="n", limit=4, owner=2, wait=FOREVER)
    await_claims(3)
    assert ours.unlock(hold=large.hold).status == "OK"
    second = theirs.receive()
    assert second.status == "OK"

    # Their releases let a large waiter in only once it has every seat.
    ours.send("lock", name="n", limit=4, permits=4, wait=FOREVER)
    wait_until(lambda: len(theirs.claims("n")) == 6, "the seats to queue")
    assert theirs.unlock(hold=first.hold).status == "OK"
    assert theirs.lock(name="n", limit=4, owner=1).status == "BUSY"
    assert not ours.has_replied()
    assert theirs.unlock(hold=second.hold).status == "OK"
    large = ours.receive()
    assert large.status == "OK"

    assert theirs.revoke(name="n", token=theirs.claims("n")[0].token, now=True).status == "OK"
    assert ours.renew(hold=large.hold).status == "LOST"

    if store.family != "zookeeper":
        handle = shell.ok("acquire", "--lease", "1m", "--limit", "4", "--permits", "2", "m").strip()
        for verb in "renew", "release":
            assert_fails(shell.sh(f"holdfast {verb} {handle}", env=old.env), 64, "handle")
