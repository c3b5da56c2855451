"""What a job gets from `holdfast run`, and what its caller gets back."""

import json
import os
import subprocess

import pytest

from cli.shell import HOLD, assert_fails, finish
from harness.process import now


def test_the_job_gets_its_arguments_unchanged(shell):
    words = ["a b", "", "$HOME", "--help", "-n", "--", "*", "锁"]
    assert shell.ok("run", "n", "printf", "%s\n", *words).split("\n")[:-1] == words


@pytest.mark.parametrize(
    "line",
    [
        "run -n n echo hi",
        "run n -n echo hi",
        "run -w1 n --lease=5s -- echo hi",
        "run -xn -- n echo hi",
        "run -- -n -- echo hi",
        "-q run n -c 'echo hi'",
        "run -c 'echo hi' n",
    ],
)
def test_options_may_stand_before_or_after_the_name(shell, line):
    done = shell.sh(f"holdfast {line}")
    assert (done.returncode, done.stdout, done.stderr) == (0, "hi\n", "")


def test_the_job_gets_the_streams_and_holdfast_adds_nothing(shell):
    done = shell.run("run", "n", "-c", "cat; echo oops >&2; exit 3", input="in")
    assert (done.returncode, done.stdout, done.stderr) == (3, "in", "oops\n")


def test_the_name_and_token_are_in_the_environment_as_text(shell):
    name = "a'; touch x #$(touch x) 锁"
    job = "printenv HOLDFAST_NAME HOLDFAST_TOKEN; holdfast ls --json"
    seen, token, listing = shell.ok("run", name, "-c", job).splitlines()
    assert seen == name and f'"token": {token},' in listing
    assert not shell.exists("x")


@pytest.mark.parametrize(
    "probe",
    [
        "grep -E '^Sig(Blk|Ign)' /proc/self/status",
        "ls /proc/self/fd",
        "cut -d' ' -f5,6 /proc/self/stat",
    ],
)
def test_the_job_inherits_signals_descriptors_and_group_as_without_holdfast(shell, probe):
    caller = "env --ignore-signal=HUP,CHLD --block-signal=USR1"
    done = shell.sh(
        f"exec 7</dev/null <&-; {caller} {probe}; echo; {caller} holdfast run n {probe}; :"
    )
    plain, wrapped = done.stdout.split("\n\n")
    assert (plain + "\n", done.stderr) == (wrapped, "")


def test_a_pipe_ends_when_the_job_closes_it(shell):
    holder = shell.start("run", "n", "-c", f"echo hi; exec >&-; {HOLD}")
    assert holder.stdout.read() == "hi\n"
    assert holder.poll() is None


@pytest.mark.parametrize(
    ("job", "status"), [("exit 0", 0), ("exit 75", 75), ("kill -USR1 $$", 138), ("kill -9 $$", 137)]
)
def test_the_status_is_the_jobs_own(shell, job, status):
    done = shell.run("run", "-E", "9", "n", "-c", job)
    assert (done.returncode, done.stderr) == (status, "")
    assert shell.is_free("n")


def test_a_command_that_cannot_run_is_named_and_leaves_the_lock_free(shell):
    (shell.folder / "plain").write_text("echo hi\n")
    assert_fails(shell.run("run", "n", "no-such-program"), 127, "no-such-program", "not found")
    assert_fails(shell.run("run", "n", "./plain"), 126, "./plain", "Permission denied")
    assert shell.is_free("n")
    (shell.folder / "plain").chmod(0o755)
    assert shell.ok("run", "n", "./plain") == "hi\n"


def test_busy_has_its_own_status_and_names_the_holder(shell):
    holder = shell.hold("n", "--label", "backup")
    job = ("n", "touch", "ran")
    assert_fails(shell.run("run", "-n", *job), 75, "'n' is busy", f"pid {holder.pid} (backup)")
    assert_fails(shell.run("run", "-w", "0", "-E", "9", *job), 9, "busy")
    start = now()
    assert_fails(shell.run("run", "--wait", "0.3", *job), 75, "still busy after 300ms")
    assert now() - start >= 0.3
    assert shell.ok("run", "-n", "-E", "0", *job) == ""
    quiet = shell.run("run", "-nq", *job)
    assert (quiet.returncode, quiet.stderr) == (75, "")
    assert not shell.exists("ran")
    assert shell.json("status", "n")["waiters"] == []


def test_shared_and_limited_runs_admit_only_those_that_they_should(shell):
    shell.hold("-s", "read")
    assert shell.run("run", "-ns", "read", "true").returncode == 0
    assert shell.run("run", "-nx", "read", "true").returncode == 75
    shell.hold("--limit", "2", "pool")
    assert shell.run("run", "-n", "--limit", "2", "pool", "true").returncode == 0
    shell.hold("--limit", "2", "pool")
    assert shell.run("run", "-n", "--limit", "2", "pool", "true").returncode == 75
    assert_fails(shell.run("run", "-n", "--limit", "3", "pool", "true"), 64, "2", "3")


def test_waiters_run_in_order_each_with_a_whole_lease(shell):
    shell.hold("n")
    job = "holdfast status n --json > lock{0}; echo {0} >> order"
    waiters = [shell.queue("n", "-c", job.format(i)) for i in range(3)]
    shell.let_go()
    assert [finish(waiter).returncode for waiter in waiters] == [0, 0, 0]
    assert shell.lines("order") == ["0", "1", "2"]
    assert json.loads(shell.lines("lock2")[0])["holders"][0]["lease_left_ms"] > 60000


def test_others_see_the_programs_name_and_not_its_arguments(shell):
    listing = shell.ok("run", "n", "/usr/bin/env", "SECRET=1", "holdfast", "ls", "--json")
    assert json.loads(listing)[0]["holders"][0]["label"] == "holdfast"


def test_verbose_says_which_store_and_token(shell):
    done = shell.run("run", "-v", "n", "printenv", "HOLDFAST_TOKEN")
    assert f"holding 'n' on {shell.env['HOLDFAST_STORE']} with token {done.stdout}" in done.stderr


def test_a_closed_stderr_does_not_become_the_stores_connection(shell):
    done = shell.run(
        "run", "-v", "n", "echo", "hi", stderr=subprocess.DEVNULL, preexec_fn=lambda: os.close(2)
    )
    assert (done.returncode, done.stdout) == (0, "hi\n")
    assert shell.is_free("n")
