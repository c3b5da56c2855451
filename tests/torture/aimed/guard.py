"""Scenes for `holdfast run`: something ends its hold, and a rival takes the lock."""

import contextlib
import signal
import subprocess

from cli.shell import Process
from harness.process import wait_until
from torture.aimed.stage import LONG, hold
from torture.clients import Client

LEASE = 6  # seconds


def _interrupt(stage, store, script, how, grace=0.2):
    """Runs the script as a job, in which "$@" is its work, and sends `how` to holdfast."""
    rival = stage.worker("rival", store)
    client = Client(stage.journal, "job", store.url(lease=LEASE), env=stage.env)
    run = [stage.holdfast, "run", "--store", client.url, "--grace", grace, "lock", "--"]
    command = [*run, "sh", "-c", script, "sh", *client.command, "job", "x", LONG * 1000, 0]
    quiet = dict.fromkeys(("stdin", "stdout", "stderr"), subprocess.DEVNULL)
    holdfast = subprocess.Popen(map(str, command), env=client.env, start_new_session=True, **quiet)
    stage.enter_context(holdfast)
    stage.callback(holdfast.kill)

    events = wait_until(lambda: next(stage.journal.folder.glob("job-*.events"), None), "the job")
    work = stage.enter_context(contextlib.closing(Process(int(events.stem.split("-")[1]))))

    def signs_of_life():
        return events.read_text().count(" alive ")

    def take_over():
        hold(rival)
        before = signs_of_life()  # of which the next may have been under way
        wait_until(lambda: not work.alive or signs_of_life() > before + 1, "the work to show")

    wait_until(signs_of_life, "the work to start")
    stage.fault(how.name, client.name, lambda: holdfast.send_signal(how), during=take_over)


def script_exits_on_term(stage, store):
    _interrupt(stage, store, """trap 'exit 143' TERM; "$@" & wait""", signal.SIGTERM)


def work_ignores_term(stage, store):
    _interrupt(stage, store, """trap '' TERM; exec "$@" """, signal.SIGKILL)


def work_is_an_orphan(stage, store):
    """The script waits for the work through a pipe, without being its parent."""
    _interrupt(stage, store, """(setsid "$@" &) | cat""", signal.SIGKILL)


def holdfast_is_paused(stage, store):
    _interrupt(stage, store, 'exec "$@"', signal.SIGSTOP, grace=LEASE / 2)
