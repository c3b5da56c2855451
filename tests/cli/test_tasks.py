"""holdfast task, from adding to finishing or death."""

import json
import os
import re
import subprocess

import pytest

from cli.shell import assert_fails, finish
from cli.tasks import HELD_JOB, add, counts, drain, start_worker, tasks
from cli.terminal import Terminal
from harness.process import wait_until

pytestmark = pytest.mark.usefixtures("store")
on_one_store = pytest.mark.only("redis")
LARGEST = 512 * 1024


@pytest.mark.not_stores("zookeeper")
@pytest.mark.needs("tasks")
def test_tasks_are_finished_or_die_and_are_brought_back(shell):
    add(shell, "a", "bad", "c")
    job = 'echo "$HOLDFAST_TASK_ID $HOLDFAST_ATTEMPT $(cat)"; echo $HOLDFAST_TOKEN >> tokens'
    failing = f"{job}; [ $HOLDFAST_TASK_ID != bad ] || exit 3"
    done = drain(shell, "--attempts", 2, "--retry-delay", "10ms", "-c", failing)
    lines = done.stdout.splitlines()
    assert done.returncode == 0
    assert [line for line in lines if " 1 " in line] == [
        f"{name} 1 value of {name}" for name in ("a", "bad", "c")
    ]
    assert [line for line in lines if " 1 " not in line] == ["bad 2 value of bad"]
    assert done.stderr.splitlines() == [
        "holdfast: the task 'bad' failed attempt 1 of 2: exit 3",
        "holdfast: the task 'bad' failed attempt 2 of 2, and is dead: exit 3",
    ]
    assert tasks(shell, "id", "state", "attempts", "reason") == [("bad", "dead", 2, "exit 3")]

    assert shell.ok("task", "retry", "q") == "1\n"
    assert drain(shell, "-c", job).stdout == "bad 1 value of bad\n"
    tokens = [int(line) for line in shell.lines("tokens")]
    assert tokens[-1] > tokens[1] > 0
    assert counts(shell) == {}


@pytest.mark.stores("zookeeper")
def test_zookeeper_says_that_it_has_no_tasks(shell):
    for words in "add q v", "work q -j 3 true", "ls q", "retry q", "discard q --all":
        assert_fails(shell.run("task", *words.split()), 64, "task queues need Redis")


@on_one_store
@pytest.mark.parametrize("form", ["", "--json"])
def test_an_add_that_cannot_print_names_the_task_that_it_added(shell, form):
    done = shell.sh(f"holdfast task add q v {form} > /dev/full")
    [(made,)] = tasks(shell, "id")
    assert (done.returncode, f"'{made}' is in 'q'" in done.stderr) == (74, True)


@on_one_store
def test_an_id_that_is_queued_is_not_added_again(shell):
    made = shell.ok("task", "add", "q", "first").strip()
    again = shell.run("task", "add", "q", "second", "--id", made)
    assert_fails(again, 0, made, "not added")
    assert again.stdout == f"{made}\n"
    assert shell.ok("task", "add", "q", "third", "--id", made, "-q") == f"{made}\n"
    answer = {"queue": "q", "id": made, "added": False}
    assert shell.json("task", "add", "q", "fourth", "--id", made) == answer
    assert drain(shell, "cat").stdout == "first"
    assert shell.json("task", "add", "q", "fifth", "--id", made) == {**answer, "added": True}


@on_one_store
def test_an_add_in_doubt_names_the_id_to_repeat_it_with(shell, link):
    add(shell, "loads-the-script")
    link.cut_at(b"precious")
    done = shell.run("task", "add", "q", "precious", "--store", link.url(timeout="1s"))
    assert_fails(done, 74)
    link.heal()
    shell.ok("task", "add", "q", "precious", "-q", "--id", re.search("--id '(.+)'", done.stderr)[1])
    assert counts(shell) == {"ready": 2}


