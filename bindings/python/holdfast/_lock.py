"""Exclusive locks, shared locks and semaphores."""

import functools
import threading
import time

from ._errors import check
from ._hold import Hold
from ._native import ffi, lib
from ._owners import new_owner
from ._request import EventRequest
from ._session import Opener
from ._values import (
    CData,
    Duration,
    c_string,
    ms_left,
    new_struct,
    option_count,
    option_ms,
    wait_ms,
)


class LockOptions:
    """The options of Client.lock() as C takes them. They never change."""

    def __init__(
        self,
        wait: Duration | None,
        lease: Duration | None,
        max_hold: Duration | None,
        label: str | None,
        shared: bool = False,
        limit: int | None = None,
        permits: int | None = None,
        reentrant: bool = True,
    ) -> None:
        self.wait_ms = wait_ms(wait)
        self.reentrant = reentrant
        self.struct = struct = new_struct("hf_lock_options *")[0]
        struct.mode = lib.HF_SHARED if shared or limit is not None else lib.HF_EXCLUSIVE
        struct.limit = option_count(limit, "limit")
        struct.permits = option_count(permits, "permits")
        struct.lease_ms = option_ms(lease, "lease")
        struct.max_hold_ms = option_ms(max_hold, "max_hold")
        struct.label = self._label = c_string(label, "label")

    def copy(self) -> CData:
        return ffi.new("hf_lock_options *", self.struct)


# A program locks in a few ways, and converting them anew would add a tenth to each grant's time.
lock_options = functools.lru_cache(typed=True)(LockOptions)


class Lock(EventRequest[Hold]):
    """What Client.lock() gives: use it with `with` or `async with`."""

    _hold_type = Hold

    def __init__(self, opener: Opener, name: str, options: LockOptions) -> None:
        super().__init__(opener, name, options.wait_ms)
        self._options = options

    def _start(self, hold: Hold, wait_ms: int, events: CData, tag: CData, request: CData) -> int:
        options = self._options
        owner = hold._owner if options.reentrant else new_owner()
        status: int = lib.start_lock_as(
            owner, events, self._c_name, wait_ms, options.struct, tag, request
        )
        return status

    def _take(self, hold: Hold) -> None:
        """hf_lock() is the quickest way to a free lock, but the main thread must not stay in it,
        since Python runs signal handlers there. So it does the real waiting for an event."""
        session, options = hold._session, self._options
        leaves_early = self._wait_ms > 1 and threading.get_native_id() == session.pid
        started = time.monotonic()
        status = lib.lock_as(
            hold._owner if options.reentrant else new_owner(),
            session.client,
            self._c_name,
            1 if leaves_early else self._wait_ms,
            options.struct,
            hold._pointer,
        )
        if not status:
            return
        if leaves_early and (left := ms_left(self._wait_ms, started)):
            self._take_by_event(hold, left)
        else:
            check(status)
