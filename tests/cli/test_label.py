"""holdfast renew --label."""

import json

import pytest

from cli.shell import assert_fails, finish


def holder(status):
    [only] = status["holders"]
    return only


def test_a_job_that_waited_changes_the_label_of_its_own_hold(store, shell):
    """ZooKeeper writes to the node of such a hold just after its grant."""
    shell.hold("n")
    job = "holdfast renew --label 'at :80'; sleep 0.2; holdfast status n --json"
    run = shell.queue("n", "-c", job)
    shell.let_go()
    done = finish(run)
    assert (done.returncode, done.stderr) == (0, "")
    assert holder(json.loads(done.stdout))["label"] == "at :80"


@pytest.mark.only("sqlite")
def test_a_job_changes_only_the_innermost_label_and_no_lease(store, shell):
    job = "holdfast renew --label new && holdfast status outer --json && holdfast status n --json"
    runs = "run", "outer", "--label", "old", "holdfast", "run", "n", "--lease", "100s", "-c", job
    outer, inner = (holder(json.loads(line)) for line in shell.ok(*runs).splitlines())
    assert (outer["label"], inner["label"]) == ("old", "new")
    assert inner["held_ms"] + inner["lease_left_ms"] <= 100_001

    assert_fails(shell.run("run", "n", "-c", "holdfast renew --label x --lease 1h"), 64, "HANDLE")
    assert_fails(shell.run("run", "n", "-c", "holdfast renew"), 64, "HANDLE")
    assert_fails(shell.run("renew", "--label", "x"), 64, "not the job of")


@pytest.mark.only("redis")
def test_a_handle_renews_and_changes_its_label(store, shell):
    handle = shell.ok("acquire", "n", "--lease", "1min").strip()
    assert shell.ok("renew", handle, "--label", "step 2", "--lease", "1h") == ""
    shown = holder(shell.json("status", "n"))
    assert shown["label"] == "step 2"
    assert shown["lease_left_ms"] > 60_000
    assert_fails(shell.run("renew", handle, "--label", "a\x1b[2J"), 64, "label")
    shell.ok("release", handle)
    assert_fails(shell.run("renew", handle, "--label", "late"), 125, "no longer holds")
