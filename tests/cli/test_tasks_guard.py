"""A worker's jobs, when it is told to stop, killed, paused or cut off."""

import contextlib
import os
import re
import subprocess
import time
from signal import SIGCONT, SIGHUP, SIGINT, SIGKILL, SIGQUIT, SIGSTOP, SIGTERM

import pytest

from cli.shell import (
    STUBBORN_TREE,
    TREE_IS_DEAD,
    UNSHARE,
    assert_fails,
    children,
    finish,
    wait_for_death,
)
from cli.tasks import HELD_JOB, add, counts, drain, start_worker, tasks
from cli.terminal import Terminal
from harness.process import await_stop, open_files, wait_until

pytestmark = pytest.mark.usefixtures("store")
on_one_store = pytest.mark.only("redis")
SHORT = "--lease", "2s", "--retry-delay", "1ms"
# Stubborn the first time. Later it says whether that first tree was dead by then.
STUBBORN_ONCE = f"""
    if [ $HOLDFAST_ATTEMPT = 1 ]; then {STUBBORN_TREE} fi
    {TREE_IS_DEAD} && echo alone >> second || echo overlapped >> second
"""


def processes_above(shell, job):
    relay, guard, keeper = shell.guardians(job)
    spawner = shell.watch(keeper.parent)
    return {"hf-spawn": spawner, "hf-task": keeper, "hf-guard": guard, "hf-relay": relay}


@on_one_store
@pytest.mark.parametrize("numbers", [[SIGTERM, SIGTERM, SIGHUP], [SIGINT]])
def test_a_worker_that_is_told_to_stop_lets_its_tasks_end(shell, numbers):
    add(shell, *"abc")
    worker = start_worker(shell, "-j", 2, *SHORT, "-c", HELD_JOB)
    jobs = [shell.process(f"job-{name}") for name in "ab"]
    for number in numbers:
        os.killpg(worker.pid, number)
        wait_until(lambda n=number: not shell.watch(worker.pid).has_pending(n), "it to hear")
    if SIGTERM in numbers:
        time.sleep(2.2)  # a lease
    assert all(job.alive for job in jobs)
    shell.let_go()
    done = finish(worker)
    assert (done.returncode, done.stderr) == (0, "")
    assert tasks(shell, "id", "state", "attempts") == [("c", "ready", 0)]


@on_one_store
def test_a_task_that_is_granted_as_term_comes_is_put_back(shell, link):
    drain(shell, "true")  # loads the script
    add(shell, "a")
    link.cut_at(b"my-label")
    worker = start_worker(shell, "--store", link.url(), "--label", "my-label", "touch", "ran")
    link.wait_for_fault()
    worker.send_signal(SIGSTOP)
    await_stop(worker)
    link.heal()
    wait_until(lambda: counts(shell) == {"running": 1}, "the grant")
    worker.terminate()
    worker.send_signal(SIGCONT)
    assert (finish(worker).returncode, shell.exists("ran")) == (0, False)
    assert tasks(shell, "state", "attempts") == [("ready", 0)]


@on_one_store
@pytest.mark.parametrize("then", ["the store returns", "quit", "the lease ends"])
def test_a_stopping_worker_stays_to_finish_a_task_through_an_outage(shell, link, then):
    add(shell, "a")
    lease = "4s" if then == "the lease ends" else "1h"
    url = link.url(timeout="1s")
    worker = start_worker(shell, "--store", url, "--lease", lease, "-c", HELD_JOB)
    shell.wait_for("job-a")
    worker.terminate()
    link.cut()
    shell.let_go()
    assert "may run again" in worker.stderr.readline()
    if then == "the store returns":
        with pytest.raises(subprocess.TimeoutExpired):
            worker.wait(1.5)
        link.heal()
    elif then == "quit":
        worker.send_signal(SIGQUIT)
    assert finish(worker).returncode == (128 + SIGQUIT if then == "quit" else 0)
    assert (counts(shell) == {}) == (then == "the store returns")


@on_one_store
def test_term_to_every_process_costs_no_attempt(shell):
    add(shell, "a")
    worker = start_worker(shell, "--attempts", 1, "-c", "echo $$ > job; exec sleep 600")
    job = shell.process("job")
    for process in shell.watch(worker.pid), *processes_above(shell, job).values(), job:
        with contextlib.suppress(ProcessLookupError):
            process.send(SIGTERM)
    assert_fails(finish(worker), 0, "put the task 'a' back")
    assert tasks(shell, "state", "attempts") == [("ready", 0)]


@on_one_store
def test_a_second_ctrl_c_stops_the_jobs_and_puts_their_tasks_back(shell):
    add(shell, "a")
    words = ["holdfast", "task", "work", "q", "--attempts", "1", "--grace", "100ms", "-c"]
    terminal = Terminal(shell, *words, STUBBORN_TREE)
    tree = shell.tree()
    terminal.type("\x03")
    terminal.expect("Ctrl-C again")
    assert all(process.alive for process in tree)
    terminal.type("\x03")
    assert finish(terminal.process).returncode == -SIGINT
    assert not any(process.alive for process in tree)
    assert tasks(shell, "state", "attempts") == [("ready", 0)]


@on_one_store
def test_quit_puts_back_even_a_task_whose_job_then_exits_0(shell):
    add(shell, "a")
    worker = start_worker(shell, "-c", f"trap 'exit 0' TERM; {HELD_JOB}")
    shell.wait_for("job-a")
    worker.send_signal(SIGQUIT)
    assert finish(worker).returncode == 128 + SIGQUIT
    assert tasks(shell, "state", "attempts") == [("ready", 0)]


