"""Judges a history by the promises alone. It knows nothing of the library's code or of any store.

Checks of safety allow no slack: each uses only the bounds that the timestamps prove. Checks of
progress allow so much that only a broken product fails them, however busy the machine is.

Where a store was made to forget, or a client could reach two primaries, the history names the
promises that the docs give up, and a window of time. Nothing else is excused.
"""

import bisect
import dataclasses
import heapq
import itertools
from collections import defaultdict
from signal import SIGKILL, SIGTERM

from torture.history import LOCKS, MS, SECOND, promised
from torture.task_checker import task_promises
from torture.violation import Violation

OVERRUN = 20 * SECOND  # by which a call may outlast its wait
STARVATION = 40 * SECOND  # of waiting without a fault: leases, the holds ahead, and slack

EXPECTED = {
    "lock": {"OK", "BUSY", "UNAVAILABLE"},
    "lock-all": {"OK", "BUSY", "UNAVAILABLE", "LOST"},
    "lock-until-cancel": {"OK", "CANCELLED"},
    "start": {"OK", "BUSY", "UNAVAILABLE", "LOST"},
    "start-cancelled": {"CANCELLED"},
    "start-until-cancel": {"OK", "CANCELLED", "LOST"},
    "add": {"OK", "CONFLICT", "UNAVAILABLE", "IN_DOUBT"},
    "take": {"OK", "BUSY", "UNAVAILABLE"},
    "take-last": {"OK", "BUSY", "UNAVAILABLE", "NOT_FOUND"},
    "take-start": {"OK", "BUSY", "UNAVAILABLE", "LOST"},
    "take-cancelled": {"CANCELLED"},
    "census": {"OK"},
    "lost-event": {"LOST"},
    "check": {"OK", "LOST"},
    "reenter": {"OK", "LOST"},
    "unlock": {"OK", "LOST", "UNAVAILABLE"},
    "trespass": {"NOT_OWNER"},
    "read": {"OK", "NOT_FOUND", "FENCED", "UNAVAILABLE"},
    "write": {"OK", "FENCED", "UNAVAILABLE", "IN_DOUBT"},
}
EXPECTED_EXITS = {
    "exit": {0, 69, 75, 125},
    "stopped": {125, 128 + SIGKILL, 128 + SIGTERM},
    "work-exit": {0, 69, -SIGTERM},  # the last if it had only just started
    "drain-exit": {0},
}
LOGGING_IN = *LOCKS, "unlock", "read", "write", "add"  # the calls that may need a new connection
EXIT_DENIED = 77


def _by_name(items, name_of):
    groups = defaultdict(list)
    for item in items:
        groups[name_of(item)].append(item)
    return groups.items()


class _Highest:
    """Finds the event with the highest token among those that had ended before some time."""

    def __init__(self, events):
        events = sorted(events, key=lambda event: event.end)
        self._ends = [event.end for event in events]
        self._best = list(itertools.accumulate(events, lambda a, b: b if b.token > a.token else a))

    def before(self, time):
        count = bisect.bisect_left(self._ends, time)
        return self._best[count - 1] if count else None


def _is_excused(history, promise, event):
    windows = history.windows[promise] + history.windows[promise, event.client]
    return any(event.start <= end and start <= event.end for start, end in windows)


def _before_window(history, hold):
    """A hold that ends in a window counts only until that opens. One that outlasts it counts in
    full."""
    for start, end in sorted(history.windows["P1"], reverse=True):
        if start < hold.end <= end:
            hold = dataclasses.replace(hold, end=start)
    return hold


def _before_kill(history, hold):
    """Once the store has forgotten a hold, only its living process keeps others out."""
    asked = hold.grant.start
    if any(asked <= end and start <= hold.end for start, end in history.windows["P1-if-killed"]):
        for fault in history.faults:
            if (fault.name, fault.detail) == ("kill", hold.grant.client) and asked <= fault.end:
                return dataclasses.replace(hold, end=min(hold.end, fault.start))
    return hold