@on_one_store
@pytest.mark.parametrize("size", [0, LARGEST])
def test_a_value_is_any_bytes_and_need_not_be_read(shell, size):
    value = os.urandom(size)
    for job, output in ("cat", value), ("true", b""):
        shell.ok("task", "add", "q", "-", input=value, text=False)
        assert shell.ok("task", "work", "q", "--drain", job, text=False) == output
    assert counts(shell) == {}


@on_one_store
def test_drain_waits_for_delayed_tasks_and_those_of_other_workers(shell):
    add(shell, "held")
    start_worker(shell, "-c", HELD_JOB)
    shell.wait_for("job-held")
    shell.ok("task", "add", "q", "v", "--id", "late", "--delay", "300ms")
    drainer = start_worker(shell, "--drain", "-c", "echo $HOLDFAST_TASK_ID")
    assert drainer.stdout.readline() == "late\n"
    with pytest.raises(subprocess.TimeoutExpired):
        drainer.wait(0.3)
    shell.let_go()
    assert (finish(drainer).returncode, counts(shell)) == (0, {})


@on_one_store
def test_jobs_limits_how_many_run_at_once(shell):
    add(shell, *"abcde")
    worker = start_worker(shell, "--jobs", 3, "--drain", "--label", "mine", "-c", HELD_JOB)
    for name in "abc":
        shell.wait_for(f"job-{name}")
    assert counts(shell) == {"ready": 2, "running": 3}
    assert tasks(shell, "pid", "label")[2:] == [(worker.pid, "mine")] * 3
    shell.let_go()
    assert (finish(worker).returncode, counts(shell)) == (0, {})


@on_one_store
@pytest.mark.parametrize(
    ("words", "reason"),
    [
        (["-c", "kill -USR1 $$"], "signal 10 (User defined signal 1)"),
        (["-c", "kill 0; sleep 600"], "signal 15 (Terminated)"),
        (["sh", "-c", "exit 127"], "exit 127"),
        (["--max-hold", "200ms", "sleep", "600"], "stopped at --max-hold 200ms"),
    ],
)
def test_any_other_ending_fails_the_task_and_the_worker_goes_on(shell, words, reason):
    add(shell, "a", "b")
    assert drain(shell, "--attempts", 1, *words).returncode == 0
    assert tasks(shell, "state", "reason") == [("dead", reason)] * 2


@on_one_store
@pytest.mark.parametrize(("program", "status"), [("no-such-program", 127), ("/etc/passwd", 126)])
def test_a_command_that_cannot_start_uses_no_attempt(shell, program, status):
    add(shell, *"abc")
    assert_fails(finish(start_worker(shell, "-j", 2, "--attempts", 1, program)), status, program)
    assert tasks(shell, "state", "attempts") == [("ready", 0)] * 3


@on_one_store
def test_shell_text_that_has_never_started_costs_one_attempt(shell):
    add(shell, *"abc")
    assert finish(start_worker(shell, "--attempts", 1, "-c", "no-such-program")).returncode == 127
    assert counts(shell) == {"ready": 2, "dead": 1}
    add(shell, "d")
    sometimes = "[ $HOLDFAST_TASK_ID != c ] || no-such-program"
    assert drain(shell, "--attempts", 1, "-c", sometimes).returncode == 0
    assert tasks(shell, "id", "reason") == [("a", "exit 127"), ("c", "exit 127")]


@on_one_store
def test_a_job_can_lock_the_name_of_its_queue(shell):
    add(shell, "a")
    job = "holdfast run -n q holdfast run -n q cat; env -i $(command -v holdfast) run -n q"
    done = drain(shell, "-c", f'{job} --store "$HOLDFAST_STORE" /bin/echo " twice"')
    assert (done.stdout, done.stderr) == ("value of a twice\n", "")


@on_one_store
def test_dead_tasks_are_retried_or_discarded_by_id(shell):
    add(shell, *"abcd")
    drain(shell, "--attempts", 1, "false")
    assert shell.json("task", "retry", "q", "a") == {"queue": "q", "retried": 1}
    assert shell.json("task", "discard", "q", "b") == {"queue": "q", "discarded": 1}
    for words in "retry q a", "retry q b", "discard q a":
        assert_fails(shell.run("task", *words.split()), 1)
    assert_fails(shell.run("task", "discard", "q"), 64, "--all")
    assert shell.ok("task", "discard", "q", "--all") == "2\n"
    assert shell.ok("task", "retry", "q") == "0\n"
    assert tasks(shell, "id", "state", "attempts") == [("a", "ready", 0)]


