"""What the tests of `holdfast task` share. Their queue is "q"."""

from cli.shell import HOLD

STATES = "ready", "delayed", "running", "dead"
# Shell text for a job that says when it has started, and runs until Shell.let_go().
HELD_JOB = f'echo $$ > "job-$HOLDFAST_TASK_ID"; {HOLD}'


def add(shell, *ids):
    for name in ids:
        assert shell.ok("task", "add", "q", f"value of {name}", "--id", name) == f"{name}\n"


def start_worker(shell, *words, **options):
    return shell.start("task", "work", "q", *words, **options)


def drain(shell, *words, **options):
    return shell.run("task", "work", "q", "--drain", *words, **options)


def counts(shell):
    """Of the states that have any tasks."""
    listing = shell.json("task", "ls", "q")
    return {state: listing[state] for state in STATES if listing[state]}


def tasks(shell, *fields):
    listed = shell.json("task", "ls", "q")["tasks"]
    return [tuple(task[field] for field in fields) for task in listed]
