"""Following who holds a lock."""

import asyncio
import contextlib
import time
from collections.abc import AsyncIterator, Iterator
from dataclasses import dataclass

from ._errors import Error, NotFound, check
from ._events import Events
from ._native import ffi, lib
from ._session import Opener, Session
from ._threads import collect
from ._values import FOREVER, CData, decode, encode, ms_left


@dataclass(frozen=True)
class Holder:
    """Another client wrote the strings. They are empty, and the numbers 0, when unknown."""

    token: int
    shared: bool
    permits: int
    revoked: bool
    label: str
    user: str
    host: str
    pid: int


@dataclass(frozen=True)
class Report:
    """Who holds a lock, or else the `error` that says why that is unknown."""

    error: Error | None
    _holders: tuple[Holder, ...] = ()

    @property
    def holders(self) -> tuple[Holder, ...]:
        """Empty if the lock is free. It raises `error`, so that unknown never passes for free."""
        if self.error:
            raise self.error
        return self._holders

    def __repr__(self) -> str:
        return f"Report(error={self.error!r})" if self.error else f"Report(holders={self._holders})"


def _copy_holders(lock: CData) -> tuple[Holder, ...]:
    holders = []
    claim = lock.claims
    while claim and claim.held:
        holder = Holder(
            token=claim.token,
            shared=claim.mode == lib.HF_SHARED,
            permits=claim.permits,
            revoked=bool(claim.revoked),
            label=decode(claim.label),
            user=decode(claim.user),
            host=decode(claim.host),
            pid=claim.pid,
        )
        holders.append(holder)
        claim = claim.next
    return tuple(holders)


def holders_of(session: Session, name: str) -> tuple[Holder, ...]:
    args = (encode(name, "name"),)
    try:
        return collect(session, lib.hf_inspect, args, "hf_lock_info", _copy_holders)[0]
    except NotFound:
        return ()


class Watch:
    """What Client.watch() gives: use it with `for` or `async for`."""

    def __init__(self, opener: Opener, name: str, wait_ms: int) -> None:
        self._opener = opener
        self._c_name = encode(name, "name")
        self._wait_ms = wait_ms

    def _steps(self, events: Events) -> Iterator[Report | int]:
        """Gives each report, and between them how many milliseconds to sleep at most."""
        started, reported = time.monotonic(), False
        check(lib.hf_watch_start(events.pointer, self._c_name, ffi.NULL, ffi.NULL))
        while left := ms_left(self._wait_ms, started) if reported else FOREVER:
            if events.session.inherited:
                raise Error("a watch does not go on in a forked child; start another")
            if not events.read():
                yield left
                continue
            error = events.error()
            if error and events.event.kind != lib.HF_EVENT_WATCH:
                raise error
            reported = True
            yield Report(error) if error else Report(None, _copy_holders(events.event.lock))

    def __iter__(self) -> Iterator[Report]:
        with Events(self._opener.session()) as events:
            for step in self._steps(events):
                if isinstance(step, Report):
                    yield step
                else:
                    events.sleep(step)

    async def __aiter__(self) -> AsyncIterator[Report]:
        with Events(self._opener.session()) as events:
            for step in self._steps(events):
                if isinstance(step, Report):
                    yield step
                else:
                    await _sleep(events, step)


async def _sleep(events: Events, ms: int) -> None:
    loop, readable = asyncio.get_running_loop(), asyncio.Event()
    loop.add_reader(events.fd, readable.set)
    try:
        with contextlib.suppress(TimeoutError):
            async with asyncio.timeout(None if ms == FOREVER else ms / 1000):
                await readable.wait()
    finally:
        loop.remove_reader(events.fd)
