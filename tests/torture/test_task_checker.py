"""The checks of tasks on small histories, each a step to either side of a promise."""

from xml.etree import ElementTree

import pytest

from torture.checker import check
from torture.history import History
from torture.report import report
from torture.tasks import figures
from torture.test_checker import event, fault, one


def add(start, value, status="OK", end=None, key=None, delay=0, who="p", api="blocking"):
    """Its id is its value, unless it has a key. With no status, the producer was killed."""
    fields = {"name": f"q#{key or value}", "detail": f"value={value} api={api}"}
    offer = one(who, start, "add-offer", value=delay, **fields)
    return offer + (one(who, start, "add", 0, status, 2000, end, **fields) if status else [])


def take(who, start, value, leave=None, by="finish", status="OK", attempt=1, key=None, asked=None):
    """Its token is its start, its lease 1 s, and the queue allows three attempts."""
    name = f"q#{key or value}"
    facts = f"value={value} attempt={attempt} of=3 lease=1000 retry=100"
    events = one(who, asked or start, "take", start, value=5000, end=start, name=name, detail=facts)
    events += one(who, start, "check", start, value=1000, name=name)
    if leave:
        events += one(who, leave, "leave", start, name=name, detail=f"by={by}")
        events += one(who, leave, "unlock", start, status, name=name, detail=f"by={by}")
    return events


def job(who, start, value, leave, by="finish", attempt=1):
    name = f"q#{value}"
    return [
        event(who, start, "job", start, name=name, detail=f"value={value} attempt={attempt}"),
        event(who, leave, "alive", start, name=name),
        event(who, leave, "leave", start, name=name, detail=f"by={by}"),
    ]


def nothing(who, start, status="BUSY", end=None):
    return one(who, start, "take", status=status, end=end, name="q")


def listed(value, state, attempts=3):
    facts = f"state={state} of=3"
    return one("z", 9000, "listed", value=attempts, name=f"q#{value}", detail=facts)


def forget(promise):
    """A window from 100 to 1110."""
    return one("harness", 100, "forget", value=1000, end=110, detail=promise)


END = one("z", 9000, "census", name="q")
A = add(1, "a")
A_DONE = A + take("w", 10, "a", 20)
A_AND_B = A + add(2, "b")
B_FIRST = take("w", 10, "b", 20) + take("w", 30, "a", 40)
A_DELAYED = add(1, "a", delay=2) + add(2, "c") + add(3, "b")
A_HELD = A + take("w", 10, "a")
A_ORPHANED = A_HELD + fault(100, 200, "kill", "w")
A_FINISHED_LATE = A + take("w", 10, "a", 1500, status="LOST")
A_FAILED = A + take("w", 10, "a", 20, "fail")
A_AS_K = add(1, "a", key="k")
A_DONE_AS_K = A_AS_K + take("w", 10, "a", 20, key="k")
A_BURST = add(1, "a", end=5, api="events") + add(2, "b", end=5, api="events")

