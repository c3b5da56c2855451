"""What can be done to a client or to its link. deployments/ has what is done to servers.

A fault is a context manager that strikes on entry and heals on exit. One that waits for a request
gives a function that says whether it met any.
"""

import contextlib
import itertools
import threading
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from typing import NamedTuple

from torture.history import clock

LEASE = 2  # seconds

BRIEF = (0.1, 0.4)
ABOUT_A_LEASE = (0.2 * LEASE, 1.5 * LEASE)
PAST_THE_LEASE = (1.1 * LEASE, 1.6 * LEASE)


class Fault(NamedTuple):
    kind: str
    target: str
    strike: Callable
    lengths: tuple = ABOUT_A_LEASE


@contextlib.contextmanager
def between(strike, heal):
    strike()
    try:
        yield
    finally:
        heal()


@contextlib.contextmanager
def repeatedly(action, pause=0.02):
    """Calls action() again and again, in the background. It gives how many things it struck."""
    healed = threading.Event()

    def repeat():
        count = action()
        while not healed.wait(pause):
            count += action()
        return count

    with ThreadPoolExecutor(1) as pool:
        total = pool.submit(repeat)
        try:
            yield total.result
        finally:
            healed.set()


@contextlib.contextmanager
def _trap(link, arm):
    before = link.faults
    arm()
    try:
        yield lambda: link.faults > before
    finally:
        link.heal()
        link.deliver_late()


def _link_faults(link):
    delays = itertools.cycle((0.05, 0.3 * LEASE, 0.8 * LEASE))

    def delay():
        link.reply_delay = next(delays)

    def refuse():
        link.refusing = True
        link.reset()

    yield "delay", lambda: between(delay, link.heal), ABOUT_A_LEASE
    yield "silence", lambda: between(link.cut, link.heal), ABOUT_A_LEASE
    yield "reset", lambda: between(refuse, link.heal), (0, 0.3)
    yield "drop-request", lambda: _trap(link, link.drop_request), BRIEF
    yield "drop-reply", lambda: _trap(link, link.drop_reply), BRIEF
    yield "late-request", lambda: _trap(link, link.hold_request), ABOUT_A_LEASE


@contextlib.contextmanager
def _knock_out(client, strike, heal):
    with client.awake, between(strike, heal):
        yield


def _client_faults(client):
    yield "kill", lambda: _knock_out(client, client.kill, client.start), BRIEF
    yield "pause", lambda: _knock_out(client, client.pause, client.resume), PAST_THE_LEASE
    if wall := client.wall_clock:
        for kind, offset in ("clock-ahead", "+1h"), ("clock-behind", "-1h"):
            step = lambda to=offset: between(lambda: wall.set(to), lambda: wall.set("+0"))  # noqa: E731
            yield kind, step, PAST_THE_LEASE
    if client.link:
        yield from _link_faults(client.link)


def client_faults(client):
    return [Fault(kind, client.name, *rest) for kind, *rest in _client_faults(client)]


def inject(journal, fault, during):
    """Strikes, calls during(), heals, and records the fault unless it met nothing."""
    start = clock()
    with fault.strike() as struck:
        during()
    if not struck or struck():
        journal.note("fault", fault.kind, fault.target, start)
