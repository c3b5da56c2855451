"""What happened in a round: a folder with a file of events for each process.

A line is `START END THREAD KIND NAME MODE TOKEN STATUS VALUE [DETAIL]`. Times are microseconds
since boot, taken before and after a call. MODE is `x`, or `s` and a limit (0 for none).

    KIND               VALUE
    lock, lock-all     the wait, in ms
    lock-until-cancel  the ms until the cancel fires
    start              the wait, in ms (hf_lock_start; END is when its event was read)
    start-cancelled    the same, after hf_request_cancel returned HF_OK
    start-until-cancel as lock-until-cancel
    lost-event         the token of the event's hold (TOKEN is that of its tag's request)
    stray-event        the kind of an event that no request was waiting for
    drained            (a check has said LOST, and every event has been read since)
    check              the ms for which the library promises the hold, counted from START
    reenter            the inner hold's token
    leave              (an unlock is about to be called)
    unlock
    trespass           (an unlock by another thread, or a second one)
    abandon            the lease, in ms (the owning thread has exited)
    job, alive         (a job under `holdfast run` has started, is running)
    read               the token of the record's writer; 0 if there is none
    offer              (a write is about to be sent)
    write

task_history.py has the lines about tasks. The harness adds these:

    fault              (NAME is its kind, DETAIL its target)
    forget             the ms after END for which the docs give up the promises in DETAIL (the
                       store was made to forget what it had acknowledged)
    two-primaries      as forget, for an early loss alone (client NAME could reach two writable
                       servers, only one of which has the latest holds)
    exit               the status of a `holdfast run` that was not killed
    stopped            the same, for one that a fault told to stop
    work-exit          the same, for a `holdfast task work` that failed or was told to stop
    drain-exit         the same, with --drain and no fault
    crash              (NAME died or printed DETAIL)
    stuck              (NAME did not answer)
    residue            (the store still had DETAIL after every client had long been idle)
"""

import contextlib
import re
import sys
import threading
from collections import defaultdict
from dataclasses import dataclass, field
from typing import NamedTuple

from harness.process import now

MS = 1000
SECOND = 1000 * MS
STARTS = ("start", "start-cancelled", "start-until-cancel")
TAKES = ("take", "take-last", "take-start", "take-cancelled")
LOCKS = ("lock", "lock-all", "lock-until-cancel", *STARTS, *TAKES)  # the calls that give a hold
FACTS = re.compile(r"(?:[a-z]+=[\w-]+(?: |$))*")


class Event(NamedTuple):
    process: str
    start: int
    end: int
    thread: str
    kind: str
    name: str
    mode: str
    token: int
    status: str
    value: int
    detail: str

    @property
    def client(self):
        """The same for each process that a client has been, however often it was killed."""
        return self.process.rpartition("-")[0]

    @property
    def facts(self):
        return dict(word.split("=") for word in FACTS.match(self.detail)[0].split())


def parse(process, lines):
    same = sys.intern  # a long round has millions of events
    for line in lines:
        if not line.endswith("\n"):  # cut short by a kill
            return
        start, end, thread, kind, name, mode, token, status, value, detail = line.split(" ", 9)
        yield Event(
            process,
            int(start),
            int(end),
            same(thread),
            same(kind),
            same(name),
            same(mode),
            int(token),
            same(status),
            int(value),
            same(detail[:-1]),
        )


@dataclass(slots=True)
class Hold:
    """It is valid from `start` until `end`: what the library promised, or what a job ran for."""

    grant: Event
    start: int
    end: int
    promise: Event | None = None  # the event that reaches furthest
    leave: Event | None = None
    events: list = field(default_factory=list)

    @property
    def is_delivery(self):
        return "#" in self.grant.name

    @property
    def valid(self):
        return self.start < self.end

    @property
    def evidence(self):
        return [event for event in (self.grant, self.promise, self.leave) if event]


def promised(event):
    return event.start + event.value * MS


def _holds(events):
    latest = {}
    for event in events:
        owner = event.process, event.thread, event.name
        if event.kind == "job" or (event.kind in LOCKS and event.status == "OK"):
            latest[owner] = Hold(event, event.end, event.end)
            yield latest[owner]
        elif event.token and (hold := latest.get(owner)) and hold.grant.token == event.token:
            hold.events.append(event)
            if event.kind in ("check", "alive") and event.status == "OK":
                if promised(event) > hold.end:
                    hold.end, hold.promise = promised(event), event
            elif event.kind == "leave":
                hold.end, hold.leave = min(hold.end, event.start), event


class History:
    """`events` are in the order in which each process wrote them."""

    def __init__(self, events):
        self.events = list(events)
        self.holds = list(_holds(self.events))
        self.faults = [event for event in self.events if event.kind == "fault"]
        self.windows = defaultdict(list)  # when each promise, or (promise, client), was given up
        for event in self.events:
            if event.kind in ("forget", "two-primaries"):
                keys = event.detail.split() if event.kind == "forget" else [("P2", event.name)]
                for key in keys:
                    self.windows[key].append((event.start, event.end + event.value * MS))
        self.origin = min((event.start for event in self.events), default=0)

    def meets(self, event, kind):
        """Whether a fault of this kind lasted for some of the event's time."""
        return any(
            fault.name == kind and fault.start <= event.end and event.start <= fault.end
            for fault in self.faults
        )

    @classmethod
    def read(cls, folder):
        def events():
            for path in sorted(folder.glob("*.events")):
                with open(path, errors="replace") as lines:
                    yield from parse(path.stem, lines)

        return cls(events())


def clock():
    return int(now() * SECOND)


class Journal:
    """The harness's part of the history."""

    def __init__(self, folder):
        folder.mkdir(parents=True, exist_ok=True)
        self.folder = folder
        self._lock = threading.Lock()

    def note(self, kind, name, detail="", start=None, value=0):
        end = clock()
        detail = " ".join(detail.split())
        with self._lock, open(self.folder / "harness.events", "a") as file:
            file.write(f"{start or end} {end} 0 {kind} {name} - 0 OK {value} {detail}\n")

    @contextlib.contextmanager
    def forgetting(self, seconds, *promises):
        """Around a step that makes the store forget records, and break these for `seconds`."""
        start = clock()
        yield
        self.note("forget", "store", " ".join((*promises, "fence")), start, round(seconds * 1000))
