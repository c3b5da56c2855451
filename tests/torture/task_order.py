"""Judges which task each take was given. It should be the oldest that is ready.

A history does not show when a task was ready, only spells in which it must have been. A take that
lies within such a spell may be neither busy nor given a newer task. That also shows whether the
task of a dead worker came back in time.
"""

import bisect
import itertools
import math
from collections import defaultdict
from operator import attrgetter
from typing import NamedTuple

from torture.history import MS, SECOND, TAKES, promised
from torture.task_history import Task, attempt, ending, outcome, queue_of, was_last_attempt
from torture.violation import Violation

ROUNDING = 2 * MS  # a store may keep time in whole milliseconds
SLOW = SECOND // 2  # the shortest lease, so the least time in which a take can win and lose a task
LATE = SECOND // 4  # past its deadline, a take may have given up on a request
WITHDRAWAL = 4 * SECOND  # two of a round's leases, in which a failed take may still hide a task
ANSWERS = "OK", "BUSY", "NOT_FOUND"  # the statuses that tell what the queue had
START = attrgetter("start")


class Spell(NamedTuple):
    task: Task
    start: float
    end: float
    cause: object  # the event after which it began
    timed: bool  # it began when a delay or a lease ran out
    after_a_death: bool = False


def _ready_again(tasks, hold):
    """When the task was ready after this delivery, at the latest, and the attempt that is next.

    A renewal that was under way when its worker died, or lost the task, may add one more lease.
    """
    facts, (way, status) = hold.grant.facts, outcome(hold)
    leases = 2 * int(facts["lease"]) * MS
    backoff = int(facts["retry"]) * MS * 2 ** (attempt(hold) - 1) if way == "fail" else 0
    if (way, status) == ("put-back", "OK"):
        return ending(hold).end, attempt(hold)
    if way == "put-back" or was_last_attempt(hold):
        return math.inf, None
    if status == "OK":
        return ending(hold).end + backoff, attempt(hold) + 1
    silent_from = ending(hold).end if status else tasks.killed_by(hold.grant)
    return silent_from + leases + backoff, attempt(hold) + 1


def _spells(tasks, task):
    """A count of attempts that jumps shows a delivery that nobody reported."""
    if task.accepted and task.deliveries and attempt(first := task.deliveries[0]) == 1:
        ready = task.add.end + task.offer.value * MS
        yield Spell(task, ready + ROUNDING, first.grant.start, task.add, task.offer.value > 0)
    for hold, successor in itertools.pairwise(task.deliveries):
        ready, expected = _ready_again(tasks, hold)
        if attempt(successor) == expected and outcome(hold) != ("finish", "OK"):
            end = ending(hold)
            times = ready + ROUNDING, successor.grant.start
            timed = not end or ready > end.end
            yield Spell(task, *times, end or hold.grant, timed, after_a_death=not end)


def _may_have_hidden_one(history, take):
    """The store may have given it a task that it never heard of, and then put back."""
    if take.status == "OK":
        troubled = take.end - take.start >= SLOW
    else:
        troubled = take.status != "BUSY" or take.end - promised(take) >= LATE
    return troubled or any(
        fault.detail in ("server", take.client) and _overlap(fault, take)
        for fault in history.faults
    )


def _doubts(tasks):
    """For each queue, the times in which some take may have kept one task from the others."""
    doubts, asked = defaultdict(list), {}
    for event in tasks.events("ask", *TAKES):
        thread = event.process, event.thread
        if event.kind == "ask":
            asked[thread] = event
            continue
        asked.pop(thread, None)
        if _may_have_hidden_one(tasks.history, event):
            lingers = 0 if event.status == "OK" else WITHDRAWAL
            doubts[queue_of(event)].append(event._replace(end=event.end + lingers))
    for ask in asked.values():
        doubts[ask.name].append(ask._replace(end=tasks.killed_by(ask) + WITHDRAWAL))
    return doubts


def _overlap(one, other):
    return one.start <= other.end and other.start <= one.end


def _passing(spell, takes, adds):
    """The takes that lie within the spell, of those on its queue, sorted by their starts.

    A SQL store's take skips a row that another request has locked. That may be an add of the same
    id, or one of the first takes to notice that a delay or a lease has run out.
    """
    first, last = (bisect.bisect_left(takes, at, key=START) for at in (spell.start, spell.end))
    within = [take for take in takes[first:last] if take.end < spell.end and take.status in ANSWERS]
    noticed = min((take.end for take in within), default=0) if spell.timed else 0
    rivals = [take for take in takes if take.start <= noticed] if noticed else []
    rivals = [call for call in (*rivals, *adds) if call.end >= spell.start]
    return [one for one in within if not any(_overlap(one, r) for r in rivals if r is not one)]


def _choices(tasks):
    """Each take that left ready tasks behind, their spells, and how many may have been hidden.

    The takes of `holdfast task work` are not in the history, so its queues are left out.
    """
    unseen = {queue_of(hold.grant) for hold in tasks.deliveries if hold.grant.kind == "job"}
    takes, adds, waiting = defaultdict(list), defaultdict(list), defaultdict(list)
    for take in sorted(tasks.events(*TAKES), key=START):
        takes[queue_of(take)].append(take)
    for add in tasks.events("add"):
        adds[add.name].append(add)
    for task in tasks.judged:
        queue = queue_of(task.offer)
        for spell in () if queue in unseen else _spells(tasks, task):
            for take in _passing(spell, takes[queue], adds[task.name]):
                waiting[take].append(spell)
    doubts = _doubts(tasks)
    for take, spells in waiting.items():
        hidden = sum(_overlap(doubt, take) for doubt in doubts[queue_of(take)])
        yield take, [spell for spell in spells if not (hidden and spell.timed)], hidden


def clear_choices(tasks):
    """How many takes would have been reported if they had been given the newest task."""
    return sum(len(spells) > hidden for _, spells, hidden in _choices(tasks))


def _sees_another_server(history, take):
    windows = history.windows["tasks"] + history.windows["P2", take.client]
    return any(start <= take.end and take.start <= end for start, end in windows)


def order(tasks):
    for take, spells, hidden in _choices(tasks):
        given = tasks.delivered_by(take)
        if _sees_another_server(tasks.history, take):
            continue
        if take.status == "OK":
            spells = [spell for spell in spells if given and spell.task.is_older_than(given)]
        if len(spells) > hidden:
            spell = spells[0]
            if spell.after_a_death:
                summary = "a dead worker's task did not return in time"
            elif given:
                summary = "a newer task started first"
            else:
                summary = "a take found nothing although a task was ready"
            events = [spell.cause, *([given.offer] if given else []), take]
            yield Violation("tasks", summary, spell.task.name, events)
