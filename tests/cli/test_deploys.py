"""run --handle, --keep-on-failure and --on-lost."""

import signal

import pytest

from cli.shell import HOLD, STUBBORN_TREE, TREE_IS_DEAD, assert_fails, finish, wait_for_death
from harness.process import wait_until

MINUTE = 60_000
KEEP = ("--keep-on-failure", "1h")


def acquire(shell, *words):
    return shell.ok("acquire", "n", "--lease", "30m", *words).strip()


def holder(shell):
    (only,) = shell.json("status", "n")["holders"]
    return only


def handle_in(message):
    return message.partition("holdfast release ")[2].split()[0]


@pytest.mark.only("redis", "postgres", "mariadb", "mysql", "sqlite", "etcd")
def test_a_step_runs_under_the_hold_and_leaves_it_however_it_ends(shell, store):
    handle = acquire(shell)
    token = holder(shell)["token"]
    inner = "holdfast run -n n -c 'echo $HOLDFAST_NAME $HOLDFAST_TOKEN'"
    assert shell.ok("run", "--handle", handle, "-c", inner) == f"n {token}\n"
    assert shell.run("run", "--handle", handle, "--", "sh", "-c", "exit 3").returncode == 3
    assert_fails(shell.run("run", "--handle", handle, "--lease", "2h", "missing"), 127)
    assert holder(shell)["lease_left_ms"] > 60 * MINUTE

    step = shell.start("run", "--handle", handle, "--grace", "50ms", "-c", STUBBORN_TREE)
    tree = shell.tree()
    step.kill()
    assert "holdfast was killed" in finish(step).stderr
    wait_for_death(tree)
    shell.ok("release", handle)
    assert_fails(shell.run("run", "--handle", handle, "touch", "ran"), 125, "no longer holds")
    assert not shell.exists("ran")


def test_a_step_with_a_long_lease_soon_hears_of_a_break_and_of_a_release(shell):
    broken = shell.ok("acquire", "m", "--lease", "24h")
    steps = [shell.hold("--handle", handle) for handle in (broken, acquire(shell, "--id", "a"))]
    shell.ok("break", "m", "--force")
    shell.ok("release", "n", "--id", "a")
    assert_fails(finish(steps[0]), 125, "broken", "stopped")
    assert_fails(finish(steps[1]), 125, "no longer has it", "stopped")
    assert_fails(shell.run("run", "--handle", broken, "true"), 125)
    assert_fails(shell.run("run", "-n", "m", "true"), 75)  # another step may still be stopping


def test_what_makes_no_sense_with_a_handle_is_refused_and_leaves_the_hold(shell):
    handle = acquire(shell, "--shared")
    step = ("run", "--handle", handle)
    for option in ["-n"], ["-w", "1"], ["-x"], ["--limit", "2"], ["--once-per", "1d"], KEEP:
        assert_fails(shell.run(*step, *option, "true"), 64, "--handle")
    assert_fails(shell.run(*step, "n", "--", "true"), 64, "NAME")
    assert_fails(shell.run("run", "n", "--handle", handle, "true"), 64, "NAME")
    assert_fails(shell.run(*step), 64, "COMMAND")
    assert_fails(shell.run(*step, "--grace", "20m", "true"), 64, "--grace")
    assert_fails(shell.run("run", "--handle", "", "true"), 64, "handle")
    assert_fails(shell.run(*step, "holdfast", "run", "n", "true"), 64, "exclusively")
    assert_fails(shell.run(*step, "--grace", "10m", "--max-hold", "10ms", "sleep", "600"), 124)
    shell.ok("release", handle)


@pytest.mark.only("redis", "postgres", "mariadb", "mysql", "sqlite", "etcd")
def test_a_failure_keeps_the_lock_that_long_and_says_why(shell, store):
    shell.ok("run", *KEEP, "n", "true")
    failed = shell.run("run", "--keep-on-failure", "5m", "--lease", "1h", "n", "false")
    assert_fails(failed, 1, "'n' stays locked for 5m")
    kept = holder(shell)
    assert kept["label"] == "failed (exit 1): false"
    assert 3 * MINUTE < kept["lease_left_ms"] <= 5 * MINUTE
    assert_fails(shell.run("run", "-n", "n", "true"), 75, "failed (exit 1)")
    shell.ok("run", "--handle", handle_in(failed.stderr), "true")
    shell.ok("release", handle_in(failed.stderr))


