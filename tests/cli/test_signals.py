"""Signals reach the job once, and the lock is kept until it ends."""

import os
import sys
import time
from pathlib import Path
from signal import (
    SIGCONT,
    SIGHUP,
    SIGINT,
    SIGQUIT,
    SIGRTMAX,
    SIGRTMIN,
    SIGSTOP,
    SIGTERM,
    SIGTSTP,
    SIGTTIN,
    SIGTTOU,
    SIGUSR1,
)

import pytest

from cli.shell import finish
from cli.terminal import Terminal, interactive_bash
from harness.process import PATIENCE, wait_until

LOG_SIGNALS = (sys.executable, "-IS", str(Path(__file__).with_name("log_signals.py")))


def sleeping_job(shell, options=""):
    """Gives the terminal of an interactive shell, and the job that runs in its foreground."""
    terminal = interactive_bash(shell)
    terminal.type(f"holdfast run {options} n -c 'echo $$ > job; exec sleep 600'\n")
    return terminal, shell.process("job")


def signals_in_all(shell, holder):
    """The last signal takes the long way round, so any repeat of another arrives before it."""
    holder.send_signal(SIGRTMAX)
    assert holder.wait(PATIENCE) == 0
    return [int(line) for line in shell.lines("signals")]


@pytest.mark.parametrize("prefix", [(), ("setsid",)], ids=["same-group", "own-group"])
@pytest.mark.parametrize("kill", [os.kill, os.killpg])
def test_each_signal_reaches_the_job_once(shell, kill, prefix):
    sent = [SIGHUP, SIGINT, SIGQUIT, SIGTERM, SIGUSR1, SIGTERM, SIGRTMIN, *[SIGTSTP, SIGCONT] * 2]
    holder = shell.start("run", "n", *prefix, *LOG_SIGNALS)
    relay, *_ = shell.guardians(shell.process("job"))
    for count, number in enumerate(sent, 1):
        kill(holder.pid, number)
        shell.wait_for("signals", count)
        # Or the kernel may merge it with a later one.
        wait_until(lambda number=number: not relay.has_pending(number), "the relay to take it")
    assert not shell.is_free("n")
    assert signals_in_all(shell, holder) == sent


@pytest.mark.parametrize("kill", [os.kill, os.killpg])
def test_no_signal_is_lost_or_repeated_while_the_relay_falls_behind(shell, kill):
    holder = shell.start("run", "n", *LOG_SIGNALS)
    relay, *_ = shell.guardians(shell.process("job"))
    relay.send(SIGSTOP)
    for _ in range(600):
        kill(holder.pid, SIGRTMIN)  # these queue, where two USR1 may merge
    kill(holder.pid, SIGTERM)
    shell.ok("status", "n")  # time for holdfast to fill the relay's socket
    relay.send(SIGCONT)
    assert sorted(signals_in_all(shell, holder)) == [SIGTERM] + [SIGRTMIN] * 600


@pytest.mark.parametrize("stop", [SIGTSTP, SIGTTIN, SIGTTOU])
def test_a_stop_is_not_repeated_after_the_group_was_continued(shell, stop):
    """As when `fg` follows Ctrl-Z before the relay has had a turn."""
    holder = shell.start("run", "n", *LOG_SIGNALS)
    relay, _, holdfast = shell.guardians(shell.process("job"))
    relay.send(SIGSTOP)
    wait_until(lambda: relay.stopped, "the relay to stop")
    os.killpg(holder.pid, stop)
    shell.wait_for("signals")
    wait_until(lambda: not holdfast.has_pending(stop), "holdfast to take the signal")
    os.killpg(holder.pid, SIGCONT)
    shell.wait_for("signals", 2)
    assert signals_in_all(shell, holder) == [stop, SIGCONT]


@pytest.mark.parametrize("stop", [SIGTSTP, SIGTTIN, SIGTTOU])
def test_a_continue_is_not_repeated_after_the_group_was_stopped(shell, stop):
    """As when Ctrl-Z follows `fg` before the relay has had a turn."""
    holder = shell.start("run", "n", *LOG_SIGNALS)
    relay, _, holdfast = shell.guardians(shell.process("job"))
    with relay.held():
        os.killpg(holder.pid, SIGCONT)
        shell.wait_for("signals")
        wait_until(lambda: not holdfast.has_pending(SIGCONT), "holdfast to take the signal")
        os.killpg(holder.pid, stop)
        shell.wait_for("signals", 2)
    assert signals_in_all(shell, holder) == [SIGCONT, stop]


