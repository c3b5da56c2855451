"""The life of each task in a history.

A delivery is a hold of the name QUEUE#ID, so `check`, `leave`, `unlock`, `job` and `alive` are as
in history.py. A line's DETAIL starts with its facts, each as `key=text`.

    KIND            VALUE                FACTS
    add-offer       the delay, in ms     value api (before an add; the ID may be empty)
    add             timeout=, in ms      value api
    ask                                  (a take from the queue NAME is about to be called)
    take            the wait, in ms      value attempt of lease retry (NAME is QUEUE if it failed)
    take-last       the same, with `drain`
    take-start      the same, from hf_task_take_start
    take-cancelled  the same, after hf_request_cancel returned HF_OK
    job                                  value attempt (under `holdfast task work`)
    leave, unlock                        by: finish, fail, put-back or unlock
    listed          its attempts         state of (the task is still there at the end)
    census                               (every task of the queue NAME has been listed)

`value` is a digest of the task's value. Values are random, so it tells each add from every other.
`of` is how many attempts the queue allows. `retry` is the delay after a first failure, in ms.
"""

import math
from dataclasses import dataclass, field

from torture.history import Event


def queue_of(event):
    return event.name.partition("#")[0]


def way_out(hold):
    return hold.leave.facts.get("by", "unlock") if hold.leave else None


def ending(hold):
    """The result of the call that ended the delivery. A job has none, nor has a killed worker."""
    return next((event for event in hold.events if event.kind == "unlock"), None)


def outcome(hold):
    """The way in which it was ended, and the status."""
    return way_out(hold), (end := ending(hold)) and end.status


def attempt(hold):
    return int(hold.grant.facts["attempt"])


def was_last_attempt(hold):
    return attempt(hold) >= float(hold.grant.facts.get("of", math.inf))


@dataclass(slots=True)
class Task:
    offer: Event
    add: Event | None = None  # the result, unless its producer was killed first
    deliveries: list = field(default_factory=list)  # by token
    excused: bool = False  # the store was made to forget something of it

    @property
    def name(self):
        return self.deliveries[0].grant.name if self.deliveries else (self.add or self.offer).name

    @property
    def accepted(self):
        return bool(self.add) and self.add.status == "OK"

    @property
    def refused(self):
        return bool(self.add) and self.add.status not in ("OK", "IN_DOUBT")

    @property
    def finish(self):
        """The first delivery whose finish the store confirmed."""
        return next((hold for hold in self.deliveries if outcome(hold) == ("finish", "OK")), None)

    @property
    def gone_by(self):
        return ending(finish).end if (finish := self.finish) else math.inf

    def is_older_than(self, other):
        """For certain. Adds that one client starts without blocking keep their order."""
        mine, theirs = self.offer, other.offer
        if not self.accepted:
            return False
        in_one_loop = mine.process == theirs.process and (
            mine.facts["api"] == theirs.facts["api"] == "events"
        )
        return (mine.start if in_one_loop else self.add.end) < theirs.start


def _is_excused(history, task):
    """After `tasks`, the store lacks what was done in the window. After `earlier-tasks`, it may
    lack anything from before the window's end."""
    born = task.offer.start
    return any(born <= end for _, end in history.windows["earlier-tasks"]) or any(
        born <= end and start <= task.gone_by for start, end in history.windows["tasks"]
    )


class Tasks:
    def __init__(self, history):
        self.history = history
        self.by_value = {}
        for event in history.events:
            if event.kind == "add-offer":
                self.by_value[event.facts["value"]] = Task(event)
            elif event.kind == "add":
                self.by_value[event.facts["value"]].add = event
        self.deliveries = [hold for hold in history.holds if hold.is_delivery]
        for hold in sorted(self.deliveries, key=lambda hold: hold.grant.token):
            if task := self.delivered_by(hold.grant):
                task.deliveries.append(hold)
        for task in self.by_value.values():
            task.excused = _is_excused(history, task)
        self.judged = [task for task in self.by_value.values() if not task.excused]

    def delivered_by(self, grant):
        return self.by_value.get(grant.facts.get("value"))

    def events(self, *kinds):
        return [event for event in self.history.events if event.kind in kinds]

    def killed_by(self, event):
        """When the process of this event was dead for certain: at the end of its next kill."""
        kills = (f for f in self.history.faults if (f.name, f.detail) == ("kill", event.client))
        return min((kill.end for kill in kills if kill.end >= event.end), default=math.inf)
