"""A hold with several permits, beside a release that counts one seat for each claim."""

import json

import pytest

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


@pytest.mark.only("redis", "zookeeper", "sqlite")
def test_a_released_run_re_enters_a_run_with_permits(store, old, shell):
    """It would otherwise wait for a seat that its own outer run has."""
    outer = "run", "--limit", "3", "--permits", "3", "n"
    inner = old.program("holdfast"), "run", "-n", "--limit", "3", "n"
    shell.ok(*outer, *inner, "holdfast", *outer, "true")
    if store.family != "zookeeper":
        relabelled = shell.ok(*outer, "holdfast", "renew", "--label", "x", "--json")
        assert ".s3.3." in json.loads(relabelled)["handle"]


@pytest.mark.only("redis", "sqlite")
def test_the_seats_that_a_released_break_leaves_can_be_freed(store, old, shell):
    def lose_last_seat():
        held = shell.json("acquire", "--lease", "1h", "--limit", "3", "--permits", "3", "n")
        shell.ok("break", "n", "--now", "--token", held["token"], env=old.env)
        [rest] = shell.json("status", "n")["holders"]
        assert rest["permits"] == 2
        return held, rest

    held, _ = lose_last_seat()
    assert_fails(shell.run("release", held["handle"]), 125)
    assert shell.is_free("n")
    _, rest = lose_last_seat()
    assert shell.run("break", "n", "--now", "--token", rest["token"]).returncode == 0
    assert shell.is_free("n")