SOUND = {
    "added and finished": A_DONE + END,
    "not yet drained": A,
    "dead": A + listed("a", "dead") + END,
    "finished by a job": A + job("j", 10, "a", 20) + END,
    "a job whose finish did not count": A
    + job("j", 10, "a", 20)
    + job("k", 30, "a", 40, attempt=2),
    "an unconfirmed finish that counted": A + take("w", 10, "a", 20, status="UNAVAILABLE") + END,
    "an unconfirmed finish that did not": A
    + take("w", 10, "a", 20, status="UNAVAILABLE")
    + take("v", 1100, "a", 1200, attempt=2),
    "a late finish, and a successor": A_FINISHED_LATE + take("v", 1100, "a", 1600, attempt=2) + END,
    "put back": A + take("w", 10, "a", 20, "put-back") + take("w", 30, "a", 40) + END,
    "a refused add": add(1, "a", "UNAVAILABLE") + END,
    "a long outage leaves a doubt": add(1, "a", "IN_DOUBT", end=2001) + END,
    "so does a refused password": add(1, "a", "IN_DOUBT", 5) + fault(4, 9, "password", "server"),
    "a doubtful add that applied": add(1, "a", "IN_DOUBT", 2001) + take("w", 10, "a", 20) + END,
    "a killed producer's add applied": add(1, "a", None) + take("w", 10, "a", 20) + END,
    "a delay that was kept": add(1, "a", delay=100) + nothing("w", 50) + take("w", 101, "a", 110),
    "a queued id is refused": A_DONE_AS_K + add(15, "b", "CONFLICT", key="k"),
    "a doubtful add may hold an id": add(1, "a", None, key="k") + add(15, "b", "CONFLICT", key="k"),
    "a finished id is added again": A_DONE_AS_K + add(21, "b", key="k"),
    "a slow add of an id that came and went": add(1, "b", end=50, key="k", who="o") + A_DONE_AS_K,
    "oldest first": A_AND_B + take("w", 10, "a", 20) + take("w", 30, "b", 40),
    "adds that overlap": add(1, "a", end=5) + add(2, "b", who="o") + B_FIRST,
    "takes that overlap": A_AND_B + take("w", 10, "b", 20) + take("v", 30, "a", 40, asked=9),
    "a delayed task is passed": add(1, "a", delay=20) + add(2, "b") + B_FIRST,
    "a failed task is passed": A_FAILED + nothing("v", 110) + take("w", 130, "a", attempt=2),
    "two takes notice a delay's end": A_DELAYED + B_FIRST + take("v", 12, "c", 14, asked=9),
    "an add of its id hides a task": A_AND_B + B_FIRST + add(9, "c", "CONFLICT", 11, key="a"),
    "an unheard delivery": A_AND_B + take("w", 10, "b", 20) + take("w", 2000, "a", attempt=2),
    "a failed take may hide one": A_AND_B + B_FIRST + nothing("v", 5, "UNAVAILABLE"),
    "an unanswered take may hide one": A_AND_B + B_FIRST + one("v", 5, "ask", name="q"),
    "a dead worker's lease": A_ORPHANED + nothing("v", 2200) + take("v", 2300, "a", attempt=2),
    "lost in a window": A + forget("tasks") + END,
    "lost with the log": A_DONE + take("w", 2000, "a", 2010) + forget("earlier-tasks") + END,
}