def overlaps(history):
    counted = (_before_window(history, _before_kill(history, hold)) for hold in history.holds)
    for name, holds in _by_name((h for h in counted if h.valid), lambda h: h.grant.name):
        active = []
        for index, hold in enumerate(sorted(holds, key=lambda hold: hold.start)):
            while active and active[0][0] <= hold.start:
                heapq.heappop(active)
            others = [other for _, _, other in active]
            rivals = [other for other in others if "x" in (other.grant.mode, hold.grant.mode)]
            if rivals:
                events = rivals[0].evidence + hold.evidence
                yield Violation("P1", "conflicting holds were valid at once", name, events)
            elif others and 0 < int(hold.grant.mode[1:]) <= len(others):
                events = [event for one in (*others, hold) for event in one.evidence]
                yield Violation("P1", "more holders than the limit", name, events)
            heapq.heappush(active, (hold.end, index, hold))


def losses(history):
    """Nothing in a round breaks a lock, so none may end before the time that was promised."""
    for hold in history.holds:
        name = hold.grant.name
        loss = next((event for event in hold.events if event.status == "LOST"), None)
        if not loss:
            continue
        early = hold.promise and loss.end < promised(hold.promise)
        if early and not _is_excused(history, "P2", loss):
            events = [hold.grant, hold.promise, loss]
            yield Violation("P2", "a hold was lost before its deadline", name, events)
        for event in hold.events[hold.events.index(loss) :]:
            if event.kind in ("check", "reenter", "unlock") and event.status != "LOST":
                yield Violation("P2", "a lost hold came back", name, [hold.grant, loss, event])
                break


def loss_events(history):
    """One comes between a hold's grant and its unlock, as soon as the hold is lost. `losses` judges
    whether it came too soon."""
    rightful = set()
    for hold in history.holds:
        told = False
        for event in itertools.takewhile(lambda event: event.kind != "leave", hold.events):
            if event.kind == "lost-event" and event.value == event.token and not told:
                told = True
                rightful.add(id(event))
            elif event.kind == "drained" and not told:
                yield Violation("P2", "a loss gave no event", event.name, [hold.grant, event])
    for event in history.events:
        if event.kind == "lost-event" and id(event) not in rightful:
            yield Violation("P2", "a loss event came out of turn", event.name, [event])


def tokens(history):
    for name, holds in _by_name(history.holds, lambda hold: hold.grant.name):
        of_all = _Highest(hold.grant for hold in holds)
        of_exclusive = _Highest(hold.grant for hold in holds if hold.grant.mode == "x")
        for hold in holds:
            grant = hold.grant
            # A holder that was paused may report its grant after its successors have.
            time = hold.start if hold.promise else grant.start
            earlier = (of_all if grant.mode == "x" else of_exclusive).before(time)
            if grant.token <= 0:
                yield Violation("P3", "a token is not positive", name, [grant])
            elif earlier and earlier.token >= grant.token and not _is_excused(history, "P3", grant):
                yield Violation("P3", "a token did not rise", name, [earlier, grant])
            for event in hold.events:
                if event.kind == "reenter" and event.status == "OK" and event.value != grant.token:
                    yield Violation("P3", "re-entry changed the token", name, [grant, event])


def _reads(name, reads, events, offered):
    """Each hold writes at most once, after its read, and what it writes is its token."""
    writes = {event.token: event for event in events if event.kind == "write"}
    acknowledged = sorted(token for token, write in writes.items() if write.status == "OK")
    for read in reads:
        source = writes.get(read.value)
        if read.value and (name, read.value) not in offered:
            yield Violation("fence", "a read gave what nobody wrote", name, [read])
        elif source and source.status in ("FENCED", "UNAVAILABLE", "DENIED"):
            yield Violation("fence", "a refused write was applied", name, [source, read])
        elif read.value > read.token:
            yield Violation("fence", "a stale token was accepted", name, [source or read, read])
        # A write with a token between the two came before the read, or should have been refused.
        below = bisect.bisect_left(acknowledged, read.token)
        if below and acknowledged[below - 1] > read.value:
            events = [writes[acknowledged[below - 1]], read]
            yield Violation("fence", "an acknowledged write was lost", name, events)


