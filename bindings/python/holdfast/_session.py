"""The life of a C client. hf_close() must not race with another call, and a client is of no use
after fork(), while a Python program may close, fork or exit at any moment."""

import atexit
import os
import threading
import weakref
from collections.abc import Callable
from typing import TypeVar

from ._errors import Cancelled, Invalid, check
from ._log import log_arg
from ._native import ffi, lib
from ._values import CData, decode, new_struct

T = TypeVar("T")


class Use:
    """A call, wait or hold that needs the C client to stay open."""

    _ends_at_close = False

    def _abandon(self) -> None:
        """Gives up whatever it has in the store."""

    def _join(self) -> None:
        """Waits for an _abandon() that was left to another thread."""


class Session:
    """One hf_client. After close(), the last use to end frees it."""

    def __init__(self, url: bytes | None, lease_ms: int, wait_for_store: bool) -> None:
        self.pid = os.getpid()
        self.closing = False
        self.freed = False
        self.on_free: weakref.WeakKeyDictionary[object, Callable[..., None]]
        self.on_free = weakref.WeakKeyDictionary()
        self.successors: list[Session] = []
        self._uses: dict[Use, threading.Thread] = {}
        self.mutex = threading.RLock()  # held while freeing; a signal handler may re-enter it

        options = new_struct("hf_client_options *")
        options.lease_ms = lease_ms
        options.wait_for_store = bool(wait_for_store)
        options.log = ffi.addressof(lib, "send_to_socket")
        options.log_arg = log_arg(self.pid)
        made = ffi.new("hf_client **")
        check(lib.hf_open_with(ffi.NULL if url is None else url, options, made))
        self.client: CData = made[0]
        info = new_struct("hf_client_info *")
        check(lib.hf_info(self.client, info))
        self.store = decode(info.store)
        self.place = f"{self.store} (namespace {decode(info.space)})"
        if self.store.startswith("sqlite:") and not self.store.startswith("sqlite:/"):
            self.place += f" in {os.getcwd()}"
        _sessions.add(self)

    @property
    def inherited(self) -> bool:
        """Whether this process is a forked child of the one that opened it."""
        return self.pid != os.getpid()

    def enter(self, use: Use) -> None:
        """Call it inside the `try` whose `finally` calls leave(). Either the one who frees the
        client sees this use, or this use sees `closing` and waits to hear the outcome."""
        self._uses[use] = threading.current_thread()
        if self.closing and not self.inherited:
            with self.mutex:
                if self.freed:
                    raise Cancelled("the client has been closed")

    def leave(self, use: Use) -> None:
        self._uses.pop(use, None)
        if self.closing:
            self._free_if_unused()

    def call(self, function: Callable[..., T], *args: object) -> T:
        use = Use()
        try:
            self.enter(use)
            return function(*args)
        finally:
            self.leave(use)

    def ask(self, function: Callable[..., int], *args: object) -> None:
        """Calls a C function that takes the client first, and raises its failure."""
        self.call(lambda: check(function(self.client, *args)))

    def close(self) -> None:
        if self.inherited:
            return
        with self.mutex:
            self.closing = True
            if not self.freed:
                lib.hf_shutdown(self.client)
        for use in list(self._uses):
            if use._ends_at_close:
                use._abandon()
        self._free_if_unused()

    def _free_if_unused(self) -> None:
        if self.inherited:
            return
        with self.mutex:
            if self._uses or self.freed:
                return
            self.freed = True
            lib.hf_close(self.client)
        for owner, callback in list(self.on_free.items()):
            callback(owner)

    def at_exit(self) -> None:
        """A daemon thread may still be at work under its lock, which is then left to expire."""
        for use, thread in self._uses.copy().items():
            if thread is threading.current_thread() or not thread.is_alive():
                use._abandon()
                use._join()
                self.leave(use)
        if not self._uses:
            self.close()


_sessions: weakref.WeakSet[Session] = weakref.WeakSet()


@atexit.register
def _end_sessions() -> None:
    for session in list(_sessions):
        if not session.inherited:
            session.at_exit()


class Opener:
    """Gives this process's session. It is closed when nothing refers to the opener."""

    def __init__(
        self, url: bytes | None, lease_ms: int, wait_for_store: bool, place: str | None = None
    ) -> None:
        self._settings = url, lease_ms, wait_for_store
        self._closed = False
        self._session = self._open(place)
        self.store = self._session.store

    def __reduce__(self) -> tuple[object, ...]:
        """A pickled client opens anew in the process that reads it, such as a pool's worker."""
        return Opener, (*self._settings, self._session.place)

    def _open(self, place: str | None) -> Session:
        """The environment or the current folder may have changed since the first time, and locks
        in another place would exclude nobody."""
        session = Session(*self._settings)
        if place not in (None, session.place):
            session.close()
            raise Invalid(f"the client was opened on {place}, but now leads to {session.place}")
        weakref.finalize(self, session.close).atexit = False
        return session

    def session(self) -> Session:
        """It opens another in a forked child, and for an exit handler later than this module's."""
        session = self._session
        while (session.closing or session.pid != os.getpid()) and not self._closed:
            # Of the threads that get here together, all follow the first.
            if not session.successors:
                session.successors.append(self._open(session.place))
            session = self._session = session.successors[0]
        if self._closed:
            raise Cancelled("the client has been closed")
        return session

    def close(self) -> None:
        self._closed = True
        self._session.close()
