"""A job that was told to stop leaves nothing running when the lock is released."""

import os
from signal import SIGCONT, SIGHUP, SIGINT, SIGQUIT, SIGRTMIN, SIGSTOP, SIGTERM, SIGUSR1

import pytest

from cli.shell import HOLD, finish, wait_for_death
from cli.terminal import Terminal
from harness.process import PATIENCE

# In a session of its own, so that no signal to the job's group reaches it.
WORKER = "setsid sh -c 'echo $$ > worker; exec sleep 600' >/dev/null 2>&1 &"
WORKER_IS_DEAD = "! kill -0 $(cat worker) 2>/dev/null"
OBEDIENT = f"trap 'exit 7' HUP INT QUIT TERM; echo $$ > job; {WORKER} wait"


@pytest.mark.parametrize("number", [SIGHUP, SIGINT, SIGQUIT, SIGTERM])
@pytest.mark.parametrize("kill", [os.kill, os.killpg])
def test_a_job_that_exits_on_a_signal_leaves_no_worker_and_keeps_its_status(shell, kill, number):
    holder = shell.start("run", "n", "-c", OBEDIENT)
    shell.process("worker")
    kill(holder.pid, number)
    shell.ok("run", "n", "-c", WORKER_IS_DEAD)
    assert (finish(holder).stderr, holder.returncode) == ("", 7)


@pytest.mark.parametrize("key", ["\x03", "\x1c", None], ids=["ctrl-c", "ctrl-backslash", "hangup"])
def test_the_terminal_can_tell_a_job_to_stop(shell, key):
    terminal = Terminal(shell, "holdfast", "run", "n", "-c", OBEDIENT)
    shell.process("worker")
    if key:
        terminal.type(key)
    else:
        terminal.hang_up()
    shell.ok("run", "n", "-c", WORKER_IS_DEAD)
    assert terminal.process.wait(PATIENCE) == 7


def test_a_signal_to_the_group_counts_even_if_the_job_exits_before_holdfast_sees_it(shell):
    holder = shell.start("run", "n", "-c", OBEDIENT)
    worker = shell.process("worker")
    holder.send_signal(SIGSTOP)
    os.killpg(holder.pid, SIGTERM)
    wait_for_death([worker])
    holder.send_signal(SIGCONT)
    assert finish(holder).returncode == 7


@pytest.mark.parametrize(("number", "lives"), [(SIGHUP, False), (SIGUSR1, True)])
def test_a_job_that_goes_on_after_a_signal_to_stop_still_leaves_nothing(shell, number, lives):
    holder = shell.start("run", "n", "-c", f"trap 'echo > heard' HUP USR1; {WORKER} {HOLD}")
    worker = shell.process("worker")
    holder.send_signal(number)
    shell.wait_for("heard")
    shell.let_go()
    assert finish(holder).returncode == 0
    assert worker.alive == lives


@pytest.mark.parametrize("heeds", [False, True])
def test_under_nohup_a_hangup_counts_only_if_the_job_heeds_it(shell, heeds):
    prefix = ["env", "--default-signal=HUP"] if heeds else []
    job = f"trap : HUP; trap 'exit 0' USR1; {WORKER} {HOLD}"
    holder = shell.spawn("nohup", "holdfast", "run", "n", *prefix, "sh", "-c", job)
    worker = shell.process("worker")
    holder.send_signal(SIGHUP)
    holder.send_signal(SIGUSR1)
    assert finish(holder).returncode == 0
    assert worker.alive != heeds


@pytest.mark.parametrize(("number", "lives"), [(SIGHUP, True), (SIGTERM, False)])
def test_of_the_signals_that_the_job_chose_to_ignore_only_a_hangup_does_not_count(
    shell, number, lives
):
    job = f"trap '' HUP TERM; trap 'exit 0' {SIGRTMIN:d}; {WORKER} {HOLD}"
    holder = shell.start("run", "--grace", "200ms", "n", "-c", job)
    worker = shell.process("worker")
    holder.send_signal(number)
    holder.send_signal(SIGRTMIN)
    assert finish(holder).returncode == 0
    assert worker.alive == lives