def test_a_continue_for_holdfast_alone_resumes_a_job_whose_group_was_stopped_twice(shell):
    terminal, job = sleeping_job(shell)
    *_, holdfast = shell.guardians(job)
    terminal.type("\x1a")
    terminal.expect("Stopped")
    os.killpg(holdfast.pid, SIGTSTP)
    holdfast.send(SIGCONT)
    wait_until(lambda: not job.stopped, "the job to go on")


def test_term_arrives_after_600_usr1(shell):
    holder = shell.start("run", "n", *LOG_SIGNALS)
    shell.process("job")
    for _ in range(600):
        holder.send_signal(SIGUSR1)
        time.sleep(0.0005)  # or they would merge
    holder.terminate()
    assert signals_in_all(shell, holder).count(SIGTERM) == 1


def test_term_ends_a_job_that_does_not_catch_it(shell):
    holder = shell.hold("n")
    holder.terminate()
    assert finish(holder).returncode == 143
    assert shell.is_free("n")


@pytest.mark.parametrize("number", [SIGHUP, SIGINT, SIGTERM])
def test_a_signal_ends_a_wait_and_leaves_the_queue(shell, number):
    shell.hold("n")
    waiter = shell.queue("n", "touch", "ran")
    waiter.send_signal(number)
    done = finish(waiter)
    assert (done.returncode, done.stderr) == (128 + number, "")
    assert shell.json("status", "n")["waiters"] == []
    assert not shell.exists("ran")


def test_a_waiter_under_nohup_outlasts_a_hangup(shell):
    shell.hold("n")
    waiter = shell.spawn("nohup", "holdfast", "run", "n", "echo", "ran")
    wait_until(lambda: shell.json("status", "n")["waiters"], "the waiter to queue")
    waiter.send_signal(SIGHUP)
    shell.let_go()
    assert finish(waiter).stdout == "ran\n"


def test_without_job_control_a_stopped_job_does_not_stop_holdfast(shell):
    holder = shell.start("run", "--lease", "2s", "n", "-c", "echo $$ > job; kill -STOP $$; echo on")
    job = shell.process("job")
    wait_until(lambda: job.stopped, "the job to stop")
    assert shell.run("run", "-w", "2.5s", "n", "true").returncode == 75
    job.send(SIGCONT)
    assert finish(holder).stdout == "on\n"


def test_ctrl_c_reaches_the_job_once(shell):
    terminal = Terminal(shell, "holdfast", "run", "n", *LOG_SIGNALS)
    shell.process("job")
    terminal.type("\x03")
    shell.wait_for("signals")
    assert signals_in_all(shell, terminal.process) == [SIGINT]


def test_a_terminal_that_hangs_up_ends_the_job(shell):
    terminal = Terminal(shell, "holdfast", "run", "n", "-c", "echo $$ > job; exec sleep 600")
    shell.process("job")
    terminal.hang_up()
    assert terminal.process.wait(PATIENCE) == 128 + SIGHUP
    assert shell.is_free("n")


@pytest.mark.parametrize("waiting", [False, True])
def test_ctrl_c_ends_the_callers_script_too(shell, waiting):
    if waiting:
        shell.hold("n")
    script = "holdfast run n -c 'echo started; exec sleep 600'; touch went-on"
    terminal = Terminal(shell, "bash", "-c", script)
    terminal.expect("waiting for" if waiting else "started")
    terminal.type("\x03")
    assert terminal.process.wait(PATIENCE) == -SIGINT
    assert not shell.exists("went-on")
    assert shell.json("status", "n")["waiters"] == []


def test_ctrl_z_and_fg_suspend_and_resume_a_job_that_reads_the_terminal(shell):
    terminal = interactive_bash(shell)
    terminal.type("holdfast run n -c 'echo $$ > job; exec sed s/in/out/'\n")
    job = shell.process("job")
    *_, holdfast = shell.guardians(job)
    for _ in range(3):
        terminal.type("in\n")
        terminal.expect("out\r\n")
        terminal.type("\x1a")
        assert "Stopped" in terminal.expect("prompt> ")
        assert job.stopped and not shell.is_free("n")
        terminal.type("echo status=$?; fg\n")
        terminal.expect("status=148")
        wait_until(lambda: not job.stopped and not holdfast.has_pending(SIGCONT), "both to go on")
    terminal.type("\x04echo status=$?\n")
    terminal.expect("status=0")
    assert shell.is_free("n")


