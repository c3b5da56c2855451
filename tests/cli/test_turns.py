"""Nested runs that are side by side take turns."""

import contextlib
import shlex
from signal import SIGKILL, SIGSTOP, SIGTERM

import pytest

from cli.shell import STUBBORN_TREE, TREE_IS_DEAD, finish
from harness.process import wait_until

ADD = "n=$(cat count); sleep 0.05; echo $((n + 1)) > count"


def until(name):
    return f"while [ ! -e {name} ] && [ ! -e go ]; do sleep 0.05; done"


def nested(job, options=""):
    return f"holdfast run {options} n -c {shlex.quote(job)}"


def side_by_side(*commands):
    return " & ".join(commands) + " & wait"


class Inside:
    """A job that holds `n`, and starts each line that it is given."""

    def __init__(self, shell):
        self.shell = shell
        self.outer = shell.start("run", "--grace", "300ms", "n", "sh")

    def start(self, name, options, job="true"):
        """Writes the run's pid to NAME.pid, and its stderr and then its status to NAME."""
        run = f"{nested(job, options)} 2>> {name} & echo $! > {name}.pid"
        print(
            f"({run}; wait $! 2>/dev/null; echo status $? >> {name}) &",
            file=self.outer.stdin,
            flush=True,
        )
        return self.shell.process(f"{name}.pid") if job != "true" else None

    def hold(self, name, options=""):
        """A run that has its turn, and keeps it until NAME.end exists."""
        self.start(name, options, f"echo > {name}.in; {until(f'{name}.end')}")
        self.shell.wait_for(f"{name}.in")

    def end(self, name):
        (self.shell.folder / f"{name}.end").touch()
        assert self.result(name) == ["status 0"]

    def result(self, name):
        wait_until(lambda: "status" in "".join(self.shell.lines(name)[-1:]), f"'{name}' to end")
        return self.shell.lines(name)

    def run(self, options):
        (self.shell.folder / "once").unlink(missing_ok=True)
        self.start("once", options)
        return self.result("once")

    def queue_writer(self, name, job):
        """Beside a shared run, an exclusive one shows that it waits by keeping out the next."""
        writer = self.start(name, "", job)
        wait_until(lambda: self.run("-qsn") == ["status 75"], "the writer to queue")
        return writer


@pytest.fixture
def inside(shell):
    return Inside(shell)


@pytest.mark.parametrize(
    "prefix", ["", 'env -i PATH="$PATH" HOLDFAST_STORE="$HOLDFAST_STORE" '], ids=["plain", "env-i"]
)
def test_siblings_take_turns_at_each_depth(shell, prefix):
    add = prefix + nested(ADD)
    pair = prefix + nested(side_by_side(add, add))
    shell.ok("run", "n", "-c", "echo 0 > count; " + side_by_side(add, pair, add, pair))
    assert shell.lines("count") == ["6"]


def test_a_sibling_honours_the_waiting_options(inside):
    inside.hold("first")
    busy = "holdfast: the lock 'n' is {}: another nested run has its turn"
    assert inside.run("-n") == [busy.format("busy"), "status 75"]
    assert inside.run("-w 200ms -E 9") == [busy.format("still busy after 200ms"), "status 9"]
    assert inside.run("-ns -E 0") == ["status 0"]
    inside.end("first")
    assert inside.run("-n") == ["status 0"]


def test_shared_siblings_go_together_and_an_exclusive_one_waits_for_all(shell, inside):
    inside.hold("a", "-s")
    inside.hold("b", "--limit 2")
    inside.queue_writer("writer", "test -e b.end")
    inside.end("a")
    inside.end("b")
    assert inside.result("writer") == ["status 0"]


def test_a_run_inside_a_shared_one_does_not_queue_behind_a_writer_that_waits_for_that(
    shell, inside
):
    inside.start("a", "-s", f"echo > a.in; {until('a.end')}; holdfast run -n n true")
    shell.wait_for("a.in")
    inside.queue_writer("writer", "test -e a.end")
    inside.end("a")


def test_exclusive_runs_inside_shared_siblings_take_turns_and_do_not_deadlock(shell):
    def reader(me, other):
        return nested(f"touch {me}; {until(other)}; {nested(ADD)}; {nested(ADD)}", "-s")

    shell.ok(
        "run", "n", "-c", "echo 0 > count; " + side_by_side(reader("a", "b"), reader("b", "a"))
    )
    assert shell.lines("count") == ["4"]


def test_a_signal_ends_the_wait_for_a_turn(inside):
    inside.hold("a", "-s")
    inside.queue_writer("writer", "touch ran").send(SIGTERM)
    assert inside.result("writer") == ["status 143"]
    assert inside.run("-sn") == ["status 0"]


def test_a_wait_for_a_turn_ends_with_the_outer_hold(shell, inside):
    inside.hold("a", "-s")
    inside.queue_writer("writer", "touch ran")
    assert finish(inside.outer).returncode == 0
    assert inside.result("writer")[-1] == "status 125"
    assert not shell.exists("ran")


@pytest.mark.parametrize("victims", ["holdfast", "guard relay", "guard holdfast", "relay holdfast"])
def test_a_killed_run_keeps_its_turn_until_its_job_is_dead(shell, inside, victims):
    inside.start("a", "-s --grace 300ms", STUBBORN_TREE)
    guardians = dict(
        zip(("relay", "guard", "holdfast"), shell.guardians(shell.tree()[0]), strict=True)
    )
    inside.queue_writer("writer", TREE_IS_DEAD)
    for name in victims.split():
        with contextlib.suppress(ProcessLookupError):
            guardians[name].send(SIGKILL)
    assert inside.result("writer") == ["status 0"]


def test_a_stopped_nested_holdfast_does_not_delay_the_outer_release(shell, inside):
    run = inside.start("a", "", STUBBORN_TREE)
    shell.tree()
    run.send(SIGSTOP)
    inside.outer.stdin.close()
    shell.ok("run", "n", "-c", TREE_IS_DEAD)


def test_siblings_run_a_period_once(shell):
    once = nested("sleep 0.1; echo >> ran", "--once-for today --retry-failed")
    shell.ok("run", "n", "-c", side_by_side(once, once, once))
    assert shell.lines("ran") == [""]