@on_one_store
def test_what_a_job_leaves_is_dead_before_the_next_job_starts(shell):
    add(shell, "a", "b")
    leaves = STUBBORN_TREE.replace("wait", "exit 0").replace("600", "30")
    job = f"if [ $HOLDFAST_TASK_ID = a ]; then {leaves} fi; {TREE_IS_DEAD}"
    done = drain(shell, "--grace", "200ms", "--attempts", 1, "-c", f"exec >&- 2>&-; {job}")
    assert (done.returncode, done.stderr, counts(shell)) == (0, "", {})


@pytest.mark.only("redis", "postgres", "mariadb", "sqlite")
def test_the_task_of_a_killed_worker_returns_once_its_job_is_dead(shell):
    add(shell, "a")
    words = "--lease", "1h", "--grace", "300ms", "--drain", "-c", STUBBORN_ONCE
    worker = start_worker(shell, *words)
    shell.tree()
    successor = start_worker(shell, *words)
    os.killpg(worker.pid, SIGKILL)
    assert (finish(successor).returncode, shell.lines("second")) == (0, ["alone"])
    assert_fails(finish(worker), -SIGKILL, "killed")


@on_one_store
@pytest.mark.parametrize(
    "names", [["hf-task"], ["hf-guard"], ["hf-relay"], ["hf-task", "hf-guard"]], ids="+".join
)
def test_a_worker_goes_on_when_part_of_a_guard_is_killed(shell, names):
    add(shell, "a")
    worker = start_worker(shell, "-j", 2, *SHORT, "--drain", "-c", STUBBORN_ONCE)
    above = processes_above(shell, shell.tree()[0])
    for name in names:
        with contextlib.suppress(ProcessLookupError):  # the guard may have finished
            above[name].send(SIGKILL)
    done = finish(worker)
    assert (done.returncode, shell.lines("second"), counts(shell)) == (0, ["alone"], {})
    assert "a process that guards it was killed" in done.stderr


@on_one_store
def test_a_worker_that_can_start_no_more_jobs_lets_the_running_one_end(shell):
    add(shell, "a", "b")
    worker = start_worker(shell, "-c", HELD_JOB)
    processes_above(shell, shell.process("job-a"))["hf-spawn"].send(SIGKILL)
    assert "hf-spawn" in worker.stderr.readline()
    shell.let_go()
    assert finish(worker).returncode == 71
    assert tasks(shell, "id", "attempts") == [("b", 0)]


@on_one_store
def test_a_stopped_helper_is_continued(shell):
    add(shell, "a", "b")
    worker = start_worker(shell, "--drain", "-c", HELD_JOB)
    above = processes_above(shell, shell.process("job-a"))
    for name in "hf-spawn", "hf-task", "hf-guard":
        above[name].send(SIGSTOP)
    shell.let_go()
    assert (finish(worker).returncode, counts(shell)) == (0, {})


@on_one_store
@pytest.mark.parametrize("fault", ["paused", "cut off"])
def test_a_job_is_dead_before_its_lease_ends_and_its_worker_goes_on(shell, link, fault):
    add(shell, "a")
    worker = start_worker(shell, "--store", link.url(), *SHORT, "-c", STUBBORN_ONCE)
    tree = shell.tree()
    worker.send_signal(SIGSTOP) if fault == "paused" else link.cut()
    assert drain(shell, *SHORT, "-c", STUBBORN_ONCE).returncode == 0
    assert shell.lines("second") == ["alone"]
    worker.send_signal(SIGCONT) if fault == "paused" else link.heal()
    assert re.search("the task 'a' .*not renewed", worker.stderr.readline())
    wait_for_death(tree)
    add(shell, "b")
    wait_until(lambda: tasks(shell, "id", "pid") == [("b", worker.pid)], "it to take another")
    worker.send_signal(SIGQUIT)
    finish(worker)


@on_one_store
def test_as_pid_1_a_worker_gathers_no_processes_descriptors_or_connections(shell, link):
    container = shell.spawn(
        *UNSHARE, "holdfast", "task", "work", "q", "--store", link.url(), "-j", 4,
        "-c", "(setsid sleep 600 &); echo >> done",
    )  # fmt: skip
    (init,) = wait_until(lambda: children(container.pid), "the container to start")

    def work_off(count):
        shell.sh(f"for i in $(seq {count}); do holdfast task add q v; done")
        wait_until(lambda: counts(shell) == {}, "the tasks to be finished")
        (spawner,) = children(init)
        wait_until(lambda: not children(spawner), "the jobs' processes to be reaped")
        return len(open_files(init)) + len(open_files(spawner))

    before = work_off(4)
    assert work_off(40) < before + 20 and link.accepted < 20
    assert len(shell.lines("done")) == 44
    enter = f"nsenter --target {init} --user --pid --preserve-credentials"
    assert shell.sh(f"{enter} sh -c 'sleep 0.1 & sleep 0.1 &'").returncode == 0
    wait_until(lambda: len(children(init)) == 1, "the orphans of a probe to be reaped")
    shell.watch(init).send(SIGTERM)
    assert finish(container).returncode == 0


@on_one_store
def test_a_job_inherits_the_callers_signals_and_descriptors_alone(shell):
    job = "sh -c 'ls /proc/$$/fd; exec grep -E \"^Sig(Blk|Ign)\" /proc/self/status'"
    add(shell, "a")
    direct, worked = (
        shell.sh(f"trap '' HUP; exec 7</dev/null; {before} {job}").stdout
        for before in ("", "holdfast task work q --drain")
    )
    assert worked == direct and "7" in direct.split()
