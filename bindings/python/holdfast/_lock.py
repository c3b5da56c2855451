"""Exclusive locks, shared locks and semaphores."""

import threading
import time

from ._errors import check
from ._hold import Hold
from ._native import lib
from ._owners import new_owner
from ._request import EventRequest
from ._session import Opener
from ._values import CData, encode, ms_left, new_struct


class LockOptions:
    """An hf_lock_options but for its owner, with the memory that it points to."""

    def __init__(self, reentrant: bool = True, **fields: object) -> None:
        self._reentrant = reentrant
        self._fields = {name: value for name, value in fields.items() if value}

    def for_owner(self, owner: int) -> CData:
        options = new_struct("hf_lock_options *")
        options.owner = owner if self._reentrant else new_owner()
        for name, value in self._fields.items():
            setattr(options, name, value)
        return options


class Lock(EventRequest[Hold]):
    """What Client.lock() gives: use it with `with` or `async with`."""

    def __init__(self, opener: Opener, name: str, wait_ms: int, options: LockOptions) -> None:
        super().__init__()
        self.name = name
        self._c_name = encode(name, "name")
        self._opener = opener
        self._wait_ms = wait_ms
        self._options = options

    def _new_hold(self, owner: int) -> Hold:
        return Hold(self._opener, self.name, owner)

    def _start(self, hold: Hold, wait_ms: int, events: CData, tag: CData, request: CData) -> int:
        options = self._options.for_owner(hold._owner)
        status: int = lib.hf_lock_start(events, self._c_name, wait_ms, options, tag, request)
        return status

    def _take(self, hold: Hold) -> None:
        """hf_lock() is the quickest way to a free lock, but the main thread must not stay in it,
        since Python runs signal handlers there. So it does the real waiting for an event."""
        session = hold._session
        leaves_early = self._wait_ms > 1 and threading.get_native_id() == session.pid
        started = time.monotonic()
        status = lib.hf_lock(
            session.client,
            self._c_name,
            1 if leaves_early else self._wait_ms,
            self._options.for_owner(hold._owner),
            hold._pointer,
        )
        if status and leaves_early and (left := ms_left(self._wait_ms, started)):
            self._take_by_event(hold, left)
        else:
            check(status)