def test_ctrl_z_works_when_the_relay_has_missed_the_fg_before_it(shell):
    terminal, job = sleeping_job(shell)
    relay, _, holdfast = shell.guardians(job)
    terminal.type("\x1a")
    terminal.expect("Stopped")
    for _ in range(5):
        with relay.held():
            terminal.type("fg\n")
            wait_until(lambda: not job.stopped and not holdfast.stopped, "both to go on")
            terminal.type("\x1a")
            wait_until(lambda: job.stopped, "the job to stop")
        terminal.expect("Stopped")
        time.sleep(0.1)  # for a SIGCONT that must not come
        assert job.stopped and holdfast.stopped


def test_fg_works_when_holdfast_has_yet_to_hear_of_the_stop(shell):
    terminal, job = sleeping_job(shell)
    relay, _, holdfast = shell.guardians(job)
    holdfast.send(SIGSTOP)
    terminal.expect("Stopped")
    job.send(SIGSTOP)
    wait_until(lambda: job.stopped, "the job to stop")
    time.sleep(0.1)  # for the relay's report
    with relay.held():
        terminal.type("fg\n")
        wait_until(lambda: not job.stopped, "the job to go on")
        time.sleep(0.1)  # for a stop that must not come
        assert not holdfast.stopped


def test_a_suspension_past_the_lease_loses_the_lock_and_the_job(shell):
    terminal, job = sleeping_job(shell, "--lease 2s")
    terminal.type("\x1a")
    terminal.expect("Stopped")
    shell.ok("run", "n", "-c", f"! kill -0 {job.pid} 2>/dev/null")
    terminal.expect("so its job was stopped")


def test_a_job_that_ignores_ctrl_z_keeps_the_terminal(shell):
    terminal = interactive_bash(shell)
    terminal.type("holdfast run n -c 'trap \"\" TSTP; echo $$ > job; exec sed s/in/out/'\n")
    shell.process("job")
    terminal.type("\x1ain\n")
    assert "Stopped" not in terminal.expect("out\r\n")


def test_an_interactive_shell_can_be_the_job(shell):
    terminal = interactive_bash(shell)
    terminal.type("holdfast run n env 'PS1=inner''> ' bash --norc --noediting -i\n")
    terminal.expect("inner> ")
    terminal.type("sh -c 'echo $$ > job; exec sleep 600'\n")
    shell.process("job")
    terminal.type("\x03")
    terminal.expect("inner> ")
    terminal.type("exit 7\n")
    terminal.expect("prompt> ")
    terminal.type("echo status=$?\n")
    terminal.expect("status=7")


def test_a_wait_shows_one_line_that_updates_and_is_then_erased(shell):
    holder = shell.hold("n", "--label", "backup")
    ahead = shell.queue("n", "true")
    terminal = Terminal(shell, "holdfast", "run", "n", "echo", "ran")
    shown = terminal.expect("waiting for 'n' (2 of 2 in the queue): held by ")
    shown += terminal.expect(f"pid {holder.pid} (backup) for ")
    ahead.terminate()
    shown += terminal.expect("(1 of 1 in the queue)")
    shell.let_go()
    shown += terminal.expect("\r\x1b[Kran")
    assert "\n" not in shown


def test_the_waiting_line_fits_a_narrow_terminal(shell):
    shell.hold("锁" * 30)
    terminal = Terminal(shell, "holdfast", "run", "锁" * 30, "true", columns=21)
    assert terminal.expect("\x1b[K") == "\rwaiting for '锁锁锁"


@pytest.mark.parametrize("how", ["-q", "TERM=dumb"])
def test_the_waiting_line_can_be_turned_off(shell, how):
    shell.hold("n")
    words = ("holdfast", how) if how == "-q" else ("env", how, "holdfast")
    assert Terminal(shell, *words, "run", "-w", "0.5", "-E", "0", "n", "true").rest() == ""
