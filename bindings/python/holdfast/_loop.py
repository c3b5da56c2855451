"""Serves all of an asyncio loop's requests to one client, through one descriptor."""

import asyncio
import contextlib
import itertools
import weakref
from collections.abc import Callable
from typing import NamedTuple

from ._errors import Cancelled, Error
from ._events import Events
from ._native import ffi, lib
from ._session import Session, Use
from ._values import CData


class Reply(NamedTuple):
    error: Error | None
    grant: CData = None  # a copy of an event that has a hold to end


def new_tag() -> CData:
    return ffi.cast("void *", next(_tags))


def identity(hold: CData) -> int:
    """What all levels of a re-entered hold have in common. The field is private, but the package
    is always built with its own library."""
    serial: int = hold.private_serial
    return serial


class Dispatcher:
    """Only the loop refers to it, so closing the loop withdraws whatever was still waiting."""

    def __init__(self, session: Session, loop: asyncio.AbstractEventLoop) -> None:
        self._session = session
        self._loop = loop
        self._events = Events(session)
        self._replies: dict[CData, asyncio.Future[Reply]] = {}
        self.on_loss: dict[int, list[Callable[[Error], None]]] = {}  # by identity()
        loop.add_reader(self._events.fd, self._read)
        session.on_free[self] = Dispatcher._retire_soon

    @staticmethod
    def of(session: Session) -> "Dispatcher":
        loop = asyncio.get_running_loop()
        key = id(session), id(loop)  # not reused while the dispatcher refers to both
        found = _dispatchers.get(key)
        if found is None:
            found = _dispatchers[key] = Dispatcher(session, loop)
        return found

    @property
    def events(self) -> CData:
        """The hf_events on which to start requests. The caller is a use of the session."""
        return self._events.pointer

    async def reply(self, tag: CData, request: CData = None) -> CData:
        """Waits for a request that has just been started, and gives its grant or raises its error.
        If the wait is cancelled, so is `request`, and a grant that came anyway is given back."""
        future = self._replies[tag] = self._loop.create_future()
        try:
            reply: Reply = await future
        except BaseException as error:
            self._replies.pop(tag, None)
            if future.done() and not future.cancelled():
                self._give_back(future.result().grant, tag)
            elif request is not None and not self._session.freed:
                ended = lib.hf_request_cancel(request[0]) != lib.HF_OK
                if ended and isinstance(error, asyncio.CancelledError):
                    self._read()  # now, since the loop may never run again
            raise
        if reply.error:
            raise reply.error
        return reply.grant

    def _give_back(self, grant: CData, tag: CData) -> None:
        if grant is None:
            return
        start = lib.hf_task_put_back_start if grant.task else lib.hf_unlock_start
        start(self._events.pointer, grant.hold, tag)
        lib.hf_task_free(grant.task)

    def _read(self) -> None:
        use = Use()
        try:
            self._session.enter(use)
            while self._events.read():
                self._dispatch(self._events.event)
        except Cancelled:
            self._retire()
        finally:
            self._session.leave(use)

    def _dispatch(self, event: CData) -> None:
        error = self._events.error()
        if error and event.kind == lib.HF_EVENT_LOST:
            for callback in self.on_loss.pop(identity(event.hold), ()):
                callback(error)
            return
        granted = not error and event.kind in (lib.HF_EVENT_LOCK, lib.HF_EVENT_TASK)
        grant = ffi.new("hf_event *", event[0]) if granted else None
        future = self._replies.pop(event.tag, None)
        if future is None or future.cancelled():
            self._give_back(grant, event.tag)
        else:
            future.set_result(Reply(error, grant))

    def _retire_soon(self) -> None:
        with contextlib.suppress(RuntimeError):  # the loop is closed
            self._loop.call_soon_threadsafe(self._retire)

    def _retire(self) -> None:
        if self._events.pointer:
            self._loop.remove_reader(self._events.fd)
            self._events.free()


_tags = itertools.count(1)
_dispatchers: weakref.WeakValueDictionary[tuple[int, int], Dispatcher]
_dispatchers = weakref.WeakValueDictionary()
