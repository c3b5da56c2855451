"""-w with --once-for and --once-per."""

import signal

import pytest

from cli.shell import HOLD, assert_fails, finish
from cli.test_once import COUNT, runs
from cli.test_outages import WAITING, late  # noqa: F401 (a fixture)

WAIT = "--once-for", "v42", "-w", "10m"


def start_first(shell, *words, then):
    first = shell.start("run", "--once-for", "v42", *words, "n", "-c", f"echo; {HOLD}; {then}")
    assert first.stdout.readline() == "\n"
    return first


@pytest.mark.needs("records")
def test_when_the_first_dies_one_replica_takes_over_and_all_leave_after_its_success(store, shell):
    first = start_first(shell, "--retry-failed", then="true")
    replicas = [shell.queue("n", *WAIT, *COUNT) for _ in range(3)]
    assert [replica.poll() for replica in replicas] == [None] * 3
    first.kill()
    assert [(done.returncode, done.stderr) for done in map(finish, replicas)] == [(0, "")] * 3
    assert runs(shell) == 1


def test_each_failure_passes_the_job_on_and_is_that_replica_s_own(shell):
    first = start_first(shell, "-w", "10m", then="exit 3")
    replicas = [shell.queue("n", *WAIT, *job) for job in (["false"], COUNT, COUNT)]
    shell.let_go()
    assert [finish(process).returncode for process in (first, *replicas)] == [3, 1, 0, 0]
    assert runs(shell) == 1


def test_a_wait_that_ends_early_is_no_success(shell):
    start_first(shell, then="true")
    for wait in "0", "50ms":
        assert_fails(shell.run("run", "--once-for", "v42", "-w", wait, "n", *COUNT), 75, "busy")
    replica = shell.queue("n", *WAIT, *COUNT)
    replica.terminate()
    assert finish(replica).returncode == 128 + signal.SIGTERM
    assert shell.json("status", "n")["waiters"] == []


@pytest.mark.parametrize(("then", "status"), [("true", 0), ("false", 1), ("kill -9 $PPID", 1)])
def test_a_period_that_was_used_by_starting_is_waited_for_but_never_run_again(shell, then, status):
    start_first(shell, then=then)
    replica = shell.queue("n", *WAIT, *COUNT)
    shell.let_go()
    nested = shell.run("run", "n", "holdfast", "run", *WAIT, "n", *COUNT)
    for done in finish(replica), nested, shell.run("run", *WAIT, "n", *COUNT):
        assert (done.returncode, "did not succeed" in done.stderr) == (status, bool(status))
    assert runs(shell) == 0


def test_a_failure_that_the_history_has_lost_is_no_success(shell):
    assert shell.run("run", "--once-for", "v42", "n", "false").returncode == 1
    shell.ok("record", "delete", "holdfast/history/n")
    assert_fails(shell.run("run", *WAIT, "n", *COUNT), 1, "does not say how")
    assert runs(shell) == 0


def test_a_replica_does_not_wait_for_other_work_that_is_ahead_of_it(shell):
    start_first(shell, "--retry-failed", then="true")
    other = shell.queue("n", "sleep", "600")
    replica = shell.queue("n", *WAIT, *COUNT)
    shell.let_go()
    assert finish(replica).returncode == 0
    shell.ok("run", *WAIT, "n", *COUNT)
    assert (other.poll(), runs(shell)) == (None, 0)


def test_an_entry_point_waits_for_the_store(shell, late):  # noqa: F811
    shell.env["HOLDFAST_STORE"] = f"redis://127.0.0.1:{late.port}?timeout=1500ms"
    periods = ("--once-for", "k"), ("--once-per", "366d")
    commands = [("run", *period, "-w", "10m", period[1], *COUNT) for period in periods]
    for command in commands:
        assert_fails(shell.run(*command), 69, "refused")
    replicas = [shell.start(*command, "--wait-for-store") for command in commands * 2]
    for replica in replicas:
        assert replica.stderr.readline().startswith(WAITING)
    for replica in replicas[2:]:
        replica.terminate()
        assert finish(replica).returncode == 128 + signal.SIGTERM
    late.start()
    assert [finish(replica).returncode for replica in replicas[:2]] == [0, 0]
    assert runs(shell) == 2


@pytest.mark.only("redis")
def test_a_replica_whose_lock_is_lost_before_it_has_looked_queues_again(store, link, shell):
    link.cut_requests_after(b"the-label")
    url = link.url(lease="2s", timeout="1m")
    replica = shell.start("run", "--store", url, "-v", "--label", "the-label", *WAIT, "n", *COUNT)
    assert any("lost 'n'" in line for line in replica.stderr)
    link.heal()
    assert (finish(replica).returncode, runs(shell)) == (0, 1)


@pytest.mark.only("redis")
def test_a_replica_waits_through_an_outage_just_before_its_job(store, link, shell):
    shell.ok("run", "--once-for", "v41", "n", "true")
    looks = []

    def fail_after_the_look_under_the_lock(reply):
        if b"once1\n" in reply:
            looks.append(reply)
            if len(looks) == 2:
                link.refusing = True
                link.drop_request()
        return reply

    link.edit_reply = fail_after_the_look_under_the_lock
    replica = shell.start("run", "--store", link.url(timeout="1s"), *WAIT, "n", *COUNT)
    assert replica.stderr.readline().startswith(WAITING)
    link.heal()
    assert (finish(replica).returncode, runs(shell)) == (0, 1)