def test_which_endings_keep_the_lock(shell):
    def kept_for(done, status, why):
        assert done.returncode == status
        kept = holder(shell)
        assert kept["label"].startswith(f"failed ({why}): ")
        assert kept["lease_left_ms"] > 50 * MINUTE
        shell.ok("release", handle_in(done.stderr))

    run = ("run", *KEEP, "-n", "n")
    kept_for(shell.run(*run, "--label", "é" * 127, "-c", "kill $$"), 143, "signal 15")
    kept_for(shell.run(*run, "--max-hold", "10ms", "sleep", "600"), 124, "--max-hold")
    killed = shell.hold(*run[1:])
    killed.kill()
    kept_for(finish(killed), -9, "holdfast was killed")

    assert_fails(shell.run(*run, "missing"), 127)
    assert_fails(shell.run(*run, "-c", "holdfast break n --force; exit 1"), 125, "broken")
    assert_fails(shell.run("run", "n", "holdfast", *run, "true"), 64, "outer run")
    assert shell.is_free("n")


def test_a_rollout_stops_even_if_the_whole_host_dies(shell):
    shell.start("run", *KEEP, "n", "-c", f"echo $$ > job; {HOLD}")
    job = shell.process("job")
    processes = [job, *shell.guardians(job)]
    for process in reversed(processes):
        process.send(signal.SIGSTOP)
        wait_until(lambda process=process: process.stopped, "it to stop")
    for process in processes:  # children first, since a parent's death wakes its child
        process.send(signal.SIGKILL)
    wait_for_death(processes)
    assert holder(shell)["lease_left_ms"] > 50 * MINUTE


@pytest.mark.only("zookeeper")
def test_a_store_whose_locks_end_with_the_process_refuses_before_any_wait(shell, store):
    shell.hold("n")
    assert_fails(shell.run("run", *KEEP, "n", "true"), 64, "session")
    assert_fails(shell.run("acquire", "n", "--lease", "1m", "--id", "a"), 64, "session")


def test_on_lost_runs_once_the_job_is_dead_and_holds_nothing(shell):
    hook = f"""
        {TREE_IS_DEAD} && echo "$HOLDFAST_NAME $HOLDFAST_TOKEN"
        holdfast run -n n -c 'echo $HOLDFAST_TOKEN'
        echo $$ > hook; exec sleep 600
    """
    options = ("--lease", "2s", "--grace", "50ms", "--on-lost", hook)
    run = shell.start("run", *options, "n", "-c", STUBBORN_TREE, env={"HOLDFAST_NAME": "outer"})
    shell.tree()
    token = holder(shell)["token"]
    shell.ok("break", "n", "--force")
    shell.process("hook")
    run.terminate()
    done = finish(run)
    name, own, later = done.stdout.split()
    assert (done.returncode, name, int(own)) == (125, "n", token) and int(later) > token
    assert "--on-lost command was killed by signal 15" in done.stderr


def test_a_reload_does_not_end_on_lost(shell):
    options = ("--hup-reloads", "--on-lost", "echo $$ > hook; exec sleep 600")
    run = shell.start("run", *options, "n", "-c", "holdfast break n --force > /dev/null")
    shell.process("hook")
    run.send_signal(signal.SIGHUP)
    run.terminate()
    assert "--on-lost command was killed by signal 15" in finish(run).stderr


def test_on_lost_is_for_losses_alone(shell):
    run = ("run", "--on-lost", "echo lost", "n")
    assert shell.run(*run, "-c", "exit 125").stdout == ""
    assert shell.run(*run, "--max-hold", "10ms", "sleep", "600").stdout == ""
    at_release = shell.run(*run, "-c", "holdfast break n --force > /dev/null")
    assert (at_release.returncode, at_release.stdout) == (125, "lost\n")


@pytest.mark.only("redis")
def test_a_silent_store_delays_no_on_lost_and_frees_no_kept_lock(shell, store, link):
    options = ("--store", link.url(timeout="10m"), "--lease", "2s", "--grace", "900ms")
    run = shell.hold(*options, *KEEP, "--on-lost", "echo > lost", "n")
    link.cut()
    shell.wait_for("lost")
    assert run.poll() is None
    assert holder(shell)["lease_left_ms"] > 50 * MINUTE
    link.heal()
    link.reset()
    done = finish(run)
    assert done.returncode == 125
    wait_until(lambda: shell.run("release", handle_in(done.stderr)).returncode == 0, "a release")