LOST = "an accepted task was lost"
CAME_BACK = "a finished task came back"
TWICE = "a queued id was added twice"
NEWER = "a newer task started first"
UNSOUND = {
    "never delivered": (A + END, LOST),
    "gone after a failure": (A_FAILED + END, LOST),
    "gone with its worker": (A_ORPHANED + END, LOST),
    "gone after a job failed": (A + job("j", 10, "a", 20, "fail") + END, LOST),
    "a late finish counted": (A_FINISHED_LATE + END, LOST),
    "a late finish ended the successor": (
        A_FINISHED_LATE + take("v", 1100, "a", 1600, "fail", attempt=2) + END,
        LOST,
    ),
    "lost after a window": (add(1200, "a") + forget("tasks earlier-tasks") + END, LOST),
    "lost in a window for locks": (A + forget("P1 P2 P3 fence") + END, LOST),
    "a late finish said OK": (
        A_HELD
        + one("w", 1010, "check", 10, "LOST", name="q#a")
        + one("w", 1500, "unlock", 10, name="q#a"),
        "a lost hold came back",
    ),
    "two workers at once": (
        A_HELD + take("v", 500, "a", 600, attempt=2),
        "conflicting holds were valid at once",
    ),
    "a job beside a worker": (
        A_HELD + job("j", 500, "a", 600, attempt=2),
        "conflicting holds were valid at once",
    ),
    "a token fell": (
        A
        + take("w", 30, "a", 40, "put-back")
        + [e._replace(token=5) for e in take("v", 50, "a", 60, "put-back")],
        "a token did not rise",
    ),
    "still running": (A_HELD + listed("a", "running") + END, "a queue did not drain"),
    "dead too soon": (A + listed("a", "dead", 2) + END, "a task died with attempts left"),
    "finished and dead": (A_DONE + listed("a", "dead") + END, CAME_BACK),
    "a resent add came after the finish": (A_DONE + take("w", 30, "a", 40), CAME_BACK),
    "finished before a window": (A_DONE + take("w", 30, "a", 40) + forget("tasks"), CAME_BACK),
    "attempts start again": (A_FAILED + take("w", 200, "a"), "an attempt was not counted"),
    "a fourth attempt": (
        A + take("w", 10, "a", 20, "fail", attempt=3) + take("w", 900, "a", attempt=4),
        "a task outlived its last attempt",
    ),
    "refused and delivered": (
        add(1, "a", "UNAVAILABLE") + take("w", 10, "a", 20),
        "a refused add was applied",
    ),
    "in doubt at once": (add(1, "a", "IN_DOUBT", end=2000), "a lost reply left an add in doubt"),
    "a new id is refused": (add(1, "a", "CONFLICT"), "an id that was not queued was refused"),
    "a finished id is refused": (
        A_DONE_AS_K + add(21, "b", "CONFLICT", key="k"),
        "an id that was not queued was refused",
    ),
    "a ready id is added": (A_AS_K + add(5, "b", key="k"), TWICE),
    "a running id is added": (A_DONE_AS_K + add(15, "b", key="k"), TWICE),
    "two adds of an id race": (
        add(1, "a", end=5, key="k") + add(2, "b", end=6, key="k", who="o"),
        TWICE,
    ),
    "a changed value": (A + take("w", 10, "x", 20, key="a"), "a value arrived that nobody added"),
    "another's value": (A + take("w", 10, "a", 20, key="b"), "a value arrived under another id"),
    "early": (add(1, "a", delay=100) + take("w", 90, "a", 110), "a delayed task started early"),
    "newest first": (A_AND_B + B_FIRST, NEWER),
    "a burst out of order": (A_BURST + B_FIRST, NEWER),
    "a delay that ended long ago": (A_DELAYED + B_FIRST + take("v", 7, "c", 9, asked=4), NEWER),
    "put back at the end": (A_AND_B + take("v", 3, "a", 4, "put-back") + B_FIRST, NEWER),
    "a failed take hides only one": (
        A_AND_B
        + add(3, "c")
        + nothing("v", 5, "UNAVAILABLE")
        + take("w", 10, "c", 20)
        + take("w", 30, "a", 40)
        + take("w", 50, "b", 60),
        NEWER,
    ),
    "busy beside a ready task": (
        A + nothing("v", 5) + take("w", 10, "a", 20),
        "a take found nothing although a task was ready",
    ),
    "a dead worker's task is late": (
        A_ORPHANED + nothing("v", 2210) + take("v", 2300, "a", attempt=2),
        "a dead worker's task did not return in time",
    ),
    "a drain fails": (
        one("harness", 1, "drain-exit", value=69),
        "holdfast task work exited with 69",
    ),
}


@pytest.mark.parametrize("events", SOUND.values(), ids=SOUND)
def test_a_sound_history_of_tasks_passes(events):
    assert check(History(events)) == []


@pytest.mark.parametrize(("events", "summary"), UNSOUND.values(), ids=UNSOUND)
def test_an_unsound_history_of_tasks_is_reported_and_drawn(events, summary, tmp_path):
    history = History(events)
    violations = check(history)
    assert [violation.summary for violation in violations] == [summary]
    assert summary in report(history, violations, tmp_path)
    ElementTree.parse(tmp_path / "violation-1.svg")


def test_the_figures_count_what_a_round_must_show():
    again = take("v", 1100, "a", 1600, attempt=2) + take("v", 1700, "b", 1800)
    counts = figures(History(A_FINISHED_LATE + add(2, "b") + again + END))
    assert (counts.added, counts.deliveries, counts.again, counts.late_finishes) == (2, 3, 1, 1)
    assert (counts.choices, counts.queues_counted) == (2, 1)