@on_one_store
def test_ls_is_bounded_unless_it_is_given_a_state(shell):
    assert shell.ok("task", "ls", "q") == "0 ready, 0 delayed, 0 running, 0 dead\n"
    names = [f"t{number}" for number in range(12)]
    add(shell, *names)
    shell.ok("task", "add", "q", "v", "--id", "late", "--delay", "1h")
    total, headings, *rows, more = shell.ok("task", "ls", "q").splitlines()
    assert total == "12 ready, 1 delayed, 0 running, 0 dead"
    assert headings.startswith("ID    STATE    ATTEMPTS") and more.startswith("and 2 more")
    assert [row.split()[0] for row in rows] == [*names[:10], "late"]
    assert re.fullmatch(r"late +delayed +0 +1 +\S+ +(59m\S*|1h) +- +-", rows[-1])

    rows = shell.ok("task", "ls", "q", "--state", "ready").splitlines()[2:]
    assert [row.split()[0] for row in rows] == names
    listing = json.loads(shell.ok("task", "ls", "q", "--state", "delayed", "--json"))
    (late,) = listing["tasks"]
    assert listing["ready"] == 12 and 3_000_000 < late["due_ms"] <= 3_600_000
    assert (late["id"], late["size"], late["token"]) == ("late", 1, None)


@on_one_store
def test_an_id_stays_text(shell):
    name = "$(touch x) %n\u202e'"
    shown = name.replace("\u202e", "?")
    assert (
        Terminal(shell, "holdfast", "task", "add", "q", "v", "--id", name).rest().strip() == shown
    )
    done = drain(shell, "--attempts", 1, "-c", 'printf %s "$HOLDFAST_TASK_ID"; false')
    assert done.stdout == name and shown in done.stderr
    assert shown in shell.ok("task", "ls", "q")
    assert tasks(shell, "id") == [(name,)] and not shell.exists("x")


@on_one_store
def test_bad_input_is_refused_and_changes_nothing(shell):
    add(shell, "a")
    for words, cause in [
        (["add", "q"], "VALUE"),
        (["add", "", "v"], "name"),
        (["add", "q", "v", "--id", "two\nlines"], "id"),
        (["add", "q", "v", "--delay", "9999d"], "--delay"),
        (["work", "q"], "holdfast task work --help"),
        (["work", "q", "-c", "true", "true"], "not both"),
        (["work", "q", "-j", "0", "true"], "--jobs"),
        (["work", "q", "--attempts", "0", "true"], "--attempts"),
        (["work", "q", "--lease", "2s", "--grace", "2s", "true"], "--grace"),
        (["work", "q\n", "-j", "4", "true"], "name"),
        (["ls", "q", "--state", "lost"], "--state"),
        (["discard", "q", "a", "--all"], "not both"),
    ]:
        assert_fails(shell.run("task", *words), 64, cause)
    assert_fails(shell.run("task", "add", "q", "-", input="x" * (LARGEST + 1)), 64, "512 KiB")
    assert tasks(shell, "id", "attempts") == [("a", 0)]


@on_one_store
def test_a_worker_waits_out_each_outage(shell, link):
    link.cut()
    url = link.url(timeout="500ms")
    assert_fails(finish(start_worker(shell, "--store", url, "-j", 2, "cat")), 69)
    worker = start_worker(shell, "--store", url, "--wait-for-store", "-c", "cat; echo")
    for name in "ab":
        assert any("still waiting for the store" in line for line in worker.stderr)
        add(shell, name)
        link.heal()
        assert worker.stdout.readline() == f"value of {name}\n"
        wait_until(lambda: counts(shell) == {}, "the task to be finished")
        link.cut()
    worker.terminate()
    assert finish(worker).returncode == 0
