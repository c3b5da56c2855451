"""A queue of the C library's events. Waiting for one happens in Python's own poll(), where signal
handlers run."""

import select
from typing import Self

from ._errors import Error, error_of
from ._native import ffi, lib
from ._session import Session, Use
from ._values import CData

_LONGEST_POLL_MS = 2**31 - 1


class Events(Use):
    """As a context manager, it keeps the session open."""

    def __init__(self, session: Session) -> None:
        self.session = session
        self.event: CData = ffi.new("hf_event *")  # the one that was read last
        self._pointer: CData = ffi.new("hf_events **")
        session.ask(lib.hf_events_new, self._pointer)
        self.fd: int = lib.hf_events_fd(self.pointer)

    @property
    def pointer(self) -> CData:
        return self._pointer[0]

    def read(self) -> bool:
        found: bool = lib.read_event(self._pointer[0], self.event)
        return found

    def error(self) -> Error | None:
        status = self.event.status
        return error_of(status, self.event.message) if status else None

    def sleep(self, ms: int = _LONGEST_POLL_MS) -> None:
        """Until there may be an event."""
        poller = select.poll()
        poller.register(self.fd, select.POLLIN)
        poller.poll(min(ms, _LONGEST_POLL_MS))

    def free(self) -> None:
        """Cancels what is pending, and releases the grants that were not read."""
        if self._pointer[0] and not self.session.inherited:
            with self.session.mutex:
                pointer, self._pointer[0] = self._pointer[0], ffi.NULL
                lib.hf_events_free(pointer)

    _abandon = __del__ = free

    def __enter__(self) -> Self:
        try:
            self.session.enter(self)
        except BaseException:
            self.__exit__()
            raise
        return self

    def __exit__(self, *_: object) -> None:
        try:
            self.free()
        finally:
            self.session.leave(self)
