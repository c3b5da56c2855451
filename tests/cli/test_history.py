"""`history`, and what each ending of a job does to its period."""

import os
import pwd
import re
import signal
import socket
from datetime import UTC, datetime, timedelta

import pytest

from cli.shell import assert_fails, finish
from cli.test_once import COUNT, clock_at, runs
from harness import c_tests
from harness.process import wait_until


def endings(shell, name="n"):
    """Oldest first."""
    fields = "period", "status", "exit_status", "signal"
    return [tuple(run[f] for f in fields) for run in reversed(shell.json("history", name)["runs"])]


@pytest.mark.parametrize("name", c_tests.names("history"))
def test_api(name, tmp_path):
    c_tests.run("history", name, TEST_STORE=f"sqlite://{tmp_path}/locks.db")


@pytest.mark.needs("records")
def test_a_run_is_running_while_its_hold_lives_and_otherwise_never_finished(store, shell):
    first = shell.hold("--once-for", "a", "n")
    [run] = shell.json("history", "n")["runs"]
    user = pwd.getpwuid(os.getuid()).pw_name
    assert (run["status"], run["end_ms"]) == ("running", None)
    assert (run["host"], run["user"], run["pid"]) == (socket.gethostname(), user, first.pid)
    first.kill()
    second = shell.hold("--once-for", "b", "-w", "60", "n")
    assert endings(shell) == [("a", "unfinished", None, None), ("b", "running", None, None)]
    shell.let_go()
    assert finish(second).returncode == 0
    assert re.fullmatch(
        r"PERIOD +HOST +USER +START +DURATION +STATUS\nb .* succeeded\na .* - +never finished\n",
        shell.ok("history", "--within", "1h", "n"),
    )


def test_each_ending_is_told_apart(shell):
    jobs = {
        "good": (0, "true"),
        "bad": (3, "-c", "exit 3"),
        "shot": (137, "-c", "kill -9 $$"),
        "slow": (124, "--max-hold", "50ms", "sleep", "600"),
        "broken": (125, "holdfast", "break", "--force", "n"),
        "absent": (127, "no-such-program"),
    }
    for key, (status, *job) in jobs.items():
        assert shell.run("run", "--once-for", key, "n", *job).returncode == status
    stopped = shell.hold("--once-for", "stopped", "--lease", "2s", "n")
    shell.ok("break", "--force", "n")
    assert_fails(finish(stopped), 125)
    assert endings(shell) == [
        ("good", "succeeded", 0, None),
        ("bad", "failed", 3, None),
        ("shot", "killed", None, signal.SIGKILL),
        ("slow", "max-hold", None, None),
        ("broken", "lost", None, None),
        ("absent", "not-started", 127, None),
        ("stopped", "lost", None, None),
    ]
    table = shell.ok("history", "n")
    assert "failed (exit 3)" in table and "killed (signal 9)" in table


def test_within_goes_by_the_last_success(shell):
    start = datetime(2031, 7, 9, tzinfo=UTC)

    def after(hours, *words):
        return shell.run(*words, env=clock_at(start + timedelta(hours=hours), "Asia/Kathmandu"))

    alert = "history", "-q", "--within", "26h", "n"
    assert shell.ok("history", "n") == ""
    assert_fails(after(0, *alert), 1, "no run of 'n'")
    after(0, "run", "--once-per", "1d", "n", "true")
    after(24, "run", "--once-per", "1d", "n", "false")
    done = after(26, *alert)
    assert (done.returncode, done.stdout, done.stderr) == (0, "", "")
    assert_fails(after(27, *alert), 1, "27h ago")
    assert_fails(after(-1, *alert), 1, "in the future")
    assert "2031-07-09T05:45:00+0545" in after(27, "history", "n").stdout
    assert shell.json("history", "n")["last_success_ms"] == start.timestamp() * 1000


def test_only_a_failed_exec_leaves_the_period_unused(shell):
    (shell.folder / "text").touch()
    once = "run", "--once-for", "k", "n"
    assert_fails(shell.run(*once, "no-such-program"), 127)
    assert_fails(shell.run(*once, "./text"), 126)
    assert shell.run(*once, "-c", "echo >> runs; no-such-program").returncode == 127
    shell.ok(*once, *COUNT)
    assert runs(shell) == 1


@pytest.mark.parametrize("retry", [[], ["--retry-failed"]])
def test_a_history_that_cannot_be_written_neither_skips_nor_repeats_the_job(shell, retry):
    shell.ok("record", "put", "holdfast/history/n", "mine")
    once = "run", "--once-for", "k", *retry, "n", *COUNT
    assert_fails(shell.run(*once), 0, "history of 'n'")
    shell.ok(*once)
    assert runs(shell) == 1
    assert_fails(shell.run("history", "n"), 64, "holdfast/history/n")


@pytest.mark.only("redis")
@pytest.mark.parametrize("fault", ["drop_reply", "drop_request"])
def test_a_write_that_is_in_doubt_adds_one_run(store, link, shell, fault):
    shell.ok("run", "--once-for", "warm", "other", "true")
    getattr(link, fault)(b"history1")
    shell.ok("run", "--store", link.url(), "--once-for", "k", "n", *COUNT)
    assert (link.faults, runs(shell), endings(shell)) == (1, 1, [("k", "succeeded", 0, None)])


@pytest.mark.only("redis")
def test_a_history_that_is_so_slow_that_the_lock_is_lost_costs_no_run(store, link, shell):
    once = "run", "--once-for", "k", "n", *COUNT
    link.cut_at(b"history1")
    slow = shell.start("--store", link.url(lease="2s", timeout="1m"), "-v", *once)
    assert any("lost 'n'" in line for line in slow.stderr)
    link.heal()
    link.reset()
    assert (finish(slow).returncode, runs(shell)) == (125, 0)
    shell.ok(*once, "-w", "1m")
    assert [status for _, status, *_ in endings(shell)] == ["not-started", "succeeded"]


@pytest.mark.only("redis")
def test_a_lease_that_runs_out_while_the_end_is_recorded_does_not_fail_the_job(store, link, shell):
    slow = shell.hold("--store", link.url(lease="2s", timeout="1m"), "-v", "--once-for", "k", "n")
    link.cut_at(b"history1")
    shell.let_go()
    assert any("lost 'n'" in line for line in slow.stderr)
    link.heal()
    link.reset()
    assert (finish(slow).returncode, endings(shell)) == (0, [("k", "succeeded", 0, None)])


@pytest.mark.only("redis")
def test_a_hold_in_a_peer_s_layout_shows_as_running(store, shell):
    shell.env["HOLDFAST_STORE"] = store.url(compat="setnx")
    name = f"history-{os.getpid()}"
    holder = shell.hold("--once-for", "k", name)
    assert endings(shell, name)[0][1] == "running"
    holder.kill()
    wait_until(lambda: endings(shell, name)[0][1] == "unfinished", "the guard's release")
