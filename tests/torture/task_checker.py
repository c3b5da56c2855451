"""The promises of task queues. A delivery is a hold, so checker.py judges its exclusion, its token
and its loss, and with that whether a late finish was refused."""

import itertools
import math
from collections import defaultdict

from torture.history import MS
from torture.task_history import (
    Tasks,
    attempt,
    ending,
    outcome,
    queue_of,
    was_last_attempt,
    way_out,
)
from torture.task_order import ROUNDING, order
from torture.violation import Violation


def _violation(summary, task, *events):
    return Violation("tasks", summary, task.name, [event for event in events if event])


def values(tasks):
    for hold in tasks.deliveries:
        grant, task = hold.grant, tasks.delivered_by(hold.grant)
        if not task:
            yield Violation("tasks", "a value arrived that nobody added", grant.name, [grant])
            continue
        known = task.add or task.offer  # whose id is empty if the library was to choose it
        if known.name not in (grant.name, f"{queue_of(grant)}#"):
            yield _violation("a value arrived under another id", task, known, grant)


def _may_be_finished(task):
    """By its last delivery: an earlier finish that was not confirmed evidently did not count."""
    way, status = outcome(task.deliveries[-1]) if task.deliveries else (None, None)
    return way == "finish" and status != "LOST"


def survivors(tasks):
    """At the end the queues are drained, and what is left is listed."""
    counted = {event.name: event for event in tasks.events("census") if event.status == "OK"}
    listed = {event.name: event for event in tasks.events("listed")}
    for event in listed.values():
        if event.facts["state"] != "dead":
            yield Violation("tasks", "a queue did not drain", event.name, [event])
        elif event.value < int(event.facts["of"]):
            yield Violation("tasks", "a task died with attempts left", event.name, [event])
    for task in tasks.judged:
        census, entry = counted.get(queue_of(task.offer)), listed.get(task.name)
        existed = task.accepted or task.deliveries
        if census and existed and not entry and not task.finish and not _may_be_finished(task):
            last = task.deliveries[-1] if task.deliveries else None
            trail = (last.grant, ending(last)) if last else ()
            yield _violation("an accepted task was lost", task, task.add, *trail, census)
        if entry and entry.facts["state"] == "dead" and task.finish:
            yield _violation("a finished task came back", task, ending(task.finish), entry)


def deliveries(tasks):
    """A task that was added twice shows as one that comes back, or whose attempts start again."""
    for task in tasks.judged:
        if not task.deliveries:
            continue
        first = task.deliveries[0].grant
        if task.refused:
            yield _violation("a refused add was applied", task, task.add, first)
        if first.end + ROUNDING < task.offer.start + task.offer.value * MS:
            yield _violation("a delayed task started early", task, task.offer, first)
        for hold, successor in itertools.pairwise(task.deliveries):
            way, status = outcome(hold)
            put_back = way == "put-back" and status != "LOST"
            if (way, status) == ("finish", "OK"):
                summary = "a finished task came back"
            elif attempt(successor) < attempt(hold) + (not put_back):
                summary = "an attempt was not counted"
            elif was_last_attempt(hold) and not put_back:
                summary = "a task outlived its last attempt"
            else:
                continue
            yield _violation(summary, task, task.add, hold.grant, ending(hold), successor.grant)


def _queued_until(task):
    """At least. Ids are shared only in a queue whose tasks never die."""
    finishes = (hold.leave.start for hold in task.deliveries if way_out(hold) == "finish")
    return min(finishes, default=math.inf)


def _were_both_queued(first, second):
    """For certain. If the adds overlap, either may have reached the store first."""
    adds_overlap = second.add.start <= first.add.end
    until = min(_queued_until(first), _queued_until(second) if adds_overlap else math.inf)
    return first.add.end <= second.add.end < until


def ids(tasks):
    namesakes = defaultdict(list)
    for task in tasks.by_value.values():
        if not task.refused:
            namesakes[task.name].append(task)
    for task in tasks.judged:
        if not task.add:
            continue
        others = [other for other in namesakes[task.name] if other is not task]
        others = [other for other in others if other.offer.start <= task.add.end]
        if task.add.status == "CONFLICT":
            if not any(other.excused or task.add.start <= other.gone_by for other in others):
                yield _violation("an id that was not queued was refused", task, task.add)
        elif task.accepted:
            for other in others:
                if other.accepted and not other.excused and _were_both_queued(other, task):
                    yield _violation("a queued id was added twice", task, other.add, task.add)


def doubts(tasks):
    """An add may be in doubt only once the store has been out of reach for a whole timeout=, or
    has refused the password when it was sent again."""
    for add in tasks.events("add"):
        hasty = add.status == "IN_DOUBT" and add.end - add.start < add.value * MS
        if hasty and not tasks.history.meets(add, "password"):
            yield Violation("tasks", "a lost reply left an add in doubt", add.name, [add])


CHECKS = values, survivors, deliveries, ids, doubts, order


def task_promises(history):
    tasks = Tasks(history)
    for check in CHECKS:
        yield from check(tasks)
