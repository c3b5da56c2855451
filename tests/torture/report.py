"""A violation in words."""

from torture.history import LOCKS, SECOND, promised
from torture.timeline import draw

SHOWN = 5  # kinds of violation; the first of each tells most
FAULTS_BEFORE = 4 * SECOND


def _seconds(history, time):
    return f"{(time - history.origin) / SECOND:.6f}"


def _what(history, event):
    if event.kind == "fault":
        return f"fault: {event.name} of {event.detail}"
    if event.process == "harness":
        return f"{event.kind} {event.name} {event.value or ''} {event.detail}"
    text = f"{event.kind} {event.mode} token {event.token}: {event.status}"
    if event.kind in LOCKS:
        text += f" (wait {event.value} ms)"
    elif event.kind == "add-offer":
        text = f"add-offer (delay {event.value} ms)"
    elif event.kind in ("add", "listed", "census"):
        text = f"{event.kind}: {event.status}"
    elif event.kind == "check" and event.status == "OK":
        text += f", promised until {_seconds(history, promised(event))}"
    elif event.kind in ("read", "reenter") and event.status == "OK":
        text += f", gave {event.value}"
    return f"{text} {event.detail}"


def describe(history, violation):
    first = min(event.start for event in violation.events)
    first = max(first, violation.time - 4 * FAULTS_BEFORE) - FAULTS_BEFORE
    faults = [f for f in history.faults if f.start <= violation.time and f.end >= first]
    lines = [f"{violation.promise}: {violation.summary} ({violation.name})"]
    for event in sorted({*violation.events, *faults}, key=lambda event: event.start):
        times = f"{_seconds(history, event.start):>11} {_seconds(history, event.end):>11}"
        who = "" if event.process == "harness" else f"{event.process}/{event.thread}"
        lines.append(f"  {times}  {who:<18} {_what(history, event)}".rstrip())
    return "\n".join(lines)


def report(history, violations, folder):
    """Describes the first violation of each kind, and draws it in `folder`."""
    firsts = {}
    for violation in violations:
        firsts.setdefault(violation.summary, violation)
    parts = []
    for number, violation in enumerate(list(firsts.values())[:SHOWN], 1):
        picture = folder / f"violation-{number}.svg"
        picture.write_text(draw(history, violation))
        parts.append(f"{describe(history, violation)}\n  timeline: {picture}")
    return "\n\n".join(parts)
