"""The tasks of a round: `holdfast task work`, the draining at the end, and the figures."""

import contextlib
import itertools
import signal
import subprocess
from typing import NamedTuple

from harness import HOLDFAST
from harness.process import now
from torture.checker import STARVATION
from torture.clients import Client, Jobs
from torture.history import MS, clock
from torture.task_history import Tasks, outcome
from torture.task_order import clear_choices

# As in worker/task_calls.h.
STEADY, FRAIL, COMMAND = QUEUES = "queue-steady", "queue-frail", "queue-command"
ATTEMPTS = 2


def _work(client, longest_ms, *flags):
    work = [HOLDFAST, "task", "work", "--store", client.url, "--attempts", ATTEMPTS, *flags]
    return [*work, COMMAND, "--", *client.command, "task", COMMAND, longest_ms]


class TaskJobs(Jobs):
    """Runs one `holdfast task work` after another, and ends each with SIGTERM after a while."""

    def _next_job(self):
        return COMMAND, _work(self, 1200, "--jobs", 2)

    def _let_run(self):
        end = now() + self.random.uniform(4, 12)
        while self.process.poll() is None and now() < end and not self._stopping:
            with contextlib.suppress(subprocess.TimeoutExpired):
                self.process.wait(0.2)
        self.process.send_signal(signal.SIGTERM)

    def _note_exit(self, name, errors, start, status):
        self.journal.note("work-exit", name, f"{self.name}: {errors}", start, status)


class Drainer(Client):
    def drain(self):
        start, nothing = clock(), subprocess.DEVNULL
        command = _work(self, 0, "--jobs", 4, "--drain")
        self._spawn(command, stdin=nothing, stdout=nothing, start_new_session=True)
        status, errors = self._reap()
        if status is not None:
            self.journal.note("drain-exit", COMMAND, errors, start, status)


def drain(worker):
    """All is healed, and nothing adds tasks any more."""
    for queue in STEADY, FRAIL:
        worker.ask(f"drain {queue} {STARVATION // MS}")


def take_census(worker):
    for queue in QUEUES:
        worker.ask(f"census {queue}")


class Figures(NamedTuple):
    added: int
    judged: int  # among those, the ones that no excuse covers
    deliveries: int
    starts: int  # among the deliveries, those that came as events
    jobs: int  # and those to `holdfast task work`
    again: int  # and those that followed an earlier one
    late_finishes: int  # of a delivery that was lost
    choices: int  # takes whose order could be judged
    queues_counted: int


def figures(history):
    tasks = Tasks(history)
    kinds = [hold.grant.kind for hold in tasks.deliveries]
    repeats = (itertools.pairwise(task.deliveries) for task in tasks.by_value.values())
    return Figures(
        added=sum(task.accepted for task in tasks.by_value.values()),
        judged=sum(task.accepted for task in tasks.judged),
        deliveries=len(kinds),
        starts=kinds.count("take-start"),
        jobs=kinds.count("job"),
        again=sum(1 for pairs in repeats for _ in pairs),
        late_finishes=sum(outcome(hold) == ("finish", "LOST") for hold in tasks.deliveries),
        choices=clear_choices(tasks),
        queues_counted=sum(event.status == "OK" for event in tasks.events("census")),
    )
