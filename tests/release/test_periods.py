"""A release's runs in today's history and waits."""

import pytest

from cli.shell import finish


@pytest.mark.only("sqlite")
@pytest.mark.parametrize("retry", [[], ["--retry-failed"]])
def test_its_run_is_waited_for_and_shows_without_details(store, old, shell, retry):
    absent = shell.run("run", "--once-for", "k", "n", "no-such-program")
    assert absent.returncode == 127
    shell.hold("--once-for", "k", *retry, "n", env=old.env)
    replica = shell.queue("n", "--once-for", "k", "-w", "10m", "echo", "twice")
    shell.let_go()
    done = finish(replica)
    assert (done.returncode, done.stdout) == (0, "")
    statuses = [run["status"] for run in shell.json("history", "n")["runs"]]
    assert statuses == ["unknown", "not-started"]