def fences(history):
    """A store that forgets may lose any earlier write, so calls are compared only with those that
    no window separates them from."""

    def name_and_windows_before(event):
        return event.name, sum(end < event.start for _, end in history.windows["fence"])

    offered = {(event.name, event.token) for event in history.events if event.kind == "offer"}
    calls = (event for event in history.events if event.kind in ("read", "write"))
    calls = (event for event in calls if not _is_excused(history, "fence", event))
    for (name, _), events in _by_name(calls, name_and_windows_before):
        accepted = [event for event in events if event.status in ("OK", "NOT_FOUND")]
        seen = _Highest(accepted)
        granted = _Highest(hold.grant for hold in history.holds if hold.grant.name == name)
        for event in accepted:
            if (newer := seen.before(event.start)) and newer.token > event.token:
                yield Violation("fence", "a stale token was accepted", name, [newer, event])
        for event in events:
            if event.status == "FENCED":
                newest = granted.before(event.end)
                if not newest or newest.token <= event.token:
                    yield Violation("fence", "the newest token was refused", name, [event])
        reads = [event for event in accepted if event.kind == "read"]
        yield from _reads(name, reads, events, offered)


def abandoned_holds(history):
    """A renewal that was under way when the owner exited may add one more lease."""
    for hold in history.holds:
        for event in hold.events:
            if event.kind == "abandon" and hold.end > event.end + 2 * event.value * MS:
                events = [hold.grant, event, hold.promise]
                yield Violation("P4", "a hold was renewed for a dead thread", event.name, events)


def _rightly_denied(event, history):
    """The password was not the clients' at some time during the call."""
    if event.kind in ("exit", "work-exit"):
        denied = event.value == EXIT_DENIED
    else:
        denied = event.status == "DENIED" and event.kind in LOGGING_IN
    return denied and history.meets(event, "password")


def statuses(history):
    for event in history.events:
        if _rightly_denied(event, history):
            continue
        if event.kind in EXPECTED and event.status not in EXPECTED[event.kind]:
            promise = "P4" if event.kind in ("trespass", "unlock") else "P5"
            yield Violation(promise, f"{event.kind} gave {event.status}", event.name, [event])
        elif event.kind == "stopped" and event.value == 0:
            yield Violation("P5", "a job that was told to stop ran to its end", event.name, [event])
        elif event.kind in EXPECTED_EXITS and event.value not in EXPECTED_EXITS[event.kind]:
            command = "run" if event.kind in ("exit", "stopped") else "task work"
            summary = f"holdfast {command} exited with {event.value}"
            yield Violation("P5", summary, event.name, [event])


def _longest_calm(start, end, faults):
    longest = 0
    for fault in sorted(faults, key=lambda fault: fault.start):
        if fault.start < end and fault.end > start:
            longest = max(longest, fault.start - start)
            start = fault.end
    return max(longest, end - start)


def waits(history):
    for event in history.events:
        if event.kind not in LOCKS:
            continue
        deadline = promised(event)
        if event.status in ("BUSY", "UNAVAILABLE") and event.end < deadline:
            yield Violation("P5", "a wait ended before its deadline", event.name, [event])
        if event.end - deadline > OVERRUN:
            pauses = [f for f in history.faults if f.name == "pause" and f.detail == event.client]
            if _longest_calm(deadline, event.end, pauses) > OVERRUN:
                yield Violation("P5", "a wait outlasted its deadline", event.name, [event])
        if (
            event.end - event.start > STARVATION
            and _longest_calm(event.start, event.end, history.faults) > STARVATION
        ):
            yield Violation("P6", "a waiter starved although all was healed", event.name, [event])


def mishaps(history):
    kinds = {
        "stuck": ("P5", "a call never returned"),
        "stray-event": ("P5", "an event answered no request"),
        "residue": ("P7", "an unused lock was left on the store"),
        "crash": ("P8", "a client died or printed"),
    }
    for event in history.events:
        if event.kind in kinds:
            yield Violation(*kinds[event.kind], event.name, [event])


CHECKS = overlaps, losses, loss_events, tokens, fences, abandoned_holds, statuses, waits, mishaps


def check(history):
    """Every violation, the earliest first."""
    found = (v for one in (*CHECKS, task_promises) for v in one(history))
    return sorted(found, key=lambda v: v.time)
